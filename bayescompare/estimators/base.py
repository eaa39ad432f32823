"""What every family's estimator shares."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from bayescompare.data.columns import make_dataset, read_cells
from bayescompare.data.dataset import Cells, Dataset, Schema
from bayescompare.data.statistics import Statistics
from bayescompare.estimators.problem import MODE, Problem
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError, listing
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock

if TYPE_CHECKING:
    import pymc as pm


class Estimator(BaseEstimator):
    """Takes arrays and data frames, with text, boolean, date and missing cells."""

    _problem_type: ClassVar[Any]
    categorical: Any
    schema_: Schema

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the prior's strength, if it is not given, and find the mode.

        Parameters
        ----------
        X : array or data frame
            The columns: numbers, text, booleans or dates, with or without missing values.
        y : array or series
            The target.
        sample_weight : array, optional
            A row's weight counts as that many copies of it.

        Returns
        -------
        self

        Raises
        ------
        NoFiniteOptimumError, NoUniqueOptimumError
            If an unpenalised fit has no finite, or no single, answer.
        """
        problem = self._problem_type(self, self._dataset(X, y, sample_weight), Statistics())
        problem.require_unique()
        self._copy_fit(problem.data.schema, problem.data.classes, problem.fitted_attributes())
        self._sample_weight = None if sample_weight is None else np.array(sample_weight, dtype=float)
        return self

    def problem(self, X: Any, y: Any, sample_weight: Any = None, positive: Any = None) -> Problem:
        """This model on these rows, as verification and sampling take it.

        Parameters
        ----------
        X : array or data frame
            The columns: numbers, text, booleans or dates, with or without missing values.
        y : array or series
            The target.
        sample_weight : array, optional
            A row's weight counts as that many copies of it. By default, the weights given to `fit`.
        positive : label, optional
            Which of two classes the weights favour.

        Returns
        -------
        Problem
            Its `pymc_inputs()` are the arguments of the model's function in `bayescompare.models`.
        """
        if sample_weight is None:
            sample_weight = getattr(self, "_sample_weight", None)
        return self.problem_on(self._dataset(X, y, sample_weight, positive))

    def problem_on(
        self, data: Dataset, prior: Prior | None = None, saved: Parameters | None = None
    ) -> Problem:
        """As `problem`, for rows that have been read already.

        Parameters
        ----------
        data : Dataset
            The rows.
        prior : Prior, optional
            Settles a strength that would otherwise be chosen.
        saved : dict of numpy.ndarray, optional
            For a dataset without rows, what `Problem.in_place_of_rows` gave.

        Returns
        -------
        Problem
        """
        problem = self._problem_type(self._unfitted(), data, Statistics(saved or {}))
        if saved:
            problem.mode = {name.removeprefix(MODE): saved[name] for name in saved if name.startswith(MODE)}
        if prior is not None:
            problem.prior = prior
        return problem

    def _unfitted(self) -> Self:
        """As scikit-learn's `clone`, which takes as long as a small fit."""
        family: Any = type(self)
        return family(**{name: getattr(self, name) for name in _parameter_names(family)})

    @quiet()
    def to_pymc(self, X: Any, y: Any, sample_weight: Any = None) -> pm.Model:
        """The PyMC model whose mode is this estimator's fit.

        Parameters
        ----------
        X : array or data frame
            The columns: numbers, text, booleans or dates, with or without missing values.
        y : array or series
            The target.
        sample_weight : array, optional
            A row's weight counts as that many copies of it.

        Returns
        -------
        pymc.Model
        """
        with pytensor_lock:
            return self.problem(X, y, sample_weight).to_pymc()

    def state(self, problem: Problem) -> Parameters:
        """The fitted parameters, in the variables of the PyMC model.

        Parameters
        ----------
        problem : Problem
            This model on its training rows.

        Returns
        -------
        dict of numpy.ndarray
        """
        self._require_fitted()
        return problem.state_of_fit(self)

    def predict_cells(self, cells: Cells) -> Array:
        """Predictions for rows that have been read already.

        Parameters
        ----------
        cells : Cells
            The rows, with the columns and levels of `schema_`.

        Returns
        -------
        numpy.ndarray
            Means, or rows × classes log probabilities.
        """
        raise NotImplementedError

    def _baseline(self, data: Dataset) -> Problem | None:
        """This model's likelihood without any columns, if that differs from the usual baseline."""
        return None

    def _dataset(self, X: Any, y: Any, sample_weight: Any, positive: Any = None) -> Dataset:
        classify = isinstance(self, ClassifierMixin)
        return make_dataset(
            X,
            y,
            classify=classify,
            categorical=self.categorical,
            sample_weight=sample_weight,
            positive=positive,
        )

    def _copy_fit(self, schema: Schema, classes: Array | None, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self.schema_, self.n_features_in_ = schema, len(schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        if classes is not None:
            self.classes_ = classes

    def _require_fitted(self) -> None:
        if not hasattr(self, "schema_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _cells(self, X: Any) -> Cells:
        """Verification passes rows that have been read already."""
        self._require_fitted()
        return X if isinstance(X, Cells) else read_cells(X, self.schema_, type(self).__name__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@cache
def _parameter_names(family: Any) -> list[str]:
    return family._get_param_names()


class Classifier(ClassifierMixin):
    """Predictions that follow from `predict_cells`."""

    classes_: Array

    def class_order(self, classes: Array) -> list[int]:
        """Where each of a table's classes is in `classes_`.

        Parameters
        ----------
        classes : numpy.ndarray
            The same labels, in any order.

        Returns
        -------
        list of int
        """
        known = [str(label) for label in self.classes_]
        if sorted(known) != sorted(map(str, classes)):
            raise InputError(
                f"The model was fitted on other classes ({listing(known)}); fit it on this table."
            )
        return [known.index(str(label)) for label in classes]

    def predict_log_proba(self: Any, X: Any) -> Array:
        """The log probability of each class, at the fitted parameters.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return self.predict_cells(self._cells(X))

    def predict(self: Any, X: Any) -> Array:
        """The most probable class.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows,)
        """
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
