"""The conjugate linear model: its evidence, posterior draws and leave-one-out, all in closed form.

`noise` is σ where it is known; None gives it a flat prior. The weights' prior is
`exp(−strength·Σ l2·w² / σ²)`, so that the mode minimises `RSS/2 + strength·Σ l2·w²`.
"""

from typing import Any

import numpy as np
from scipy.linalg import eigh, qr, solve_triangular, svd
from scipy.special import betaln

from bayescompare.solvers.choice import LEAST_FREEDOM, peak
from bayescompare.solvers.least_squares import weighted_target
from bayescompare.solvers.objective import Objective
from bayescompare.solvers.row_space import row_kernel
from bayescompare.support.arrays import Array, row_blocks

_STEP = 0.2  # between strengths, in logs


def choose_ridge_strength(unit: Objective, noise: float | None) -> tuple[float, bool]:
    """The strength of highest marginal likelihood, and whether that rises without end towards 0.

    The only unpenalised column may be an intercept, with the other columns and y centred.
    """
    loss, penalised = unit.loss, unit.l2 > 0
    if unit.columns.width > unit.columns.rows:
        root = np.ones(len(loss.y)) if loss.weights is None else np.sqrt(loss.weights)
        eigenvalues, vectors = eigh(row_kernel(unit) * root * root[:, None] / 2, driver="evd")
        explained = eigenvalues * (root * loss.y @ vectors) ** 2
    else:
        reach = 1 / np.sqrt(2 * unit.l2[penalised])
        gram = unit.columns.gram(loss.weights)[: len(reach), : len(reach)] * reach * reach[:, None]
        eigenvalues, vectors = np.linalg.eigh(gram)
        correlations = unit.columns.transposed_times(weighted_target(unit))[penalised]
        explained = (correlations * reach @ vectors) ** 2
    if not eigenvalues.any():
        return 1.0, False
    eigenvalues = np.maximum(eigenvalues, 0)
    logs = _log_strengths(eigenvalues)
    freedom = loss.size - np.count_nonzero(~penalised) - 1
    evidence = _evidence(
        eigenvalues, explained, loss.y @ weighted_target(unit), freedom, noise, np.exp(logs)
    )[0]
    return float(np.exp(peak(logs, evidence))), bool(evidence.argmax() == len(logs) - 1)


def _log_strengths(eigenvalues: Array) -> Array:
    return np.arange(np.log(eigenvalues.sum() / LEAST_FREEDOM), np.log(1e-11 * eigenvalues.max()), -_STEP)


def _evidence(
    eigenvalues: Array, explained: Array, total: Any, freedom: float, noise: float | None, strengths: Array
) -> tuple[Array, Array]:
    """The log marginal likelihood at each strength, up to a constant, and RSS plus twice the penalty."""
    inflated = eigenvalues + strengths[:, None]
    misfit = np.maximum(total - (1 / inflated) @ explained, 1e-15 * total + 1e-300)
    fit = max(freedom, 0) * np.log(misfit) if noise is None else misfit / noise**2
    return -0.5 * (np.log(inflated / strengths[:, None]).sum(1) + fit), misfit


