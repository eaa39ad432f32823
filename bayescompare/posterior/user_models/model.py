"""`UserModel`: a user's PyMC or Bambi model, with the members that every `BayesianModel` has."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm

from bayescompare.data.dataset import Dataset
from bayescompare.data.targets import draw_classes
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.nuts.joint_density import JointDensity
from bayescompare.posterior.runs import evenly, flattened
from bayescompare.posterior.user_models import mixtures, target_scale
from bayescompare.posterior.user_models.observed import ObservedVariable
from bayescompare.posterior.user_models.scorability import joint_reason, why_unscorable
from bayescompare.posterior.user_models.source import read_source
from bayescompare.posterior.user_models.target import (
    Recoding,
    Transform,
    match_target,
    matched_rows,
    observed_dataset,
)
from bayescompare.posterior.user_models.variables import Variables
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock
from bayescompare.support.words import counted, in_words

_MOST_DIAGNOSED = 200  # rows of a mixture


class UserModel(BayesianModel):
    """It copies the model's graph and data, so a later `pm.set_data` changes nothing here.

    Parameters
    ----------
    model : pymc.Model, bambi.Model, or a pair of one and the name of the observed variable that is y.
    data : the target that scores are of. The model is checked against it, and refused at once if it cannot
        be scored. Without it, the target is the observed values, and such a refusal comes with the score.
    kept_rows : a mask of the user's original rows that are in `data`. The model may be built on either set.

    Attributes
    ----------
    target : how the observed values stand to `data.y`.
    """

    convergence_remedy = (
        "In a hierarchical model, try the non-centred form (a standard normal offset times the scale). "
        "Otherwise give tighter priors to what the data hardly identify, and centre and scale the "
        "predictors. To look at the failed run, use bc.sample(model, extend=False)."
    )

    @quiet()
    def __init__(self, model: Any, data: Dataset | None = None, kept_rows: Array | None = None) -> None:
        source = read_source(model)
        self._model, self._title, self.observed_name = source.model, source.title, source.observed
        with pytensor_lock:
            self.joint_density = density = JointDensity(source.model, source.observed)
            self._start = density.states(density.start[None])
            self.variables = Variables(source, self._start, density.term_count)
            self._likelihood = ObservedVariable(source, self.variables)
            self._mixed = [name for name in mixtures.mixture_variables(source.model) if name in self.dims]
            self._equations = [line.strip() for line in source.model.str_repr().splitlines()]
            self.unscorable = why_unscorable(source, density.term_count)
        observed = self._likelihood.observed
        self.has_row_terms = density.term_count == len(observed)
        if self.unscorable is None and self._terms_interact():
            self.unscorable, self.has_row_terms = joint_reason(source.observed), False
        if data is not None and self.unscorable:
            raise InputError(self.unscorable)
        self.data = observed_dataset(observed, source) if data is None else data
        self._rows = matched_rows(len(observed), self.data, kept_rows, source.observed)
        self.target = match_target(
            observed[self._rows], self.data, source.observed, source.is_discrete, source.has_classes
        )
        if self.has_row_terms:
            density.positions, density.row_weights = self._rows, self.data.row_weights

    @property
    def name(self) -> str:
        return self._title

    def to_pymc(self) -> pm.Model:
        return self._model

    # The likelihood

    @property
    def is_discrete(self) -> bool:
        return self._likelihood.is_discrete

    @cached_property
    def point_masses(self) -> Array:
        """For each row of a continuous model, whether its term is a probability, as a censored row's is."""
        if self.is_discrete or not self.has_row_terms:
            return np.zeros(len(self.data), dtype=bool)
        return target_scale.point_masses(self._likelihood, self._start, self._rows)

    @cached_property
    def _log_jacobian(self) -> Array:
        if self.is_discrete or isinstance(self.target, Recoding):
            return np.zeros(len(self.data))
        return np.where(self.point_masses, 0, self.target.log_jacobian(self.data.y))

    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        if not self.has_row_terms:
            raise InputError(self.unscorable)
        return self._likelihood.log_density(draws, self._rows[rows]) + self._log_jacobian[rows, None]

    def log_mass(self, draws: Parameters, rows: Any) -> Array:
        if self.is_discrete or isinstance(self.target, Recoding) or not self.has_row_terms:
            return self.log_likelihood(draws, rows)
        return target_scale.log_mass(
            self._likelihood, self.target, draws, self._rows[rows], self.data.y[rows]
        )

    def fitted_values(self, draws: Parameters, rows: Any) -> Array:
        if isinstance(self.target, Transform):
            return target_scale.mean_of_target(self._likelihood, self.target, draws, self._rows[rows])
        probabilities = self._likelihood.probabilities(draws, self._rows[rows], self.target.codes)
        return probabilities if self.target.values is None else probabilities @ self.target.values

    def replicate(self, rng: np.random.Generator, draws: Parameters, rows: Any) -> Array:
        if isinstance(self.target, Transform):
            return self.target.to_target(self._likelihood.simulate(rng, draws, self._rows[rows])[..., 0])
        classes = draw_classes(
            rng, self._likelihood.probabilities(draws, self._rows[rows], self.target.codes)
        )
        return classes if self.target.values is None else self.target.values[classes]

    def require_scorable(self, rows: Array) -> None:
        if self.unscorable:
            raise InputError(self.unscorable)

    def _terms_interact(self) -> bool:
        """Whether a row's term reads another row's value, as the logp of a `pm.CustomDist` can."""
        if isinstance(self._likelihood.distribution.owner.op, pm.Normal):
            return False
        observed, rng = self._likelihood.observed, np.random.default_rng(0)
        # At the initial point, an autoregression's coefficient is often 0.
        draw = self.joint_density.states(
            self.joint_density.start + rng.uniform(-0.01, 0.01, (1, len(self.joint_density.start)))
        )
        rows, is_moved = np.arange(len(observed)), rng.random(len(observed)) < 0.5
        moved = np.where(is_moved, rng.permutation(observed), observed)
        before, after = (
            self._likelihood.log_density(draw, rows, each)[~is_moved] for each in (observed, moved)
        )
        is_finite = np.isfinite(before) & np.isfinite(after)
        return not np.allclose(before[is_finite], after[is_finite], rtol=1e-9, atol=1e-9)

    # The prior

    def log_prior(self, draws: Parameters) -> Array:
        return self.variables.log_prior(draws)

    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        return self.variables.prior_draws(rng, draws)

    # What is shown

    def report(self, state: Parameters) -> Parameters:
        return self.variables.report(state)

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        return self.variables.dims

    @property
    def coords(self) -> dict[str, list[Any]]:
        return self.variables.coords

    def describe_prior(self) -> str:
        return "as the model states it"

    def equations(self) -> list[str]:
        return [*self._equations, *self._target_equation()]

    def _target_equation(self) -> list[str]:
        if (
            isinstance(self.target, Recoding)
            or (written := self.target.describe(self.data.target)) == self.data.target
        ):
            return []
        return [f"{self.observed_name} observes {written}"]

    def diagnosed(self, draws: Parameters) -> tuple[Array, list[str]]:
        """The free variables, or a mixture's log-likelihood. A Deterministic may be constant or infinite."""
        if self._is_judged_by_rows:
            rows = np.arange(len(self.data))[evenly(len(self.data), _MOST_DIAGNOSED)]
            return self.log_likelihood(draws, rows), [f"log-likelihood of row {row}" for row in rows]
        free = {name: draws[name] for name in self.variables.free}
        return flattened(free, len(next(iter(free.values())))), self.variables.labels(free)

    @property
    def _is_judged_by_rows(self) -> bool:
        return bool(self._mixed) and self.has_row_terms

    def label_dependent(self, draws: Parameters, chains: int) -> list[str]:
        if not self._mixed:
            return []
        reported = self.report(draws)
        return mixtures.label_dependent({name: reported[name] for name in self._mixed}, chains)

    def caveats(self, draws: Parameters, chains: int) -> list[str]:
        caveats = []
        if self._is_judged_by_rows:
            caveats.append(
                "A mixture's components can change places, so convergence was judged on the rows' "
                "log-likelihoods, and not on the parameters."
            )
        if switching := self.label_dependent(draws, chains):
            caveats.append(
                f"The labels of the components switch in the draws of {in_words(switching)}, so no estimate "
                "of them is given. Scores and predictions are not affected. To estimate each component, "
                "order one parameter with transform=pm.distributions.transforms.ordered."
            )
        return caveats

    def score_notes(self, draws: Parameters) -> list[str]:
        notes = []
        if self._target_equation() and not self.is_discrete:
            notes.append(
                f"The variable {self._target_equation()[0]}, so its score includes the Jacobian that puts it "
                f"in the units of {self.data.target}."
            )
        if count := int(self.point_masses.sum()):
            notes.append(
                f"The model gives a probability, and not a density, to {counted(count, 'row')} (censored, or "
                "at a point mass). Its score can be compared only with that of a model which does the same."
            )
        return notes
