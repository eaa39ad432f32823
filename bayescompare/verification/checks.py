"""Is the regularised maximum-likelihood estimate the mode of the PyMC model?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.interop.converted_pipeline import ConvertedPipeline
from bayescompare.interop.scikit_learn import convert
from bayescompare.posterior.user_models import is_pymc_model
from bayescompare.support.errors import ConvergenceError, InputError, NoFiniteOptimumError, listing
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock
from bayescompare.support.words import counted, in_words, number
from bayescompare.verification.certificate import (
    TOLERANCE,
    Check,
    Outcome,
    Verification,
    side_by_side,
    what_is_shared,
)
from bayescompare.verification.conversion import with_conversion_checked, with_pipeline_described
from bayescompare.verification.public_fit import PublicFit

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

    The two sides share only the table as it was read and the model's settings. The fit is taken from the
    estimator's public attributes, such as `coef_`, and from its `predict` and `predict_proba`.

    Parameters
    ----------
    model : estimator
        A bayescompare model, or anything that `from_sklearn` takes. If a bayescompare model is fitted, its
        own coefficients are checked; otherwise a copy is fitted first. A scikit-learn model is converted,
        and the conversion is checked against scikit-learn's own predictions from X.
    X : array or data frame
        The training rows.
    y : array or series
        The target.
    sample_weight : array, optional
        Row weights, as for `fit`.
    positive : class label, optional
        Which of two classes the log-odds are of.
    pymc_model : pymc.Model, optional
        Your own model, to use in place of the built-in one. Its variables are "coef", "intercept" and, if
        it estimates one, "sigma".
    names : mapping of str to str, optional
        Other names for those variables, as in `{"coef": "beta"}`.
    max_iter : int, optional
        The most Newton steps that the search for PyMC's mode may take.
    seed : int, default 0
        For the random points at which the two objectives are compared.

    Returns
    -------
    Verification
        The certificate: `outcome`, `passed`, the two estimates, the checks and the findings.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.verify(bc.LinearRegression(bc.Laplace(1)), [[0], [1], [2], [4]], [1, 3, 2, 6]).passed
    True
    """
    if is_pymc_model(model):
        raise InputError(
            "A PyMC model has no solver to verify. Give an estimator, with your model as pymc_model=; or use "
            "bc.find_map(model) for its mode."
        )
    conversion = preprocessing = None
    if isinstance(model, ConvertedPipeline):
        pipeline, X = model.for_training(X, y, sample_weight)
        model, preprocessing = pipeline.model_, pipeline.preprocessing_
    elif not isinstance(model, Estimator):
        conversion = convert(model, X, y, sample_weight)
        model, X = conversion.equivalent, conversion.columns
    problem = model.problem(X, y, sample_weight, positive)
    fitted = model if hasattr(model, "schema_") else None
    if isinstance(getattr(model, "prior", None), str) and hasattr(model, "prior_"):
        problem.prior = model.prior_
    # Rows of weight 0 were dropped, so X no longer matches the rows whose predictions are checked.
    rows = X if len(np.asarray(y)) == len(problem.data) else None
    result = verify_problem(
        problem, fitted=fitted, X=rows, pymc_model=pymc_model, names=names, max_iter=max_iter, seed=seed
    )
    if conversion:
        return with_conversion_checked(result, conversion, problem)
    return with_pipeline_described(result, preprocessing) if preprocessing else result


@quiet()
def verify_problem(
    problem: Problem,
    *,
    fitted: Any = None,
    X: Any = None,
    pymc_model: pm.Model | None = None,
    names: Mapping[str, str] | None = None,
    max_iter: int | None = None,
    seed: int = 0,
) -> Verification:
    """`verify` for a model that is already bound to its rows.

    `fitted` is the estimator to check, in place of `problem.fitted()`. `X` is the problem's rows as the
    user gave them, for `predict` to read.
    """
    # PyMC is imported here, where its warnings are silenced.
    from bayescompare.verification.bayes_rule import logistic_checks
    from bayescompare.verification.evidence import Evidence
    from bayescompare.verification.mode.parameters import variable_names
    from bayescompare.verification.pymc_side import PymcSide, own_model
    from bayescompare.verification.readings import matched_names

    if pymc_model is not None:
        names = matched_names(problem, variable_names(pymc_model), names)
    elif names is not None:
        raise InputError("names= describes a PyMC model of your own; pass it as pymc_model=.")
    fit = None if fitted is None else PublicFit(problem, fitted, fitted.state(problem), X)
    shared = what_is_shared(isinstance(getattr(problem.estimator, "prior", None), str))
    unfinished = Verification(
        Outcome.NOT_CONVERGED, type(problem.estimator).__name__, "not chosen", [], len(problem.data),
        None, None, side_by_side(problem, None, None), [], [], shared,
    )  # fmt: skip
    try:
        unfinished = replace(unfinished, prior=problem.describe_prior(), equations=problem.equations())
    except ConvergenceError as error:
        said = f"Not converged: the solver stopped while choosing the prior's strength. {error}"
        return replace(unfinished, sentences=[said])
    for dimension, labels in problem.inputs.labels.items():
        if labels != (ours := problem.coords.get(dimension, [])):
            said = f"Different: the solver's terms are {listing(ours)}, but PyMC's are {listing(labels)}."
            return replace(unfinished, outcome=Outcome.DIFFERENT, sentences=[said])

    with pytensor_lock:
        model, y_unit = own_model(problem) if pymc_model is None else (pymc_model, 1.0)
        side = PymcSide(model, max_iter)
    solver_error = None
    # An exact fit has coefficients though its density has no mode, so the solver is asked for the mode too.
    if fit is None or isinstance(side.error, NoFiniteOptimumError):
        try:
            state = problem.mode
            fit = fit or PublicFit(problem, problem.fitted(), state, X)
        except (ConvergenceError, NoFiniteOptimumError) as error:
            fit, solver_error = None, error

    with pytensor_lock, np.errstate(all="ignore"):
        evidence, logistic = Evidence(problem, fit, side, names, seed, y_unit), []
        if fit is None or side.error:
            verdict = _verdict_without_estimates(evidence, solver_error)
        else:
            logistic = logistic_checks(problem, fit.state, seed)
            verdict = _verdict_on_estimates(evidence, logistic)
        # Where rounding stalls the search in our own model, its gradient can still confirm the fit.
        stalled = pymc_model is None and max_iter is None and isinstance(side.error, ConvergenceError)
        if verdict[0] in (Outcome.DIFFERENT, Outcome.NOT_CONVERGED) and (side.mode or stalled):
            verdict = _within_rounding(evidence, logistic) or verdict
        if verdict[0] != Outcome.NOT_FINITE and pymc_model is None and max_iter is None:
            verdict = _exact_within_rounding(evidence, solver_error) or verdict
    outcome, checks, sentences = verdict
    result = replace(
        unfinished, outcome=outcome, mle=evidence.mle, map=evidence.map, checks=checks,
        estimates=side_by_side(problem, evidence.mle, evidence.map),
    )  # fmt: skip
    return replace(result, sentences=[*sentences, *[shared] * (not result.failed), *evidence.explanation])


