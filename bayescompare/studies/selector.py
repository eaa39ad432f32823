"""Feature selection as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayescompare.data.targets import collected
from bayescompare.studies.refitting.rows import Rows, wants_classes
from bayescompare.studies.selection import order_columns
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array


class _HiddenParameter:
    """Stores the `score` parameter but hides the attribute, which scikit-learn would call as a method."""

    def __set__(self, selector: Any, value: str) -> None:
        vars(selector)["score"] = value

    def __get__(self, selector: Any, owner: type) -> Any:
        raise AttributeError("SelectFeatures has no score method; its setting is get_params()['score'].")


class SelectFeatures(SelectorMixin, BaseEstimator):
    """A scikit-learn transformer that keeps the `k` most informative columns.

    A data frame stays a data frame, with its columns' types. Text columns and missing values are allowed.

    Parameters
    ----------
    k : int, default 10
        The number of columns to keep. If there are fewer, all are kept.
    score : {"mi", "accuracy"}, default "mi"
        Mutual information, or the cross-validated accuracy of the column alone (R² for a numeric target).
    method : {"top", "iterative"}, default "top"
        "top" takes the `k` best scores. "iterative" takes the best, and then repeatedly the column that adds
        most information to those already chosen.
    categorical : list of str or int, or "all", optional
        The names or positions of numeric columns that hold levels.
    task : {"classification", "regression"}, optional
        By default the target decides.
    seed : int, default 0
        Fixes the result.

    Attributes
    ----------
    scores_ : ndarray of shape (columns,)
        Each column's score on its own.
    order_ : ndarray
        The positions of the chosen columns, best first.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["mean symmetry", "worst area", "texture error"])
    >>> list(bc.SelectFeatures(k=1).fit_transform(X, y).columns)
    ['worst area']
    """

    score = _HiddenParameter()

    def __init__(
        self,
        k: int = 10,
        score: str = "mi",
        method: str = "top",
        categorical: Any = None,
        task: str | None = None,
        seed: int = 0,
    ) -> None:
        self.k = k
        self.score = score
        self.method = method
        self.categorical = categorical
        self.task = task
        self.seed = seed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the selector's settings, as scikit-learn's `get_params` does.

        Parameters
        ----------
        deep : bool, default True
            Has no effect, since no setting is an estimator.

        Returns
        -------
        dict
            The constructor's arguments, by name.
        """
        return {name: vars(self)[name] for name in self._get_param_names()}

    def fit(self, X: Any, y: Any) -> SelectFeatures:
        """Score the columns, and choose the best `k`.

        Parameters
        ----------
        X : array-like or data frame
            The columns.
        y : array-like
            The target.

        Returns
        -------
        SelectFeatures
            This selector.
        """
        X = collected(X)
        data = Rows.of(X, y, classify=wants_classes(self.task)).dataset(self.categorical)
        validate_data(self, X, skip_check_array=True)
        count = min(require_count("k", self.k, 1), len(data.schema.names))
        rng = np.random.default_rng(self.seed)
        self.order_, _, self.scores_, _ = order_columns(data, count, vars(self)["score"], self.method, rng)
        return self

    def transform(self, X: Any) -> Any:
        """Keep only the chosen columns, in their original order.

        Parameters
        ----------
        X : array-like or data frame
            Rows with the same columns as in `fit`.

        Returns
        -------
        ndarray or data frame
            A data frame if `X` is one.
        """
        if not hasattr(X := collected(X), "columns"):
            return super().transform(X)
        kept = self.get_support(indices=True)
        validate_data(self, X, skip_check_array=True, reset=False)
        return X.iloc[:, kept] if hasattr(X, "iloc") else X[:, kept]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
