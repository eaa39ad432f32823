"""Poisson regression, for counts and rates."""

from typing import Any

from bayescompare.estimators.regression import GeneralisedLinearModel
from bayescompare.likelihoods.poisson import Poisson


class PoissonRegression(GeneralisedLinearModel):
    """Penalised Poisson regression: `y ~ Poisson(exposure · exp(w₀ + w·x))`.

    It minimises `−Σ log P(y | x) + penalty(w)`. The exponential of a coefficient is a rate ratio.

    Parameters
    ----------
    prior : Prior or {"gaussian", "laplace"}, default "gaussian"
        The prior on the weights. With a name, its strength is chosen from the training rows.
    standardize : bool, default True
        Whether the prior is on the weights of standardised columns.
    exposure : str or int, optional
        The column of X that holds each row's exposure, such as years at risk. It gets no coefficient.
        New rows need it too, as predictions are of counts.
    categorical : list, optional
        Names or positions of numeric columns that hold levels.
    fit_intercept : bool or "centred", default True
        "centred" fixes the log rate at 0 where every column is at its mean.
    tol : float, default 1e-9
        The distance from the optimum at which to stop, as an effect per standard deviation.
    max_iter : int, optional
        The number of iterations after which to raise `ConvergenceError`.

    Attributes
    ----------
    coef_ : numpy.ndarray of shape (terms,)
        Changes in the log rate, per unit of each column.
    intercept_ : float
        The log rate where every term is 0.
    terms_ : list of str
        The name of each coefficient.
    prior_ : Prior
        The prior, with its strength settled.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import bayescompare as bc
    >>> X = pd.DataFrame({"treated": [0, 0, 1, 1], "years": [10, 30, 20, 20]})
    >>> model = bc.PoissonRegression(bc.Flat(), exposure="years").fit(X, [6, 14, 4, 6])
    >>> np.exp(model.coef_).round(3).tolist()
    [0.5]
    """

    likelihood = Poisson()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
