"""The effects that a generative model implies, beside those that logistic regression fits."""

from dataclasses import dataclass

import numpy as np

from bayescompare.posterior.drivers import PROB, report_contrasts, step_effects, steps
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.summaries import interval
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

PAIRED_DRAWS = 500


@dataclass(frozen=True)
class WeightPairs:
    """Both are in log-odds: of a level against its reference, or of one sd of a number."""

    labels: list[str]
    fitted: Array  # lower, mean and upper × effects
    implied: Array
    deviation: Array  # of each effect's term over the rows, in steps


def weight_pairs(generative: Posterior, direct: Posterior) -> WeightPairs | None:
    """None unless `generative` has a logistic form, on the same columns and levels as `direct`."""
    ours, classes = report_contrasts(direct), direct.classes_
    try:
        theirs = report_contrasts(generative, classes[ours.against])
    except InputError:  # with a variance for each class the log-odds are quadratic
        return None
    shown = steps(ours)
    if not shown or [term.name for term in ours.terms] != [term.name for term in theirs.terms]:
        return None

    def summarise(values: Array) -> Array:
        effects = step_effects(shown, values).reshape(len(values), -1).T
        lower, upper = interval(effects, PROB)
        return np.array([lower, effects.mean(1), upper])

    prefixes = [f"{classes[at]}: " for at in ours.classes] if len(classes) > 2 else [""]
    return WeightPairs(
        [prefix + step.label for prefix in prefixes for step in shown],
        summarise(ours.values(direct.thinned(PAIRED_DRAWS))),
        summarise(theirs.values(generative.thinned(PAIRED_DRAWS))),
        np.tile([step.deviation for step in shown], len(prefixes)),
    )