class RidgePosterior:
    """Projects out the unpenalised columns, and takes the SVD of the rest, for a strength of 1."""

    def __init__(self, objective: Objective, noise: float | None) -> None:
        loss, self.free, self.noise = objective.loss, objective.l2 == 0, noise
        self.y, self.row_weights = loss.y, np.ones(len(loss.y)) if loss.weights is None else loss.weights
        root = np.sqrt(self.row_weights)
        self.reach = 1 / np.sqrt(2 * objective.l2[~self.free])
        matrix = objective.columns.block()
        basis, self.triangle = qr(matrix[:, self.free] * root[:, None], mode="economic", overwrite_a=True)
        rest = matrix[:, ~self.free] * self.reach * root[:, None]
        self.overlap, self.free_fit = basis.T @ rest, basis.T @ (root * loss.y)
        rest -= basis @ self.overlap
        self.target = root * loss.y - basis @ self.free_fit
        self.left, self.singular, self.right = svd(rest, full_matrices=False, overwrite_a=True)
        self.projections = self.target @ self.left
        self.free_leverage = np.einsum("ij,ij->i", basis, basis)
        self.freedom = loss.size - len(self.triangle) - 1
        kept = self.singular**2 / (self.singular**2 + 1)
        residuals = self.target - self.left @ (kept * self.projections)
        self.misfit = residuals @ residuals + (kept * (1 - kept)) @ self.projections**2

    def draws(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Independent draws of the weights, count × columns, and of σ."""
        sigma = (
            np.full(count, self.noise)
            if self.noise
            else np.sqrt(self.misfit / rng.chisquare(self.freedom, count))
        )
        variance = 1 / (self.singular**2 + 1)
        spread = rng.standard_normal((count, len(self.reach)))
        spread -= (spread @ self.right.T * (1 - np.sqrt(variance))) @ self.right
        scaled = (self.singular * variance * self.projections) @ self.right + sigma[:, None] * spread
        weights = np.empty((count, len(self.free)))
        weights[:, ~self.free] = scaled * self.reach
        fit = self.free_fit - scaled @ self.overlap.T
        fit += sigma[:, None] * rng.standard_normal(fit.shape)
        weights[:, self.free] = solve_triangular(self.triangle, fit.T).T
        return weights, sigma

    def leave_one_out(self, rechoose: bool) -> tuple[Array, Array]:
        """Each row's log density and mean given the others; NaN where that posterior is improper.

        With `rechoose`, at the strength of highest marginal likelihood without the row.
        """
        eigenvalues, strengths = self.singular**2, np.ones(1)
        evidence, misfit = np.zeros(1), np.array([self.misfit])
        if rechoose and eigenvalues.any():
            logs = _log_strengths(eigenvalues)
            nearest = logs[np.abs(logs).argmin()]
            strengths = np.exp(logs - nearest)
            explained, total = eigenvalues * self.projections**2, self.target @ self.target
            evidence, misfit = _evidence(eigenvalues, explained, total, self.freedom, self.noise, strengths)
        kept = eigenvalues[:, None] / (eigenvalues[:, None] + strengths)
        log_density, mean = np.empty((2, len(self.y)))
        for rows in row_blocks(len(self.y), len(strengths)):
            left, weight = self.left[rows], self.row_weights[rows, None]
            slack = 1 - self.free_leverage[rows, None] - left**2 @ kept
            slack[slack < 1e-13] = np.nan
            errors = (self.target[rows, None] - (left * self.projections) @ kept) / slack
            scores = self._log_predictive(errors, slack, weight, misfit)
            best = np.nan_to_num(evidence - weight * scores, nan=-np.inf).argmax(1)[:, None]
            log_density[rows] = np.take_along_axis(scores, best, 1)[:, 0]
            mean[rows] = self.y[rows] - (np.take_along_axis(errors, best, 1) / np.sqrt(weight))[:, 0]
        return log_density, mean

    def _log_predictive(self, errors: Array, slack: Array, weight: Array, misfit: Array) -> Array:
        """From the weighted held-out errors and one minus the leverages."""
        inflation, squared = 1 + (1 / slack - 1) / weight, errors**2 / weight
        if self.noise:
            variance = self.noise**2 * inflation
            return -0.5 * (np.log(2 * np.pi * variance) + squared / variance)
        remaining, freedom = misfit - errors**2 * slack, self.freedom - weight
        remaining[remaining <= 1e-13 * misfit] = np.nan
        return log_student_t(squared, remaining * inflation, np.where(freedom > 0, freedom, np.nan))


def log_student_t(squared_error: Array, spread: Array, freedom: Array) -> Array:
    """The log density of Student's t, where `spread` is the squared scale times `freedom`."""
    return -betaln(freedom / 2, 0.5) - 0.5 * (
        np.log(spread) + (freedom + 1) * np.log1p(squared_error / spread)
    )
