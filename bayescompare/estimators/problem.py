"""A built-in model on one table: a Bayesian model that also has a hand-written solver and predicts new rows.

The states of a regression hold `weight`, `offset` and any `sigma`, on the columns that the prior is on.
`report` turns a state into what users see, in their units.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from scipy.special import logsumexp

from bayescompare.data.columns import read_cells
from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.statistics import Spreads, Statistics, Totals
from bayescompare.data.targets import class_position
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.priors import Prior
from bayescompare.support.arguments import require_number
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import (
    ImproperPosteriorError,
    InputError,
    NoFiniteOptimumError,
    NoUniqueOptimumError,
    listing,
)

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.models.naive_bayes_inputs import NaiveBayesInputs
    from bayescompare.models.regression_inputs import RegressionInputs

MODE = "mode_"  # before the name of each of its variables, among the saved statistics


class Preprocessing(Protocol):
    """Steps that were fitted elsewhere, and stand between the user's table and the model's columns."""

    @property
    def caveats(self) -> list[str]:
        """What the posterior takes as given."""

    def transform(self, X: Any) -> Any:
        """The model's columns."""


class Problem(BayesianModel):
    """Made by `estimator.problem(X, y)`, or from a dataset by `estimator.problem_on(data)`."""

    estimator: Any
    data: Dataset  # it has no rows if the posterior was saved without them
    statistics: Statistics
    prior: Prior | None = None  # on the weights, with its strength settled; None without weights
    preprocessing: Preprocessing | None = None

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def ratio_of(self) -> str | None:
        """The exponential of an effect is a ratio of this, such as "odds"; None for differences."""
        return None

    @property
    def has_noise_scale(self) -> bool:
        """Whether the target is its mean plus noise with one scale, σ."""
        return False

    def caveats(self, draws: Parameters, chains: int) -> list[str]:
        caveats = list(self.preprocessing.caveats) if self.preprocessing else []
        if getattr(self.estimator, "class_weight", None) is not None:
            caveats.append(
                "class_weight counts each row as several copies, or as part of one. The probabilities and "
                "intervals are those of such a table, not of this one."
            )
        return caveats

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

    @property
    def mode_as_draws(self) -> Parameters:
        """`mode` as a single draw, for the methods that take draws."""
        return {name: np.asarray(value)[None] for name, value in self.mode.items()}

    @abstractmethod
    def require_unique(self) -> None:
        """Raise `NoUniqueOptimumError`, naming the columns, if the data do not determine a parameter."""

    @abstractmethod
    def fitted_attributes(self) -> dict[str, Any]:
        """What a fitted estimator holds, by name."""

    def fitted(self) -> Any:
        """A copy of the estimator, fitted at `mode`."""
        estimator = self.estimator._unfitted()
        estimator._copy_fit(self.data.schema, self.data.classes, self.fitted_attributes())
        return estimator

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
    def has_weights(self) -> bool:
        return "coef" in self.dims

    @property
    @abstractmethod
    def effect_scales(self) -> Parameters:
        """Factors that make each reported variable unitless: for `coef`, the effect per sd."""

    # Verification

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
        """The columns whose weights can change without changing the objective; none if it is unique."""
        return []

    def logistic_form(self, state: Parameters) -> Parameters | None:
        """For a generative model, the `coef` and `intercept` of its log-odds' linear part.

        Takes a state or draws. None for a family that is not generative.
        """
        return None

    # Draws

    def require_proper(self) -> None:
        try:
            self.require_unique()
        except (NoFiniteOptimumError, NoUniqueOptimumError) as error:
            raise ImproperPosteriorError(f"The posterior is improper. {error}") from None

    def _unscorable(self, rows: Any, cause: str) -> ImproperPosteriorError:
        labels = listing(np.asarray(self.data.index)[rows], 3)
        return ImproperPosteriorError(f"Row {labels} cannot be scored: without it {cause}.")

    # Predictions

    def read(self, X: Any) -> Cells:
        """New rows, read as the training rows were."""
        columns = X if self.preprocessing is None else self.preprocessing.transform(X)
        return read_cells(columns, self.data.schema, "The posterior")

    @abstractmethod
    def expected(self, draws: Parameters, cells: Cells) -> Array:
        """Rows × draws of the mean of y, or rows × draws × classes of its probabilities."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator, draws: Parameters, cells: Cells) -> Array:
        """Rows × draws of new targets: numbers, or positions in `data.classes`."""

    def fitted_values(self, draws: Parameters, rows: Any) -> Array:
        return self.expected(draws, self.data.cells.take(rows))

    def replicate(self, rng: np.random.Generator, draws: Parameters, rows: Any) -> Array:
        return self.simulate(rng, draws, self.data.cells.take(rows))

    @abstractmethod
    def log_density(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        """Rows × draws of `log p(y | x, θ)`, where y is as `data.y`."""

    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        return self.log_density(draws, self.data.cells.take(rows), self.data.y[rows])

    def log_predictive(self, draws: Parameters, cells: Cells, y: Array) -> Array:
        """`log p(y | x, data)` of each row."""
        values = self.log_density(draws, cells, y)
        return logsumexp(values, axis=1) - np.log(values.shape[1])

    def require_targets(self, cells: Cells, y: Array) -> None:
        """Raise `InputError` if the model cannot give these new rows a probability."""


def likelihood_weights(data: Dataset, class_weight: Any) -> Array | None:
    """Row weights times class weights: "balanced", or a mapping from label to weight."""
    if class_weight is None or not len(data):
        return data.weights
    assert data.classes is not None
    if isinstance(class_weight, Mapping):
        factors = np.ones(len(data.classes))
        for label, weight in class_weight.items():
            require_number(f"class_weight[{label!r}]", weight, positive=True)
            factors[class_position(data.classes, label, "class_weight")] = weight
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(data.y, data.weights)
        factors = totals.mean() / totals
    else:
        raise InputError(f"class_weight={class_weight!r} is not valid; use None, 'balanced' or a dict.")
    return data.row_weights * factors[data.y]
