"""Mutual information from contingency tables, adjusted for its expected value under independence."""

import numpy as np
from scipy.special import gammaln, xlogy

from bayescompare.support.arrays import Array

_LARGE_COUNT = 5.0  # from this expected count on, a cell's expected term is taken from its large-sample limit


def binned(column: Array, bins: int, most_levels: int | None = None) -> Array:
    """Codes from 0, for quantile bins of a number or the levels of a category. Missing values get their own.

    Equal values share a bin. Levels beyond the `most_levels` commonest are pooled.
    """
    if column.dtype.kind == "f":
        missing = np.isnan(column)
        edges = _edges(np.sort(column[~missing]), bins)
        codes = np.where(missing, len(edges) + 1, edges.searchsorted(column, "right"))
    else:
        codes = np.maximum(column, -1) + 1
    counts = np.bincount(codes)
    if column.dtype.kind != "f" and most_levels and np.count_nonzero(counts) > most_levels:
        place = np.argsort(np.argsort(-counts, kind="stable"))
        return np.minimum(place, most_levels - 1)[codes]
    return (np.cumsum(counts > 0) - 1)[codes]


def _edges(ordered: Array, bins: int) -> Array:
    """The first value of each bin but the lowest."""
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) < bins:
        return ordered[starts]
    wanted = np.arange(1, bins) * len(ordered) / bins
    return ordered[starts[np.unique(((starts[:-1] + starts[1:]) / 2).searchsorted(wanted))]]


def count_table(*codes: Array) -> Array:
    """Counts, with one axis for each array of codes."""
    shape, cell = [int(code.max()) + 1 for code in codes], codes[0]
    for code, size in zip(codes[1:], shape[1:], strict=True):
        cell = cell * np.intp(size) + code
    return np.bincount(cell, minlength=int(np.prod(shape))).reshape(shape)


def information(counts: Array) -> tuple[Array, Array]:
    """Conditional mutual information I(x; y | stratum) in nats, and its sd under independence.

    `counts` is … × strata × x × y. The estimate is adjusted as in adjusted mutual information: it averages 0
    when y is permuted within strata, and equals the entropy when x is a copy of y.
    """
    by_x, by_y = counts.sum(axis=-1, keepdims=True), counts.sum(axis=-2, keepdims=True)
    sizes = by_x.sum(axis=-2, keepdims=True)
    of_x, of_y, of_strata, of_cells = (_total(xlogy(part, part)) for part in (by_x, by_y, sizes, counts))
    found, most = of_cells + of_strata - of_x - of_y, of_strata - np.maximum(of_x, of_y)
    expected = _total(_expected_terms(by_x, by_y, sizes))
    attainable = most - expected
    above = np.divide(
        (found - expected) * most, attainable, out=np.zeros_like(attainable), where=attainable > 1e-6
    )
    return above / _total(sizes), np.sqrt(np.maximum(expected, 0)) / _total(sizes)


def _total(cells: Array) -> Array:
    return np.asarray(cells.sum(axis=(-3, -2, -1)))


def _expected_terms(by_x: Array, by_y: Array, sizes: Array) -> Array:
    """E[N ln(N / E N)] for each cell's count N, which is hypergeometric when y is shuffled."""
    whole = np.maximum(sizes, 1)
    mean = by_x * by_y / whole
    expected = (mean > 0) * (1 - by_x / whole) * (1 - by_y / whole) * whole / np.maximum(whole - 1, 1) / 2
    if (small := (expected > 0) & (mean < _LARGE_COUNT)).any():
        a, b, n = (np.broadcast_to(part, mean.shape)[small] for part in (by_x, by_y, sizes))
        expected[small] = _exact_expected_terms(a.astype(float), b.astype(float), n.astype(float))
    return expected


def _exact_expected_terms(a: Array, b: Array, n: Array) -> Array:
    count, mean = np.maximum(1, a + b - n), a * b / n
    log_probability = (
        gammaln(a + 1) + gammaln(b + 1) + gammaln(n - a + 1) + gammaln(n - b + 1) - gammaln(n + 1)
    )
    log_probability -= (
        gammaln(count + 1) + gammaln(a - count + 1) + gammaln(b - count + 1) + gammaln(n - a - b + count + 1)
    )
    probability, total = np.exp(log_probability), np.zeros(len(a))
    while probability.max() > 1e-7:
        total += probability * count * np.log(count / mean)
        probability = probability * (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
        count = count + 1
    return total


def information_se(counts: Array) -> float:
    """The large-sample standard error of the information in an x × y table."""
    rows, margins = counts.sum(), counts.sum(axis=1, keepdims=True) * counts.sum(axis=0)
    filled = counts > 0
    share, pointwise = counts[filled] / rows, np.log(counts[filled] * rows / margins[filled])
    return float(np.sqrt(share @ (pointwise - share @ pointwise) ** 2 / rows))
