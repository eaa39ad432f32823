"""How a scikit-learn model enters a comparison: as one of our models, or refitted in each fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from bayescompare.comparison.model_inputs import ModelInput, choose_input
from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.interop.composition import (
    Steps,
    held_as_fitted,
    is_fitted,
    is_search,
    parts,
    refittable_copy,
    require_refit,
    seeded_copy,
)
from bayescompare.interop.converted_pipeline import ConvertedPipeline
from bayescompare.interop.equivalents import require_equivalent
from bayescompare.interop.pipelines import PipelineConversion
from bayescompare.interop.scikit_learn import Conversion, convert, is_at_most_scaled
from bayescompare.interop.transformers import fit_transform, same_output, transform, use_of_target
from bayescompare.posterior.loo import scorable_rows
from bayescompare.posterior.sampling import MAX_HMC_PARAMETERS
from bayescompare.support.errors import ConvergenceError, InputError, TooLargeError
from bayescompare.support.quiet import quiet
from bayescompare.verification.certificate import Verification
from bayescompare.verification.conversion import with_conversion_checked

_NEEDS_ENCODING = "It cannot take the table's labels or gaps as they are, so they are encoded in each fold."


@dataclass(frozen=True, eq=False)
class Exact:
    """A model that has been converted into one of ours, and is scored as ours are."""

    problem: Problem
    conversion: Conversion
    notes: list[str]

    def checked(self, verification: Verification) -> Verification:
        """The certificate of `problem`, with the check of the conversion against scikit-learn."""
        return with_conversion_checked(verification, self.conversion, self.problem)


@dataclass(frozen=True, eq=False)
class OnFolds:
    """An unfitted model that is refitted whole, on rows of `X`, in each fold."""

    estimator: Any
    X: Any
    reason: str
    notes: list[str]


@quiet()
def candidate(estimator: Any, X_raw: Any, prepared: Table, data: Dataset, positive: Any) -> Exact | OnFolds:
    """Decide how a scikit-learn model, or a `ConvertedPipeline`, is scored, and on which table.

    `X_raw` is the user's table, restricted to the rows of `prepared`. Nothing that the model has already
    learnt from y is used, but for the strength of a fitted `CV` model that is converted.
    """
    if isinstance(estimator, ConvertedPipeline):
        estimator = estimator.estimator
    unfitted = refittable_copy(estimator)
    for search in filter(is_search, parts(unfitted)):
        require_refit(search)
    notes = []
    if isinstance(estimator, FrozenEstimator) or held_as_fitted(estimator):
        estimator = unfitted
        notes.append("Its frozen or prefitted parts are fitted again, as they may have seen these rows.")
    given = choose_input(unfitted, X_raw, prepared, data)
    reason = _reason_for_folds(unfitted, given, prepared.y)
    if reason is None:
        try:
            conversion = _converted(estimator, unfitted, given, prepared)
            problem = _problem(conversion, prepared, data, positive)
            _require_posterior(problem)
            return Exact(problem, conversion, notes + (given.notes if given.is_raw else []))
        except (InputError, ConvergenceError) as error:
            reason = f"It cannot be scored as one of bayescompare's models. {error}"
            reason = _NEEDS_ENCODING if given.is_encoded else reason
    return OnFolds(given.estimator, given.X, reason, notes + given.notes)


def _reason_for_folds(unfitted: Any, given: ModelInput, y: pd.Series) -> str | None:
    steps = Steps.of(unfitted)
    if is_search(steps.last):
        return f"{type(steps.last).__name__} chooses settings using y, so it is run again in each fold."
    try:
        if not isinstance(steps.last, Estimator):
            require_equivalent(steps.last)
    except InputError as error:
        return (
            f"{str(error).partition(' has no equivalent')[0]} has no equivalent among bayescompare's models."
        )
    if is_at_most_scaled(steps):
        return None
    if given.is_encoded:
        return _NEEDS_ENCODING
    use = use_of_target(steps.transformers, given.X, y)
    return use and f"Its {use}, and leave-one-out would let each row help to predict itself."


def _converted(estimator: Any, unfitted: Any, given: ModelInput, prepared: Table) -> Conversion:
    """From the user's own fit where that is safe, so that the certificate can say where it stopped."""
    steps, y = Steps.of(estimator), prepared.y
    # Booleans, and CategoricalNB's whole numbers, convert although they are labels.
    X = prepared.X if is_at_most_scaled(steps) else given.X
    try:
        if is_at_most_scaled(steps) or (is_fitted(steps.last) and _is_as_refitted(steps, X, y)):
            return convert(estimator, X, y, None)
    except InputError:
        pass  # it may have been fitted on other columns than it is given here
    return convert(unfitted, X, y, None)


def _is_as_refitted(steps: Steps, X: Any, y: pd.Series) -> bool:
    """Whether the fitted transformers give what they would give if they were fitted on X without y."""
    refitted = fit_transform(seeded_copy(steps.transformers, 0, y), X, None)
    return same_output(transform(steps.transformers, X), refitted)


def _problem(conversion: Conversion, prepared: Table, data: Dataset, positive: Any) -> Problem:
    model = conversion.equivalent
    if not isinstance(conversion, PipelineConversion) and model.categorical is None:
        return model.problem_on(data)
    columns = conversion.columns
    if isinstance(conversion, PipelineConversion):
        columns = columns.set_axis(np.asarray(data.index))
    problem = model.problem(columns, prepared.y, positive=positive)
    problem.preprocessing = getattr(conversion, "preprocessing", None)
    return problem


def _require_posterior(problem: Problem) -> None:
    """Raise now what would leave the model out of the ranking later, as folds can still score it."""
    size = problem.parameter_count
    if size > MAX_HMC_PARAMETERS and problem.closed_form is None:
        raise TooLargeError(f"It has {size:,} parameters, and the limit for HMC is {MAX_HMC_PARAMETERS:,}.")
    problem.require_proper()
    problem.require_scorable(scorable_rows(problem.data))
