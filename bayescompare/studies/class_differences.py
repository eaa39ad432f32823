"""Where the classes of a naive Bayes model differ most: in the mean of a number, or the share of a level."""

import numpy as np

from bayescompare.posterior.effects import reference_class
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import evenly
from bayescompare.posterior.summaries import interval
from bayescompare.studies.drivers import PROB, Driver, Drivers, clear_columns
from bayescompare.support.arrays import Array, Parameters

_MOST_DRAWS = 2000


def class_differences(posterior: Posterior, most: int) -> Drivers:
    """Each class against the reference class, draw by draw. The plot is in sds of the column."""
    problem, labels = posterior.problem, posterior.classes_
    summary, against = problem.columns, reference_class(problem, None)  # type: ignore[attr-defined]
    others = [at for at in range(len(labels)) if at != against]
    # Of two levels, one mirrors the other.
    levels = [
        (name, level, count, count / counts.sum(), len(counts.T) > 2 or at == 1)
        for name, counts in zip(summary.categorical, summary.levels, strict=True)
        for at, (level, count) in enumerate(zip(problem.data.schema.levels[name], counts.sum(0), strict=True))
    ]
    is_shown = [True] * len(summary.numeric) + [shown and 0 < share < 1 for *_, share, shown in levels]
    terms = [
        (name, name, "mean", np.nan, sd, 0.8) for name, sd in zip(summary.numeric, summary.scale, strict=True)
    ]
    for name, level, count, share, _ in levels:
        sd = (share * (1 - share)) ** 0.5
        terms.append((f"{name}={level}", name, "share", count, sd, 2 * sd))
    terms = [term for term, shown in zip(terms, is_shown, strict=True) if shown]
    if not terms or not others:
        return Drivers([], 0)

    def differences(reported: Parameters) -> Array:
        values = np.concatenate([reported[n] for n in ("mean", "level_probability") if n in reported], -1)
        values = values[..., is_shown]
        return values[..., others, :] - values[..., [against], :]

    some = evenly(posterior.count, _MOST_DRAWS)
    draws = differences({name: values[some] for name, values in posterior.reported.items()})
    mean, mode = draws.mean(0), differences(problem.report(problem.mode))
    sizes = np.abs(mean) * [deviation / sd for *_, sd, deviation in terms]
    largest = []
    for position in np.argsort(-sizes, axis=None, kind="stable")[:most]:
        row, at = divmod(int(position), len(terms))
        label, _, what, count, sd, _ = terms[at]
        lower, upper = interval(draws[None, :, row, at], PROB)[:, 0]
        label = f"{labels[others[row]]}: {label}" if len(others) > 1 else label
        largest.append(Driver(label, what, count, lower, mean[row, at], upper, mode[row, at], 1 / sd))
    return Drivers(
        largest, mean.size, clear_columns([term[1] for term in terms], draws, sizes), labels[against]
    )
