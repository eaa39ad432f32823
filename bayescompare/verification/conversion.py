"""Holding a converted model against scikit-learn itself, and a scikit-learn fit against its optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import clone

from bayescompare.support.errors import InputError, listing
from bayescompare.support.quiet import quiet
from bayescompare.support.words import number
from bayescompare.verification.certificate import (
    TOLERANCE,
    Check,
    Outcome,
    Verification,
    differences,
    largest,
)
from bayescompare.verification.scikit_learn import AVERAGED, LOGISTIC, SUMMED, Foreign

_SAME_MODEL = 1e-7  # the solver's tolerance, added up along a row


@quiet()
def with_conversion_checked(result: Verification, foreign: Foreign, problem: Any) -> Verification:
    """Add to the certificate of a converted model whether scikit-learn has the same optimum."""
    if result.mle is None:
        return result
    ours, name = problem.fitted(), type(foreign.final).__name__
    if hasattr(foreign.final, "classes_") and {*map(str, foreign.final.classes_)} != {
        *map(str, ours.classes_)
    }:
        raise InputError(f"The model was fitted on other classes ({listing(foreign.final.classes_)}).")
    limit, gaps = _SAME_MODEL + _rounding(foreign, problem, ours), []
    for tight in _tight_fits(foreign, ours):
        gaps.append(_prediction_gap(foreign, problem, ours, tight))
        if gaps[-1] <= limit:
            break
    detail = f"The predictions of {name}, refitted at a tight tolerance, against the converted model's."
    check = Check("scikit-learn reaches the same optimum", min(gaps), limit, detail)
    result = replace(result, checks=[*result.checks, check])
    if not check.passed:
        said = (
            f"Different: bayescompare's conversion of this {name} is wrong. Refitted at a tight tolerance, "
            f"scikit-learn's predictions differ from the converted model's by {number(check.value, 2)}. "
            "The fault is bayescompare's, not your model's; please report it."
        )
        return replace(result, outcome=Outcome.DIFFERENT, sentences=[said, *result.sentences * result.failed])
    if not foreign.is_fitted or (result.failed and result.map is None):
        return result
    gap, sentence = _shortfall(result, foreign, problem, ours)
    return replace(result, shortfall=gap, sentences=[*result.sentences, sentence])


def _tight_fits(foreign: Foreign, ours: Any) -> Iterator[Any]:
    """scikit-learn's own optimum, from its own settings, by each solver that can be trusted with it.

    An iterative solver starts at our answer. It stays if that is its optimum, however slowly it converges.
    """
    kind = type(foreign.final)
    if kind not in (*SUMMED, *AVERAGED, *LOGISTIC):
        yield foreign.fit(clone(foreign.final))
        return
    final = foreign.settled
    names = {"alpha", "C", "l1_ratio", "fit_intercept", "class_weight"}
    if kind.__name__.endswith("CV"):
        chosen = {name: getattr(final, f"{name}_", None) for name in ("alpha", "l1_ratio")}
        given = {name: np.ravel(value)[0] for name, value in chosen.items() if value is not None}
    else:
        given = {}
    given |= {name: value for name, value in final.get_params().items() if name in names - set(given)}
    if kind is linear_model.LinearRegression or (kind in SUMMED and not np.any(given["alpha"])):
        for cutoff in (1e-12, 0):  # singular values below it are dropped, which small units can deserve
            yield foreign.fit(linear_model.LinearRegression(fit_intercept=final.fit_intercept, tol=cutoff))
    elif kind in SUMMED:
        for solver in ("cholesky", "svd"):  # the first bears unequal units, the second dependent columns
            yield foreign.fit(linear_model.Ridge(**given, solver=solver))
    else:
        if kind in AVERAGED:
            model = linear_model.ElasticNet(**{"l1_ratio": 1.0} | given, max_iter=100)
        else:
            solver = "newton-cd" if given["l1_ratio"] else "newton-cholesky"
            model = linear_model.LogisticRegression(**given, solver=solver, max_iter=10)
        sign = -1 if kind in LOGISTIC and ours.classes_[0] > ours.classes_[1] else 1
        model.coef_ = sign * ours.coef_ * foreign.scale
        model.intercept_ = sign * (ours.intercept_ + ours.coef_ @ foreign.center)
        yield foreign.fit(model.set_params(warm_start=True, tol=1e-14))


def _rounding(foreign: Foreign, problem: Any, ours: Any) -> float:
    """The error of a prediction whose terms are large and cancel."""
    if hasattr(ours, "coef_"):
        size = (np.abs(foreign.numbers) @ np.abs(ours.coef_).T + np.abs(ours.intercept_)) / problem.y_scale
    else:
        size = np.abs(ours.theta_) / np.sqrt(np.where(ours.var_ > 0, ours.var_, np.inf))
    return 100 * np.finfo(float).eps * float(np.max(size, initial=0))


def _prediction_gap(foreign: Foreign, problem: Any, ours: Any, theirs: Any) -> float:
    if problem.data.classes is None:
        errors = (np.ravel(theirs.predict(foreign.scaled)) - ours.predict(foreign.X)) / problem.y_scale
    else:
        probabilities = ours.predict_proba(foreign.X)[:, ours.class_order(theirs.classes_)]
        errors = theirs.predict_proba(foreign.scaled) - probabilities
    return float(np.abs(errors).max())


def _shortfall(result: Verification, foreign: Foreign, problem: Any, ours: Any) -> tuple[float, str]:
    """How far the user's fit is from its optimum, and that in words."""
    final = foreign.final
    if hasattr(final, "coef_") and not problem.tied_columns(problem.mode):
        is_flipped = problem.data.classes is not None and str(final.classes_[0]) != str(ours.classes_[0])
        best, sign = problem.report(problem.mode), -1 if is_flipped else 1
        coef = sign * np.reshape(final.coef_ / foreign.scale, best["coef"].shape)
        intercept = sign * np.squeeze(final.intercept_) - coef @ foreign.center
        theirs = problem.state_of(best | {"coef": coef, "intercept": intercept})
        gap = largest(differences(problem, best, problem.report(problem.canonical(theirs))))
        measure = "as an effect per standard deviation"
    else:
        gap = _prediction_gap(foreign, problem, ours, final)
        is_linear = problem.data.classes is None
        measure = "in its predictions, over the target's sd" if is_linear else "in its probabilities"
    name, size = type(final).__name__, f"{number(gap, 2)}, {measure}"
    if gap <= TOLERANCE:
        return gap, f"The fitted {name} is at its own optimum, to {size}."
    if result.outcome is Outcome.ROUNDING:
        return gap, f"The fitted {name} is {size}, from the estimate in the table, which rounding limits too."
    advice = "lower its tol and raise its max_iter" if hasattr(final, "max_iter") else "check its rows"
    return gap, (
        f"The fitted {name} stopped short of its own optimum by {size}. "
        f"The table shows the optimum itself; to reach it, {advice}."
    )
