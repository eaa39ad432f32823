"""The studies that go with a comparison, sized to stay a small part of its run."""

from collections.abc import Callable

import numpy as np

from bayescompare.comparison.entries import Entry
from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table
from bayescompare.estimators.problem import Problem
from bayescompare.studies.curves import learning_curves
from bayescompare.studies.path import path_of
from bayescompare.studies.selection import rank_features
from bayescompare.studies.surfaces import decision_surfaces
from bayescompare.support.errors import ConvergenceError, InputError
from bayescompare.support.progress import track
from bayescompare.support.results import Result

MOST_ROWS = 5000
MANY_WEIGHTS = 1000


def side_studies(
    entries: dict[str, Entry], prepared: Table, data: Dataset, seed: int
) -> tuple[dict[str, Result], dict[str, str]]:
    """The studies, and why any does not apply to this table. `entries` are best first."""
    problems = {name: e.problem for name, e in entries.items() if e.problem and not e.problem.preprocessing}
    plans: dict[str, Callable[[], Result]] = {
        "learning_curves": lambda: _curves(problems, prepared, data, seed),
        "penalty_path": lambda: _path(problems),
        "feature_ranking": lambda: rank_features(data, max_rows=MOST_ROWS, seed=seed),
        "surfaces": lambda: decision_surfaces(data, resolution=40, draws=400, max_rows=500, seed=seed),
    }
    done, skipped = {}, {}
    for name in track(plans, "Studies"):
        try:
            done[name] = plans[name]()
        except (InputError, ConvergenceError) as reason:
            skipped[name] = str(reason)
    return done, skipped


def _curves(problems: dict[str, Problem], prepared: Table, data: Dataset, seed: int) -> Result:
    """Choosing an L1 strength at every point is slow, so it is done only for the best model."""
    if not problems:
        raise InputError("They are drawn for built-in models only; bc.learning_curves takes any estimator.")
    models = {name: problem.estimator for name, problem in problems.items()}
    costly = [name for name, model in models.items() if getattr(model, "prior", None) == "laplace"]
    kept = {
        name: model for place, (name, model) in enumerate(models.items()) if not place or name not in costly
    }
    X, y = prepared.X, prepared.y  # not `data`: a model may type the columns its own way
    loss = None if data.classes is None else "log"  # as the ranking does
    terms = len(data.schema.numeric) + sum(map(len, data.schema.levels.values()))
    if terms * max(1, data.class_count - 1) > MANY_WEIGHTS:
        return learning_curves(kept, X, y, sizes=4, rounds=3, loss=loss, max_rows=400, seed=seed)
    rounds = 4 if kept.keys() & costly else 8
    return learning_curves(kept, X, y, sizes=5, rounds=rounds, loss=loss, max_rows=MOST_ROWS // 2, seed=seed)


def _path(problems: dict[str, Problem]) -> Result:
    """Of the best model with an L1 penalty, whose terms enter one by one; else of any with a penalty."""
    penalised = [(p, p.prior) for p in problems.values() if p.prior and np.any(p.prior.l1 + p.prior.l2)]
    if not penalised:
        raise InputError("No built-in model has a penalty.")
    return path_of(max(penalised, key=lambda pair: np.any(pair[1].l1))[0])
