"""Linear regression, with the noise level known or unknown."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.models.parts import observe, weights
from bayescompare.priors import Prior


def linear_model(
    X: np.ndarray,
    y: np.ndarray,
    prior: Prior,
    sigma: float | None = None,
    fit_intercept: bool = True,
    counts: Any = None,
) -> pm.Model:
    """`y ~ Normal(offset + weight·x, sigma)`.

    With `sigma` given, the prior is on the weights. Otherwise sigma is flat and the prior is on
    `weight / sigma`, so that the units of y do not matter.
    """
    with pm.Model() as model:
        noise = pm.HalfFlat("sigma") if sigma is None else sigma
        weight = weights(prior, X.shape[1:], unit=noise if sigma is None else 1.0)
        offset = pm.Flat("offset") if fit_intercept else 0
        observe("y", pm.Normal, y, counts, mu=offset + pt.dot(X, weight), sigma=noise)
    return model


def linear_mean(scores: np.ndarray) -> np.ndarray:
    return scores