def _verdict_without_estimates(evidence: Evidence, solver_error: Exception | None) -> Verdict:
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


def _verdict_on_estimates(evidence: Evidence, logistic: list[Check]) -> Verdict:
    assert evidence.solved is not None
    support = [*evidence.optimality(), evidence.same_objective, *logistic]
    is_optimum = _all_hold(support)
    tied = evidence.problem.tied_columns(evidence.solved) if is_optimum else []
    agreement = evidence.same_fit() if tied else evidence.same_estimates()
    checks, gap = agreement + support, number(agreement[0].value, 2)
    if is_optimum and _all_hold(agreement):
        if tied:
            verdict = (
                "No unique optimum: the two sides agree in objective and predictions, but the weights of "
                f"{listing(tied)} can move at no cost. A Gaussian or elastic prior has one optimum."
            )
        else:
            zeros = ", with the same zeros" * (len(agreement) > 2)
            verdict = (
                f"Equal: the solver's estimate and PyMC's mode differ by at most {gap}{zeros} "
                f"(tolerance {TOLERANCE:g}), and their predictions by {number(agreement[-1].value, 2)}."
            )
        return Outcome.NOT_UNIQUE if tied else Outcome.EQUAL, checks, [verdict, *_logistic_finding(logistic)]
    return Outcome.DIFFERENT, checks, _describe_differences(evidence, checks)


def _within_rounding(evidence: Evidence, logistic: list[Check]) -> Verdict | None:
    """None unless rounding error accounts for all that keeps the two sides from being equal."""
    from bayescompare.verification.rounding import rounding_checks

    support = [evidence.same_objective, *logistic]
    if evidence.fit is None or not _all_hold(support):
        return None
    checks, cause = rounding_checks(evidence.fit, evidence.found, evidence.map)
    if not checks or not _all_hold(checks):
        return None
    if evidence.map is None or evidence.found is None:
        verdict = (
            "PyMC's gradient is zero at the solver's estimate, to rounding error. The density is too flat "
            "for PyMC's own search to settle, so it confirms no digit of the weights named next."
        )
    else:
        gaps = evidence.fit.estimate_gap(evidence.map), evidence.fit.same_predictions(evidence.found).value
        estimates, predictions = (counted(int(-np.log10(np.clip(gap, 1e-15, 1))), "digit") for gap in gaps)
        verdict = (
            f"the solver's estimate and PyMC's mode agree to {estimates}, and their predictions to "
            f"{predictions}. Rounding error accounts for the rest."
        )
    sentences = [f"Equal within rounding: {verdict} {cause}", *_logistic_finding(logistic)]
    return Outcome.ROUNDING, checks + support, sentences


def _exact_within_rounding(evidence: Evidence, solver_error: Exception | None) -> Verdict | None:
    """In an exact fit, PyMC's search may stall, or stop at a σ that is only rounding error."""
    from bayescompare.verification.regression_errors import RegressionErrors

    problem: Any = evidence.problem
    if not isinstance(solver_error, NoFiniteOptimumError) or "sigma" not in problem.dims:
        return None
    errors = RegressionErrors(problem, problem.fitted().state(problem) | {"sigma": np.ones(())})
    if not (evidence.same_objective.passed and errors.is_exact()):
        return None
    verdict = (
        "No finite optimum: at the solver's weights, PyMC's density grows until σ is only rounding error."
    )
    return Outcome.NOT_FINITE, [evidence.same_objective], [verdict, f"The solver: {solver_error}"]


def _all_hold(checks: list[Check]) -> bool:
    return all(check.passed or not check.required for check in checks)


def _describe_differences(evidence: Evidence, checks: list[Check]) -> list[str]:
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
    elif not checks[0].passed and evidence.solver_excess > 1e-12:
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
