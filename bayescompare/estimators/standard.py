"""The models that are tried when the user names none."""

from collections.abc import Sequence
from typing import Any

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.priors import Flat
from bayescompare.support.errors import InputError, listing


def standard_models(data: Dataset) -> dict[str, Any]:
    """The models that `compare` tries when given none, besides the baseline."""
    if data.classes is None:
        priors = {"ols": Flat(), "ridge": "gaussian", "lasso": "laplace"}
        return {name: LinearRegression(prior=prior) for name, prior in priors.items()}
    logistic = {"logistic-l2": LogisticRegression(), "logistic-l1": LogisticRegression(prior="laplace")}
    if not data.schema.numeric:
        return {**logistic, "nb": NaiveBayes()}
    return {**logistic, "gnb1": NaiveBayes(variance="per_class"), "gnb2": NaiveBayes(variance="shared")}


def named_models(data: Dataset, names: Sequence[str]) -> dict[str, Any]:
    """The standard models that have these names, or all of them if there are no names."""
    models = standard_models(data)
    if unknown := [name for name in names if name not in models]:
        raise InputError(f"There is no model {listing(unknown)} for this target; use {listing(models)}.")
    return {name: models[name] for name in names or models}
