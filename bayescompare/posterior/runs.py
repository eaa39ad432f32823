"""What every sampler returns, and the flat view of it that diagnostics and summaries read."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.identified import shown
from bayescompare.support.arrays import Array, Parameters


@dataclass(frozen=True)
class Run:
    sampler: str  # "exact", "hmc" or "nuts"
    chains: int
    count: int  # of draws, in all
    draws: Parameters  # states, chain after chain
    stats: Parameters = field(default_factory=dict)  # chains × draws, under ArviZ's names
    discarded: tuple[int, ...] = ()  # the divergences of each earlier start that was given up
    points: Array | None = None  # of NUTS: the same draws, unconstrained; see `joint_density`
    seed: int = 0  # the posterior's, which also settles its folds

    @property
    def divergences(self) -> int:
        return int(np.sum(self.stats.get("diverging", 0)))


def take(draws: Parameters, which: Array | slice) -> Parameters:
    return {name: values[which] for name, values in draws.items()}


def evenly(count: int, most: int) -> slice:
    """At most `most` evenly spaced positions among `count`."""
    return slice(None, None, max(1, -(-count // most)))


def reported_draws(model: BayesianModel, draws: Parameters) -> Parameters:
    """The draws as the user sees them: for a built-in model, without the shifts that are not identified."""
    return shown(model, draws) if isinstance(model, Problem) else model.report(draws)


def diagnosed(model: BayesianModel, run: Run) -> tuple[Array, list[str]]:
    """The quantities × draws on which a run's convergence is judged, and their labels."""
    return model.diagnosed(run.draws) or (
        flattened(reported_draws(model, run.draws), run.count),
        model.labels(),
    )


def flattened(reported: Parameters, count: int) -> Array:
    """Parameters × draws, in the order of `BayesianModel.labels`."""
    return np.concatenate([np.empty((0, count)), *(np.reshape(v, (count, -1)).T for v in reported.values())])
