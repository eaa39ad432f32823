"""The numbers of a ranking: differences in elpd with their errors, and the familiar held-out measures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from bayescompare.comparison.candidates import Entry
from bayescompare.solvers.joint import safe_log
from bayescompare.studies.losses import LOSSES
from bayescompare.studies.refitting.resampling import Folds, cross_predict, make_folds
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, InputError

SMALL_DIFFERENCE = 4.0  # under this, the standard error of a difference in elpd is itself unreliable
FEW_ROWS = 200  # up to here, ten folds: holding out a fifth would handicap the MAP


@dataclass(frozen=True)
class Gap:
    """A sum over rows of one model's advantage over another, and its standard error."""

    size: float
    se: float

    @classmethod
    def of(cls, advantage: Array, *monte_carlo_errors: float) -> "Gap":
        variance = len(advantage) * np.var(advantage, ddof=1) + np.sum(np.square(monte_carlo_errors))
        return cls(float(advantage.sum()), float(np.sqrt(variance)))

    @property
    def clear(self) -> bool:
        return self.size > max(2 * self.se, SMALL_DIFFERENCE)


def lead(entry: Entry, other: Entry) -> Gap:
    """How far `entry` is ahead of `other` in elpd."""
    if entry is other:
        return Gap(0.0, 0.0)
    return Gap.of(entry.pointwise - other.pointwise, entry.score.mcse, other.score.mcse)


@dataclass(frozen=True)
class Measures:
    """One model's held-out measures, and how far its MAP is ahead of its posterior in log-density units."""

    values: dict[str, float]
    map_lead: Gap
    on_folds: Array  # the MAP's mean or probabilities for each scored row; the posterior's if it had no fit


def scoring_folds(rows: Rows, scored: Array, seed: int) -> Folds:
    """Stratified folds of the scored rows. The other rows are always trained on."""
    count = min(10 if len(rows) <= FEW_ROWS else 5, len(scored))
    if rows.classes is not None:  # AUC needs two classes in a fold
        count = min(count, max(2, np.sort(np.bincount(rows.y))[-2]))
    tests = [np.intersect1d(test, scored) for _, test in make_folds(rows, count, np.random.default_rng(seed))]
    return [(np.setdiff1d(np.arange(len(rows)), test), test) for test in tests if len(test)]


def measure(entry: Entry, folds: Folds, seed: int) -> Measures:
    """The posterior's measures come from leave-one-out; the MAP's from refits, strength included."""
    data, scored = entry.problem.data, entry.score.rows
    at_map = np.full((len(data), *entry.score.prediction.shape[1:]), np.nan)
    try:
        predictions = cross_predict(entry.problem.estimator, Rows.of(data), folds, seed=seed)
    except (InputError, ConvergenceError):  # without a prior, a fold may have no fit
        predictions = []
    for (_, test), prediction in zip(folds, predictions, strict=False):
        at_map[test] = prediction
    if data.classes is None:
        values, gap = _regression(data.y[scored], entry.score.prediction, at_map[scored])
        return Measures(values, gap, at_map[scored] if predictions else entry.score.prediction)
    y, map_density = data.y[scored], at_map[scored, data.y[scored]]
    values = {
        "log_loss": -entry.pointwise.mean(),
        "map_log_loss": -map_density.mean(),
        "accuracy": np.mean(at_map[scored].argmax(axis=1) == y) if predictions else np.nan,
        "auc": _mean([auc(data.y[test], at_map[test]) for _, test in folds]),
        "brier": brier(y, entry.score.prediction),
    }
    # Stratified folds keep the classes' shares, which leaving one row out does not.
    own = np.bincount(data.y)[y]
    head_start = np.log(own / len(data)) - np.log((own - 1) / (len(data) - 1))
    gap = Gap.of(map_density - entry.pointwise - head_start, entry.score.mcse)
    return Measures(values, gap, np.exp(at_map[scored]) if predictions else entry.score.prediction)


def _regression(y: Array, posterior_mean: Array, map_mean: Array) -> tuple[dict[str, float], Gap]:
    errors, map_errors = (y - posterior_mean) ** 2, (y - map_mean) ** 2
    values = {
        "rmse": np.sqrt(errors.mean()),
        "map_rmse": np.sqrt(map_errors.mean()),
        "r2": 1 - errors.mean() / y.var(),
    }
    # Over twice the variance, a squared error is a Normal log density.
    return values, Gap.of((errors - map_errors) / (errors.mean() + map_errors.mean()))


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
