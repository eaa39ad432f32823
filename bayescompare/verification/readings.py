"""Reading a PyMC model's variables as a state of our problem.

A model that a user wrote does not say whether its coefficients belong to raw or to standardised
columns, nor which way round their axes are. Each possibility is a `Reading`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing
from bayescompare.verification.mode.parameters import variable_names


@dataclass(frozen=True)
class Reading:
    """Our own PyMC model holds the state under its own names."""

    problem: Problem
    y_unit: float = field(default=1.0, kw_only=True)  # the model observes y / y_unit

    def state(self, variables: Parameters) -> Parameters:
        return {name: v * self.y_unit for name, v in variables.items() if name not in ("coef", "intercept")}

    def own(self, variables: Parameters) -> Parameters:
        """The coefficients and the intercept, as the model's priors see them."""
        return {
            "coef": variables.get("weight", np.zeros(0)),
            "intercept": variables.get("offset", np.zeros(())),
        }


@dataclass(frozen=True)
class UserReading(Reading):
    """The user's `coef` multiplies `(terms − center) · unit`."""

    names: Mapping[str, str]
    given: Parameters  # what their model has no variable for
    transposed: bool = False
    columns: str = "the columns as given"
    center: Any = 0.0
    unit: Any = 1.0
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def own(self, variables: Parameters) -> Parameters:
        return {ours: self._shaped(ours, variables[theirs]) for ours, theirs in self.names.items()}

    def state(self, variables: Parameters) -> Parameters:
        reported = self.given | self.own(variables)
        if "coef" in reported:
            reported["coef"] = reported["coef"] * self.unit
            reported["intercept"] = reported.get("intercept", 0) - (reported["coef"] * self.center).sum(-1)
        return self.problem.state_of(reported)

    def _shaped(self, name: str, value: Array) -> Array:
        shape, value = self.shapes[name], value.T if self.transposed else value
        if np.squeeze(value).shape == tuple(size for size in shape if size != 1):
            return value.reshape(shape)
        reference = getattr(self.problem, "reference", None)
        if reference is not None and shape and value.shape == (shape[0] - 1, *shape[1:]):
            return np.insert(value, reference, 0, axis=0)
        raise InputError(
            f"The PyMC model's {self.names[name]!r} has shape {value.shape}, "
            f"but this model's {name} has shape {shape}. Build both on the same columns and classes."
        )


def matched_names(
    problem: Problem, available: list[str], names: Mapping[str, str] | None
) -> dict[str, str] | None:
    """Their variable for each of ours, or None if their model names its variables as ours does.

    The noise level may be absent, as may an intercept that is fixed.
    """
    names = dict(names or {})
    if unknown := [name for name in names if name not in problem.dims]:
        raise InputError(
            f"names= has the key {listing(unknown)}, but this model's variables are {listing(problem.dims)}. "
            "Give {our name: the name in the PyMC model}."
        )
    optional = {"sigma"} | (set() if getattr(problem, "has_intercept", True) else {"intercept"})
    wanted = {name: name for name in problem.dims if name in available or name not in optional} | names
    if not names and not set(wanted) <= set(available) and available == variable_names(problem.to_pymc()):
        return None
    for ours, theirs in wanted.items():
        if theirs not in available:
            raise InputError(
                f"The PyMC model has no variable {theirs!r}; it has {listing(available)}. "
                f"Say which to use with names={{{ours!r}: ...}}."
            )
    return wanted


def user_readings(
    problem: Problem, variables: Parameters, names: dict[str, str], solved: Parameters | None
) -> list[Reading]:
    """Every reading that the shapes allow. What their model leaves out is taken from `solved`."""
    shapes = problem.shapes
    given = {"sigma": (solved or {}).get("sigma", np.ones(()))} if "sigma" in shapes else {}
    readings: list[Reading] = []
    refusals = []
    for transposed in (False, True) if any(len(shape) > 1 for shape in shapes.values()) else (False,):
        options = [UserReading(problem, names, given, transposed, *c, shapes) for c in _columns(problem)]
        try:
            options[0].own(variables)
            readings += options
        except InputError as refusal:
            refusals.append(refusal)
    if not readings:
        raise refusals[0]
    return readings


def _columns(problem: Problem) -> Iterator[tuple[str, Any, Any]]:
    yield "the columns as given", 0.0, 1.0
    if not isinstance(problem, RegressionProblem) or not problem.terms or problem.inputs.degree > 1:
        return
    inputs, rows = problem.inputs, len(problem.data)
    mean, unit = inputs.mean, 1 / np.where(inputs.sd > 0, inputs.sd, 1)
    if problem.estimator.standardize:
        yield "standardised columns", inputs.center, inputs.unit
    yield "standardised columns", mean, unit
    yield "columns standardised with n − 1 in the variance", mean, unit * np.sqrt(1 - 1 / max(rows, 2))
    yield "centred columns", mean, 1.0
    yield "columns divided by their standard deviations", 0.0, unit
