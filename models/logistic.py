"""Logistic regression, for two classes and for more."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.models.parts import flat, observe, weights
from bayescompare.priors import Prior


def logistic_model(
    X: np.ndarray,
    y: np.ndarray,
    prior: Prior,
    classes: int = 2,
    reference: int | None = None,
    fit_intercept: bool = True,
    counts: Any = None,
) -> pm.Model:
    """`P(y = 1) = sigmoid(offset + weight·x)`, or with more classes the softmax of a score for each.

    A `reference` class has the score 0. Without one, the offsets sum to zero.
    """
    symmetric = classes > 2 and reference is None
    outputs = () if classes == 2 else (classes if symmetric else classes - 1,)
    with pm.Model() as model:
        weight = weights(prior, (*outputs, X.shape[1]), sum_to_zero=symmetric)
        offset = flat("offset", outputs, sum_to_zero=symmetric) if fit_intercept else 0
        scores = offset + pt.dot(X, weight.T)
        if classes == 2:
            observe("y", pm.Bernoulli, y, counts, logit_p=scores)
        else:
            if reference is not None:
                zeros = pt.zeros((len(y), 1))
                scores = pt.concatenate([scores[:, :reference], zeros, scores[:, reference:]], axis=1)
            observe("y", pm.Categorical, y, counts, logit_p=scores)
    return model


def logistic_probabilities(scores: np.ndarray) -> np.ndarray:
    """Rows × classes, from a score for each class or from the log-odds of the second of two."""
    logits = scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
