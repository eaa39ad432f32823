"""Parameters as they are shown: without the shifts that the data cannot identify.

With an indicator for every level, or weights for every class, adding one number to them all changes no
prediction. Only the prior holds that shift, and its uncertainty would widen every interval.
"""

import numpy as np

from bayescompare.data.encoding import Encoding, Span
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression import RegressionProblem
from bayescompare.support.arrays import Parameters
from bayescompare.support.errors import InputError
from bayescompare.support.words import in_words


def shown(problem: Problem, state: Parameters) -> Parameters:
    """A state, or draws, in the user's units and identified."""
    return identified(problem, problem.report(state))


def identified(problem: Problem, reported: Parameters) -> Parameters:
    """Centre levels on their row-weighted mean, and classes on their plain mean or their reference."""
    if not isinstance(problem, RegressionProblem) or "coef" not in reported:
        return reported
    centred = centred_levels(problem.design.encoding, reported)
    if problem.scales.outputs == 1 or problem.scales.reference is not None:
        return centred
    class_axis = {"coef": -2, "intercept": -1}
    return {name: values - values.mean(class_axis[name], keepdims=True) for name, values in centred.items()}


def centred_levels(encoding: Encoding, reported: Parameters) -> Parameters:
    """Move the mean of each full set of indicators' weights into the intercept."""
    spans = _full_spans(encoding)
    if not spans:
        return reported
    coef = reported["coef"].copy()
    # In a model without an intercept the first such column takes its place, so the data identify its mean.
    absorbing = None if "intercept" in reported else spans.pop(0)
    total = np.zeros_like(coef[..., :1])
    for span in spans:
        mean = coef[..., span.terms] @ encoding.shares[span.source][:, None]
        coef[..., span.terms] -= mean
        total += mean
    if absorbing:
        coef[..., absorbing.terms] += total
        return reported | {"coef": coef}
    return reported | {"coef": coef, "intercept": reported["intercept"] + total[..., 0]}


def centring_note(problem: Problem) -> str:
    """What the weights that are shown are measured from, where a reader could take it otherwise."""
    if not isinstance(problem, RegressionProblem) or not problem.terms:
        return ""
    parts = []
    if columns := [span.name for span in _full_spans(problem.design.encoding)]:
        parts.append(f"each level of {in_words(columns, 4)} is measured from its column's average row")
    if (classes := problem.data.classes) is not None and len(classes) > 2:
        reference = problem.scales.reference
        origin = "the classes' average" if reference is None else classes[reference]
        parts.append(f"each class is measured from {origin}")
    advice = "effects() sets each against one of your choice"
    return f"In the table of parameters, {', and '.join(parts)}; {advice}." if parts else ""


def _full_spans(encoding: Encoding) -> list[Span]:
    return [span for span in encoding.level_spans() if span.first_level == 0]


def logistic_weights(problem: Problem, state: Parameters) -> tuple[Encoding, Parameters]:
    """A naive Bayes state, or draws, as the identified `coef` and `intercept` of a logistic regression."""
    form = problem.logistic_form(state)
    if form is None:
        raise InputError("Only a naive Bayes posterior maps to logistic weights; this one's are in idata.")
    encoding = problem.fitted().as_logistic().encoding_  # which says why, where there is no such form
    return encoding, centred_levels(encoding, form)
