"""Whether rounding error accounts for the difference between a fit and PyMC's mode.

A fit passes if it is within the usual tolerance of a point that double precision cannot tell from the
mode. Each family bounds its own errors, in `regression_errors` and `naive_bayes_errors`.
"""

from __future__ import annotations

from typing import Any

from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.support.arrays import Parameters
from bayescompare.verification.certificate import TOLERANCE, Check, differences, in_user_units, largest
from bayescompare.verification.error_bounds import ErrorBounds
from bayescompare.verification.naive_bayes_errors import NaiveBayesErrors
from bayescompare.verification.public_fit import PublicFit
from bayescompare.verification.regression_errors import RegressionErrors


def error_bounds(problem: Any, state: Parameters) -> ErrorBounds:
    return (RegressionErrors if isinstance(problem, RegressionProblem) else NaiveBayesErrors)(problem, state)


def rounding_checks(
    fit: PublicFit, found: Parameters | None, mode: Parameters | None
) -> tuple[list[Check], str]:
    """The checks, and what limits the agreement; no checks if rounding cannot reach the tolerance.

    `found` is PyMC's mode as a state, and `mode` is the same in the user's units; None if it has none.
    """
    problem, state = fit.problem, fit.state
    if getattr(problem.inputs, "degree", 1) == 1:  # the coefficients of raw powers lack the digits for this
        state = {name: v for name, v in problem.inputs.state_of(fit.estimates).items() if name in state}
    bounds = error_bounds(problem, state)
    nearest = bounds.nearest_mode(found, mode is not None and fit.estimate_gap(mode) <= TOLERANCE)
    if nearest is None:
        return [], ""
    furthest = {name: value + nearest.errors.get(name, 0) for name, value in fit.estimates.items()}
    allowed = differences(problem, fit.estimates, furthest)
    if max(largest(allowed), bounds.last_digit) < TOLERANCE / 10:
        return [], ""
    where = "the nearest point that rounding error cannot tell from the mode"
    gap = fit.estimate_gap(in_user_units(problem, nearest.state))
    checks = [
        Check("The estimates agree, but for rounding", gap, TOLERANCE, f"Against {where}."),
        fit.same_predictions(nearest.state, bounds.prediction_error, where),
    ]
    if mode is not None:
        gaps = differences(problem, fit.estimates, mode)
        share = largest({name: gaps[name] / (TOLERANCE + allowed[name]) for name in gaps})
        detail = f"The largest difference as a share of its bound. The bounds reach {largest(allowed):.1e}."
        checks.append(Check("PyMC's mode is within the bound on rounding error", share, 1, detail))
    return checks, nearest.cause
