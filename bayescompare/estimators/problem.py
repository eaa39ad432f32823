"""One model on one table: all that verification, sampling and scoring need to know of a family.

A *state* maps the PyMC model's own variable names to values: `weight`, `offset` and `sigma` for
the regressions, on the columns that the prior is on. `report` turns a state into what users see,
in their units. *Draws* are a state whose arrays have one more, leading, axis.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.statistics import Spreads, Statistics, Totals
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import (
    ImproperPosteriorError,
    NoFiniteOptimumError,
    NoUniqueOptimumError,
    listing,
)

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.models.naive_bayes_inputs import NaiveBayesInputs
    from bayescompare.models.regression_inputs import RegressionInputs
    from bayescompare.solvers.densities import Density

MODE = "mode_"  # before the name of each of its variables, among the saved statistics


@dataclass(frozen=True)
class HeldOut:
    """Each training row, predicted from the others."""

    log_density: Array  # log p(y_i | x_i, other rows)
    prediction: Array  # the mean of y, or rows × classes probabilities


class Problem(ABC):
    """Made by `estimator.problem(X, y)`, or from a dataset by `estimator.problem_on(data)`."""

    estimator: Any
    data: Dataset  # it has no rows if the posterior was saved without them
    statistics: Statistics
    prior: Prior | None = None  # on the weights, with its strength settled; None without weights

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.data, self.statistics)

    @cached_property
    def spreads(self) -> Spreads:
        return Spreads.of(self.data, self.statistics)

    def in_place_of_rows(self) -> Parameters:
        """All that predictions and summaries need of the training rows, for `Estimator.problem_on`."""
        _ = self.totals, self.spreads, self.effect_scales  # which add their statistics when first asked for
        return self.statistics | {MODE + name: np.asarray(value) for name, value in self.mode.items()}

    # The fit

    @property
    @abstractmethod
    def mode(self) -> Parameters:
        """The hand-written solver's optimum, as a state; any one of them where there are many.

        Raises `NoFiniteOptimumError` or `ConvergenceError`.
        """

    @abstractmethod
    def require_unique(self) -> None:
        """Raise `NoUniqueOptimumError`, naming the columns, if the data leave a parameter open."""

    @abstractmethod
    def install(self, estimator: Any) -> None:
        """Give `estimator` its fitted attributes."""

    def fitted(self) -> Any:
        """A copy of the estimator, fitted at `mode`."""
        estimator = self.estimator._unfitted()
        self.install(estimator)
        return estimator

    @abstractmethod
    def report(self, state: Parameters) -> Parameters:
        """A state, or draws, in the user's units: `coef`, `intercept`, `sigma`, and so on."""

    @abstractmethod
    def state_of(self, reported: Parameters) -> Parameters:
        """The inverse of `report`, for one state."""

    @abstractmethod
    def estimates_of(self, model: Any) -> Parameters:
        """A fitted estimator's public attributes, such as `coef_`, as reported variables."""

    def state_of_fit(self, model: Any) -> Parameters:
        """A fitted estimator's own parameters, as a state."""
        return self.state_of(self.estimates_of(model))

    @property
    @abstractmethod
    def dims(self) -> dict[str, tuple[str, ...]]:
        """The dimensions of each reported variable."""

    @property
    @abstractmethod
    def coords(self) -> dict[str, list[Any]]:
        """The user's labels along each dimension."""

    @property
    def has_weights(self) -> bool:
        return "coef" in self.dims

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        coords = self.coords
        return {name: tuple(len(coords[dim]) for dim in dims) for name, dims in self.dims.items()}

    def labels(self, names: Iterable[str] | None = None) -> list[str]:
        """A label for each reported number, such as `coef[age]`: of these variables, or of all."""
        coords, dims = self.coords, self.dims
        return [
            f"{name}[{', '.join(map(str, cell))}]" if cell else name
            for name in (dims if names is None else names)
            for cell in product(*(coords[dim] for dim in dims[name]))
        ]

    @property
    @abstractmethod
    def effect_scales(self) -> Parameters:
        """Factors that free each reported variable of units: for `coef`, the effect per sd."""

    @abstractmethod
    def describe_prior(self) -> str:
        """The prior in a sentence, with its units."""

    @abstractmethod
    def equations(self) -> list[str]:
        """The model, one line of plain text an equation."""

    # The PyMC side, and what to hold it against

    @property
    @abstractmethod
    def pymc_builder(self) -> Callable[..., pm.Model]:
        """This family's function in `bayescompare.models`."""

    @property
    @abstractmethod
    def inputs(self) -> RegressionInputs | NaiveBayesInputs:
        """The PyMC side's own preparation of the table, from `data` and the estimator's arguments alone."""

    def pymc_inputs(self, data: Dataset | None = None) -> dict[str, Any]:
        """Arguments for `pymc_builder`; with `data`, the same model observing those rows instead."""
        prior: Any = self.prior
        return self.inputs.arguments(prior, data)

    def to_pymc(self, data: Dataset | None = None) -> pm.Model:
        return self.pymc_builder(**self.pymc_inputs(data))

    @abstractmethod
    def objective(self, state: Parameters) -> float:
        """The hand-written penalised loss."""

    @abstractmethod
    def optimality(self, state: Parameters) -> float:
        """The largest violation of the hand-written optimality conditions, a row and free of units."""

    def canonical(self, state: Parameters) -> Parameters:
        """The midpoint, where the objective leaves a shift across classes or levels free."""
        return state

    def tied_columns(self, state: Parameters) -> list[str]:
        """The columns whose weights can move from this optimum at no cost; none if it is unique."""
        return []

    def logistic_form(self, state: Parameters) -> Parameters | None:
        """For a generative model, the `coef` and `intercept` of its log-odds' linear part.

        Takes a state or draws. None for a family that is not generative.
        """
        return None

    # Draws

    def require_proper(self) -> None:
        """Raise `ImproperPosteriorError`, with cause and remedy, unless the posterior is proper."""
        try:
            self.require_unique()
        except (NoFiniteOptimumError, NoUniqueOptimumError) as error:
            raise ImproperPosteriorError(f"The posterior is improper. {error}") from None

    def exact_draws(self, rng: np.random.Generator, count: int) -> Parameters | None:
        """Independent posterior draws, or None if the model is not conjugate."""
        return None

    def density(self) -> Density:
        """The posterior for HMC. Needed only where `exact_draws` gives None."""
        raise NotImplementedError

    @abstractmethod
    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        """As many draws from the prior. What has a flat prior keeps its values from `draws`.

        Raises `ValueError` if no parameter has a proper prior.
        """

    @abstractmethod
    def log_prior(self, draws: Parameters) -> Array:
        """The log prior density of each draw, up to a constant; of `weight / sigma` where σ is unknown."""

    # Predictions

    @abstractmethod
    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        """Rows × draws of `log p(y | x, θ)` for the training `rows`, without their weights."""

    @abstractmethod
    def expected(self, draws: Parameters, cells: Cells) -> Array:
        """Rows × draws of the mean of y, or rows × draws × classes of its probabilities."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        """Rows × draws of new targets: numbers, or positions in `data.classes`."""

    def exact_prediction(self, cells: Cells) -> Array | None:
        """The posterior predictive in closed form, or None where it is the mean of `expected`."""
        return None

    # Leave-one-out

    @abstractmethod
    def require_scorable(self, rows: Array) -> None:
        """Raise `ImproperPosteriorError` if leaving out one of `rows` makes the posterior improper."""

    def _unscorable(self, rows: Any, cause: str) -> ImproperPosteriorError:
        labels = listing(np.asarray(self.data.index)[rows], 3)
        return ImproperPosteriorError(f"Row {labels} cannot be scored: without it {cause}.")

    def exact_loo(self) -> HeldOut | None:
        """Leave-one-out in closed form, the choice of strength included; None if there is none."""
        return None

    def choice_correction(self, sensitivity: Array) -> Array:
        """What each row's score changes by when the strength is chosen without that row.

        `sensitivity` is the derivative of the row's score in the log of the strength: the mean of
        `log_prior` over the posterior, less its mean over the posterior without the row.
        """
        return np.zeros(len(self.data))
