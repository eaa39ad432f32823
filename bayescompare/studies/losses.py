"""Loss functions. A prediction is a mean, or an array of log-probabilities of shape rows × classes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescompare.support.arguments import require_option
from bayescompare.support.arrays import Array

_MAJORITY_SHARE = 0.8


@dataclass(frozen=True)
class Loss:
    name: str
    label: str
    pointwise: Callable[[Array, Array], Array]  # (y, prediction)
    classify: bool
    bounded: bool = False  # lies in [0, 1]
    labels_only: bool = False  # needs the predicted class, and no probability

    def mean(self, y: Array, prediction: Array) -> float:
        return float(self.pointwise(y, prediction).mean())

    def expected(self, probabilities: Array, prediction: Array) -> Array:
        """Each row's expected loss, when its class is drawn with these probabilities."""
        rows, classes = prediction.shape
        shares = np.broadcast_to(probabilities, (rows, classes))
        return np.sum(
            [shares[:, k] * self.pointwise(np.full(rows, k), prediction) for k in range(classes)], 0
        )


def _squared(y: Array, prediction: Array) -> Array:
    return (y - prediction) ** 2


def _absolute(y: Array, prediction: Array) -> Array:
    return np.abs(y - prediction)


def _zero_one(y: Array, prediction: Array) -> Array:
    return (prediction.argmax(axis=-1) != y).astype(float)


def _log(y: Array, prediction: Array) -> Array:
    return -np.take_along_axis(prediction, np.broadcast_to(y, prediction.shape[:-1])[..., None], -1)[..., 0]


def _brier(y: Array, prediction: Array) -> Array:
    """Half the squared distance from the true class's indicator: with two classes, the usual `(p − y)²`."""
    return (np.exp(2 * prediction).sum(axis=-1) + 1) / 2 - np.exp(-_log(y, prediction))


LOSSES = {
    loss.name: loss
    for loss in [
        Loss("zero_one", "error rate", _zero_one, classify=True, bounded=True, labels_only=True),
        Loss("log", "log loss", _log, classify=True),
        Loss("brier", "Brier score", _brier, classify=True, bounded=True),
        Loss("squared", "mean squared error", _squared, classify=False),
        Loss("absolute", "mean absolute error", _absolute, classify=False),
    ]
}


def loss_named(name: str | None, classify: bool) -> Loss:
    """The loss of that name, or the task's usual one."""
    valid = tuple(loss.name for loss in LOSSES.values() if loss.classify == classify)
    require_option("loss", name or valid[0], valid)
    return LOSSES[name or valid[0]]


def is_imbalanced(y: Array) -> bool:
    """Whether one class is so common that always predicting it is hard to beat on accuracy."""
    return bool(np.bincount(y).max() > _MAJORITY_SHARE * len(y))


def with_probabilities(models: Iterable[Any]) -> bool:
    return all(hasattr(model, "predict_proba") for model in models)


def loss_for(name: str | None, data: Any, models: Iterable[Any], classify: bool) -> Loss:
    """As `loss_named`, but a table with imbalanced classes defaults to log loss instead of the error rate."""
    is_rare = classify and hasattr(data, "y") and is_imbalanced(data.y)
    return loss_named(name or ("log" if is_rare and with_probabilities(models) else None), classify)
