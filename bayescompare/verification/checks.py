"""Is the regularised maximum-likelihood estimate the mode of the PyMC model?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Parameters
from bayescompare.support.errors import ConvergenceError, InputError, NoFiniteOptimumError, listing
from bayescompare.support.quiet import quiet
from bayescompare.support.words import in_words, number
from bayescompare.verification.certificate import TOLERANCE, Check, Outcome, Verification, side_by_side
from bayescompare.verification.scikit_learn import Foreign

if TYPE_CHECKING:
    import pymc as pm

    from bayescompare.verification.evidence import Evidence

type Verdict = tuple[Outcome, list[Check], list[str]]


@quiet()
def verify(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    positive: Any = None,
    pymc_model: pm.Model | None = None,
    names: Mapping[str, str] | None = None,
    max_iter: int | None = None,
    seed: int = 0,
) -> Verification:
    """Check a model's fit against the mode of its PyMC model, which is found independently.

    `model` is one of ours, or anything that `from_sklearn` takes. If ours is fitted, its own
    coefficients are checked; otherwise a copy is fitted first.

    `pymc_model` replaces our PyMC model with the user's. Its variables are "coef", "intercept" and,
    if it estimates one, "sigma", or as in `names={"coef": "beta"}`. `max_iter` limits PyMC's Newton steps.
    """
    foreign = None if isinstance(model, Estimator) else Foreign(model, X, y, sample_weight)
    if foreign:
        model = foreign.equivalent
    problem, state = model.problem(X, y, sample_weight, positive), None
    if hasattr(model, "schema_"):
        if isinstance(getattr(model, "prior", None), str) and hasattr(model, "prior_"):
            problem.prior = model.prior_
        state = model.state(problem)
    result = verify_problem(
        problem, state=state, pymc_model=pymc_model, names=names, max_iter=max_iter, seed=seed
    )
    if foreign and result.mle is not None and (measured := foreign.shortfall(problem)):
        result = replace(result, shortfall=measured[0], sentences=[*result.sentences, measured[1]])
    return result


@quiet()
def verify_problem(
    problem: Problem,
    *,
    state: Parameters | None = None,
    pymc_model: pm.Model | None = None,
    names: Mapping[str, str] | None = None,
    max_iter: int | None = None,
    seed: int = 0,
) -> Verification:
    """`verify` on a ready problem. `state` is what to check, in place of `problem.mode`."""
    # PyMC is imported here, where its warnings are silenced.
    from bayescompare.verification.bayes_rule import logistic_checks
    from bayescompare.verification.evidence import Evidence
    from bayescompare.verification.mode.graphs import untraced
    from bayescompare.verification.mode.parameters import variable_names
    from bayescompare.verification.pymc_side import PymcSide
    from bayescompare.verification.readings import matched_names

    if pymc_model is not None:
        names = matched_names(problem, variable_names(pymc_model), names)
    elif names is not None:
        raise InputError("names= describes a PyMC model of your own; pass it as pymc_model=.")
    title, rows = type(problem.estimator).__name__, len(problem.data)
    try:
        prior = problem.describe_prior()
    except ConvergenceError as error:
        said = [f"Not converged: the solver stopped while choosing the prior's strength. {error}"]
        empty = side_by_side(problem, None, None)
        return Verification(Outcome.NOT_CONVERGED, title, "not chosen", [], rows, None, None, empty, [], said)

    with untraced():
        side = PymcSide(problem.to_pymc() if pymc_model is None else pymc_model, max_iter)
    solver_error = None
    # A fit that is exact has coefficients, though its density has no mode: the solver must say so.
    if state is None or isinstance(side.error, NoFiniteOptimumError):
        try:
            state = problem.mode
        except (ConvergenceError, NoFiniteOptimumError) as error:
            state, solver_error = None, error

    with untraced(), np.errstate(all="ignore"):
        evidence = Evidence(problem, state, side, names, seed)
        if state is None or side.error:
            outcome, checks, sentences = _without_answers(evidence, solver_error)
        else:
            outcome, checks, sentences = _with_answers(evidence, logistic_checks(problem, state, seed))
    return Verification(
        outcome, title, prior, problem.equations(), rows, evidence.mle, evidence.map,
        side_by_side(problem, evidence.mle, evidence.map), checks, sentences + evidence.explanation,
    )  # fmt: skip


def _without_answers(evidence: Evidence, solver_error: Exception | None) -> Verdict:
    errors = {"The solver": solver_error, "PyMC": evidence.side.error}
    checks = [*evidence.optimality(), evidence.same_objective]
    reasons = [f"{side}: {error}" if error else f"{side} found an optimum." for side, error in errors.items()]
    if any(isinstance(error, ConvergenceError) for error in errors.values()):
        verdict = (
            Outcome.NOT_CONVERGED,
            "Not converged: a side stopped short, so the estimates cannot be compared.",
        )
    elif not all(errors.values()):
        verdict = Outcome.DIFFERENT, "Different: only one side has a finite optimum."
    elif not evidence.same_objective.passed:
        verdict = (
            Outcome.DIFFERENT,
            "Different: neither side has a finite optimum, but their objectives differ.",
        )
    else:
        verdict = Outcome.NOT_FINITE, "No finite optimum: each side finds, on its own, that there is none."
    return verdict[0], checks, [verdict[1], *reasons]


def _with_answers(evidence: Evidence, logistic: list[Check]) -> Verdict:
    assert evidence.solved is not None
    support = [*evidence.optimality(), evidence.same_objective, *logistic]
    sound = all(check.passed or not check.required for check in support)
    tied = evidence.problem.tied_columns(evidence.solved) if sound else []
    agreement = evidence.same_fit() if tied else evidence.same_estimates()
    checks, gap = agreement + support, number(agreement[0].value, 2)
    if sound and all(check.passed for check in agreement):
        if tied:
            verdict = (
                "No unique optimum: the two sides agree in objective and predictions, but the weights of "
                f"{listing(tied)} can move at no cost. A Gaussian or elastic prior has one optimum."
            )
        else:
            zeros = ", with the same zeros" * (len(agreement) > 1)
            verdict = (
                f"Equal: the solver's estimate and PyMC's mode differ by at most {gap}{zeros} "
                f"(tolerance {TOLERANCE:g})."
            )
        return Outcome.NOT_UNIQUE if tied else Outcome.EQUAL, checks, [verdict, *_logistic_finding(logistic)]
    if sound and not tied and evidence.solver_excess < 1e-12:
        verdict = (
            f"Not converged: the estimates differ by {gap}, but the objective is too flat between them for "
            "rounding error to tell which is better. "
            "Nearly dependent columns do that; a stronger prior cures it."
        )
        return Outcome.NOT_CONVERGED, checks, [verdict]
    return Outcome.DIFFERENT, checks, _faults(evidence, checks)


def _faults(evidence: Evidence, checks: list[Check]) -> list[str]:
    if checks[0].passed:
        sentences = ["Different: the two answers are close, but not every check holds."]
    else:
        sentences = [
            f"Different: the solver's estimate and PyMC's mode differ by {number(checks[0].value, 2)}."
        ]
    if not evidence.same_objective.passed:
        sentences.append(
            "They are not the same model: the penalised loss is not PyMC's negative log density."
        )
    elif not evidence.optimality()[0].passed:
        sentences.append(
            "The objectives are the same, but the coefficients are not its optimum. "
            "A model that was fitted on other rows, or with a loose tol, gives that."
        )
    elif not checks[0].passed and evidence.solver_excess > 0:
        sentences.append("By the solver's own objective, PyMC's answer is the better one.")
    elif failed := [f"“{check.name}”" for check in checks[1:] if check.required and not check.passed]:
        sentences.append(f"What does not hold: {in_words(failed)}.")
    return sentences


def _logistic_finding(logistic: list[Check]) -> list[str]:
    if not logistic:
        return []
    gap = number(max(check.value for check in logistic), 2)
    if all(check.passed for check in logistic):
        where = "at the mode" + " and at posterior draws" * (len(logistic) > 1)
        return [f"Bayes' rule on PyMC's joint density gives the logistic form to {gap}, {where}."]
    return [
        f"Bayes' rule on PyMC's joint density misses the logistic form by {gap} in log P(y | x), "
        f"as it should. {logistic[0].detail}"
    ]
