"""What the regression estimators share, and the base for one with a new likelihood."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.data.encoding import Encoding
from bayescompare.data.exposure import exposure_column
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.likelihoods.base import Likelihood
from bayescompare.likelihoods.one_parameter import OneParameterLikelihood
from bayescompare.priors import Flat
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import DataNote


class Regression(Estimator):
    """Weights on encoded columns. The settings below are fixed, unless a subclass takes them as arguments."""

    _problem_type: ClassVar[Any] = RegressionProblem
    _solvers: ClassVar[tuple[str, ...]] = ("auto", "gradient")
    solver = "auto"
    degree = 1
    exposure: Any = None
    class_weight: Any = None

    encoding_: Encoding
    coef_: Any
    intercept_: Any
    _basis: tuple[Array, Array] | None = None  # powers of a shifted column, whose weights lose no precision
    _absent_coef: Array | None = None  # outputs × columns: added where a cell is missing or unseen

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient."""
        return self.encoding_.terms

    def _likelihood(self, data: Dataset) -> Likelihood:
        raise NotImplementedError

    def _copy_fit(self, schema: Schema, classes: Array | None, attributes: dict[str, Any]) -> None:
        coef, intercept = attributes["coef_"], attributes["intercept_"]
        shaped = (
            {"intercept_": float(intercept)}
            if classes is None
            else {"coef_": np.atleast_2d(coef), "intercept_": np.atleast_1d(intercept)}
        )
        super()._copy_fit(schema, classes, attributes | shaped)  # in scikit-learn's shapes

    def _estimates(self, classes: Array | None) -> Parameters:
        """The public attributes, as the variables that a problem with these classes reports."""
        return {"coef": self.coef_, "intercept": self.intercept_}

    @np.errstate(invalid="ignore")
    def _scores(self, cells: Cells) -> Array:
        """Outputs × rows."""
        coef, intercept = self._basis or (np.atleast_2d(self.coef_), np.asarray(self.intercept_))
        scores = coef @ cells.numbers.T if self.encoding_.is_plain else np.empty((len(coef), len(cells)))
        # A missing or infinite cell shows in the result, which is quicker to check than the table.
        if not self.encoding_.is_plain or not np.isfinite(scores.sum()):
            for rows in row_blocks(len(cells), coef.shape[1], 2**20):
                part = cells.take(rows)
                scores[:, rows] = coef @ self.encoding_.matrix(part).T
                if self._absent_coef is not None:
                    scores[:, rows] += self._absent_coef @ self.encoding_.absent(part).T
        scores += intercept[..., None]
        return scores


class Regressor(RegressorMixin):
    """Predictions of a numeric target."""

    def predict(self: Any, X: Any) -> Array:
        """The mean of the target, at the fitted coefficients.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows,)
        """
        return self.predict_cells(self._cells(X))


class GeneralisedLinearModel(Regressor, Regression):
    """A subclass names its `likelihood`, and then fits, verifies, samples, scores and reports."""

    likelihood: ClassVar[OneParameterLikelihood]

    def __init__(
        self,
        prior: Any = "gaussian",
        standardize: bool = True,
        *,
        exposure: Any = None,
        categorical: Any = None,
        fit_intercept: bool | str = True,
        tol: float = 1e-9,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.standardize = standardize
        self.exposure = exposure
        self.categorical = categorical
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        if self.likelihood.is_discrete and np.any(np.asarray(y, dtype=float) % 1):
            note = (
                f"y holds fractions, so this is a quasi-likelihood fit and has no {self.likelihood.name} "
                "posterior. For a rate, give the count as y and its denominator as exposure=."
            )
            warnings.warn(note, DataNote, stacklevel=2)
        return self

    def _likelihood(self, data: Dataset) -> Likelihood:
        return self.likelihood

    def _baseline(self, data: Dataset) -> Problem:
        exposure = exposure_column(self.exposure, data.schema)
        model = self._unfitted().set_params(
            prior=Flat(), exposure=exposure, categorical=None, fit_intercept=True
        )
        return model.problem_on(data.with_columns([exposure] if exposure else []))

    def predict_cells(self, cells: Cells) -> Array:
        return self.likelihood.inverse_link(self._scores(cells)[0] + self.encoding_.offset(cells))
