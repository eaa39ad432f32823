"""The true error of a fit, by Monte Carlo on a simulation."""

from collections.abc import Iterable

import numpy as np

from bayescompare.data.simulation import Simulation
from bayescompare.studies.losses import Loss
from bayescompare.studies.refitting.fits import Predictor
from bayescompare.studies.refitting.resampling import standard_error
from bayescompare.studies.refitting.rows import Rows


def true_error(
    predictors: Iterable[Predictor], simulation: Simulation, loss: Loss, rng: np.random.Generator, points: int
) -> list[tuple[float, float]]:
    """Each fit's error on the same new points, and its Monte Carlo error.

    The noise in the target is integrated out exactly for classification and for squared error.
    """
    rows, truth = Rows.simulated(simulation, rng, points)
    found = []
    for predict in predictors:
        if loss.classify:
            losses = loss.expected(truth, predict(rows))
        elif loss.name == "squared":
            losses = loss.pointwise(truth, predict(rows)) + (simulation.noise_sd or 0.0) ** 2
        else:
            losses = loss.pointwise(rows.y, predict(rows))
        found.append((float(losses.mean()), float(standard_error(losses))))
    return found
