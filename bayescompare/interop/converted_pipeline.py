"""The estimator that `from_sklearn` returns for a pipeline or a search."""

from __future__ import annotations

from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.interop.composition import Steps, unfitted_copy
from bayescompare.interop.pipelines import FittedTransformers, PipelineConversion
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.quiet import quiet

# The last step's attributes that describe its own columns, and would be wrong for the raw table.
_NOT_SHARED = ("schema_", "encoding_", "feature_names_in_", "n_features_in_")


def _classifies(model: ConvertedPipeline) -> bool:
    return is_classifier(model)


def _has_scores(model: ConvertedPipeline) -> bool:
    last = model.model_ if "model_" in vars(model) else Steps.of(model.estimator).last
    return hasattr(last, "decision_function")


class ConvertedPipeline(Estimator):
    """A scikit-learn pipeline or search whose last step has been replaced by the equivalent model of ours.

    It predicts from the raw table, and can be given to `verify`, `sample` and the studies. The fitted
    attributes of `model_`, such as `coef_`, `intercept_`, `prior_` and `classes_`, are its own too.

    Parameters
    ----------
    estimator : scikit-learn estimator
        The pipeline or search. `fit` fits a copy of it, and converts that.

    Attributes
    ----------
    model_ : LinearRegression, LogisticRegression or NaiveBayes
        The last step, fitted on the columns that the transformers make.
    terms_ : list of str
        The name of each coefficient.
    units_ : dict of str to str
        For each numeric term, the rise that its coefficient is the effect of, such as
        "one standard deviation of age (14.5)".
    caveats_ : list of str
        What a posterior of this model takes as given, and which terms are not in raw units.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import MinMaxScaler
    >>> import bayescompare as bc
    >>> model = bc.from_sklearn(make_pipeline(MinMaxScaler(), Ridge()), [[0], [10], [40]], [1, 2, 6])
    >>> model.units_
    {'x0': '40.0 units of x0'}
    """

    categorical = None
    model_: Any
    preprocessing_: FittedTransformers

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @quiet()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit every step afresh, and run any search again.

        Parameters
        ----------
        X : array or data frame
            The raw table.
        y : array or series
            The target.
        sample_weight : array, optional
            Row weights, which only the last step is given.

        Returns
        -------
        ConvertedPipeline
            This estimator, fitted.
        """
        return self._take_fit(PipelineConversion(unfitted_copy(self.estimator), X, y, sample_weight), y)

    def _take_fit(self, conversion: PipelineConversion, y: Any) -> Self:
        X, columns = conversion.X, conversion.columns
        self.model_ = unfitted_copy(conversion.equivalent).fit(columns, y, conversion.sample_weight)
        self.preprocessing_, self.units_ = conversion.preprocessing, conversion.units
        self.caveats_ = conversion.preprocessing.caveats
        self.terms_ = getattr(self.model_, "terms_", list(columns.columns))
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(X.columns, dtype=object)
        if len(getattr(X, "shape", ())) == 2:
            self.n_features_in_ = X.shape[1]
        # Cross-fitted columns cannot be computed again from the fitted steps, so they are kept.
        self._training = (_fingerprint(self._columns(X), y), columns) if conversion.is_cross_fitted else None
        return self

    def for_training(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Self, pd.DataFrame]:
        """A fitted model, and the columns that its last step is trained on for these rows.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As for `fit`.

        Returns
        -------
        model : ConvertedPipeline
            This one; or a newly fitted copy if this is unfitted, or was cross-fitted on other rows.
        columns : pandas.DataFrame
        """
        if "model_" in vars(self):
            columns = self._columns(X)
            if self._training is None:
                return self, columns
            if self._training[0] == _fingerprint(columns, y):
                return self, self._training[1]
        model = type(self)(self.estimator).fit(X, y, sample_weight)
        return model, model._columns(X) if model._training is None else model._training[1]

    def problem(self, X: Any, y: Any, sample_weight: Any = None, positive: Any = None) -> Problem:
        """The last step's model of these rows, which reads new rows through the transformers."""
        model, columns = self.for_training(X, y, sample_weight)
        problem = model.model_.problem(columns, y, sample_weight, positive)
        problem.preprocessing = model.preprocessing_
        return problem

    def problem_on(self, *arguments: Any, **named: Any) -> Problem:
        """Always refused: a `Dataset` has been typed and encoded, and the transformers need the raw table."""
        raise InputError("A converted pipeline needs the raw table; pass X and y.")

    def predict(self, X: Any) -> Array:
        """Predict the mean, or the most probable class.

        Parameters
        ----------
        X : array or data frame
            Raw rows, as the pipeline takes them.

        Returns
        -------
        numpy.ndarray of shape (rows,)
        """
        return self._call("predict", X)

    @available_if(_classifies)
    def predict_proba(self, X: Any) -> Array:
        """Predict each class's probability.

        Parameters
        ----------
        X : array or data frame
            Raw rows, as the pipeline takes them.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
        """
        return self._call("predict_proba", X)

    @available_if(_classifies)
    def predict_log_proba(self, X: Any) -> Array:
        """Predict the log of each class's probability.

        Parameters
        ----------
        X : array or data frame
            Raw rows, as the pipeline takes them.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
        """
        return self._call("predict_log_proba", X)

    @available_if(_has_scores)
    def decision_function(self, X: Any) -> Array:
        """Predict the log-odds of `classes_[1]`, or with more classes a score for each.

        Parameters
        ----------
        X : array or data frame
            Raw rows, as the pipeline takes them.

        Returns
        -------
        numpy.ndarray of shape (rows,) or (rows, classes)
        """
        return self._call("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the predictions against y.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As for `fit`.

        Returns
        -------
        float
            The accuracy of a classifier, or the R² of a regression.
        """
        return self._call("score", X, y, sample_weight)

    def _call(self, method: str, X: Any, *arguments: Any) -> Any:
        columns = self._columns(X)
        return getattr(self.model_, method)(columns, *arguments)

    def _columns(self, X: Any) -> pd.DataFrame:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This ConvertedPipeline is not fitted yet; call fit first.")
        return self.preprocessing_.transform(X)

    def __getattr__(self, name: str) -> Any:
        is_fitted_attribute = name.endswith("_") and not name.startswith("_") and name not in _NOT_SHARED
        if is_fitted_attribute and "model_" in vars(self):
            return getattr(self.model_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags, theirs = super().__sklearn_tags__(), get_tags(vars(self).get("model_", self.estimator))
        tags.estimator_type, tags.target_tags.required = theirs.estimator_type, True
        tags.classifier_tags, tags.regressor_tags = theirs.classifier_tags, theirs.regressor_tags
        return tags


def converted(estimator: Any, conversion: PipelineConversion, y: Any) -> ConvertedPipeline:
    """The fitted estimator for a finished conversion of `estimator`."""
    return ConvertedPipeline(unfitted_copy(estimator))._take_fit(conversion, y)


def _fingerprint(columns: pd.DataFrame, y: Any) -> str:
    tables = columns, pd.Series(np.ravel(y)).astype(str)
    return joblib.hash([pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables])
