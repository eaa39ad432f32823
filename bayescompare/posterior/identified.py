"""Parameters as they are shown: without the shifts that the data cannot identify.

With an indicator for every level, or weights for every class, adding one number to them all changes no
prediction. Only the prior determines that shift, and its uncertainty would widen every interval.
"""

from collections.abc import Iterable

import numpy as np

from bayescompare.data.blocks import Numbers
from bayescompare.data.encoding import Encoding
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError
from bayescompare.support.words import in_words


def shown(problem: Problem, state: Parameters) -> Parameters:
    """A state, or draws, in the user's units and identified."""
    return identified(problem, problem.report(state))


def identified(problem: Problem, reported: Parameters) -> Parameters:
    """Centre levels on their row-weighted mean, and classes on their plain mean or their reference."""
    if not isinstance(problem, RegressionProblem) or "coef" not in reported:
        return reported
    design = problem.design
    if design.encoding.degree > 1:
        reported = _without_powers_of_flags(design.encoding, problem.spreads.pairs, reported)
    # In a model without an intercept, a constant column takes its place.
    constants = np.flatnonzero((design.sd == 0) & ~design.is_empty & ("intercept" not in reported))
    centred = _centred_indicators(problem, centred_levels(design.encoding, reported, constants))
    if problem.scales.outputs == 1 or problem.scales.reference is not None:
        return centred
    class_axis = {"coef": -2, "intercept": -1}
    return {name: values - values.mean(class_axis[name], keepdims=True) for name, values in centred.items()}


def centred_levels(encoding: Encoding, reported: Parameters, constants: Iterable[int] = ()) -> Parameters:
    """Move the mean of each full set of indicators' weights into the intercept, or what replaces it."""
    blocks = encoding.full_levels
    if not blocks:
        return reported
    coef = reported["coef"].copy()
    total = np.zeros_like(coef[..., :1])
    for block in blocks:
        mean = coef[..., block.terms] @ block.shares[:, None]
        coef[..., block.terms] -= mean
        total += mean
    if "intercept" in reported:
        return reported | {"coef": coef, "intercept": reported["intercept"] + total[..., 0]}
    is_constant = set(constants)
    constant = next((s for s in encoding.blocks if isinstance(s, Numbers) and s.start in is_constant), None)
    if constant:
        coef[..., constant.start] += total[..., 0] / constant.fill
    else:  # the first such column replaces the intercept, so the data identify its mean
        coef[..., blocks[0].terms] += total
    return reported | {"coef": coef}


def _centred_indicators(problem: RegressionProblem, reported: Parameters) -> Parameters:
    """As `centred_levels`, for the indicators that a pipeline made."""
    if not problem.indicator_sets or "intercept" not in reported:
        return reported
    coef, intercept = reported["coef"].copy(), reported["intercept"]
    for found, terms in problem.indicator_sets:
        step = found.high - found.low
        mean = coef[..., terms] @ (step * found.counts / found.counts.sum())
        coef[..., terms] -= mean[..., None] / step
        intercept = intercept + mean * (1 + np.sum(found.low / step))
    return reported | {"coef": coef, "intercept": intercept}


def _without_powers_of_flags(encoding: Encoding, pairs: Array, reported: Parameters) -> Parameters:
    """On two values every power is a straight line, so the data identify only that line's slope."""
    coef, intercept = reported["coef"].copy(), reported.get("intercept")
    powers = np.arange(1, encoding.degree + 1)
    for block in encoding.blocks:
        low, high = pairs[:2, block.source] if isinstance(block, Numbers) else (np.nan, np.nan)
        if np.isnan(low) or encoding.has_gaps[block.source] or (intercept is None and low * high):
            continue
        terms = slice(block.start, block.start + encoding.degree)
        at_low, at_high = coef[..., terms] @ low**powers, coef[..., terms] @ high**powers
        coef[..., terms] = 0
        coef[..., terms.start] = slope = (at_high - at_low) / (high - low)
        intercept = None if intercept is None else intercept + at_low - slope * low
    return reported | {"coef": coef} | ({} if intercept is None else {"intercept": intercept})


def centring_note(problem: Problem) -> str:
    """What the weights that are shown are measured from, where a reader could take it otherwise."""
    if not isinstance(problem, RegressionProblem) or not problem.terms:
        return ""
    parts = []
    encoded = [found.name for found, _ in problem.indicator_sets] * problem.is_centred
    if columns := [block.name for block in problem.design.encoding.full_levels] + encoded:
        parts.append(f"each level of {in_words(columns, 4)} is measured from its column's average row")
    if (classes := problem.data.classes) is not None and len(classes) > 2:
        reference = problem.scales.reference
        origin = "the classes' average" if reference is None else classes[reference]
        parts.append(f"each class is measured from {origin}")
    advice = "effects() sets each against one of your choice"
    return f"In the table of parameters, {', and '.join(parts)}; {advice}." if parts else ""


def logistic_weights(problem: Problem, state: Parameters) -> tuple[Encoding, Parameters]:
    """A naive Bayes state, or draws, as the identified `coef` and `intercept` of a logistic regression."""
    form = problem.logistic_form(state)
    if form is None:
        raise InputError("Only a naive Bayes posterior maps to logistic weights; this one's are in idata.")
    encoding = problem.fitted().as_logistic().encoding_  # which says why, where there is no such form
    return encoding, centred_levels(encoding, form)


def is_set_by_chosen_prior(problem: Problem, draws: Parameters) -> bool:
    """Whether a strength was chosen that leaves the data under half of the weights' degrees of freedom.

    A weak signal leads to such a strength. It predicts well, but its intervals mostly repeat the prior.
    """
    if (
        not isinstance(problem, RegressionProblem)
        or isinstance(problem.estimator.prior, Prior)
        or not problem.terms
    ):
        return False
    prior, weight = problem.prior, problem.in_prior_units(draws)
    variance = 2 * prior.scale**2 if prior.l1 else prior.sd**2
    terms = np.count_nonzero(~problem.design.is_empty) - len(problem.design.encoding.full_levels)
    classes = max(2, problem.data.class_count)
    return bool(np.sum(1 - weight.var(0) / variance) < terms * (classes - 1) / 2)
