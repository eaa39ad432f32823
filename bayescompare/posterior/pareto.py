"""Pareto smoothing of many sets of importance weights at once. ArviZ's takes one set at a time."""

import numpy as np
from scipy.special import exprel

from bayescompare.support.arrays import Array, row_blocks


def smoothed(weights: Array) -> tuple[Array, Array]:
    """Sets × draws of weights, with each tail replaced by a fitted Pareto's quantiles; and each shape k.

    Where no Pareto fits, as when all but a few weights are equal, k is inf and nothing changes.
    """
    count = weights.shape[1]
    length = int(min(count / 5, 3 * np.sqrt(count)))
    places = np.argpartition(weights, -length - 1)[:, -length - 1 :]
    places = np.take_along_axis(places, np.take_along_axis(weights, places, 1).argsort(), 1)
    largest = np.take_along_axis(weights, places, 1).astype(float)
    cutoff, tail = largest[:, :1], largest[:, 1:]
    with np.errstate(all="ignore"):
        k, scale = np.hstack([_fit((tail - cutoff)[sets]) for sets in row_blocks(len(tail), 40 * length)])
        depth = -np.log1p(-np.arange(0.5, length) / length)
        quantiles = cutoff + scale[:, None] * depth * exprel(k[:, None] * depth)
    fits = np.isfinite(k) & (scale > 0)
    result = weights.copy()
    np.put_along_axis(
        result, places[:, 1:], np.where(fits[:, None], quantiles.clip(0, tail[:, -1:]), tail), 1
    )
    return result, np.where(fits, k, np.inf)


def _fit(excess: Array) -> Array:
    """Shape and scale from sorted values, by the method of Zhang and Stephens (2009)."""
    length = excess.shape[1]
    points = 30 + int(np.sqrt(length))
    quartile = excess[:, int(length / 4 + 0.5) - 1, None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile)
    shapes = np.log(1 - grid[:, :, None] * excess[:, None, :]).mean(2)
    likelihood = length * (np.log(-grid / shapes) - shapes - 1)
    posterior = np.exp(likelihood - likelihood.max(1, keepdims=True))
    rate = (grid * posterior).sum(1) / posterior.sum(1)
    shape = np.log1p(-rate[:, None] * excess).mean(1)
    return np.array([(length * shape + 5) / (length + 10), -shape / rate])  # a weak prior pulls k to 0.5
