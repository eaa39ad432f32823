"""An L1 strength, by the held-out loss of the mode in five folds."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bayescompare.solvers.choice import Choice, hyperprior_penalty
from bayescompare.solvers.objective import Objective
from bayescompare.solvers.path import follow_path, largest_strength
from bayescompare.support.arrays import Array, row_blocks

FOLDS = 5
_RATIO = 0.75  # between neighbouring strengths
_STRENGTHS = 40
_PATIENCE = 4  # strengths tried past the best one


class _Fold:
    """Holds some rows out by giving them no weight, so that the table is not copied again."""

    def __init__(self, unit: Objective, held_out: Array, strengths: Array) -> None:
        self.rows, self.test = held_out, unit.take(held_out)
        training = unit.loss.weighted(~held_out * unit.loss.row_weights)
        gram, tol = None, 1e-2
        if unit.loss.is_quadratic:
            tol = 1e-4
            if unit.columns.width <= min(2 * unit.columns.rows, 3000):
                gram = unit.columns.gram(unit.loss.weights) - self.test.columns.gram(self.test.loss.weights)
        # The noise in a gradient, which the penalty has to exceed, grows as the root of the rows.
        strengths = strengths * np.sqrt(training.size / unit.loss.size)
        self.path = follow_path(replace(unit, loss=training), strengths, tol, 500, gram)
        self.losses = np.empty((0, len(self.test.loss.y)), dtype=np.float32)

    def advance(self, count: int) -> Array:
        """Fit the next strengths, and return their total held-out losses."""
        weights = np.array(list(islice(self.path, count)))
        scores = self.test.columns.times(weights.reshape(-1, weights.shape[-1]))
        losses = self.test.loss.evaluate(scores.reshape(*weights.shape[:2], -1))[0]
        if self.test.loss.weights is not None:
            losses *= self.test.loss.weights
        self.losses = np.vstack([self.losses, losses.astype(np.float32)])
        return losses.sum(1)


def choose_by_cross_validation(unit: Objective) -> Choice:
    largest = largest_strength(unit)
    if largest <= 1e-12 * unit.loss.size / unit.l1.max(initial=1):
        return Choice(1.0)
    strengths = 1.02 * largest * _RATIO ** np.arange(_STRENGTHS)  # from just past the last zero
    assigned = assign_folds(unit)
    folds = [_Fold(unit, assigned == fold, strengths) for fold in range(assigned.max() + 1)]
    if not folds:
        return Choice(largest / 2)
    has_fixed_scale = not unit.loss.is_quadratic  # the weights are on the scale of a link
    typical = np.exp(np.log(unit.l1[unit.l1 > 0]).mean())
    hyperprior = has_fixed_scale * hyperprior_penalty(2 / (typical * strengths) ** 2)
    totals, best = np.empty(0), 0
    while (count := min(best + 1 + _PATIENCE, _STRENGTHS) - len(totals)) > 0:
        totals = np.append(
            totals, sum(fold.advance(count) for fold in folds) + hyperprior[len(totals) :][:count]
        )
        best = int(np.argmax(totals <= totals.min() * (1 + 1e-9)))
    noise = 1.0 if has_fixed_scale else max(2 * totals.min() / unit.loss.size, 1e-300)
    # Rounded, so that the loose tolerance of the fits in the folds does not affect the answer.
    position = np.round(4 * _weighted_position(totals / noise)) / 4
    correction = partial(_correction, [(fold.rows, fold.losses) for fold in folds], totals, noise)
    return Choice(float(strengths[0] * _RATIO**position), correction)


def _correction(
    held_out: list[tuple[Array, Array]], totals: Array, noise: float, sensitivity: Array
) -> Array:
    """A row affects the totals twice, and about equally: when it is scored and when it is fitted."""
    shifts, centre = np.zeros(len(sensitivity)), _weighted_position(totals / noise)
    for rows, losses in held_out:
        shifts[rows] = _weighted_position((totals - 2 * losses.T) / noise) - centre
    return shifts * np.log(_RATIO) * sensitivity


def _weighted_position(totals: Array) -> Array:
    """The mean position, weighted by the root of the held-out likelihood. It varies less than the minimum."""
    weights = np.exp((totals.min(-1, keepdims=True) - totals) / 2)
    return weights @ np.arange(totals.shape[-1]) / weights.sum(-1)


def assign_folds(unit: Objective) -> Array:
    """Each row's fold, or −1 for a row that is never held out because it is the only one of its class.

    Folds are stratified by class and by distance from the centre, which no change of units or labels
    alters. Copies of a row share a fold, or each would be predicted from an identical row.
    """
    columns, y = unit.columns, unit.loss.y
    patterns = _ranks(columns.times(np.random.default_rng(0).normal(size=(columns.width,))))
    groups = patterns if _are_copies(patterns, y, columns.width) else np.arange(len(y))
    first = np.unique(groups, return_index=True)[1]
    squares = [np.square(columns.block(rows)).sum(1) for rows in row_blocks(len(y), columns.width)]
    strata = np.zeros(len(first), dtype=int) if unit.loss.strata is None else unit.loss.strata[first]
    order = np.lexsort((first, _ranks(np.concatenate(squares))[first], strata))
    sizes = np.bincount(strata)
    folds = np.empty(len(first), dtype=int)
    folds[order] = (np.arange(len(first)) - np.repeat(np.cumsum(sizes) - sizes, sizes)) % FOLDS
    folds[sizes[strata] < 2] = -1
    return folds[groups]


def _ranks(values: Array) -> Array:
    """Dense ranks, in which values that differ only by rounding tie."""
    order = np.argsort(values)
    ranks = np.zeros(len(values), dtype=int)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > 1e-11 * (1 + np.abs(values[order[1:]])))
    return ranks


def _are_copies(patterns: Array, y: Array, width: int) -> bool:
    """False where rows repeat only because the columns take few values, as in a table of counts."""
    distinct = patterns.max() + 1
    if distinct == len(y) or distinct < FOLDS or (distinct <= width and len(y) > 5 * distinct):
        return False
    one_target = np.empty(distinct, dtype=y.dtype)
    one_target[patterns] = y
    disputed = len(np.unique(patterns[one_target[patterns] != y]))
    return bool(disputed <= 0.1 * distinct)
