"""The main job: fit, verify, sample and rank several models on one table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayescompare.comparison.candidates import (
    BASELINE,
    Candidate,
    WithPosterior,
    by_name,
    make_candidates,
    task_of,
)
from bayescompare.comparison.entries import Entry, ranked
from bayescompare.comparison.measures import measure, scoring_folds
from bayescompare.comparison.result import Comparison
from bayescompare.comparison.scoring import best_baseline, by_mass, enter, with_fold_scores
from bayescompare.comparison.side_studies import side_studies
from bayescompare.comparison.tables import ComparisonTable
from bayescompare.data.columns import make_dataset
from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table, prepare_table
from bayescompare.data.tasks import decide_task
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.loo import scorable_rows, unscored_notes
from bayescompare.posterior.sampling import LEAST_DRAWS
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, InputError, TooLargeError, listing
from bayescompare.support.progress import progress, track
from bayescompare.support.quiet import collected_notes
from bayescompare.support.words import in_words
from bayescompare.verification.certificate import Verification
from bayescompare.verification.checks import verify_problem

LEAST_ROWS = 4  # with fewer, leaving one out makes the baseline's posterior improper


def compare(
    X: Any,
    y: Any,
    models: Mapping[str, Any] | Sequence[str] | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    positive: Any = None,
    categorical: Any = None,
    draws: int = 4000,
    studies: bool = True,
    command: str | None = None,
) -> Comparison:
    """Rank models, and a baseline without columns, by held-out `log p(y | x)` on the same rows.

    A built-in model is verified against its PyMC model, sampled, and scored by leave-one-out. A PyMC model is
    sampled by NUTS and scored likewise. A scikit-learn model is converted into a built-in one where that is
    safe, and is otherwise refitted in each of ten folds. A model that cannot be fitted to these rows is left
    out, with the reason.

    Parameters
    ----------
    X : array or data frame
        The columns to predict from.
    y : array or series
        The target.
    models : mapping from name to model, or list of str, optional
        A model is one of our estimators; a scikit-learn estimator or pipeline; a PyMC or Bambi model that
        observes y on these rows; the pair of a PyMC model and the name of that observed variable; or the
        name of a standard model, such as "ridge". By default, every standard model for the task.
    seed : int, default 0
        The same seed gives the same result.
    task : {"classification", "regression"}, optional
        By default the models decide, or else the target.
    positive : label, optional
        Which of two classes is the positive one.
    categorical : list, optional
        Numeric columns that hold levels.
    draws : int, default 4000
        Posterior draws for each model.
    studies : bool, default True
        Whether to add the learning curves, penalty path, feature ranking and decision surfaces.
    command : str, optional
        A shell line for the report to show as the way to repeat it.

    Returns
    -------
    Comparison
        The ranking in `table`, the verdict in `findings`, and the posteriors and verifications.

    Raises
    ------
    InputError
        If the table cannot be used, or a model's score could not be compared with the others', as when a
        PyMC model observes other values than y.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> import bayescompare as bc
    >>> models = {"ridge": bc.LinearRegression(), "tree": DecisionTreeRegressor(max_depth=2)}
    >>> result = bc.compare(*load_diabetes(return_X_y=True), models, studies=False)
    >>> result.table["method"].to_dict()
    {'ridge': 'exact', 'tree': 'folds', 'baseline': 'exact'}
    """
    seed, draws = require_count("seed", seed, 0), require_count("draws", draws, LEAST_DRAWS)
    given = {"task": task, "positive": positive, "categorical": categorical, "models": models}
    arguments = {"seed": seed, "draws": draws} | {k: v for k, v in given.items() if v is not None}
    with collected_notes(), progress("Comparing models"):
        named = by_name(models)
        table = _table(X, y, task_of(named, task), task is not None, positive, categorical)
        prepared, data = table.prepared, table.data
        scored, candidates = _scored_rows(data), make_candidates(named, table)
        baseline = BASELINE
        while baseline in candidates:
            baseline += " (no features)"
        if models is None:
            from bayescompare.posterior.hmc.precompile import compile_hmc_during  # Numba is slow to import

            compile_hmc_during(lambda: _fit_all(candidates))
        entries, refusals = _enter_all(candidates, baseline, data, scored, draws, seed)
        folds = scoring_folds(Rows.of(data), scored, seed)
        measures = {
            name: measure(entries[name], folds, seed) for name in track(entries, "Refitting on folds")
        }
        rivals = {name: entry for name, entry in entries.items() if name != baseline}
        done, skipped = side_studies(rivals, prepared, data, seed) if studies and rivals else ({}, {})
        return Comparison(
            prepared=prepared,
            data=data,
            entries=entries,
            measures=measures,
            verifications=_verify_all(candidates, entries, refusals, seed),
            left_out={name: str(why) for name, why in refusals.items()},
            baseline=baseline,
            studies=done,
            skipped=skipped,
            notes=[*_changes(prepared), *unscored_notes(data)],
            arguments=arguments | ({} if studies else {"studies": False}),
            command=command,
        )


def _table(
    X: Any, y: Any, task: str | None, is_asked: bool, positive: Any, categorical: Any
) -> ComparisonTable:
    prepared = prepare_table(X, y, task=task, categorical=categorical)
    if task and not is_asked:
        prepared = replace(prepared, task_reason=decide_task(prepared.y, task, "the models say so")[1])
    data = make_dataset(prepared.X, prepared.y, classify=prepared.task == "classification", positive=positive)
    return ComparisonTable(X, y, prepared, data, positive)


def _scored_rows(data: Dataset) -> Array:
    if data.classes is None and len(data) < LEAST_ROWS:
        raise InputError(f"A comparison needs at least {LEAST_ROWS} rows, and the table has {len(data)}.")
    if data.classes is not None and np.sum(np.bincount(data.y) > 1) < 2:
        raise InputError(
            "A comparison needs two classes with at least two rows each, as a class with a single row "
            f"cannot be held out: see {listing(data.lone_classes)}. Add rows."
        )
    return scorable_rows(data)


def _fit_all(candidates: dict[str, Candidate]) -> None:
    with progress("Compiling, on this first run"):
        for candidate in candidates.values():
            with suppress(InputError, ConvergenceError):  # reported when the model is entered
                assert isinstance(candidate, WithPosterior)
                candidate.model.require_proper()


def _enter_all(
    candidates: dict[str, Candidate], baseline: str, data: Dataset, scored: Array, draws: int, seed: int
) -> tuple[dict[str, Entry], dict[str, Exception]]:
    """The entries, best first and on one scale, and why the other candidates have none."""
    entries = {baseline: best_baseline(candidates, data, scored, draws, seed)}
    refusals: dict[str, Exception] = {}
    with progress("Drawing posteriors", len(candidates)) as step:
        for name, candidate in candidates.items():
            step.description = f"Scoring {name}"
            try:
                entries[name] = enter(candidate, data, scored, draws, seed)
            except (InputError, ConvergenceError) as error:
                refusals[name] = error
            step.advance()
    if (
        len(entries) == 1
        and refusals
        and all(isinstance(error, TooLargeError) for error in refusals.values())
    ):
        raise next(iter(refusals.values()))

    uses_mass = any(entry.is_discrete for entry in entries.values())
    if any(entry.method == "folds" for entry in entries.values()):
        entries = {
            name: with_fold_scores(entries[name], seed)
            for name in track(entries, "Scoring on the same folds")
        }
    return ranked({name: by_mass(entry) if uses_mass else entry for name, entry in entries.items()}), refusals


def _verify_all(
    candidates: dict[str, Candidate], entries: dict[str, Entry], refusals: dict[str, Exception], seed: int
) -> dict[str, Verification]:
    """Of every model with a solver, even one that did not converge, as its solver may be at fault."""
    problems = {name: entry.problem for name, entry in entries.items() if entry.problem}
    for name, why in refusals.items():
        if isinstance(why, ConvergenceError) and isinstance(
            model := getattr(candidates[name], "model", None), Problem
        ):
            problems[name] = model
    verifications = {name: verify_problem(problems[name], seed=seed) for name in track(problems, "Verifying")}
    for name, found in verifications.items():
        if checked := getattr(candidates.get(name), "checked", None):
            verifications[name] = checked(found)
    return verifications


def _changes(prepared: Table) -> list[str]:
    """What was done to a table in memory. `read_table` has already said what it did to a file."""
    if prepared.source:
        return []
    aside = [f"{column.name} ({column.note})" for column in prepared.columns if column.role == "ignored"]
    return [*([f"Set aside: {in_words(aside)}."] if aside else []), *prepared.notes]
