"""What drives a model's predictions, read from its posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescompare.estimators.problem import Problem
from bayescompare.posterior.result import Posterior
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

INTERVAL = (0.025, 0.975)
PAIRED_DRAWS = 500


@dataclass(frozen=True)
class Effects:
    """The largest entries of a model's main variable: `coef`, or else the one with the most entries."""

    variable: str
    largest: pd.DataFrame  # indexed by labels; map, mean, lower, upper, and what turns them into effects
    leaders: list[str]  # the terms among them, each once
    count: int
    zeros: int  # entries whose MAP is exactly 0


def largest_effects(posterior: Posterior, most: int) -> Effects:
    """An effect is `(value − origin) · scale`. What is not a weight is measured from the classes' average."""
    problem, reported = posterior.problem, posterior.reported
    name = max(reported, key=lambda name: (name == "coef", reported[name].ndim, reported[name].size))
    draws = reported[name]
    mean = draws.mean(axis=0)
    origin = np.broadcast_to(_origin(name, mean), mean.shape)
    scale = np.broadcast_to(problem.effect_scales[name], mean.shape)
    mode = np.reshape(problem.report(problem.mode)[name], mean.shape)
    order = np.argsort(-np.abs((mean - origin) * scale), axis=None, kind="stable")
    if name != "coef" and mean.ndim > 1 and len(mean) == 2:  # of two classes, one mirrors the other
        order = order[order >= mean[0].size]
    count, order = len(order), order[:most]
    lower, upper = np.quantile(draws.reshape(len(draws), -1)[:, order], INTERVAL, axis=0)
    columns = {"map": mode, "mean": mean, "origin": origin, "scale": scale}
    largest = pd.DataFrame(
        {key: np.ravel(values)[order] for key, values in columns.items()} | {"lower": lower, "upper": upper},
        index=_labels(problem, name, order),
    )
    terms = problem.coords[problem.dims[name][-1]] if mean.ndim else [name]
    leaders = list(dict.fromkeys(str(terms[at % len(terms)]) for at in order))
    return Effects(name, largest, leaders, count, int(np.sum(mode == 0)))


def _origin(name: str, mean: Array) -> Array | float:
    return mean.mean(axis=0) if name != "coef" and mean.ndim > 1 else 0.0


def _labels(problem: Problem, name: str, positions: Array) -> list[str]:
    """For positions in the flattened variable: "term", or "term → class"."""
    axes = [problem.coords[dim] for dim in problem.dims[name]]
    if not axes:
        return [name]
    places = np.transpose(np.unravel_index(positions, [len(labels) for labels in axes]))
    return [
        " → ".join(reversed([str(axis[at]) for axis, at in zip(axes, place, strict=True)]))
        for place in places
    ]


@dataclass(frozen=True)
class WeightPairs:
    """The weights that a generative model implies, beside those fitted directly. Both are effects per sd."""

    labels: list[str]
    fitted: Array  # lower, mean and upper × weights
    implied: Array


def weight_pairs(generative: Posterior, direct: Posterior) -> WeightPairs | None:
    """None unless `generative` has a logistic form, on the same terms as `direct`."""
    problem, source = direct.problem, generative.problem
    form = source.logistic_form(generative.thinned(PAIRED_DRAWS))
    if form is None or source.logistic_terms != problem.coords["feature"]:
        return None
    try:
        source.fitted().as_logistic()
    except InputError:  # the form is only the linear part of quadratic log-odds
        return None
    fitted = problem.report(direct.thinned(PAIRED_DRAWS))["coef"]
    if fitted.ndim == 3:  # a reference class shifts every class's weights alike
        fitted = fitted - fitted.mean(axis=1, keepdims=True)

    def summarise(draws: Array) -> Array:
        effects = draws * problem.effect_scales["coef"]
        lower, upper = np.quantile(effects, INTERVAL, axis=0)
        return np.reshape([lower, effects.mean(axis=0), upper], (3, -1))

    labels = _labels(problem, "coef", np.arange(fitted[0].size))
    return WeightPairs(labels, summarise(fitted), summarise(form["coef"]))
