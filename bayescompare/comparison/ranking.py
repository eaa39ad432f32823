"""The main job: fit, verify, draw and rank several models on one table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from bayescompare.comparison.candidates import Entry, baseline_problem, enter
from bayescompare.comparison.measures import measure, scoring_folds
from bayescompare.comparison.result import Comparison
from bayescompare.comparison.side_studies import side_studies
from bayescompare.data.columns import make_dataset
from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table, prepare_table
from bayescompare.data.tasks import decide_task
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.estimators.standard import standard_models
from bayescompare.interop.scikit_learn import convert
from bayescompare.posterior.loo import scorable_rows, unscored_notes
from bayescompare.posterior.sampling import LEAST_DRAWS
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, InputError, TooLargeError, listing
from bayescompare.support.progress import progress, track
from bayescompare.support.quiet import collected_notes
from bayescompare.support.words import in_words
from bayescompare.verification.checks import verify_problem
from bayescompare.verification.conversion import with_conversion_checked

LEAST_ROWS = 4  # with fewer, leaving one out makes the baseline's posterior improper


def compare(
    X: Any,
    y: Any,
    models: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    positive: Any = None,
    categorical: Any = None,
    draws: int = 4000,
    studies: bool = True,
    command: str | None = None,
) -> Comparison:
    """Rank models, and a baseline without features, by leave-one-out `log p(y | x)` on the same rows.

    Each model's solver is checked against its PyMC model, and its posterior is drawn. One that
    cannot apply is left out with the reason.

    `models` maps names to estimators, ours or those that `from_sklearn` takes; by default, every
    standard model for the task. `task` is "classification" or "regression"; by default the models
    decide, or else the target. `studies=False` skips the learning curves, penalty path, feature
    ranking and surfaces. `command` is a shell line for the report to show as the way to repeat it.
    """
    seed, draws = require_count("seed", seed, 0), require_count("draws", draws, LEAST_DRAWS)
    given = {"task": task, "positive": positive, "categorical": categorical, "models": models}
    arguments = {"seed": seed, "draws": draws} | {k: v for k, v in given.items() if v is not None}
    with collected_notes(), progress("Comparing models"):
        prepared = prepare_table(X, y, task=_task_of(models, task), categorical=categorical)
        if task is None and models is not None:
            prepared = replace(
                prepared, task_reason=decide_task(prepared.y, prepared.task, "the models say so")[1]
            )
        classify = prepared.task == "classification"
        data = make_dataset(prepared.X, prepared.y, classify=classify, positive=positive)
        scored = _scored_rows(data)
        named = {str(name): model for name, model in (models or standard_models(data)).items()}
        foreign = {
            name: convert(model, prepared.X, prepared.y, None)
            for name, model in named.items()
            if not isinstance(model, Estimator)
        }
        named |= {name: model.equivalent for name, model in foreign.items()}
        problems = {name: _problem(model, prepared, data, positive) for name, model in named.items()}
        baseline = "baseline"
        while baseline in problems:
            baseline += " (no features)"
        problems = {baseline: baseline_problem(data), **problems}
        if models is None:
            from bayescompare.posterior.precompile import compile_hmc_during  # Numba is slow to import

            compile_hmc_during(lambda: _fit_all(problems))
        entries, refusals = _enter_all(problems, scored, draws, seed)
        # A model that did not converge is verified too: its solver may be at fault.
        checked = [*entries, *(name for name, why in refusals.items() if isinstance(why, ConvergenceError))]
        verifications = {
            name: verify_problem(problems[name], seed=seed) for name in track(checked, "Verifying")
        }
        for name in foreign.keys() & verifications.keys():
            verifications[name] = with_conversion_checked(verifications[name], foreign[name], problems[name])
        folds = scoring_folds(Rows.of(data), scored, seed)
        measures = {
            name: measure(entries[name], folds, seed) for name in track(entries, "Refitting on folds")
        }
        rivals = {name: entry.problem for name, entry in entries.items() if name != baseline}
        done, skipped = side_studies(rivals, prepared, data, seed) if studies and rivals else ({}, {})
        return Comparison(
            prepared=prepared,
            data=data,
            entries=entries,
            measures=measures,
            verifications=verifications,
            left_out={name: str(why) for name, why in refusals.items()},
            baseline=baseline,
            studies=done,
            skipped=skipped,
            notes=[*_changes(prepared), *unscored_notes(data)],
            arguments=arguments,
            command=command,
        )


def _task_of(models: Any, task: str | None) -> str | None:
    if models is None:
        return task
    if not (
        isinstance(models, Mapping) and models and all(isinstance(m, BaseEstimator) for m in models.values())
    ):
        raise InputError("Give models as names and estimators, such as {'ridge': bc.LinearRegression()}.")
    tasks = {name: "classification" if is_classifier(m) else "regression" for name, m in models.items()}
    task = task or next(iter(tasks.values()))
    if wrong := [name for name in tasks if tasks[name] != task]:
        raise InputError(f"The task is {task}, which {listing(wrong)} cannot do. Give models of one kind.")
    return task


def _scored_rows(data: Dataset) -> Array:
    if data.classes is None and len(data) < LEAST_ROWS:
        raise InputError(f"A comparison needs at least {LEAST_ROWS} rows, and the table has {len(data)}.")
    if data.classes is not None and np.sum(np.bincount(data.y) > 1) < 2:
        raise InputError(
            "A comparison needs two classes with at least two rows each, as a class with a single row "
            f"cannot be held out: see {listing(data.lone_classes)}. Add rows."
        )
    return scorable_rows(data)


def _problem(model: Any, prepared: Table, data: Dataset, positive: Any) -> Problem:
    if model.categorical is None:
        return model.problem_on(data)
    return model.problem(prepared.X, prepared.y, positive=positive)  # it types the columns its own way


def _fit_all(problems: dict[str, Problem]) -> None:
    with progress("Compiling, on this first run"):
        for problem in problems.values():
            with suppress(InputError, ConvergenceError):  # reported when the model is entered
                problem.require_proper()


def _enter_all(
    problems: dict[str, Problem], scored: Array, draws: int, seed: int
) -> tuple[dict[str, Entry], dict[str, Exception]]:
    """The entries, best first, and why the others have none. The first, the baseline, must apply."""
    entries: dict[str, Entry] = {}
    refusals: dict[str, Exception] = {}
    with progress("Drawing posteriors", len(problems)) as step:
        for name, problem in problems.items():
            step.description = f"Drawing and scoring {name}"
            try:
                entries[name] = enter(problem, scored, draws, seed)
            except (InputError, ConvergenceError) as error:
                if not entries:
                    raise
                refusals[name] = error
            step.advance()
    if len(entries) == 1 and all(isinstance(error, TooLargeError) for error in refusals.values()):
        raise next(iter(refusals.values()))
    return dict(sorted(entries.items(), key=lambda item: -item[1].score.elpd)), refusals


def _changes(prepared: Table) -> list[str]:
    """What was done to a table in memory. `read_table` has already said what it did to a file."""
    if prepared.source:
        return []
    aside = [f"{column.name} ({column.note})" for column in prepared.columns if column.role == "ignored"]
    return [*([f"Set aside: {in_words(aside)}."] if aside else []), *prepared.notes]
