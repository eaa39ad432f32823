"""From the user's `models` to candidates: each bound to the table, and checked before any long work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor

from bayescompare.comparison import scikit_learn
from bayescompare.comparison.scikit_learn import OnFolds
from bayescompare.comparison.tables import ComparisonTable
from bayescompare.data.dataset import Dataset
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.standard import named_models, standard_models
from bayescompare.interop.converted_pipeline import ConvertedPipeline
from bayescompare.posterior import user_models
from bayescompare.priors import Flat
from bayescompare.support.errors import InputError, listing
from bayescompare.support.words import counted
from bayescompare.verification.certificate import Verification

BASELINE = "baseline"


@dataclass(frozen=True, eq=False)
class WithPosterior:
    """A model that is sampled, and scored from its posterior."""

    model: BayesianModel
    notes: list[str] = field(default_factory=list)
    checked: Callable[[Verification], Verification] | None = None  # adds the check of a conversion


type Candidate = WithPosterior | OnFolds


def by_name(models: Any) -> dict[str, Any] | None:
    """The argument `models` as a mapping, in which the name of a standard model stands for that model."""
    if models is None:
        return None
    names = [models] if isinstance(models, str) else models
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        models = dict(zip(names, names, strict=True))
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "Give models as names and estimators, such as {'ridge': bc.LinearRegression()}, or as a list of "
            "the standard models' names."
        )
    for name, model in models.items():
        if not (isinstance(model, BaseEstimator | str) or user_models.is_pymc_model(model)):
            given = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
            raise InputError(
                f"The model {str(name)!r} is {given}. Give models as names and estimators, such as "
                "{'ridge': bc.LinearRegression()}: ours, scikit-learn's, or PyMC or Bambi models."
            )
    return {str(name): model for name, model in models.items()}


def task_of(models: dict[str, Any] | None, task: str | None) -> str | None:
    """The task that is given, or that the models imply; None if the target must decide."""
    tasks = {name: found for name, model in (models or {}).items() if (found := _task_of(name, model))}
    task = task or next(iter(tasks.values()), None)
    if wrong := [name for name in tasks if tasks[name] != task]:
        raise InputError(f"The task is {task}, which {listing(wrong)} cannot do. Give models of one kind.")
    return task


def _task_of(name: str, model: Any) -> str | None:
    if isinstance(model, str):
        return None
    if not isinstance(model, BaseEstimator):
        return user_models.task_of(model)
    if is_classifier(model) or is_regressor(model):
        return "classification" if is_classifier(model) else "regression"
    if not hasattr(model, "predict"):
        raise InputError(f"The model {name!r} has no predict method. Give a classifier or a regressor.")
    return "classification" if hasattr(model, "predict_proba") else "regression"


def make_candidates(models: dict[str, Any] | None, table: ComparisonTable) -> dict[str, Candidate]:
    """Raises `InputError`, naming the model, for one that does not belong with this table."""
    candidates = {}
    for name, model in (models or standard_models(table.data)).items():
        if isinstance(model, str):
            if model == BASELINE:  # which every comparison has
                continue
            model = named_models(table.data, [model])[model]
        try:
            candidates[name] = _candidate(model, table)
        except InputError as error:
            raise (
                type(error)(f"The model {name!r} cannot be compared. {error}") if models else error
            ) from None
    return candidates


def _candidate(model: Any, table: ComparisonTable) -> Candidate:
    if user_models.is_pymc_model(model):
        own = user_models.UserModel(model, table.data, table.kept_rows)
        if count := int(own.point_masses.sum()):
            raise InputError(
                f"It gives a probability to {counted(count, 'row')} (censored, or at a point mass) where "
                "other models give a density, so the ranking would depend on the target's units. To compare "
                "models that treat those rows alike, pass each one's bc.sample(model).loo() to arviz.compare."
            )
        return WithPosterior(own)
    if isinstance(model, Estimator) and not isinstance(model, ConvertedPipeline):
        return WithPosterior(table.problem(model))
    found = scikit_learn.candidate(model, table.raw, table.prepared, table.data, table.positive)
    return found if isinstance(found, OnFolds) else WithPosterior(found.problem, found.notes, found.checked)


def baseline_problem(data: Dataset) -> Problem:
    """The target on its own: the classes' shares, or a mean and a spread."""
    model = LinearRegression(prior=Flat()) if data.classes is None else NaiveBayes(smoothing=0)
    return model.problem_on(data.with_columns([]))


def other_baselines(candidates: dict[str, Candidate]) -> list[Problem]:
    """Each other built-in likelihood without columns. Against a Normal, a count model would win on noise."""
    models = [c.model for c in candidates.values() if isinstance(c, WithPosterior)]
    problems = [model.estimator._baseline(model.data) for model in models if isinstance(model, Problem)]
    distinct = {(problem.name, *problem.data.schema.names): problem for problem in problems if problem}
    return list(distinct.values())
