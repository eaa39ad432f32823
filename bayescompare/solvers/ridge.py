"""The conjugate linear model: marginal likelihood, posterior draws and leave-one-out, in closed form.

`noise` is σ where it is known; None gives it a flat prior. The weights' prior is `exp(−strength·Σ l2·w² /
σ²)`, so that the mode minimises `RSS/2 + strength·Σ l2·w²`.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular, svd
from scipy.special import betaln

from bayescompare.solvers.choice import LEAST_FREEDOM, Choice, peak
from bayescompare.solvers.least_squares import weighted_target
from bayescompare.solvers.objective import Objective, Solution
from bayescompare.solvers.row_space import row_kernel
from bayescompare.support.arrays import Array, row_blocks

_STEP = 0.2  # the spacing of the grid of log strengths


def choose_ridge_strength(unit: Objective, noise: float | None) -> tuple[Choice, bool]:
    """The strength of highest marginal likelihood, and whether that keeps rising as the strength nears 0.

    The only unpenalised column may be an intercept, with the other columns and y centred.
    """
    loss, penalised, by_rows = unit.loss, unit.l2 > 0, unit.columns.width > unit.columns.rows
    if by_rows:
        root = np.sqrt(loss.row_weights)
        matrix, vector = row_kernel(unit) * (root / 2) * root[:, None], root * loss.y
    else:
        prior_sd = 1 / np.sqrt(2 * unit.l2[penalised])
        matrix = (
            unit.columns.gram(loss.weights)[: len(prior_sd), : len(prior_sd)] * prior_sd * prior_sd[:, None]
        )
        vector = unit.columns.transposed_times(weighted_target(unit))[penalised] * prior_sd
    if not matrix.diagonal().any():
        return Choice(1.0), False
    diagonal, off_diagonal = _tridiagonal(matrix, vector)
    logs = _log_strengths(diagonal)
    strengths = np.exp(logs)
    pivots = _pivots(diagonal, off_diagonal, strengths)
    form, total = vector @ vector / pivots[:, -1], loss.y @ weighted_target(unit)
    penalised_rss, df = strengths * form if by_rows else total - form, loss.size - np.sum(~penalised) - 1
    evidence = _log_evidence(pivots, penalised_rss, total, df, noise, strengths)[0]
    strength, start = float(np.exp(peak(logs, evidence))), None
    if by_rows:
        by_row = lapack.dposv(matrix.T + strength * np.eye(len(matrix)), vector, overwrite_a=True)[1] * root
        weights = unit.columns.transposed_times(by_row[None]) / np.where(penalised, 2 * unit.l2, np.inf)
        start = Solution(weights, 0)
    return Choice(strength, start=start), bool(evidence.argmax() == len(logs) - 1)


def _tridiagonal(matrix: Array, vector: Array) -> tuple[Array, Array]:
    """The diagonal and off-diagonal of a tridiagonal form of `matrix` whose last axis is along `vector`.

    That serves as well as an eigendecomposition would, for a quarter of the work.
    """
    bordered = np.zeros((len(vector) + 1,) * 2, order="F")
    bordered[1:, 0], bordered[1:, 1:] = vector, matrix.T
    _, diagonal, off_diagonal, *_ = lapack.dsytrd(
        bordered, lower=True, lwork=32 * len(bordered), overwrite_a=True
    )
    return diagonal[:0:-1], off_diagonal[:0:-1]


def _pivots(diagonal: Array, off_diagonal: Array, strengths: Array) -> Array:
    """The LDLᵀ pivots of the tridiagonal matrix plus each strength times the identity.

    Their product is the determinant, and the last is the reciprocal of the inverse's last diagonal entry.
    """
    # All the strengths are factorised at once, as one block-diagonal matrix.
    stacked = np.tile(np.append(off_diagonal, 0), len(strengths))[:-1]
    return lapack.dpttrf((diagonal + strengths[:, None]).ravel(), stacked)[0].reshape(len(strengths), -1)


def _log_strengths(diagonal: Array) -> Array:
    return np.arange(np.log(diagonal.sum() / LEAST_FREEDOM), np.log(1e-11 * diagonal.max()), -_STEP)


def _log_evidence(
    pivots: Array, penalised_rss: Array, total: Any, df: float, noise: float | None, strengths: Array
) -> tuple[Array, Array]:
    """The log marginal likelihood at each strength, up to a constant, and `penalised_rss` kept above 0.

    The penalised RSS is the RSS plus twice the penalty.
    """
    penalised_rss = np.maximum(penalised_rss, 1e-15 * total + 1e-300)
    fit = max(df, 0) * np.log(penalised_rss) if noise is None else penalised_rss / noise**2
    return -0.5 * (np.log(pivots / strengths[:, None]).sum(1) + fit), penalised_rss


class RidgePosterior:
    """The posterior at strength 1, from the SVD of the penalised columns with the others projected out."""

    def __init__(self, objective: Objective, noise: float | None) -> None:
        loss, self.free, self.noise = objective.loss, objective.l2 == 0, noise
        self.y, self.row_weights = loss.y, loss.row_weights
        root = np.sqrt(self.row_weights)
        self.prior_sd = 1 / np.sqrt(2 * objective.l2[~self.free])
        matrix = objective.columns.block()
        basis, self.triangle = qr(matrix[:, self.free] * root[:, None], mode="economic", overwrite_a=True)
        rest = matrix[:, ~self.free] * self.prior_sd * root[:, None]
        self.overlap, self.free_fit = basis.T @ rest, basis.T @ (root * loss.y)
        rest -= basis @ self.overlap
        self.target = root * loss.y - basis @ self.free_fit
        self.left, self.singular, self.right = svd(rest, full_matrices=False, overwrite_a=True)
        self.projections = self.target @ self.left
        self.free_leverage = np.einsum("ij,ij->i", basis, basis)
        self.df = loss.size - len(self.triangle) - 1
        shrinkage = self.singular**2 / (self.singular**2 + 1)
        residuals = self.target - self.left @ (shrinkage * self.projections)
        self.penalised_rss = residuals @ residuals + (shrinkage * (1 - shrinkage)) @ self.projections**2

    def draws(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Independent draws of the weights, count × columns, and of σ."""
        sigma = (
            np.full(count, self.noise)
            if self.noise
            else np.sqrt(self.penalised_rss / rng.chisquare(self.df, count))
        )
        variance = 1 / (self.singular**2 + 1)
        spread = rng.standard_normal((count, len(self.prior_sd)))
        spread -= (spread @ self.right.T * (1 - np.sqrt(variance))) @ self.right
        scaled = (self.singular * variance * self.projections) @ self.right + sigma[:, None] * spread
        weights = np.empty((count, len(self.free)))
        weights[:, ~self.free] = scaled * self.prior_sd
        fit = self.free_fit - scaled @ self.overlap.T
        fit += sigma[:, None] * rng.standard_normal(fit.shape)
        weights[:, self.free] = solve_triangular(self.triangle, fit.T).T
        return weights, sigma

    def leave_one_out(self, rechoose: bool) -> tuple[Array, Array]:
        """Each row's log density and mean given the others; NaN where that posterior is improper.

        With `rechoose`, at the strength of highest marginal likelihood without the row.
        """
        eigenvalues, strengths = self.singular**2, np.ones(1)
        evidence, penalised_rss = np.zeros(1), np.array([self.penalised_rss])
        if rechoose and eigenvalues.any():
            logs = _log_strengths(eigenvalues)
            nearest = logs[np.abs(logs).argmin()]
            strengths = np.exp(logs - nearest)
            pivots, total = eigenvalues + strengths[:, None], self.target @ self.target
            penalised_rss = total - (1 / pivots) @ (eigenvalues * self.projections**2)
            evidence, penalised_rss = _log_evidence(
                pivots, penalised_rss, total, self.df, self.noise, strengths
            )
        shrinkage = eigenvalues[:, None] / (eigenvalues[:, None] + strengths)
        log_density, mean = np.empty((2, len(self.y)))
        for rows in row_blocks(len(self.y), len(strengths)):
            left, weight = self.left[rows], self.row_weights[rows, None]
            one_minus_h = 1 - self.free_leverage[rows, None] - left**2 @ shrinkage
            one_minus_h[one_minus_h < 1e-13] = np.nan
            errors = (self.target[rows, None] - (left * self.projections) @ shrinkage) / one_minus_h
            scores = self._log_predictive(errors, one_minus_h, weight, penalised_rss)
            best = np.nan_to_num(evidence - weight * scores, nan=-np.inf).argmax(1)[:, None]
            log_density[rows] = np.take_along_axis(scores, best, 1)[:, 0]
            mean[rows] = self.y[rows] - (np.take_along_axis(errors, best, 1) / np.sqrt(weight))[:, 0]
        return log_density, mean

    def _log_predictive(
        self, errors: Array, one_minus_h: Array, weight: Array, penalised_rss: Array
    ) -> Array:
        """The log predictive density, from the weighted held-out errors and one minus the leverages."""
        inflation, squared = 1 + (1 / one_minus_h - 1) / weight, errors**2 / weight
        if self.noise:
            variance = self.noise**2 * inflation
            return -0.5 * (np.log(2 * np.pi * variance) + squared / variance)
        remaining, df = penalised_rss - errors**2 * one_minus_h, self.df - weight
        remaining[remaining <= 1e-13 * penalised_rss] = np.nan
        return log_student_t(squared, remaining * inflation, np.where(df > 0, df, np.nan))


def log_student_t(squared_error: Array, spread: Array, df: Array) -> Array:
    """The log density of Student's t, where `spread` is the squared scale times `df`."""
    return -betaln(df / 2, 0.5) - 0.5 * (np.log(spread) + (df + 1) * np.log1p(squared_error / spread))
