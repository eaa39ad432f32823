"""How a model's observed values stand to the target: as codes of its classes, or as a map of its values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.posterior.user_models.source import Source
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

_ROUNDING = 1e-6  # relative; several roundings in single precision


class _Function(NamedTuple):
    forward: Any
    inverse: Any
    lowest: float  # y must be above this


FUNCTIONS = {
    "y": _Function(np.positive, np.positive, -np.inf),
    "log y": _Function(np.log, np.exp, 0.0),
    "log1p y": _Function(np.log1p, np.expm1, -1.0),
}


@dataclass(frozen=True)
class Recoding:
    """The model observes `codes[k]` for the target's k-th class, or its k-th distinct value."""

    codes: Array
    values: Array | None = None  # those distinct values, of a regression's target


@dataclass(frozen=True)
class Transform:
    """The model observes `slope·f(y) + shift`, for one of `FUNCTIONS`."""

    function: str = "y"
    slope: float = 1.0
    shift: float = 0.0

    @property
    def is_logarithmic(self) -> bool:
        return self.function != "y"

    @property
    def lowest(self) -> float:
        return FUNCTIONS[self.function].lowest

    @np.errstate(divide="ignore")
    def to_observed(self, y: Array) -> Array:
        return self.slope * FUNCTIONS[self.function].forward(np.maximum(y, self.lowest)) + self.shift

    @np.errstate(over="ignore")
    def to_target(self, observed: Array) -> Array:
        if self == Transform():
            return observed
        return FUNCTIONS[self.function].inverse((observed - self.shift) / self.slope)

    def log_jacobian(self, y: Array) -> Array:
        """What turns a log density of the observed value into one of y."""
        return np.log(abs(self.slope)) - (
            np.log(y - self.lowest) if self.is_logarithmic else np.zeros(len(y))
        )

    def describe(self, target: str) -> str:
        inner = f"{self.function.split()[0]}({target})" if self.is_logarithmic else target
        slope = "" if np.isclose(self.slope, 1, rtol=1e-5) else f"{self.slope:.4g}·"
        shift = f" {'−' if self.shift < 0 else '+'} {abs(self.shift):.4g}"
        shift = shift if abs(self.shift) > 1e-5 * abs(self.slope) else ""
        return f"{slope}{inner}{shift}"


def observed_dataset(observed: Array, source: Source) -> Dataset:
    """The observed values as the target of a table without columns."""
    y, classes, count = observed.astype(float), None, len(observed)
    if not np.isfinite(y).all():
        raise InputError(
            f"The observed values of {source.observed!r} include an infinite or missing one, as log(0) "
            "gives. Drop those rows, or use log1p."
        )
    if source.has_classes:
        classes, y = np.unique(observed, return_inverse=True)
        if source.levels is not None and len(source.levels) > classes.max():
            classes = np.array(source.levels)[classes]
    cells = Cells(np.empty((count, 0)), np.empty((count, 0), int))
    return Dataset(Schema([], {}, [], True), cells, y, classes, None, source.observed, range(count))


def matched_rows(count: int, data: Dataset, kept_rows: Array | None, name: str) -> Array:
    """Which of the model's `count` rows are those of `data`."""
    if count == len(data):
        return np.arange(count)
    if kept_rows is not None and count == len(kept_rows):
        return np.flatnonzero(kept_rows)
    raise InputError(
        f"The model's {name!r} observes {count:,} values and {data.target} has {len(data):,}, so they would "
        "not be scored on the same rows. Build the model on the same rows as y, in the same order."
    )


def match_target(
    observed: Array, data: Dataset, name: str, is_discrete: bool, has_classes: bool
) -> Recoding | Transform:
    """Raises `InputError`, with the reason, if a score of `observed` would not be a score of the target."""
    observed = observed.astype(float)
    if data.classes is not None and not is_discrete:
        raise InputError(
            f"The model gives {name!r} a continuous density, and {data.target} holds classes, whose scores "
            "are probabilities. Use a discrete likelihood such as pm.Bernoulli or pm.Categorical, or compare "
            "regressions with task='regression'."
        )
    found: Recoding | Transform | None
    if data.classes is not None or has_classes:
        found = _recoding(observed, data)
    else:
        found = _transform(observed, data.y.astype(float), ["y"] if is_discrete else list(FUNCTIONS))
    if found is None:
        reason = _reason(observed, data, is_discrete, has_classes)
        raise InputError(
            f"The values that the model observes in {name!r} are not those of {data.target}: {reason}"
        )
    return found


def _recoding(observed: Array, data: Dataset) -> Recoding | None:
    values, first, positions = np.unique(data.y, return_index=True, return_inverse=True)
    codes = observed[first]
    if len(set(codes)) < len(codes) or (codes[positions] != observed).any():
        return None
    if data.classes is None:
        return Recoding(codes, values)
    of_every_class = np.full(len(data.classes), np.inf)  # inf for a class that no row has
    of_every_class[values] = codes
    return Recoding(of_every_class)


def _transform(observed: Array, y: Array, functions: list[str]) -> Transform | None:
    """The best-fitting one that is exact up to rounding."""
    if np.allclose(observed, y, rtol=1e-7, atol=0):
        return Transform()
    found = {}
    for function in functions:
        if y.min() <= FUNCTIONS[function].lowest or not np.ptp(y) or not np.ptp(observed):
            continue
        inner = FUNCTIONS[function].forward(y)
        slope = np.cov(inner, observed)[0, 1] / inner.var(ddof=1)
        candidate = Transform(function, slope, observed.mean() - slope * inner.mean())
        magnitude = np.abs(observed).max() + abs(slope) * (np.abs(inner).max() + candidate.is_logarithmic)
        error = np.abs(candidate.to_observed(y) - observed).max()
        if error <= min(_ROUNDING * magnitude, 0.05 * observed.std()):
            # Any of them fits two distinct values, and then the plain one is meant.
            found[candidate] = max(error, 1e-12 * magnitude)
    return min(found, key=lambda each: found[each] * (1 + 99 * each.is_logarithmic), default=None)


def _reason(observed: Array, data: Dataset, is_discrete: bool, has_classes: bool) -> str:
    reorder = "they seem to be in another order. Build the model on the rows in the order of y."
    if data.classes is not None or has_classes:
        counts = [np.sort(np.unique(values, return_counts=True)[1]) for values in (observed, data.y)]
        if len(counts[0]) != len(counts[1]):
            return f"it has {len(counts[0])} classes where y has {len(counts[1])}. Give each class one code."
        if np.array_equal(counts[0], counts[1]):
            return reorder
    else:
        if _transform(np.sort(observed), np.sort(data.y).astype(float), list(FUNCTIONS)) and not is_discrete:
            return reorder
        if np.array_equal(np.sort(observed), np.sort(data.y)):
            return reorder
        if is_discrete and (np.abs(observed - data.y) < 1).all():
            return "its likelihood is discrete, so they were rounded to whole numbers. Use a continuous one."
        steps = np.diff(observed[np.argsort(data.y)])
        if np.ptp(observed) and ((steps >= 0).all() or (steps <= 0).all()):
            known = "a·y + b" if is_discrete else "a·y + b, a·log(y) + b and a·log1p(y) + b"
            return (
                "they are a function of y, such as its square root, its ranks or a rounding, whose score "
                f"cannot be turned into a score of y. The functions that can are {known}. Use one of those, "
                "or pass the transformed values as y."
            )
    return "they seem to be other rows, or another column. Build the model on the same rows and target."
