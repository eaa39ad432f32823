"""Holding a converted model against scikit-learn itself, and a scikit-learn fit against its optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import clone

from bayescompare.interop.scikit_learn import AVERAGED, LOGISTIC, SUMMED, Foreign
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

_SAME_MODEL = 1e-7  # the solver's tolerance, added up along a row
_OBJECTIVE = {"alpha", "C", "l1_ratio", "fit_intercept", "class_weight"}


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
    if not foreign.is_fitted:
        return result
    gap, measure = _shortfall(foreign, problem, ours)
    size = f"{number(gap, 2)}, {measure}"
    if gap <= TOLERANCE:
        said = f"The fitted {name} is at its own optimum, to {size}."
    elif (
        result.outcome is Outcome.ROUNDING and _prediction_gap(foreign, problem, ours, foreign.final) <= limit
    ):
        said = f"The fitted {name} predicts as its own optimum does, and differs from it by {size}."
    else:
        said = (
            f"The fitted {name} stopped short of its own optimum by {size}. "
            f"The table shows the optimum itself; to reach it, {_remedy(foreign.final)}."
        )
    return replace(result, shortfall=gap, sentences=[*result.sentences, said])


def _tight_fits(foreign: Foreign, ours: Any) -> Iterator[Any]:
    """scikit-learn's own optimum, from its own settings, by each solver that can be trusted with it.

    An iterative solver starts at our answer. It stays if that is its optimum, however slowly it converges.
    """
    kind = type(foreign.final)
    if kind not in (*SUMMED, *AVERAGED, *LOGISTIC):
        yield foreign.fit(clone(foreign.final))
        return
    final = foreign.settled
    given = {name: value for name, value in final.get_params().items() if name in _OBJECTIVE}
    if kind.__name__.endswith("CV"):
        chosen = [name for name in ("alpha", "l1_ratio") if hasattr(final, f"{name}_")]
        given |= {name: np.ravel(getattr(final, f"{name}_"))[0] for name in chosen}
    if kind is linear_model.LinearRegression or (kind in SUMMED and not np.any(given["alpha"])):
        # Least squares drops small singular values, so columns in small units would be lost.
        sizes = foreign.scaled.std(0) if final.fit_intercept else np.abs(foreign.scaled).max(0)
        sizes[sizes <= 1e-14 * np.abs(foreign.scaled).max(0)] = np.inf
        model = foreign.fit(
            linear_model.LinearRegression(fit_intercept=final.fit_intercept, tol=1e-12), sizes
        )
        model.coef_ = model.coef_ / sizes
        yield model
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


def _shortfall(foreign: Foreign, problem: Any, ours: Any) -> tuple[float, str]:
    """How far the user's fit is from its optimum, and how that is measured."""
    final, is_linear = foreign.final, problem.data.classes is None
    if not hasattr(final, "coef_") or problem.tied_columns(problem.mode):
        measure = "in its predictions, over the target's sd" if is_linear else "in its probabilities"
        return _prediction_gap(foreign, problem, ours, final), measure
    best = problem.report(problem.mode)
    sign = 1 if is_linear or str(final.classes_[0]) == str(ours.classes_[0]) else -1
    coef = sign * np.reshape(final.coef_ / foreign.scale, best["coef"].shape)
    intercept = sign * np.squeeze(final.intercept_) - coef @ foreign.center
    theirs = problem.state_of(best | {"coef": coef, "intercept": intercept})
    gap = largest(differences(problem, best, problem.report(problem.canonical(theirs))))
    return gap, "as an effect per standard deviation"


def _remedy(final: Any) -> str:
    advice = {"tol": "lower its tol", "max_iter": "raise its max_iter"}
    return (
        " and ".join(text for setting, text in advice.items() if hasattr(final, setting)) or "check its rows"
    )
