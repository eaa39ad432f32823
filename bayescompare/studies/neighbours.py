"""Mutual information where a variable is continuous, from how closely the rows crowd together.

Each estimator takes wide neighbourhoods where the dependence is smooth, which lowers its
variance, and narrow ones where it is sharp, which lowers its bias.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from scipy.special import digamma

from bayescompare.support.arrays import Array


def level_information(values: Array, codes: Array) -> float:
    """I(value; level) by Ross's nearest neighbours. `values` ascend, with no ties."""
    sizes = np.bincount(codes)
    shares = sizes[sizes > 0] / len(codes)
    entropy = -float(shares @ np.log(shares))
    grouped = values[np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")]
    wide = np.clip(np.sqrt(sizes) / 2, 3, 12)
    estimate = _ross(values, grouped, sizes, wide)
    if estimate > entropy / 2:
        estimate = _ross(values, grouped, sizes, np.maximum(2, wide * (1 - estimate / entropy)))
    return min(estimate, entropy)


def _ross(values: Array, grouped: Array, sizes: Array, wanted: Array) -> float:
    rows, psi = len(values), _digammas(len(values))
    radius, total, stop = np.empty(rows), 0.0, 0
    for size, k in zip(sizes.tolist(), np.minimum(wanted.round(), sizes - 1).astype(int), strict=True):
        start, stop = stop, stop + size
        if k > 0:
            radius[start:stop] = _kth_distance(grouped[start:stop], k)
            total += size * (psi[k] - psi[size])
        else:  # the only row of its level tells nothing: this radius takes in every row
            radius[start:stop] = np.inf
    # Strictly inside the radius, the row itself included. Rounding must not let the neighbour in.
    radius -= 4 * np.spacing(np.abs(grouped) + np.minimum(radius, values[-1] - values[0]))
    inside = values.searchsorted(grouped + radius, "right") - values.searchsorted(grouped - radius)
    return float(psi[rows] + (total - psi[np.maximum(inside, 1)].sum()) / rows)


def _kth_distance(values: Array, k: int) -> Array:
    """Among sorted values, a point and its k nearest neighbours are k + 1 in a row."""
    first, last = values[:-k], values[k:]
    distance = np.full(len(values), np.inf)
    for place in range(k + 1):
        span = slice(place, place + len(first))
        np.minimum(distance[span], np.maximum(values[span] - first, last - values[span]), out=distance[span])
    return distance


def number_information(x: Array, y: Array, ranks: Array) -> float:
    """I(x; y) for two continuous variables. `x` ascends, and `ranks` are those of `y`."""
    estimate, sharp = _smooth_information(ranks)
    if not sharp:
        return estimate
    # For any curve g, I(x; y) = H(y) − H(y − g(x)) + I(x; y − g(x)), and the last is often smooth.
    residual, terms = _detrended(x, y)
    order = np.argsort(residual)
    rest, sharp = _smooth_information(ranks_of(order))
    if not sharp and np.all(np.diff(residual[order]) > 0):
        overfit = terms / (2 * len(x))
        return _entropy(y[ranks_of(ranks)]) - _entropy(residual[order]) + rest - overfit
    return _kraskov(ranks, int(np.clip(len(x) * np.exp(-2 * estimate) / 25, 3, 6)))


def ranks_of(order: Array) -> Array:
    """The inverse of a permutation."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def _smooth_information(ranks: Array) -> tuple[float, bool]:
    """An estimate from wide boxes, and whether the dependence is too sharp for them."""
    narrow, wide = _box_estimates(ranks)
    sharp = len(ranks) >= 30 and narrow - wide > 0.7 / np.sqrt(len(ranks))  # about 3 sd of its noise
    return narrow + (narrow - wide) / 3, sharp  # smoothing bias grows as the square of the width


def _detrended(x: Array, y: Array) -> tuple[Array, int]:
    """`y` less a polynomial in `x`, and its degree, which BIC chooses."""
    rows, y = len(x), y - y.mean()
    basis = np.polynomial.chebyshev.chebvander(2 * (x - x[0]) / (x[-1] - x[0]) - 1, 9)
    root = np.linalg.inv(np.linalg.cholesky(basis.T @ basis + 1e-9 * rows * np.eye(10)))
    parts = root @ (y @ basis)
    left = np.maximum(y @ y - np.cumsum(parts**2), 1e-12 * (y @ y))
    terms = int(np.argmin(rows * np.log(left) + np.log(rows) * np.arange(10))) + 1
    return y - basis @ (parts[:terms] @ root[:terms]), terms - 1


def _entropy(values: Array) -> float:
    """Differential entropy from the spacings of ascending values."""
    rows, psi = len(values), _digammas(len(values))
    reach, place = round(rows ** (1 / 3) / 2) + 1, np.arange(rows)
    reach = np.clip(
        np.minimum(place, place[::-1]), 1, reach
    )  # narrower in the tails, where density falls fast
    low, high = np.maximum(place - reach, 0), np.minimum(place + reach, rows - 1)
    return float(np.mean(np.log(values[high] - values[low]) - psi[high - low]) + psi[rows])


def _box_estimates(ranks: Array) -> list[float]:
    """Estimates from the rows in a fixed box around each row, for two widths of box."""
    rows, psi = len(ranks), _digammas(len(ranks))
    side = max(1, round(0.7 * np.sqrt(rows)))  # 3 × 3 cells hold 18 rows under independence
    cell = np.arange(rows) * side // rows
    counts = np.bincount(cell * side + cell[ranks], minlength=side * side).reshape(side, side)
    below = np.zeros((side + 1, side + 1), dtype=np.intp)
    np.cumsum(counts.cumsum(axis=0), axis=1, out=below[1:, 1:])
    estimates = []
    for reach in (1, 2):
        low, high = np.maximum(np.arange(side) - reach, 0), np.minimum(np.arange(side) + reach + 1, side)
        strips = below[high] - below[low]
        joint = np.vdot(counts, psi[strips[:, high] - strips[:, low]])
        margin = counts.sum(axis=1) @ psi[strips[:, -1]]
        estimates.append(float(psi[rows] + (joint - 2 * margin) / rows))
    return estimates


def _kraskov(ranks: Array, most: int) -> float:
    """Kraskov, Stögbauer and Grassberger's estimate, averaged over 1 to `most` neighbours."""
    rows, psi = len(ranks), _digammas(len(ranks))
    distances = np.full((rows, most), rows)
    _compiled_search()(ranks, distances)
    # On ranks the marginal counts follow from the distance. A row at exactly that distance counts in part.
    reach = distances - 0.125
    margins = 0.0
    for place in (np.arange(rows)[:, None] + 0.5, ranks[:, None] + 0.5):
        margins += np.log(np.minimum(reach, place) + np.minimum(reach, rows - place) - 0.5).mean()
    return float(psi[rows] + psi[1 : most + 1].mean() - margins)


def _search(ranks: Array, distances: Array) -> None:
    """Fill each row of `distances` with its smallest distances to other rows, in the maximum norm."""
    rows, most = distances.shape
    for row in range(rows):
        step, furthest = 1, rows
        while step < furthest:
            for other in (row - step, row + step):
                if 0 <= other < rows and abs(ranks[other] - ranks[row]) < furthest:
                    distance = max(step, abs(ranks[other] - ranks[row]))
                    for place in range(most):
                        held = distances[row, place]
                        distances[row, place], distance = min(held, distance), max(held, distance)
                    furthest = distances[row, most - 1]
            step += 1


@cache
def _compiled_search() -> Callable[[Array, Array], None]:
    import numba  # late: only a sharp dependence between two numbers needs it

    return numba.njit(cache=True)(_search)


@lru_cache(maxsize=2)
def _digammas(most: int) -> Array:
    """ψ(0), which is set to 0, to ψ(most)."""
    return np.concatenate([[0.0], digamma(np.arange(1, most + 1))])
