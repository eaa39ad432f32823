"""Refitting by NUTS with other row weights, and scoring a row from posteriors with it and without it.

The score is the ratio of the two posteriors' normalising constants; see `bridge`. Where they barely overlap,
one is first mapped onto the other (Meng and Schilling, 2002). Where that is not enough either, posteriors in
which the row has a weight between 0 and 1 are drawn, and neighbours are bridged.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.bridge import CLOSE_ENOUGH, Bridge, bridge
from bayescompare.posterior.diagnostics import screen
from bayescompare.posterior.nuts.affine import Affine
from bayescompare.posterior.nuts.joint_density import JointDensity, joint_density
from bayescompare.posterior.nuts.row_latents import RowLatents
from bayescompare.posterior.nuts.sampler import (
    Coordinates,
    has_one_mode,
    nuts_runs,
    run_chains,
    standardising,
)
from bayescompare.posterior.runs import Run, evenly
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ImproperPosteriorError, listing

_TUNE = 120
_MOST_RHAT = 1.05  # of a short run; the bridge's own error allows for a low effective sample size
_MOST_DIVERGENT = 0.01
_MOST_SPLITS = 4  # of the range of a row's weight, so at most 15 posteriors lie between the two
_RUNAWAY = 1e12  # in sds of the full posterior


@dataclass(frozen=True)
class Fit:
    """Draws from the posterior in which rows have these weights."""

    model: BayesianModel
    density: JointDensity
    weights: Array
    points: Array
    chains: int
    converged: bool = True

    @cached_property
    def draws(self) -> Parameters:
        return self.density.states(self.points)

    def log_likelihood(self, row: int) -> Array:
        return np.fmax(self.model.log_likelihood(self.draws, np.array([row]))[0], -np.inf)

    def screened(self, values: Array) -> Array:
        """R-hat, bulk ESS and tail ESS of quantities × draws."""
        return screen(np.nan_to_num(values, neginf=-1e300).reshape(len(values), self.chains, -1))

    @cached_property
    def has_one_mode(self) -> bool:
        return has_one_mode(self.points, self.chains)

    def integrated(self, latents: RowLatents, rows: Array) -> tuple[Array, Array, Parameters]:
        """`RowLatents.integrated` in the target's units, and with draws in place of points."""
        found, first = latents.integrated(self.points, rows), latents.mean[None]
        in_model_units = self.density.row_terms(first)[:, self.density.positions[rows]].T
        with np.errstate(invalid="ignore"):
            shift = self.model.log_likelihood(self.density.states(first), rows) - in_model_units
        converged = found.converged & np.isfinite(shift[:, 0])
        return found.log_likelihood + np.nan_to_num(shift), converged, self.density.states(found.points)

    def thinned(self, most: int) -> Fit:
        by_chain = self.points.reshape(self.chains, -1, self.points.shape[1])
        points = np.concatenate(list(by_chain[:, evenly(by_chain.shape[1], most // self.chains)]))
        return Fit(self.model, self.density, self.weights, points, self.chains, self.converged)


class Refitter:
    """Short runs of NUTS, in coordinates that make the full posterior nearly a standard Gaussian."""

    def __init__(self, model: BayesianModel, run: Run, rng: np.random.Generator) -> None:
        self.model, self.rng, self.density = model, rng, joint_density(model)
        if run.points is None:  # a posterior that was loaded from a file has only its states
            run = next(nuts_runs(model, run.count, rng))
        assert run.points is not None
        self.full = Fit(model, self.density, self.density.row_weights, run.points, run.chains).thinned(2000)
        self.rejection = float(np.clip(1 - run.stats["acceptance_rate"].mean(), 0.005, 0.15))

    @cached_property
    def latents(self) -> RowLatents | None:
        return RowLatents.find(self.density, self.full.points)

    @cached_property
    def _coordinates(self) -> Coordinates:
        full = self.full
        points = full.points if full.has_one_mode else full.points[: len(full.points) // full.chains]
        return standardising(self.density, points)

    def fit(self, weights: Array, chains: int = 2, length: int = 400) -> Fit:
        """A run that misses its diagnostics is made once more, longer and with smaller steps."""
        for effort in 1, 3:
            found = run_chains(
                self.density,
                weights,
                self._coordinates,
                self.rng,
                chains=chains,
                tune=_TUNE * effort,
                draws=length * effort,
                target_accept=1 - self.rejection / effort**1.5,
            )
            rhat, drifts = screen(found.stats["lp"][None])[0, 0], self._drifts(found.points, chains)
            converged = bool(rhat < _MOST_RHAT and found.stats["diverging"].mean() <= _MOST_DIVERGENT)
            if converged and not drifts:
                break
        if drifts:
            labels = listing(np.asarray(self.model.data.index)[weights == 0], 3)
            raise ImproperPosteriorError(
                f"Row {labels} cannot be scored: the other rows leave a parameter with a flat prior free to "
                "take any value. Give every parameter a proper prior."
            )
        return Fit(self.model, self.density, weights, found.points, chains, converged).thinned(
            chains * length
        )

    def with_weight(self, fit: Fit, row: int, weight: float) -> Fit:
        """The same posterior, but for one row's weight."""
        if fit.weights[row] == weight:
            return fit
        return self.fit(np.where(np.arange(len(fit.weights)) == row, weight, fit.weights))

    def score(self, known: Fit, row: int) -> tuple[Bridge, Fit]:
        """`log p(y | the other rows of a posterior)`, and the posterior without that row."""
        without, including = (self.with_weight(known, row, weight) for weight in (0, 1))
        return self._link(without, including, row, _MOST_SPLITS), without

    def _link(self, first: Fit, second: Fit, row: int, splits: int) -> Bridge:
        """The log ratio of the constants of two posteriors that differ in one row's weight."""
        low, high = first.weights[row], second.weights[row]
        values = first.log_likelihood(row), second.log_likelihood(row)
        sizes = [fit.screened(each[None])[1, 0] for fit, each in zip((first, second), values, strict=True)]
        correlation = np.nanmax([1, *(len(each) / size for each, size in zip(values, sizes, strict=True))])
        link = bridge((high - low) * values[0], (high - low) * values[1], correlation)
        if link.error > CLOSE_ENOUGH and first.has_one_mode and second.has_one_mode:
            link = min(link, self._warped(first, second, row, correlation), key=lambda each: each.error)
        # Where the overlap is good, the error comes from slow chains, and more posteriors would add to it.
        if link.error > 2 * CLOSE_ENOUGH and link.error**2 > correlation / 100 and splits:
            middle = self.with_weight(first, row, low + (high - low) * _halfway(*values))
            halves = self._link(first, middle, row, splits - 1), self._link(middle, second, row, splits - 1)
            link = min(link, halves[0].followed_by(halves[1]), key=lambda each: each.error)
        return link

    def _warped(self, first: Fit, second: Fit, row: int, correlation: float) -> Bridge:
        """The map is fitted to the first half of each chain and used on the rest, so that it adds no bias."""
        (fit_first, use_first), (fit_second, use_second) = _halves(first), _halves(second)
        outer = Affine.fitted(fit_second)
        inner = Affine.fitted(outer.invert(fit_first))
        as_second = outer.apply(inner.invert(outer.invert(use_first)))
        as_first = outer.apply(inner.apply(outer.invert(use_second)))
        with np.errstate(invalid="ignore"):
            at_first = self._log_density(second, as_second, row) - self._log_density(first, use_first, row)
            at_second = self._log_density(second, use_second, row) - self._log_density(first, as_first, row)
        return bridge(at_first - inner.log_determinant, at_second - inner.log_determinant, correlation)

    def _log_density(self, fit: Fit, points: Array, row: int) -> Array:
        """With the row's term in the target's units, which need not be the PyMC model's."""
        others = np.where(np.arange(len(fit.weights)) == row, 0, fit.weights)
        values = self.density.log_density(points, others)
        if weight := fit.weights[row]:
            values += weight * Fit(self.model, self.density, others, points, 1).log_likelihood(row)
        return values

    def _drifts(self, points: Array, chains: int) -> bool:
        """Whether some coordinate makes a random walk far outside the full posterior, as a flat one does."""
        by_chain = points.reshape(chains, -1, points.shape[1])
        with np.errstate(all="ignore"):
            sd, step = by_chain.std(1).min(0), np.diff(by_chain, axis=1).std(1).min(0)
            ratio = sd / self.full.points.std(0)
        return bool(((ratio > 20) & (step < 0.4 * sd)).any() or not (ratio < _RUNAWAY).all())


def _halves(fit: Fit) -> list[Array]:
    by_chain = fit.points.reshape(fit.chains, -1, fit.points.shape[1])
    return [np.concatenate(list(half)) for half in np.array_split(by_chain, 2, axis=1)]


def _halfway(first: Array, second: Array) -> float:
    """The share of the step in a row's weight that is as far from one posterior as from the other.

    Distance grows with the sd of the row's log-likelihood, whose reciprocal is nearly linear in the weight.
    """
    sds = [np.sqrt(np.std(values[np.isfinite(values)])) for values in (first, second)]
    return float(np.clip(np.nan_to_num(sds[1] / sum(sds), nan=0.5), 0.02, 0.98))
