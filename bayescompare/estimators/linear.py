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
    """Penalised linear regression: `y ~ Normal(w₀ + w·h(x), σ²)`, where h is the columns or their powers.

    With `sigma` given it minimises `RSS/2σ² + penalty(w)`. Otherwise the prior is on `w/σ`, and it
    minimises `(n + p)·ln σ + RSS/2σ² + penalty(w/σ)`, with p the number of penalised weights.

    Parameters
    ----------
    prior : Prior or {"gaussian", "laplace"}, default "gaussian"
        The prior on the weights. With a name, its strength is chosen from the training rows.
    standardize : bool, default True
        Whether the prior is on the weights of standardised columns.
    sigma : float, optional
        The standard deviation of the noise, if it is known.
    degree : int, default 1
        The highest power of each numeric column. Columns are not multiplied by each other.
    solver : {"auto", "closed_form", "gradient"}, default "auto"
        "closed_form" allows no L1 penalty, and "gradient" is textbook gradient descent.
    categorical : list, optional
        Names or positions of numeric columns that hold levels.
    fit_intercept : bool or "centred", default True
        "centred" fixes the score at 0 where every column is at its mean.
    tol : float, default 1e-9
        The distance from the optimum at which to stop, as an effect per standard deviation.
    max_iter : int, optional
        The number of iterations after which to raise `ConvergenceError`.

    Attributes
    ----------
    coef_ : numpy.ndarray of shape (terms,)
        The weights, in the user's units. A column's powers are in rising order.
    intercept_ : float
        The prediction where every term is 0.
    sigma_ : float
        The noise level, corrected for the weights that were fitted.
    sigma_mode_ : float
        σ at the mode, which understates the noise.
    terms_ : list of str
        The name of each coefficient.
    prior_ : Prior
        The prior, with its strength settled.
    n_iter_ : int
        The solver's iterations.
    history_ : numpy.ndarray
        `RSS/2` plus the penalty at each step of gradient descent; empty for other solvers.

    Examples
    --------
    >>> import bayescompare as bc
    >>> model = bc.LinearRegression(bc.Flat()).fit([[0], [1], [2], [3]], [1, 4, 4, 7])
    >>> model.coef_.round(3).tolist(), round(model.intercept_, 3)
    ([1.8], 1.3)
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
