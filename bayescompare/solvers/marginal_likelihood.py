"""The strength of an L2 penalty, by Laplace's approximation to the marginal likelihood."""

from dataclasses import replace
from functools import partial
from math import ceil, log
from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from bayescompare.solvers.choice import LEAST_FREEDOM, Choice, hyperprior_penalty, peak
from bayescompare.solvers.dispatch import minimise
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.preconditioners import upper_factor
from bayescompare.solvers.row_space import in_row_space, is_wide
from bayescompare.support.arrays import Array, row_blocks

_MOST_ROWS_CHOSEN_WITHOUT = 40
_LARGEST_JOINT_HESSIAN = 2500  # past this, each class's weights are taken as independent


class _Approximation:
    """The Gaussian at the mode, for one strength."""

    def __init__(self, unit: Objective, log_strength: float, start: Solution | None) -> None:
        self.objective = objective = unit.scaled(np.exp(log_strength))
        self.solution = minimise(objective, 1e-4, 500, start)
        self.scores = objective.columns.times(self.solution.weights)
        outputs, width = objective.shape
        dtype = np.float32 if objective.columns.rows * (outputs * width) ** 2 > 3e7 else np.float64
        if outputs == 1 or outputs * width <= _LARGEST_JOINT_HESSIAN:
            hessians = [objective.hessian(self.scores, dtype=dtype)]
            objective.pin_shifts(hessians[0], np.flatnonzero(objective.is_free))
        else:
            spans = np.arange(outputs * width).reshape(outputs, width)
            hessians = [objective.hessian(self.scores, span, dtype) for span in spans]
        self.factors = [upper_factor(hessian) for hessian in hessians]
        if len(hessians) == 1:
            self.solution = replace(self.solution, hessian=hessians[0], factor=self.factors[0])
        loss = objective.loss.total(self.scores)[0] + objective.penalty(self.solution.weights)
        log_volume = sum(np.log(factor.diagonal()).sum() for factor in self.factors)
        self.evidence = outputs * np.count_nonzero(objective.l2) * log_strength / 2 - loss - log_volume

    def leave_one_out(self) -> Array:
        """Each row's log probability under the Gaussian with that row's Newton step undone."""
        columns, loss = self.objective.columns, self.objective.loss
        outputs, width = self.objective.shape
        inverses = [cho_solve((factor, False), np.eye(len(factor))) for factor in self.factors]
        scores = np.empty(columns.rows)
        for rows in row_blocks(columns.rows, outputs * max(outputs, width)):
            part, fitted = loss.take(rows), self.scores[:, rows]
            covariance = _score_covariance(columns.block(rows), inverses, outputs)
            diagonal, coupling = part.curvature(fitted)
            curvature = np.zeros_like(covariance)
            if len(inverses) == 1 and coupling is not None:
                curvature -= coupling.T[:, :, None] * coupling.T[:, None, :]
            curvature[:, np.arange(outputs), np.arange(outputs)] = diagonal.T
            if part.weights is not None:
                curvature *= part.weights[:, None, None]
            # The small margin keeps a class's only row, which nothing else informs, finite.
            covariance = np.linalg.solve(np.eye(outputs) - 0.999 * covariance @ curvature, covariance)
            mean = fitted + np.einsum("nkl,ln->kn", covariance, part.total(fitted)[1])
            scores[rows] = part.log_predictive(mean, covariance, fitted)
        return scores


def _score_covariance(block: Array, inverses: list[Array], outputs: int) -> Array:
    """Rows × outputs × outputs, from the covariance of the weights, whole or one block an output."""
    rows, width = block.shape
    if len(inverses) > 1:
        return np.stack([((block @ inverse) * block).sum(1) for inverse in inverses], 1)[..., None] * np.eye(
            outputs
        )
    halves = (block @ part for part in np.split(inverses[0], outputs))
    return np.stack(
        [np.einsum("nlj,nj->nl", half.reshape(rows, outputs, width), block) for half in halves], 1
    )


