"""Whether a model's predictions look like the data: calibration, residuals and predictive checks.

Leaving a row out moves its prediction slightly away from its own outcome. Among rows that are otherwise
alike, sorting by that prediction would sort them by outcome. So rows are grouped by predictions from folds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest, norm

from bayescompare.posterior.result import Posterior
from bayescompare.studies.losses import is_imbalanced
from bayescompare.support.arrays import Array

INTERVAL = (0.025, 0.975)
MOST_REPLICATED = 1000  # rows
Z = norm.ppf(INTERVAL[1])


def may_be_chance(misses: int, bins: int) -> bool:
    """Whether this many 95% intervals could miss by chance, by a test at 5%."""
    return bool(binomtest(misses, bins, 0.05, alternative="greater").pvalue > 0.05)


@dataclass(frozen=True)
class Calibration:
    """Held-out probabilities in bins: of the positive class, or with more classes, of the likeliest."""

    stated: Array
    seen: Array
    lower: Array
    upper: Array
    counts: Array

    @property
    def error(self) -> float:
        """The average distance between a stated probability and the share that came true."""
        return float(np.average(np.abs(self.stated - self.seen), weights=self.counts))

    @property
    def misses(self) -> int:
        """Bins whose interval does not hold the stated probability."""
        return int(np.sum((self.stated < self.lower) | (self.stated > self.upper)))


def calibration(y: Array, probability: Array, on_folds: Array | None = None) -> Calibration:
    on_folds = probability if on_folds is None else on_folds
    event = np.ones_like(y) if probability.shape[1] == 2 else on_folds.argmax(axis=1)
    stated, sorted_by = (values[np.arange(len(y)), event] for values in (probability, on_folds))
    happened, bins = y == event, 10 if len(y) >= 1000 else 5
    # Of a rare outcome, bins of equal width would put nearly every row in one.
    edges = np.linspace(0, 1, bins + 1)[1:-1]
    edges = np.quantile(sorted_by, edges) if is_imbalanced(y) else edges
    _, place, counts = np.unique(
        edges.searchsorted(sorted_by, "right"), return_inverse=True, return_counts=True
    )
    hits = np.bincount(place, happened).astype(int)
    lower, upper = np.transpose(
        [binomtest(k, n).proportion_ci(method="wilson") for k, n in zip(hits, counts, strict=True)]
    )
    return Calibration(np.bincount(place, stated) / counts, hits / counts, lower, upper, counts)


@dataclass(frozen=True)
class Mistakes:
    """How many held-out rows a classifier got wrong, and how many its own probabilities expect."""

    made: int
    expected: float
    lower: float
    upper: float

    @property
    def reading(self) -> str:
        if self.made > self.upper:
            return "overconfident"
        return "underconfident" if self.made < self.lower else "as expected"


def mistakes(y: Array, probability: Array, on_folds: Array | None = None) -> Mistakes:
    predicted = (probability if on_folds is None else on_folds).argmax(axis=1)
    error_probability = np.clip(1 - probability[np.arange(len(y)), predicted], 0, 1)
    expected, margin = (
        error_probability.sum(),
        Z * np.sqrt(np.sum(error_probability * (1 - error_probability))),
    )
    made = int(np.sum(predicted != y))
    return Mistakes(made, expected, max(0.0, np.floor(expected - margin)), np.ceil(expected + margin))


@dataclass(frozen=True)
class Residuals:
    """Held-out residuals, and their mean and spread in equal groups of rows by prediction."""

    prediction: Array
    residual: Array
    centre: Array
    mean: Array
    sd: Array
    se: Array

    @property
    def pattern(self) -> str:
        """How the mean residual runs along the predictions: "flat", "curved", "rising" or "falling"."""
        if len(self.centre) < 3 or not self._departs_from_zero(self.mean):
            return "flat"
        slope, level = np.polyfit(self.centre, self.mean, 1)
        if self._departs_from_zero(self.mean - slope * self.centre - level):
            return "curved"
        return "rising" if slope > 0 else "falling"

    def _departs_from_zero(self, means: Array) -> bool:
        """Whether some group is off by enough to be neither chance nor negligible."""
        return bool(np.any(np.abs(means) > np.maximum(3 * self.se, 0.1 * self.residual.std())))

    @property
    def spread_ratio(self) -> float:
        """The residuals' sd in the higher half of the predictions, over that in the lower half."""
        lower, higher = np.array_split(self.residual[np.argsort(self.prediction)], 2)
        return float(higher.std() / lower.std())

    @property
    def uneven(self) -> bool:
        """The log of the ratio has a standard error of about `sqrt(2/n)`."""
        return bool(abs(np.log(self.spread_ratio)) > max(np.log(1.25), 3 * np.sqrt(2 / len(self.residual))))


def residuals(y: Array, prediction: Array) -> Residuals:
    residual = y - prediction
    groups = np.array_split(np.argsort(prediction), np.clip(len(y) // 20, 1, 10))
    centre, mean, sd, count = np.transpose(
        [(prediction[g].mean(), residual[g].mean(), residual[g].std(ddof=1), len(g)) for g in groups]
    )
    return Residuals(prediction, residual, centre, mean, sd, sd / np.sqrt(count))


@dataclass(frozen=True)
class Replication:
    """A histogram of the target, and the range of the same histogram over targets that the model draws."""

    edges: Array
    observed: Array
    lower: Array
    upper: Array
    below: float  # the share of drawn targets that are under every real one
    least: float

    @property
    def misses(self) -> int:
        return int(np.sum((self.observed < self.lower) | (self.observed > self.upper)))


def replication(posterior: Posterior) -> Replication:
    sample = posterior.predictive_sample(rows=MOST_REPLICATED, draws=200)
    y, drawn = np.asarray(sample["observed_data/y"]), np.asarray(sample["posterior_predictive/y"])[0]
    low, high = np.quantile(drawn, [0.001, 0.999])
    # A heavy tail in the draws would otherwise put all the data in one bin.
    low, high = (
        np.clip(low, y.min() - np.ptp(y) / 2, y.min()),
        np.clip(high, y.max(), y.max() + np.ptp(y) / 2),
    )
    low, high = (low, high) if low < high else (low - 1, high + 1)
    edges = np.linspace(low, high, int(np.clip(np.sqrt(len(y)), 6, 20)) + 1)
    if np.all(y % 1 == 0) and high - low < 1e6:  # whole numbers: every bin holds as many of them
        step = np.ceil(edges[1] - edges[0])
        edges = np.arange(np.floor(low) - 0.5, high + step, step)
    lower, upper = np.quantile([np.histogram(row, edges)[0] for row in drawn], INTERVAL, axis=0)
    least = posterior.model.data.y.min()
    return Replication(edges, np.histogram(y, edges)[0], lower, upper, float(np.mean(drawn < least)), least)
