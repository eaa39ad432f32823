"""The familiar held-out measures that stand beside the elpd, such as RMSE and accuracy."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from bayescompare.comparison.entries import Difference, Entry
from bayescompare.posterior.folds import ten_folds
from bayescompare.solvers.joint import safe_log
from bayescompare.studies.losses import LOSSES
from bayescompare.studies.refitting.resampling import cross_predict, make_folds
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arrays import Array, Folds
from bayescompare.support.errors import ConvergenceError, InputError

FEW_ROWS = 200  # up to here, ten folds: holding out a fifth would put the MAP at a disadvantage


@dataclass(frozen=True)
class Measures:
    """One model's held-out measures, and how far its MAP is ahead of its posterior in log-density units."""

    values: dict[str, float]
    map_lead: Difference
    on_folds: Array  # the MAP's mean or probabilities for each scored row; the entry's own if it has no MAP


def scoring_folds(rows: Rows, scored: Array, seed: int) -> Folds:
    """Stratified folds of the scored rows. The other rows are always trained on."""
    count = min(10 if len(rows) <= FEW_ROWS else 5, len(scored))
    if rows.classes is not None:  # AUC needs two classes in a fold
        count = min(count, max(2, np.sort(np.bincount(rows.y))[-2]))
    tests = [np.intersect1d(test, scored) for _, test in make_folds(rows, count, np.random.default_rng(seed))]
    return [(np.setdiff1d(np.arange(len(rows)), test), test) for test in tests if len(test)]


def measure(entry: Entry, folds: Folds, seed: int) -> Measures:
    """The entry's own measures come from its held-out predictions, and a MAP's from refits on `folds`."""
    data, scored, at_map = entry.data, entry.rows, _map_predictions(entry, folds, seed)
    y, has_map = data.y[scored], not np.isnan(at_map[scored]).any()
    if data.classes is None:
        values, difference = _regression(y, entry.prediction, at_map[scored])
        return Measures(values, difference, at_map[scored] if has_map else _with_ties_kept(entry))
    map_density, predicted = at_map[scored, y], at_map.copy()
    # Leave-one-out moves each row away from its own class, so it gives no fair accuracy or AUC.
    if entry.method == "folds":
        predicted[scored], folds = safe_log(entry.prediction), ten_folds(data, scored, seed)
    is_on_folds = has_map or entry.method == "folds"
    values = {
        "log_loss": -entry.pointwise.mean(),
        "map_log_loss": -map_density.mean(),
        "accuracy": np.mean(predicted[scored].argmax(axis=1) == y) if is_on_folds else np.nan,
        "auc": _mean([auc(data.y[test], predicted[test]) for _, test in folds]),
        "brier": brier(y, entry.prediction),
    }
    # Stratified folds keep the classes' shares, which leaving one row out does not.
    own = np.bincount(data.y)[y]
    from_stratifying = np.log(own / len(data)) - np.log((own - 1) / (len(data) - 1))
    difference = Difference.of(map_density - entry.pointwise - from_stratifying, entry.mcse)
    return Measures(values, difference, np.exp(at_map[scored]) if has_map else _with_ties_kept(entry))


def _with_ties_kept(entry: Entry) -> Array:
    """The held-out predictions, averaged among rows that the whole posterior predicts alike.

    Sorting such rows by their leave-one-out predictions would sort them by their outcomes.
    """
    if entry.posterior is None:
        return entry.prediction
    fitted = entry.posterior.model.fitted_values(entry.posterior.thinned(4), entry.rows)
    group = np.unique(fitted.reshape(len(fitted), -1), axis=0, return_inverse=True)[1].ravel()
    return (
        pd.DataFrame(entry.prediction)
        .groupby(group)
        .transform("mean")
        .to_numpy()
        .reshape(entry.prediction.shape)
    )


def _map_predictions(entry: Entry, folds: Folds, seed: int) -> Array:
    """Of every row, with the strength chosen anew in each fold; NaN for a model without a solver."""
    at_map = np.full((len(entry.data), *entry.prediction.shape[1:]), np.nan)
    if problem := entry.problem:
        with suppress(InputError, ConvergenceError):  # without a prior, a fold may have no fit
            predictions = cross_predict(problem.estimator, Rows.of(problem.data), folds, seed=seed)
            for (_, test), prediction in zip(folds, predictions, strict=True):
                at_map[test] = prediction
    return at_map


def _regression(y: Array, posterior_mean: Array, map_mean: Array) -> tuple[dict[str, float], Difference]:
    errors, map_errors = (y - posterior_mean) ** 2, (y - map_mean) ** 2
    values = {
        "rmse": np.sqrt(errors.mean()),
        "map_rmse": np.sqrt(map_errors.mean()),
        "r2": 1 - errors.mean() / y.var(),
    }
    # Over twice the variance, a squared error is a Normal log density.
    return values, Difference.of((errors - map_errors) / (errors.mean() + map_errors.mean()))


def auc(y: Array, log_probability: Array) -> float:
    """Each class against the rest, averaged over the classes present; ties count a half."""
    if log_probability.shape[1] == 2:  # the log-odds still order rows whose probability rounds to 1
        log_probability = log_probability - log_probability[:, ::-1]
    counts = np.bincount(y, minlength=log_probability.shape[1])
    own_ranks = rankdata(log_probability, axis=0)[np.arange(len(y)), y]
    wins = np.bincount(y, own_ranks, len(counts)) - counts * (counts + 1) / 2
    pairs = counts * (len(y) - counts)
    return _mean(wins[pairs > 0] / pairs[pairs > 0])


def brier(y: Array, probability: Array) -> float:
    """The mean squared error of the positive class's probability; of more classes, summed over them."""
    return LOSSES["brier"].mean(y, safe_log(probability)) * (1 if probability.shape[1] == 2 else 2)


def _mean(values: Array | list[float]) -> float:
    return float(pd.Series(values, dtype=float).mean())  # skips NaN, and is NaN of nothing