class _StrengthGrid:
    """Log strengths a step of 1 apart, downwards from the strongest that is tried."""

    def __init__(self, unit: Objective) -> None:
        variances = 1 / unit.l2[unit.l2 > 0]
        curvature = unit.loss.curvature_at_zero * unit.loss.outputs * unit.loss.size
        self.top = log(curvature * variances.sum() / (2 * LEAST_FREEDOM))
        self.typical = np.log(variances).mean()  # here a standardised weight has the variance 1/2
        self.guess = self.typical + log(max(1, len(variances) / 20))
        self.last_step = ceil(self.top - np.log(variances).min()) + 10

    def hyperprior(self, log_strength: Any) -> Any:
        return hyperprior_penalty(np.exp(self.typical - log_strength) / 2)

    def search(self, unit: Objective) -> tuple[float, Solution | None]:
        """The log strength of highest evidence, and a fit near it. The strongest may be a second maximum."""
        evidence: dict[int, float] = {}
        best, start = max(0, round(self.top - self.guess)), None
        while untried := {0, best, max(best - 1, 0), min(best + 1, self.last_step)} - evidence.keys():
            step = best if best in untried else max(untried)
            fit = _Approximation(unit, self.top - step, start if abs(step - best) < 2 else None)
            evidence[step] = fit.evidence - self.hyperprior(self.top - step)
            if evidence[step] >= evidence[best]:
                best, start = step, fit.solution
        near = np.array([step for step in (best - 1, best, best + 1) if step in evidence])
        return peak(self.top - near, np.array([evidence[step] for step in near])), start


def choose_by_evidence(unit: Objective) -> Choice:
    if not unit.l2.any():
        return Choice(1.0)
    grid = _StrengthGrid(unit)
    narrow, lift = in_row_space(unit) if is_wide(unit) else (unit, None)
    chosen, start = grid.search(narrow)
    near = Solution(lift(start.weights), 0) if lift and start else start
    return Choice(float(np.exp(chosen)), partial(_correction, narrow, grid, chosen, start), near)


def _correction(
    unit: Objective, grid: _StrengthGrid, chosen: float, start: Solution | None, _: Array
) -> Array:
    """The change in each row's score when it is taken at the best strength for the other rows."""
    from scipy.interpolate import CubicSpline

    knots = np.array([-3.5, -2, -1, 0, 1, 2.5, 4.5])
    scores, evidence = np.empty((unit.columns.rows, len(knots))), np.empty(len(knots))
    for at, knot in enumerate(knots):
        fit = _Approximation(unit, chosen + knot, start)
        scores[:, at], evidence[at] = fit.leave_one_out(), fit.evidence
    curvature = 2 * evidence[3] - evidence[2] - evidence[4]
    offsets = np.arange(-70, 91) * 0.05
    offsets = offsets[offsets <= max(grid.top - chosen, 0)]
    spline = CubicSpline(knots, np.eye(len(knots)))(offsets).T
    evidence = evidence @ spline - grid.hyperprior(chosen + offsets)
    anchor = np.searchsorted(offsets, 0) - evidence.argmax()  # both peaks are the chosen strength
    weights = unit.loss.row_weights
    correction = np.empty(len(scores))
    for rows in row_blocks(len(scores), len(offsets)):
        fine = scores[rows] @ spline
        best = np.clip((evidence - weights[rows, None] * fine).argmax(1) + anchor, 0, len(offsets) - 1)
        correction[rows] = fine[np.arange(len(fine)), best] - scores[rows, 3]

    # One Newton step understates what a row does to an uncertain choice, so choose again without it.
    influence = weights * np.abs(scores[:, 2] - scores[:, 4]) / 2
    affordable = int(min(_MOST_ROWS_CHOSEN_WITHOUT, 2e9 / (len(scores) * np.prod(unit.shape) ** 2)))
    strata = unit.loss.strata
    for row in np.argsort(-influence)[:affordable]:
        has_others = strata is None or np.count_nonzero(strata == strata[row]) > 1
        if influence[row] > 0.1 * curvature and has_others:
            rest = replace(unit, loss=unit.loss.weighted(weights * (np.arange(len(weights)) != row)))
            strengths = grid.search(rest)[0], chosen
            again, before = (
                _Approximation(rest, strength, start).leave_one_out()[row] for strength in strengths
            )
            correction[row] = again - before
    return correction
