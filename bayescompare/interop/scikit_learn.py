"""`from_sklearn`: our model with the same objective as a scikit-learn estimator, pipeline or search."""

from __future__ import annotations

from typing import Any

from sklearn.preprocessing import StandardScaler

from bayescompare.estimators.base import Estimator
from bayescompare.interop.composition import Steps, is_search
from bayescompare.interop.converted_pipeline import converted
from bayescompare.interop.equivalents import Equivalence
from bayescompare.interop.pipelines import PipelineConversion
from bayescompare.support.errors import InputError
from bayescompare.support.quiet import quiet

type Conversion = Equivalence | PipelineConversion


@quiet()
def from_sklearn(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    """Convert a scikit-learn model into the fitted bayescompare model that minimises the same objective.

    A linear model's σ is estimated. `verify(estimator, X, y)` checks the conversion against scikit-learn.

    Parameters
    ----------
    estimator : scikit-learn estimator
        `LogisticRegression`, `LinearRegression`, `Ridge`, `Lasso`, `ElasticNet`, their `CV` forms,
        `GaussianNB` or `CategoricalNB`; a pipeline of any transformers that ends in one of those, or in a
        bayescompare model; or a search over such a model. If it is unfitted, a copy is fitted. It is never
        changed.
    X : array or data frame
        The raw table that it was, or would be, fitted on.
    y : array or series
        The target.
    sample_weight : array, optional
        The row weights of the last step. scikit-learn does not remember them, so give them again.

    Returns
    -------
    LinearRegression, LogisticRegression, NaiveBayes or ConvertedPipeline
        One of the first three for a model alone or after one `StandardScaler`, with coefficients per unit
        of the raw columns. Otherwise a `ConvertedPipeline`, which predicts from the raw table, and whose
        coefficients are per unit of the columns that the pipeline makes: see its `terms_` and `units_`.

    Raises
    ------
    InputError
        For a last step or a setting that has no equivalent, or input that scikit-learn refuses.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import OneHotEncoder
    >>> import bayescompare as bc
    >>> X = pd.DataFrame({"soil": ["clay", "loam", "clay", "loam"]})
    >>> model = bc.from_sklearn(make_pipeline(OneHotEncoder(), Ridge(alpha=2)), X, [1, 5, 3, 7])
    >>> model.terms_
    ['soil_clay', 'soil_loam']
    >>> model.predict(X).round(6).tolist()
    [3.0, 5.0, 3.0, 5.0]
    """
    conversion = convert(estimator, X, y, sample_weight)
    if isinstance(conversion, PipelineConversion):
        return converted(estimator, conversion, y)
    return conversion.equivalent.fit(X, y, sample_weight)


def convert(estimator: Any, X: Any, y: Any, sample_weight: Any, seed: int = 0) -> Conversion:
    """What `from_sklearn`, `verify` and `compare` start from."""
    if isinstance(estimator, Estimator):
        raise InputError(f"This {type(estimator).__name__} is bayescompare's own; use it directly.")
    steps = Steps.of(estimator)
    if is_at_most_scaled(steps):
        return Equivalence(next(iter(steps.transformers), None), steps.last, X, y, sample_weight)
    return PipelineConversion(estimator, X, y, sample_weight, seed)


def is_at_most_scaled(steps: Steps) -> bool:
    """Whether it is a scikit-learn model alone or after a `StandardScaler`, which our models can absorb."""
    if steps.searches or is_search(steps.last) or isinstance(steps.last, Estimator):
        return False
    return [type(step) for step in steps.transformers] in ([], [StandardScaler])
