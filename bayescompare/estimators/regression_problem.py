"""A regression on one table: weights on encoded columns, under a prior, with any likelihood."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.indicators import IndicatorSet, indicator_sets
from bayescompare.estimators.regression_fit import RegressionFit
from bayescompare.solvers import degeneracy
from bayescompare.solvers.densities import Density, ScoreDensity
from bayescompare.solvers.threads import one_thread_pool
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.models.regression_inputs import RegressionInputs


class RegressionProblem(RegressionFit):
    """Serves every likelihood whose only parameters are the scores."""

    @property
    def reference(self) -> int | None:
        return self.likelihood.reference

    @property
    def ratio_of(self) -> str | None:
        return self.likelihood.ratio_of

    @property
    def is_discrete(self) -> bool:
        return self.likelihood.is_discrete

    @property
    def has_noise_scale(self) -> bool:
        return self.likelihood.has_noise_scale

    def equations(self) -> list[str]:
        degree, exposure = self.estimator.degree, self.design.encoding.exposure
        score = "w₀" + bool(self.terms) * (" + w·x" if degree == 1 else f" + w·(x, x², … to degree {degree})")
        return [
            self.likelihood.equation(self.data.target, f"log({exposure}) + {score}" if exposure else score),
            *([f"w ~ {self.describe_prior()}"] if self.terms else []),
            "w₀ ~ flat" if self.has_intercept else "w₀ = 0",
        ]

    # The prior

    def describe_prior(self) -> str:
        columns = "standardised columns" if self.estimator.standardize else "columns in their own units"
        how = {"gaussian": "marginal likelihood", "laplace": "cross-validation"}
        given = self.estimator.prior
        chosen = f", chosen by {how[given]}" if isinstance(given, str) and given in how else ""
        units = self.likelihood.weight_units(self.data.target)
        return f"{self.prior.describe()}, on the weights of {columns}, {units}{chosen}"

    def log_prior(self, draws: Parameters) -> Array:
        return -self.strengths.penalty(self.in_prior_units(draws))

    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        unit = draws["sigma"].reshape(-1, 1) if "sigma" in draws else 1.0
        return draws | {"weight": self.strengths.draw(rng, draws.get("weight", np.empty((1, 0))), unit)}

    def in_prior_units(self, draws: Parameters) -> Array:
        weight = self.scales.split(draws)[0]
        return weight / draws["sigma"][..., None, None] if "sigma" in draws else weight

    def choice_correction(self, sensitivity: Array) -> Array:
        with one_thread_pool():
            return self.choice.correction(sensitivity)

    # States

    @cached_property
    def indicator_sets(self) -> list[tuple[IndicatorSet, Array]]:
        """Each column that a pipeline encoded with an indicator for every level, and its terms' positions."""
        if self.preprocessing is None or self.design.encoding.degree > 1:
            return []
        starts = {block.name: block.start for block in self.design.encoding.blocks}
        found = [
            each
            for each in indicator_sets(self.data, self.spreads.pairs)
            if set(each.columns) <= starts.keys()
        ]
        return [(each, np.array([starts[name] for name in each.columns])) for each in found]

    def report(self, state: Parameters) -> Parameters:
        reported = state | self.scales.to_user(state)
        return {name: reported[name] for name in self.dims}

    def state_of(self, reported: Parameters) -> Parameters:
        coef = (
            np.asarray(reported["coef"], float)
            if self.terms
            else np.zeros((*np.shape(reported["intercept"]), 0))
        )
        return self.scales.from_user(
            coef, np.asarray(reported.get("intercept", np.zeros(coef.shape[:-1])), float)
        )

    def estimates_of(self, model: Any) -> Parameters:
        if model.terms_ != self.design.terms:
            terms = listing(model.terms_)
            raise InputError(f"The model was fitted on other terms ({terms}); fit it on this table.")
        values = model._estimates(self.data.classes)
        return {name: np.array(values[name]) for name in self.dims}

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        by_class = ("class",) if self.loss.outputs > 1 else ()
        dims: dict[str, tuple[str, ...]] = {"intercept": by_class} if self.is_centred else {}
        return dims | ({"coef": (*by_class, "feature")} if self.terms else {})

    @property
    def coords(self) -> dict[str, list[Any]]:
        coords: dict[str, list[Any]] = {"feature": self.design.terms} if self.terms else {}
        classes = self.data.classes
        return coords if classes is None or self.loss.outputs == 1 else coords | {"class": classes.tolist()}

    @property
    def effect_scales(self) -> Parameters:
        scales = {
            "coef": self.statistics.of("term_sd", lambda: self.design.user_sd(self.data.cells)),
            "intercept": np.ones(()),
            "sigma": np.ones(()),
        }
        return {name: scales[name] / self.y_scale for name in self.dims}

    # Verification

    def objective(self, state: Parameters) -> float:
        return float(self.penalised.at(self.scales.to_solver(state)).value)

    def optimality(self, state: Parameters) -> float:
        objective = self._objective_at(state)
        violation = objective.violation(objective.at(self.scales.to_solver(state))).max()
        return float(violation / (self.loss.size * max(1, self.loss.curvature_at_zero)))

    def tied_columns(self, state: Parameters) -> list[str]:
        if not self.strengths.l1.any():
            return self._names(self._dependence[1])
        weights = self.scales.to_solver(state)
        return self._names(
            degeneracy.tied_columns(
                self._objective_at(state), weights, self.scales.level_groups(self.strengths)
            )
        )

    @cached_property
    def inputs(self) -> RegressionInputs:
        from bayescompare.models.regression_inputs import RegressionInputs

        return RegressionInputs(self.data, self.estimator, *self.likelihood.pymc)

    @property
    def pymc_builder(self) -> Callable[..., pm.Model]:
        return self.likelihood.pymc.model

    def to_pymc(self, data: Dataset | None = None) -> pm.Model:
        from bayescompare.models.parts import add_user_units

        self._require_probabilities(self.data.y)
        model = super().to_pymc(data)
        add_user_units(model, self.dims, self.coords, *self.inputs.user_map())
        return model

    # The posterior

    def _require_probabilities(self, y: Array) -> None:
        """A discrete likelihood can be maximised at fractions, but gives them no probability."""
        if self.is_discrete and y.dtype.kind == "f" and len(fractions := y[y % 1 != 0]):
            raise InputError(
                f"A {self.likelihood.name} distribution gives probability only to whole numbers, but "
                f"{self.data.target} holds {fractions[0]:g}. For a rate, give the count as the target and "
                "its denominator as exposure=."
            )

    def require_proper(self) -> None:
        self._require_probabilities(self.data.y)
        super().require_proper()

    def density(self) -> Density | None:
        scales = self.scales
        return ScoreDensity(
            self.penalised,
            scales.to_solver(self.mode),
            lambda weights, _: scales.from_solver(weights),
            lambda draws: (scales.to_solver(draws), None),
        )

    def require_scorable(self, rows: Array) -> None:
        data, strata, rows = self.data, self.loss.strata, np.asarray(rows)
        if strata is not None and self.has_intercept:
            for row in rows[np.bincount(strata)[strata[rows]] == 1]:
                try:
                    self.likelihood.require_finite_intercept(np.delete(data.y, row), data.target)
                except InputError:
                    raise self._unscorable([row], "the intercept has no finite estimate") from None
        if self.strengths.penalised == self.terms:
            return
        for row in degeneracy.influential_rows(self.penalised, self.solution.weights, rows):
            try:
                self.estimator.problem_on(data.take(np.arange(len(data)) != row)).require_unique()
            except InputError:
                cause = "there is no finite, unique unpenalised fit. Use a prior such as prior='gaussian'"
                raise self._unscorable([row], cause) from None

    @property
    def dispersion(self) -> float:
        """Pearson's estimate at the mode; NaN unless the likelihood ties the variance to the mean."""

        def pearson() -> Array:
            mean, weights = self.expected(self.mode_as_draws, self.data.cells)[:, 0], self.data.row_weights
            variance: Any = self.likelihood.variance(mean)
            squares = (self.data.y - mean) ** 2 / np.maximum(variance, 1e-300)
            # A prior leaves the weights fewer degrees of freedom than their number.
            return np.array([squares @ weights / max(weights.sum() - self.columns.width, weights.sum() / 2)])

        if self.likelihood.variance(np.ones(1)) is None:
            return np.nan
        return float(self.statistics.of("dispersion", pearson)[0])

    def caveats(self, draws: Parameters, chains: int) -> list[str]:
        dispersion = self.dispersion
        # Under the model, the estimate has a standard error of about sqrt(2 / rows).
        if not dispersion > max(1.3, 1 + 3 * np.sqrt(2 / self.totals.weight)):
            return super().caveats(draws, chains)
        return [
            *super().caveats(draws, chains),
            f"The variance of {self.data.target} about the fit is {dispersion:.1f} times what a "
            f"{self.likelihood.name} distribution allows (overdispersion), so the intervals are too narrow "
            f"by a factor of about {dispersion**0.5:.1f}.",
        ]

    def in_place_of_rows(self) -> Parameters:
        _ = self.dispersion  # which adds its statistic
        return super().in_place_of_rows()

    # Predictions

    def scores(self, draws: Parameters, cells: Cells) -> Array:
        """Draws × outputs × rows, with the draws adjacent in memory, as sums and sorts run along them."""
        weight, offset = self.scales.split(draws)
        scores = self.design.matrix(cells) @ weight.transpose(1, 2, 0)
        scores += offset.T[:, None]
        if self.design.encoding.exposure:
            scores += self.design.encoding.offset(cells)[:, None]
        return scores.transpose(2, 0, 1)

    def log_density(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        return self.likelihood.log_density(y, self.scores(draws, cells), draws)

    def log_mass(self, draws: Parameters, rows: Any) -> Array:
        return self.likelihood.log_mass(
            self.data.y[rows], self.scores(draws, self.data.cells.take(rows)), draws
        )

    def require_targets(self, cells: Cells, y: Array) -> None:
        self.likelihood.require_support(y, self.data.target)
        self._require_probabilities(y)
        self.design.encoding.offset(cells, is_observed=True)

    def expected(self, draws: Parameters, cells: Cells) -> Array:
        return self.likelihood.mean(self.scores(draws, cells))

    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        return self.likelihood.simulate(rng, self.scores(draws, cells), draws)
