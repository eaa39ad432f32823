"""The studies that go with a comparison, sized to stay a small part of its run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.problem import Problem
from bayescompare.studies.curves import learning_curves
from bayescompare.studies.path import path_of
from bayescompare.studies.selection import rank_features
from bayescompare.studies.surfaces import decision_surfaces
from bayescompare.support.errors import ConvergenceError
from bayescompare.support.progress import track
from bayescompare.support.results import Result


def side_studies(problems: dict[str, Problem], data: Dataset, seed: int) -> dict[str, Result]:
    """`problems` are best first. A study that does not apply to this table is skipped."""
    done: dict[str, Any] = {}
    plans: dict[str, Callable[[], Result]] = {
        "learning_curves": lambda: learning_curves(
            {name: problem.estimator for name, problem in problems.items()},
            data,
            sizes=5,
            rounds=4,
            max_rows=2000,
            seed=seed,
        ),
        "feature_ranking": lambda: rank_features(data, max_rows=5000, seed=seed),
        "surfaces": lambda: decision_surfaces(data, resolution=40, draws=400, max_rows=500, seed=seed),
    }
    if penalised := [p for p in problems.values() if p.prior and np.any(p.prior.l1 + p.prior.l2)]:
        sparse = [p for p in penalised if p.prior and np.any(p.prior.l1)]
        plans["penalty_path"] = lambda: path_of((sparse or penalised)[0])
    for name in track(plans, "Studies"):
        with suppress(ValueError, ConvergenceError):
            done[name] = plans[name]()
    return done
