"""The result of a verification, and the comparisons that it reports."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Parameters
from bayescompare.support.results import Result, json_number

TOLERANCE = 1e-8


class Outcome(StrEnum):
    EQUAL = "equal"
    ROUNDING = "equal within rounding"
    DIFFERENT = "different"
    NOT_CONVERGED = "not converged"
    NOT_UNIQUE = "no unique optimum"
    NOT_FINITE = "no finite optimum"


@dataclass(frozen=True)
class Check:
    """A measured value, and its upper limit."""

    name: str
    value: float
    limit: float
    detail: str = ""
    required: bool = True  # False where the theory says that it need not hold

    def __post_init__(self) -> None:
        for name in ("value", "limit"):
            object.__setattr__(self, name, float(getattr(self, name)))

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)

    @property
    def result(self) -> str:
        return "passed" if self.passed else "failed" if self.required else "fails, as it should"


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """A solver's estimate beside the mode of the equivalent PyMC model. `verify` returns it.

    Attributes
    ----------
    outcome : str
        "equal", "equal within rounding", "no unique optimum", "no finite optimum", "not converged" or
        "different".
    model : str
        The model's name.
    prior : str
        The prior, in words.
    equations : list of str
        The model's equations.
    rows : int
        The number of training rows.
    mle : dict of str to ndarray, or None
        The solver's penalised maximum-likelihood estimates in the user's units; None if it has none.
    map : dict of str to ndarray, or None
        The PyMC model's posterior mode, likewise.
    estimates : pandas.DataFrame
        One row for each parameter, with the columns "solver", "pymc" and "difference".
    checks : list of Check
        What was measured, each with its `name`, `value`, `limit` and whether it `passed`.
    sentences : list of str
        The `findings`.
    shared : str
        What the two sides have in common, which their agreement therefore does not test.
    shortfall : float or None
        For a fitted scikit-learn model, how far its own coefficients are from the optimum.
    tolerance : float
        The largest `max_abs_diff` that counts as equal, 1e-8.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["mean radius", "mean texture"])
    >>> result = bc.verify(bc.LogisticRegression(bc.Gaussian(1.0)), X, y)
    >>> print(result.outcome, result.max_abs_diff < result.tolerance)
    equal True
    """

    tolerance: ClassVar[float] = TOLERANCE

    outcome: Outcome
    model: str
    prior: str
    equations: list[str]
    rows: int
    mle: Parameters | None
    map: Parameters | None
    estimates: pd.DataFrame
    checks: list[Check]
    sentences: list[str]
    shared: str
    shortfall: float | None = None

    @property
    def passed(self) -> bool:
        """Whether the estimates agree within rounding or, if not unique, in objective and predictions."""
        return self.outcome in (Outcome.EQUAL, Outcome.ROUNDING, Outcome.NOT_UNIQUE)

    @property
    def failed(self) -> bool:
        """Whether the sides differ or one did not converge. "No finite optimum" is not a failure."""
        return self.outcome in (Outcome.DIFFERENT, Outcome.NOT_CONVERGED)

    @property
    def max_abs_diff(self) -> float:
        """The largest difference, as an effect per standard deviation, relative where that exceeds 1."""
        return float(self.estimates["difference"].max(skipna=False))

    @property
    def title(self) -> str:
        return f"{self.model}: the solver against PyMC"

    @property
    def table(self) -> pd.DataFrame:
        return self.estimates

    @property
    def details(self) -> pd.DataFrame:
        """The checks as a data frame, with each one's value, limit and result."""
        rows = [(check.name, check.value, check.limit, check.result) for check in self.checks]
        return pd.DataFrame(rows, columns=["check", "value", "limit", "result"]).set_index("check")

    @property
    def findings(self) -> list[str]:
        return self.sentences

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values, ready for `json.dumps`.

        Returns
        -------
        dict
            The outcome, findings, checks and estimates. A number that is not finite becomes None.
        """
        return {
            "model": self.model,
            "outcome": str(self.outcome),
            "verified": self.passed,
            "max_abs_diff": json_number(self.max_abs_diff),
            "tolerance": self.tolerance,
            "shortfall": self.shortfall,
            "rows": self.rows,
            "prior": self.prior,
            "equations": self.equations,
            "findings": self.findings,
            "shared": self.shared,
            "checks": [
                {**vars(check), "value": json_number(check.value), "passed": check.passed}
                for check in self.checks
            ],
            "estimates": [
                {"parameter": label, **{side: json_number(value) for side, value in row.items()}}
                for label, row in zip(self.estimates.index, self.estimates.to_dict("records"), strict=True)
            ],
        }


def differences(problem: Problem, first: Parameters, second: Parameters) -> Parameters:
    """The differences between two sets of estimates, as effects per sd, and relative where those exceed 1."""
    scales = problem.effect_scales
    return {
        name: np.abs(first[name] - second[name])
        * scales[name]
        / np.maximum(1, np.abs(first[name]) * scales[name])
        for name in second
    }


def in_user_units(problem: Problem, state: Parameters) -> Parameters:
    """A state's reported variables, by the PyMC side's own conversion."""
    reported = problem.inputs.reported(problem.canonical(state))
    return {name: np.asarray(reported[name]) + 0.0 for name in problem.dims}


def what_is_shared(is_chosen: bool) -> str:
    """`is_chosen` says whether the data chose a prior's strength."""
    strength = ", including the prior's strength, which the solver's side chose" * is_chosen
    return (
        "The two sides share only the table as it was read (its numbers, levels, classes and row weights) "
        f"and the model's settings{strength}. Each builds the terms, standardises, weights the rows, "
        "converts to your units and predicts on its own."
    )


def largest(values: Parameters) -> float:
    return float(np.max([np.max(value, initial=0) for value in values.values()], initial=0))


def side_by_side(problem: Problem, mle: Parameters | None, mode: Parameters | None) -> pd.DataFrame:
    """One row a parameter, under the user's labels; empty unless both sides have an answer."""
    if mle is None or mode is None:
        return pd.DataFrame(columns=["solver", "pymc", "difference"], dtype=float).rename_axis("parameter")
    sides = {"solver": mle, "pymc": mode, "difference": differences(problem, mle, mode)}
    columns = {side: [v for name in mode for v in np.ravel(values[name])] for side, values in sides.items()}
    return pd.DataFrame(columns, index=pd.Index(problem.labels(mode), name="parameter"), dtype=float) + 0.0
