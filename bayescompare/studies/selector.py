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


class _Unlisted:
    """A parameter that is no attribute. scikit-learn calls whatever an estimator has by the name `score`."""

    def __set__(self, selector: Any, value: str) -> None:
        vars(selector)["score"] = value

    def __get__(self, selector: Any, owner: type) -> Any:
        raise AttributeError("SelectFeatures has no score method; its setting is get_params()['score'].")


class SelectFeatures(SelectorMixin, BaseEstimator):
    """Keep the best `k` columns. A data frame stays a data frame, with its columns' types.

    score: "mi", mutual information; or "accuracy", held out, of the column alone (R² for an amount).
    method: "top", the k best scores; or "iterative", the best score and then, one at a time, the
        column that adds most information to those already chosen.

    Fitted: `scores_`, one a column; `order_`, the chosen positions, best first.
    """

    score = _Unlisted()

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
        return {name: vars(self)[name] for name in self._get_param_names()}

    def fit(self, X: Any, y: Any) -> SelectFeatures:
        X = collected(X)
        data = Rows.of(X, y, classify=wants_classes(self.task)).dataset(self.categorical)
        validate_data(self, X, skip_check_array=True)
        count = min(require_count("k", self.k, 1), len(data.schema.names))
        rng = np.random.default_rng(self.seed)
        self.order_, _, self.scores_, _ = order_columns(data, count, vars(self)["score"], self.method, rng)
        return self

    def transform(self, X: Any) -> Any:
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
