"""Mutual information with a continuous variable, from nearest neighbours and local counts.

Each estimator uses wide neighbourhoods where the dependence is smooth, which lowers its variance, and narrow
ones where it is sharp, which lowers its bias.
"""

from collections.abc import Callable
from functools import cache, lru_cache, reduce
from math import log, sqrt

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import digamma

from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.caches import cached_njit


def level_information(values: Array, codes: Array) -> float:
    """I(value; level) by Ross's nearest-neighbour estimator. `values` are ascending, with no ties."""
    rows, sizes, psi = len(codes), np.bincount(codes), _digammas(len(codes))
    # The dependence is sharp if adjacent values share a level much more often than by chance.
    by_chance = float(sizes @ sizes) / rows**2
    if by_chance == 1:
        return 0.0
    sharpness = max(0, np.count_nonzero(codes[1:] == codes[:-1]) / rows - by_chance) / (1 - by_chance)
    grouped = values[codes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
    radius, total, entropy, stop = np.full(rows, np.inf), 0.0, 0.0, 0
    for size in filter(None, sizes.tolist()):
        start, stop, entropy = stop, stop + size, entropy - size / rows * log(size / rows)
        # A level with one row has no neighbour. Its radius stays infinite, so it contributes nothing.
        if k := min(size - 1, max(2, round(min(sqrt(size) / 2, 12) * min(1, 2 - 2 * sharpness)))):
            radius[start:stop] = _kth_distance(grouped[start:stop], k)
            total += size * (psi[k] - psi[size])
    # Count the rows strictly inside the radius. Shrink it so that rounding cannot include the k-th neighbour.
    radius = radius * (1 - 1e-15) - 1e-15 * np.abs(grouped)
    inside = values.searchsorted(grouped + radius, "right") - values.searchsorted(grouped - radius)
    return min(float(psi[rows] + (total - psi[np.maximum(inside, 1)].sum()) / rows), entropy)


def _kth_distance(values: Array, k: int) -> Array:
    """The distance to the k-th nearest neighbour. In sorted values, a point and those k are consecutive."""
    padded = np.concatenate([[-np.inf] * k, values, [np.inf] * k])
    shifted = np.ndarray((2 * k + 1, len(values)), float, padded, strides=padded.strides * 2)
    distance = np.empty(len(values))
    for block in row_blocks(len(values), k, 2**14):
        below, above = values[block] - shifted[: k + 1, block], shifted[k:, block] - values[block]
        distance[block] = np.maximum(below, above, out=below).min(axis=0)
    return distance


def number_information(x: Array, y: Array, ranks: Array) -> float:
    """I(x; y) for two continuous variables. Both ascend, and `x[i]` goes with `y[ranks[i]]`."""
    estimate, sharp = _smooth_information(ranks)
    if not sharp:
        return estimate
    # For any curve g, I(x; y) = H(y) − H(y − g(x)) + I(x; y − g(x)), and the last is often smooth.
    residual, terms = _detrended(x, y[ranks])
    order = residual.argsort()
    residual = residual[order]
    rest, sharp = _smooth_information(ranks_of(order))
    if not sharp and (residual[1:] > residual[:-1]).all():
        overfit = terms / (2 * len(x))
        estimate = _entropy(y) - _entropy(residual) + rest - overfit
        return min(estimate, log(len(x)))  # n rows cannot show more than log n nats
    return _kraskov(ranks)


def ranks_of(order: Array) -> Array:
    """The inverse of a permutation."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def _smooth_information(ranks: Array) -> tuple[float, bool]:
    """An estimate from counts in wide boxes of ranks, and whether the dependence is too sharp for it."""
    rows, (narrow, wide) = len(ranks), _box_estimates(ranks)
    # Richardson extrapolation: the smoothing bias grows as the square of the box's width
    estimate = narrow + (narrow - wide) / 3
    if rows < 30:
        return estimate, False
    # Dependence on a finer scale than the boxes shortens the steps between successive ranks, whose mean is
    # rows/3 under independence.
    step = min(np.abs(each[1:] - each[:-1]).sum() for each in (ranks, ranks_of(ranks))) / (rows - 1)
    fine_scale = log(rows / 3 / step) - 1.3 * max(estimate, 0)
    # Each threshold is about 3 sd under independence.
    return estimate, narrow - wide > 0.7 / sqrt(rows) or fine_scale > 2.2 / sqrt(rows)


def _detrended(x: Array, y: Array) -> tuple[Array, int]:
    """The residuals of `y` from a polynomial in `x`, and its degree, which is chosen by BIC."""
    rows, y = len(x), y - y.sum() / len(y)
    powers, scaled = np.ones((10, rows)), 2 * (x - x[0]) / (x[-1] - x[0]) - 1
    for degree in range(1, 10):
        np.multiply(powers[degree - 1], scaled, out=powers[degree])
    root = dtrtri(dpotrf(powers @ powers.T + 1e-12 * rows * np.eye(10), lower=True)[0], lower=True)[0]
    parts, whole = root @ (powers @ y), y @ y  # coefficients of the orthonormal polynomials
    left = np.maximum(whole - (parts**2).cumsum(), 1e-12 * whole)
    terms = int((rows * np.log(left) + log(rows) * np.arange(10)).argmin()) + 1
    return y - parts[:terms] @ root[:terms] @ powers, terms - 1


def _entropy(values: Array) -> float:
    """Vasicek's m-spacing estimate of differential entropy, from ascending values."""
    low, high, constant = _spacings(len(values))
    return float(np.log(values[high] - values[low]).sum()) / len(values) + constant


@lru_cache(maxsize=2)
def _spacings(rows: int) -> tuple[Array, Array, float]:
    """The two ends of each row's spacing, and the bias correction. Spacings are shorter in the tails."""
    place, psi = np.arange(rows), _digammas(rows)
    half_width = np.clip(np.minimum(place, place[::-1]), 1, round(rows ** (1 / 3) / 2) + 1)
    low, high = np.maximum(place - half_width, 0), np.minimum(place + half_width, rows - 1)
    return low, high, float(psi[rows] - psi[high - low].mean())


def _box_estimates(ranks: Array) -> list[float]:
    """Estimates from the rows in a box of 3 × 3 cells around each row, and of 5 × 5."""
    rows, psi = len(ranks), _digammas(len(ranks))
    side, cell, constants = _grid(rows)
    # The grid is flattened with a border of two empty cells, so a box's count is a sum of shifted slices.
    counts = np.bincount(cell * side + cell[ranks], minlength=side * (side + 1)).astype(np.int32)
    estimates = []
    for half_width, constant in zip((1, 2), constants, strict=True):
        strips = _window_sums(counts, 1, half_width)
        own = counts[half_width * (side + 1) : -half_width * (side + 1)]
        estimates.append(constant + float(psi.take(_window_sums(strips, side, half_width)) @ own) / rows)
    return estimates


def _window_sums(values: Array, stride: int, half_width: int) -> Array:
    length = len(values) - 2 * half_width * stride
    return reduce(np.add, (values[at * stride : at * stride + length] for at in range(2 * half_width + 1)))


@lru_cache(maxsize=2)
def _grid(rows: int) -> tuple[int, Array, list[float]]:
    """The number of cells along a side, each rank's cell, and the terms that depend only on the margins."""
    # A 3 × 3 box then expects 18 rows under independence.
    filled, psi = max(1, round(0.7 * sqrt(rows))), _digammas(rows)
    cell = np.arange(rows) * filled // rows + 2
    sizes = np.bincount(cell, minlength=filled + 4)
    margins = [
        psi[_window_sums(sizes, 1, half_width)] @ sizes[half_width:-half_width] / rows
        for half_width in (1, 2)
    ]
    return filled + 4, cell, [float(psi[rows] - 2 * margin) for margin in margins]


def _kraskov(ranks: Array, most: int = 4) -> float:
    """Kraskov, Stögbauer and Grassberger's estimate, averaged over 1 to `most` neighbours."""
    rows, psi = len(ranks), _digammas(len(ranks))
    distances = np.full((rows, most), rows)
    _compiled_search()(ranks, distances)
    # On ranks, the marginal counts follow from the distance. A row at exactly that distance counts partly.
    radius, places = np.subtract(distances.T, 0.125, order="C"), (np.arange(rows) + 0.5, ranks + 0.5)
    by_x, by_y = (np.minimum(radius, place) + np.minimum(radius, rows - place) - 0.5 for place in places)
    return float(psi[rows] + psi[1 : most + 1].mean() - np.log((by_x * by_y).prod(axis=0)).mean() / most)


def _search(ranks: Array, distances: Array) -> None:
    """Fill each row of `distances` with its smallest distances to other rows, in the maximum norm."""
    rows, most = distances.shape
    for row in range(rows):
        step, furthest, own = 1, rows, ranks[row]
        while step < furthest:
            below = abs(ranks[row - step] - own) if step <= row else rows
            above = abs(ranks[row + step] - own) if row + step < rows else rows
            if min(below, above) < furthest:
                for apart in (below, above):
                    distance = max(step, apart)
                    for place in range(most):
                        current = distances[row, place]
                        distances[row, place], distance = min(current, distance), max(current, distance)
                furthest = distances[row, most - 1]
            step += 1


@cache
def _compiled_search() -> Callable[[Array, Array], None]:
    # Compiled on first use, since only a sharp dependence between two numbers needs Numba.
    return cached_njit()(_search)


@lru_cache(maxsize=2)
def _digammas(most: int) -> Array:
    """ψ(0), which is set to 0, to ψ(most)."""
    return np.concatenate([[0.0], digamma(np.arange(1, most + 1))])
