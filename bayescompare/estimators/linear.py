"""Linear regression: least squares, ridge, lasso and elastic net."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.estimators.linear_problem import LinearProblem
from bayescompare.estimators.regression import Regression, Regressor
from bayescompare.likelihoods.normal import Normal
from bayescompare.support.arguments import require_number
from bayescompare.support.arrays import Array, Parameters


class LinearRegression(Regressor, Regression):
    """`y ~ Normal(w₀ + w·h(x), σ²)`, where h is the columns or their powers.

    With `sigma` given it minimises `RSS/2σ² + penalty(w)`. Otherwise the prior is on `w/σ`, and it
    minimises `(n + p)·ln σ + RSS/2σ² + penalty(w/σ)`, with p the number of penalised weights.

    Parameters
    ----------
    prior, standardize, categorical, fit_intercept, tol, max_iter : as for `LogisticRegression`.
    sigma : the noise's standard deviation, if it is known.
    degree : the highest power of each numeric column. Columns are not multiplied by each other.
    solver : "auto", "closed_form" (no L1 penalty), or "gradient" for textbook gradient descent.

    Attributes
    ----------
    coef_ : (terms,), in the user's units; a column's powers are in rising order.
    intercept_ : float.
    sigma_ : the noise level, corrected for the weights that were fitted.
    sigma_mode_ : σ at the mode, which understates the noise.
    terms_, prior_, history_ : as for `LogisticRegression`. The history is of `RSS/2` plus the penalty.
    """

    _problem_type = LinearProblem
    _solvers = ("auto", "closed_form", "gradient")
    sigma_mode_: float

    def __init__(
        self,
        prior: Any = "gaussian",
        standardize: bool = True,
        sigma: float | None = None,
        degree: int = 1,
        solver: str = "auto",
        *,
        categorical: Any = None,
        fit_intercept: bool | str = True,
        tol: float = 1e-9,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.standardize = standardize
        self.sigma = sigma
        self.degree = degree
        self.solver = solver
        self.categorical = categorical
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter

    def _likelihood(self, data: Dataset) -> Normal:
        if self.sigma is not None:
            require_number("sigma", self.sigma, positive=True)
        return Normal(self.sigma)

    def _estimates(self, classes: Array | None) -> Parameters:
        return super()._estimates(classes) | {"sigma": np.array(self.sigma_mode_)}

    def predict_cells(self, cells: Cells) -> Array:
        return self._scores(cells)[0]
