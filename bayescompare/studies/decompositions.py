"""Splitting an expected loss into bias, variance and noise, at each test point.

Each rule needs only the average, over fits, of a few numbers a point: its `summary`. `truth` is
the mean of y or the classes' probabilities; on real rows the observed target stands in for it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, logsumexp

from bayescompare.support.arrays import Array

type Parts = dict[str, Array]


@dataclass(frozen=True)
class Decomposition:
    bias_name: str
    summary: Callable[[Array, Array], list[Array]]  # (predictions, truth) -> some arrays, each fits × points
    parts: Callable[[Array, Array, Array, float], Parts]  # (mean summary, fits a point, truth, noise sd)


def _moments(prediction: Array, truth: Array) -> list[Array]:
    return [prediction - truth, (prediction - truth) ** 2]


def _squared_parts(mean: Array, fits: Array, truth: Array, noise_sd: float) -> Parts:
    """The mean of finitely many fits still varies, so its squared error overstates bias² by variance/fits."""
    variance = np.maximum(mean[:, 1] - mean[:, 0] ** 2, 0) * fits / (fits - 1)
    return {"bias2": mean[:, 1] - variance, "variance": variance, "noise": np.full(len(truth), noise_sd**2)}


def _votes(prediction: Array, truth: Array) -> list[Array]:
    predicted = prediction.argmax(axis=-1)
    return [predicted == label for label in range(prediction.shape[-1])]


def _zero_one_parts(votes: Array, fits: Array, truth: Array, noise_sd: float) -> Parts:
    """Effects on the error rate (Domingos; James). Variance helps where the majority vote is wrong."""
    majority_right, best = truth[np.arange(len(truth)), votes.argmax(axis=1)], truth.max(axis=1)
    return {
        "bias2": best - majority_right,
        "variance": majority_right - (votes * truth).sum(axis=1),
        "noise": 1 - best,
        "disagreement": 1 - votes.max(axis=1),
    }


def _log_probabilities(prediction: Array, truth: Array) -> list[Array]:
    return list(np.moveaxis(prediction, -1, 0))


def _log_parts(mean: Array, fits: Array, truth: Array, noise_sd: float) -> Parts:
    """Divergences about the fits' normalised geometric mean (Heskes)."""
    variance, noise = -logsumexp(mean, axis=1), entr(truth).sum(axis=1)
    return {"bias2": -(truth * mean).sum(axis=1) - variance - noise, "variance": variance, "noise": noise}


DECOMPOSITIONS = {
    "squared": Decomposition("bias²", _moments, _squared_parts),
    "zero_one": Decomposition("bias", _votes, _zero_one_parts),
    "log": Decomposition("bias", _log_probabilities, _log_parts),
}
