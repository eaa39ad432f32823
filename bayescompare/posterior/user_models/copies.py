"""Finding y among a model's other arrays, where NumPy or pandas made a copy that the graph cannot trace.

Each test looks for an exact relation. A predictor that is only close to y, however close, passes.
"""

from __future__ import annotations

import numpy as np
from scipy.signal import fftconvolve

from bayescompare.support.arrays import Array

_ROUNDING = 1e-5  # relative to a column's sd; it allows for single precision
_FEWEST = 8  # agreements, below which chance could explain them
_WINDOW = 14  # rows on each side, for a moving average


def find_copy(array: Array, y: Array, subsets: bool = False) -> str | None:
    """What kind of copy of `y` is along some axis of `array`, in words; None if there is none.

    With `subsets`, any selection of y's values counts too.
    """
    y = y.astype(float)
    if subsets and _is_subset(array, y):
        return "some of its values"
    with np.errstate(all="ignore"):
        forms = [y, np.log(y), np.log1p(y), np.exp(y)] if len(np.unique(y)) > 2 else [y]
        forms = [form for form in forms if 0 < form.std() < np.inf]
        for axis, length in enumerate(array.shape):
            if length >= _FEWEST and abs(length - len(y)) <= len(y) // 4:
                columns = np.moveaxis(array, axis, -1).reshape(-1, length).astype(float)
                columns = np.where(np.isfinite(columns), columns, 0)
                columns = columns[np.ptp(columns, axis=1) > 0]
                for form in forms if len(columns) else []:
                    if found := _among(columns, form, is_plain=form is y):
                        return found
    return None


def holds_group_means(array: Array, index: Array, y: Array) -> bool:
    """Whether `array` has one value for each group of `index`, and those are the groups' means of y."""
    if array.shape != (index.max() + 1,) or index.min() < 0:
        return False
    return _is_group_mean(array[index].astype(float), y.astype(float))


def _among(columns: Array, y: Array, is_plain: bool) -> str | None:
    # Differences remove a trend, so their cross-correlation peaks at the lag of a copy.
    steps, own = np.diff(columns), np.diff(y)
    for column, step in zip(columns, steps, strict=True):
        is_aligned = len(column) == len(y)
        if is_aligned and len(y) >= 2 * _FEWEST - len(np.unique(y)) and _agreements(step, own, 0).all():
            return "a copy of them"
        correlation = np.abs(fftconvolve(_clipped(step), _clipped(own)[::-1]))
        for lag in {-1, 0, 1, int(correlation.argmax()) - len(own) + 1} - ({0} if is_aligned else set()):
            if abs(lag) <= len(y) // 2 and _is_lagged(step, own, lag):
                return "a lagged copy of them"
        if is_plain and is_aligned and _is_group_mean(column, y):
            return "their means by group"
    if is_plain and columns.shape[1] == len(y) and _has_moving_average(columns, y):
        return "a moving average or a difference of them"
    return None


def _clipped(steps: Array) -> Array:
    """The value that fills a lagged column's first rows makes a jump, which must not decide the lag."""
    limit = np.quantile(np.abs(steps[steps != 0]), 0.8)
    return steps.clip(-limit, limit)


def _overlap(steps: Array, own: Array, lag: int) -> tuple[Array, Array]:
    """A column's steps beside those that y took `lag` rows earlier, where either moves."""
    steps, own = steps[max(lag, 0) :], own[max(-lag, 0) :]
    steps, own = steps[: len(own)], own[: len(steps)]
    moves = (steps != 0) | (own != 0)
    return steps[moves], own[moves]


def _agreements(steps: Array, own: Array, lag: int) -> Array:
    """For each step of `_overlap`, whether it is the usual multiple of y's."""
    steps, own = _overlap(steps, own, lag)
    ratios = np.sort(steps[steps * own != 0] / own[steps * own != 0])
    if not len(ratios):
        return np.zeros(max(1, len(own)), dtype=bool)
    expected = ratios[len(ratios) // 2] * own
    return np.abs(steps - expected) <= 10 * _ROUNDING * np.median(np.abs(expected[own != 0]))


def _is_lagged(steps: Array, own: Array, lag: int) -> bool:
    """Not every step need agree, as a lag within groups breaks at each group's first row."""
    agrees = _agreements(steps, own, lag)
    if agrees.sum() < _FEWEST:
        return False
    sizes = np.abs(_overlap(steps, own, lag)[1][agrees])
    if len(np.unique((sizes / sizes.max()).round(4))) >= _FEWEST:
        return bool(agrees.mean() > 0.3)
    # Steps of a few sizes often agree by chance, and a y that repeats itself agrees with any periodic column.
    return bool(
        agrees.sum() >= 2 * _FEWEST
        and agrees.mean() > 0.7
        and own.std() > 0.5 * np.abs(own).mean()
        and not _is_periodic(own)
    )


def _is_periodic(steps: Array) -> bool:
    """Whether y is sorted in blocks of one size, or cycles through its classes."""
    return len(np.unique(np.diff(np.flatnonzero(steps > 0)))) <= 2


def _is_group_mean(column: Array, y: Array) -> bool:
    levels, group, counts = np.unique(column, return_inverse=True, return_counts=True)
    if not 4 <= len(levels) <= len(y) / 2 or np.ptp(np.diff(levels)) <= _ROUNDING * levels.std():
        return False  # evenly spaced levels are a design, or codes
    means = np.bincount(group, y) / counts
    return bool(_agreements(np.diff(levels), np.diff(means), 0).all())


def _has_moving_average(columns: Array, y: Array) -> bool:
    """Whether a column is an exact linear function of the y of the rows around it."""
    if len(y) < 6 * _WINDOW:
        return False
    windows = np.lib.stride_tricks.sliding_window_view(y - y.mean(), 2 * _WINDOW + 1)[:2000]
    basis, sizes, _ = np.linalg.svd(windows - windows.mean(0), full_matrices=False)
    if sizes[-1] < 1e-4 * sizes[0] or len(np.unique(y[:2000])) < _FEWEST:
        return False  # a smooth or repeating y spans honest columns too
    inner = columns[:, _WINDOW:][:, : len(windows)]
    inner = inner - inner.mean(1, keepdims=True)
    return bool(((inner - inner @ basis @ basis.T).std(1) < _ROUNDING * inner.std(1)).any())


def _is_subset(array: Array, y: Array) -> bool:
    """Whole numbers are not evidence, as indices and counts share them by chance."""
    distinct = np.unique(array)
    return bool(len(distinct) >= _FEWEST and (distinct % 1 != 0).any() and np.isin(distinct, y).all())
