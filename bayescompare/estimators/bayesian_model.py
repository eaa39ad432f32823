"""The least that a model must give to have a posterior, and the optional parts that make it faster.

A PyMC model and a pointwise log-likelihood are enough for NUTS, for leave-one-out by PSIS with refits,
and for a report. `closed_form` and `density` replace those general methods where a model has them.

A *state* maps the PyMC model's variable names to values. *Draws* are a state whose arrays have one more,
leading, axis.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.support.arrays import Array, Parameters

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.solvers.densities import Density


@dataclass(frozen=True)
class HeldOut:
    """Each training row, predicted from the others."""

    log_density: Array  # log p(y_i | x_i, other rows)
    prediction: Array  # the mean of y, or rows × classes probabilities


class ClosedForm(Protocol):
    """The posterior of a conjugate model."""

    def draws(self, rng: np.random.Generator, count: int) -> Parameters:
        """Independent draws."""

    @property
    def held_out(self) -> HeldOut:
        """Leave-one-out, including any choice of the prior's strength."""

    def predict(self, cells: Cells) -> Array | None:
        """The posterior predictive probabilities; None where an average over draws must do."""


def number_labels(dims: dict[str, tuple[str, ...]], coords: dict[str, list[Any]]) -> list[str]:
    """A label for each number of the variables that have these dimensions."""
    return [
        f"{name}[{', '.join(map(str, cell))}]" if cell else name
        for name in dims
        for cell in product(*(coords[dim] for dim in dims[name]))
    ]


class BayesianModel(ABC):
    """One model, observing the rows of `data`."""

    data: Dataset
    observed_name = "y"  # the variable of the PyMC model that has a term for each row
    convergence_remedy = "Use a stronger prior, or more draws."

    @property
    @abstractmethod
    def name(self) -> str:
        """What to call the model in a title."""

    @abstractmethod
    def to_pymc(self) -> pm.Model:
        """The PyMC model."""

    @abstractmethod
    def log_likelihood(self, draws: Parameters, rows: Any) -> Array:
        """Rows × draws of `log p(y | x, θ)` for these training rows, in the target's units, unweighted."""

    @abstractmethod
    def log_mass(self, draws: Parameters, rows: Any) -> Array:
        """Rows × draws of the log probability of `y ± ½`; for a discrete model, `log_likelihood`."""

    @property
    @abstractmethod
    def is_discrete(self) -> bool:
        """Whether `log_likelihood` is the log of a probability, and not of a density."""

    @abstractmethod
    def fitted_values(self, draws: Parameters, rows: Any) -> Array:
        """Rows × draws of the mean of y, or rows × draws × classes of its probabilities."""

    @abstractmethod
    def replicate(self, rng: np.random.Generator, draws: Parameters, rows: Any) -> Array:
        """Rows × draws of new targets for these training rows: numbers, or positions in `data.classes`."""

    @abstractmethod
    def log_prior(self, draws: Parameters) -> Array:
        """The log prior density of each draw, up to a constant."""

    @abstractmethod
    def prior_draws(self, rng: np.random.Generator, draws: Parameters) -> Parameters:
        """As many draws from the prior. A variable with a flat prior keeps its values from `draws`."""

    # What is shown

    @abstractmethod
    def report(self, state: Parameters) -> Parameters:
        """A state, or draws, as the variables that the user sees, in the order of `dims`."""

    @property
    @abstractmethod
    def dims(self) -> dict[str, tuple[str, ...]]:
        """The dimensions of each reported variable."""

    @property
    @abstractmethod
    def coords(self) -> dict[str, list[Any]]:
        """The user's labels along each dimension."""

    @abstractmethod
    def describe_prior(self) -> str:
        """The prior in a sentence, with its units."""

    @abstractmethod
    def equations(self) -> list[str]:
        """The model, one line of plain text an equation."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        coords = self.coords
        return {name: tuple(len(coords[dim]) for dim in dims) for name, dims in self.dims.items()}

    @property
    def parameter_count(self) -> int:
        return sum(map(prod, self.shapes.values()))

    def labels(self, names: Iterable[str] | None = None) -> list[str]:
        """A label for each reported number, such as `coef[age]`: of these variables, or of all."""
        dims = self.dims
        return number_labels(dims if names is None else {name: dims[name] for name in names}, self.coords)

    # Optional parts

    @property
    def closed_form(self) -> ClosedForm | None:
        """The posterior, if it is conjugate."""
        return None

    def density(self) -> Density | None:
        """The posterior as our own HMC takes it. Without it, NUTS samples the PyMC model."""
        return None

    def diagnosed(self, draws: Parameters) -> tuple[Array, list[str]] | None:
        """Quantities × draws on which to judge convergence, and their labels; None for the parameters."""
        return None

    def label_dependent(self, draws: Parameters, chains: int) -> list[str]:
        """The reported variables whose draws mix the components of a mixture, because labels switched."""
        return []

    def caveats(self, draws: Parameters, chains: int) -> list[str]:
        """Sentences on what keeps the estimates from meaning what a reader would take them to."""
        return []

    def score_notes(self, draws: Parameters) -> list[str]:
        """Sentences on what the held-out score is the score of, where a reader could mistake it."""
        return []

    def require_proper(self) -> None:  # noqa: B027
        """Raise `ImproperPosteriorError`, with cause and remedy, if the posterior is known to be improper."""

    def require_scorable(self, rows: Array) -> None:  # noqa: B027
        """Raise `InputError`, with cause and remedy, if one of `rows` can have no held-out score."""

    def choice_correction(self, sensitivity: Array) -> Array:
        """What each row's score changes by when the prior's strength is chosen without that row.

        `sensitivity` is the derivative of the row's score in the log of the strength: the mean of
        `log_prior` over the posterior, less its mean over the posterior without the row.
        """
        return np.zeros(len(self.data))
