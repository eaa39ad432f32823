"""Poisson regression, for counts."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.models.parts import observe, weights
from bayescompare.priors import Prior


def poisson_model(
    X: np.ndarray,
    y: np.ndarray,
    prior: Prior,
    exposure: Any = 1.0,
    fit_intercept: bool = True,
    counts: Any = None,
) -> pm.Model:
    """`y ~ Poisson(exposure · exp(offset + weight·x))`."""
    with pm.Model() as model:
        weight = weights(prior, X.shape[1:])
        offset = pm.Flat("offset") if fit_intercept else 0
        observe("y", pm.Poisson, y, counts, mu=exposure * pt.exp(offset + pt.dot(X, weight)))
    return model


def poisson_mean(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores)
