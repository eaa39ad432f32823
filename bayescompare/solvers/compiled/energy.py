"""The penalised losses and their gradients at many points at once, compiled for HMC's inner loop.

Scores come from BLAS a block of rows at a time, and become residuals while they are still in cache.
Plain loops keep the compile time short. Arithmetic is in the arrays' precision, and sums in double.
"""

import math
from typing import NamedTuple

import numpy as np

from bayescompare.solvers.compiled.primitives import inlined, inner, multiply, single
from bayescompare.solvers.compiled.residuals import to_residuals
from bayescompare.support.arrays import Array


class Terms(NamedTuple):
    """A negative log density. Rows come in equal blocks, padded with rows of weight 0."""

    kernel: int
    callback: int  # the address of a `Callback`, for a loss without a kernel
    matrix: Array  # blocks × rows × columns
    targets: Array  # blocks × rows of `Loss.targets`
    weights: Array  # blocks × rows
    has_reference: bool  # whether one class's score is fixed at 0
    l1: Array  # for each dimension
    l2: Array
    pins: Array  # for each column, the curvature of a Gaussian on the sum of its weights
    power: float  # the density has a factor of the last dimension to this power …
    floor: float  # … unless this is 0. Below it, that factor's gradient stops growing


class Omitted(NamedTuple):
    """One row for each point, to be taken out of the sum again; or no rows at all."""

    matrix: Array  # points × columns
    targets: Array  # points × 1
    weights: Array  # points × 1, negative


@inlined
def energies(
    terms: Terms,
    omitted: Omitted,
    points: Array,
    inverse_smoothing: Array,
    energy: Array,
    gradient: Array,
    scores: Array,
) -> None:
    """Fill `energy`, unless it is empty, and `gradient`, in which |w| is smoothed near 0.

    `scores` is a workspace of (points·outputs + SPARE_ROWS) × a block's rows.
    """
    (count, size), (blocks, rows, width) = points.shape, terms.matrix.shape
    outputs = size // width
    _penalties(terms, omitted.weights, points, inverse_smoothing, energy, gradient)
    for block in range(blocks):
        matrix, targets, weights = terms.matrix[block], terms.targets[block], terms.weights[block]
        multiply(points, matrix, scores, count * outputs, width, rows, True, False)
        to_residuals(terms, scores, 0, count, outputs, targets, weights, energy)
        multiply(scores, matrix, gradient, count * outputs, rows, width, False, True)
    for point in range(len(omitted.matrix)):
        for output in range(outputs):
            score = 0.0
            for j in range(width):
                score += points[point, output * width + j] * omitted.matrix[point, j]
            scores[point * outputs + output, 0] = score
        to_residuals(
            terms, scores, point, point + 1, outputs, omitted.targets[point], omitted.weights[point], energy
        )
        for output in range(outputs):
            for j in range(width):
                gradient[point, output * width + j] += (
                    scores[point * outputs + output, 0] * omitted.matrix[point, j]
                )


@inner
def _penalties(
    terms: Terms,
    omitted_weights: Array,
    points: Array,
    inverse_smoothing: Array,
    energy: Array,
    gradient: Array,
) -> None:
    (count, size), l1, l2, pins = points.shape, terms.l1, terms.l2, terms.pins
    for point in range(count):
        total = 0.0
        for j in range(size):
            value = points[point, j]
            sign = value * inverse_smoothing[j]
            sign = single(1) if sign > single(1) else single(-1) if sign < single(-1) else sign
            gradient[point, j] = l1[j] * sign + l2[j] * (value + value)
            total += l1[j] * abs(value) + l2[j] * value * value
        for column in range(len(pins)):
            if pins[column]:
                shift = 0.0
                for j in range(column, size, len(pins)):
                    shift += points[point, j]
                for j in range(column, size, len(pins)):
                    gradient[point, j] += pins[column] * shift
                total += pins[column] * shift * shift / 2
        if terms.floor:
            last = np.float64(points[point, size - 1])
            power = terms.power + (omitted_weights[point, 0] if len(omitted_weights) else single(0))
            gradient[point, size - 1] -= power / (last if last > terms.floor else terms.floor)
            total = total - power * math.log(last) if last > 0 else np.inf
        if len(energy):
            energy[point] = total
