"""Compiled kernels for three losses, in either precision. Tests compare each with its NumPy statement."""

import math
from typing import Any

from bayescompare.solvers.compiled.callback import call_back
from bayescompare.solvers.compiled.primitives import exp, inlined, inner, log1p, single
from bayescompare.solvers.losses import LOGISTIC, NO_KERNEL, SQUARED
from bayescompare.support.arrays import Array

SPARE_ROWS = 3  # at the end of `scores`, for intermediate values


@inlined
def to_residuals(
    loss: Any,
    scores: Array,
    first: int,
    last: int,
    outputs: int,
    targets: Array,
    counts: Array,
    energy: Array,
) -> None:
    """Turn the scores of points `first` to `last − 1` into weighted residuals, and add to any `energy`.

    `loss` has the fields `kernel`, `callback` and `has_reference`.
    """
    if loss.kernel == NO_KERNEL:
        call_back(loss.callback, scores, first, last, targets, counts, energy)
    else:
        for point in range(first, last):
            _kernel(loss.kernel, loss.has_reference, scores, point, outputs, targets, counts, energy)


@inner
def _kernel(
    kind: int,
    has_reference: bool,
    scores: Array,
    point: int,
    outputs: int,
    targets: Array,
    counts: Array,
    energy: Array,
) -> None:
    rows, first, total = len(targets), point * outputs, 0.0
    zero, one, wants_loss = single(0), single(1), len(energy) > 0
    top, whole, others = scores[-3], scores[-2], scores[-1]
    if kind == SQUARED:
        for i in range(rows):
            error = scores[point, i] - targets[i]
            scores[point, i] = counts[i] * error
            total += counts[i] * error * error * single(0.5)
    elif kind == LOGISTIC:
        for i in range(rows):
            away = one - targets[i] - targets[i]
            against = top[i] = scores[point, i] * away
            odds = whole[i] = exp(-abs(against))
            scores[point, i] = counts[i] * away * (one if against > zero else odds) / (one + odds)
        for i in range(rows * wants_loss):
            total += counts[i] * ((top[i] if top[i] > zero else zero) + log1p(whole[i]))
    else:
        for i in range(rows):
            top[i] = zero if has_reference else scores[first, i]
        for at in range(first, first + outputs):
            for i in range(rows):
                top[i] = scores[at, i] if scores[at, i] > top[i] else top[i]
        for i in range(rows * wants_loss):
            own = scores[first + int(targets[i]), i] if targets[i] >= 0 else zero
            total += counts[i] * (top[i] - own)
        for i in range(rows):
            whole[i] = others[i] = exp(-top[i]) if has_reference else zero
        for at in range(first, first + outputs):
            output = single(at - first)
            for i in range(rows):
                odds = scores[at, i] = exp(scores[at, i] - top[i])
                whole[i] += odds
                others[i] += zero if targets[i] == output else odds
        for i in range(rows * wants_loss):
            total += counts[i] * math.log(whole[i])
        for i in range(rows):
            whole[i] = counts[i] / whole[i]
        for at in range(first, first + outputs):
            output = single(at - first)
            for i in range(rows):  # p − 1 would lose all precision for a near-certain row
                scores[at, i] = whole[i] * (-others[i] if targets[i] == output else scores[at, i])
    if wants_loss:
        energy[point] += total
