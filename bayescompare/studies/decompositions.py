"""The decomposition of an expected loss into bias, variance and noise, at each test point.

Each decomposition needs only the mean, over fits, of a few statistics of the prediction: its `summary`.
`truth` is the mean of y or the class probabilities. On a real table the observed target takes its place.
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
    """The squared error of the mean of the fits exceeds bias² by variance/fits, which is subtracted."""
    variance = np.maximum(mean[:, 1] - mean[:, 0] ** 2, 0) * fits / (fits - 1)
    return {"bias2": mean[:, 1] - variance, "variance": variance, "noise": np.full(len(truth), noise_sd**2)}


def _votes(prediction: Array, truth: Array) -> list[Array]:
    predicted = prediction.argmax(axis=-1)
    return [predicted == label for label in range(prediction.shape[-1])]


def _zero_one_parts(votes: Array, fits: Array, truth: Array, noise_sd: float) -> Parts:
    """James's bias and variance effects on the error rate; see also Domingos's unified decomposition.

    Variance lowers the error at points where the majority vote is wrong.
    """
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
    """Heskes's decomposition: Kullback-Leibler divergences from the fits' normalised geometric mean."""
    variance, noise = -logsumexp(mean, axis=1), entr(truth).sum(axis=1)
    return {"bias2": -(truth * mean).sum(axis=1) - variance - noise, "variance": variance, "noise": noise}


DECOMPOSITIONS = {
    "squared": Decomposition("bias²", _moments, _squared_parts),
    "zero_one": Decomposition("bias", _votes, _zero_one_parts),
    "log": Decomposition("bias", _log_probabilities, _log_parts),
}
