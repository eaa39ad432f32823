"""The studies that refit a model many times, beside the same work in scikit-learn and mlxtend.

Both sides fit the same objective to as many rows, but draw their own splits, so their errors agree only
within sampling noise.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from mlxtend.evaluate import bootstrap_point632_score
from sklearn import feature_selection, metrics, model_selection
from sklearn.base import clone

import bayescompare as bc
from benchmarks.harness import Row, best_time, peer_time
from benchmarks.studies import LOGISTIC, RIDGE
from benchmarks.tables import Table, simulated

ROUNDS = 20
PENALTIES = np.geomspace(0.1, 100, 6)
KEPT = 10

# From a model and its table: the study's headline error.
type Study = Callable[[Any, Table], float]


def rows() -> Iterator[Row]:
    for family, classes, (model, peers) in (("logistic", 2, LOGISTIC), ("ridge", 0, RIDGE)):
        for count, width in ((500, 30), (10_000, 50)):
            table = simulated(count, width, 0.5, False, classes)
            for name, (library, ours, theirs) in STUDIES.items():
                note = f"error {ours(model, table):.3f} against {theirs(peers[0], table):.3f}"
                times = (
                    best_time(partial(ours, model, table)),
                    min(peer_time(partial(theirs, peer, table)) for peer in peers),
                )
                yield Row(name, f"{family}, {table.name}", library, *times, note)


def _measure(table: Table) -> Callable[..., float]:
    return metrics.zero_one_loss if table.classes else metrics.mean_squared_error


def _scoring(table: Table) -> Any:
    return metrics.make_scorer(_measure(table))


def _loss(table: Table) -> str:
    return "zero_one" if table.classes else "squared"


def _splits(share: float) -> model_selection.ShuffleSplit:
    return model_selection.ShuffleSplit(ROUNDS, train_size=share, random_state=0)


def _sizes(table: Table) -> list[int]:
    return np.geomspace(40, 0.8 * len(table.y), 8).astype(int).tolist()


def our_curves(model: Any, table: Table) -> float:
    result = bc.learning_curves(
        {"model": model}, table.X, table.y, sizes=_sizes(table), rounds=ROUNDS, loss=_loss(table)
    )
    return result.errors["model"][:, -1].mean()


def their_curves(model: Any, table: Table) -> float:
    options = {"train_sizes": _sizes(table), "cv": _splits(0.8), "scoring": _scoring(table)}
    return model_selection.learning_curve(model, table.X, table.y, **options)[2][-1].mean()


def our_sweep(model: Any, table: Table) -> float:
    priors = [bc.Gaussian(penalty) for penalty in PENALTIES]
    result = bc.overfitting(
        model, table.X, table.y, parameter="prior", values=priors, rounds=ROUNDS, loss=_loss(table)
    )
    return result.errors["test"].mean()


def their_sweep(model: Any, table: Table) -> float:
    options = {"param_name": "alpha", "param_range": 2 * PENALTIES, "cv": _splits(0.7)}
    _, errors = model_selection.validation_curve(model, table.X, table.y, scoring=_scoring(table), **options)
    return errors.mean()


def our_estimates(model: Any, table: Table) -> float:
    return bc.estimate_error(model, table.X, table.y, loss=_loss(table)).estimates["out-of-bag"][0]


def their_estimates(model: Any, table: Table) -> float:
    """Without .632+, for which mlxtend would pair every row with every other in each round."""
    model_selection.cross_val_score(model, table.X, table.y, cv=10, scoring=_scoring(table))
    options = {"method": "oob", "scoring_func": _measure(table), "random_seed": 0}
    return bootstrap_point632_score(clone(model), table.X, table.y, 200, **options).mean()


def our_selection(model: Any, table: Table) -> float:
    result = bc.selection_curve(table.X, table.y, model=model, k=KEPT, method="top", loss=_loss(table))
    return result.errors[-1]


def their_selection(model: Any, table: Table) -> float:
    """Scores the columns once a fold, where a search over a pipeline would for every size."""
    score = (
        feature_selection.mutual_info_classif if table.classes else feature_selection.mutual_info_regression
    )
    X, y, errors = table.X, table.y, []
    for train, test in model_selection.KFold(5).split(X):
        order = np.argsort(-score(X[train], y[train], random_state=0))
        for kept in (order, *(order[:size] for size in range(1, KEPT + 1))):
            error = _measure(table)(y[test], model.fit(X[train][:, kept], y[train]).predict(X[test][:, kept]))
        errors.append(error)
    return np.mean(errors)


STUDIES: dict[str, tuple[str, Study, Study]] = {
    "learning_curves": ("scikit-learn", our_curves, their_curves),
    "overfitting": ("scikit-learn", our_sweep, their_sweep),
    "estimate_error": ("scikit-learn and mlxtend", our_estimates, their_estimates),
    "selection_curve": ("scikit-learn", our_selection, their_selection),
}
