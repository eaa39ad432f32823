"""Scoring each candidate by its own method, and then making the scores comparable."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayescompare.comparison.candidates import Candidate, WithPosterior, baseline_problem, other_baselines
from bayescompare.comparison.entries import Entry
from bayescompare.comparison.fold_predictions import predict_on_folds
from bayescompare.data.dataset import Dataset
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.folds import score_on_folds, ten_folds
from bayescompare.posterior.predictions import log_predictive
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.sampling import sample_problem
from bayescompare.support.arrays import Array, Folds, row_blocks
from bayescompare.support.errors import ConvergenceError, InputError
from bayescompare.support.progress import track

_FOLD_DRAWS = 1000


def enter(candidate: Candidate, data: Dataset, rows: Array, draws: int, seed: int) -> Entry:
    """Score `rows`. An `InputError` or a `ConvergenceError` says why the model cannot be ranked."""
    if isinstance(candidate, WithPosterior):
        model = candidate.model
        model.require_proper()
        model.require_scorable(rows)
        posterior = sample_problem(model, draws=draws, seed=seed)
        score = posterior.loo(rows)
        notes = candidate.notes + ([] if isinstance(model, Problem) else model.score_notes(posterior.draws))
        notes += [note for note in score.notes if note not in notes] * (score.method == "folds")
        pointwise = np.asarray(score.elpd_i)
        entry = Entry(
            data, rows, score.method, pointwise, score.prediction, model.is_discrete, notes, posterior, score
        )
    else:
        found = predict_on_folds(candidate, data, ten_folds(data, rows, seed), seed)
        notes, is_discrete = [candidate.reason, *candidate.notes, *found.notes], data.classes is not None
        entry = Entry(
            data,
            rows,
            "folds",
            found.log_density[rows],
            found.prediction[rows],
            is_discrete,
            notes,
            log_mass=found.log_mass[rows],
        )
    if impossible := np.count_nonzero(~np.isfinite(entry.pointwise)):
        remedy = (
            "Give it a prior" if entry.problem else "Use a likelihood whose support holds every value of y"
        )
        raise InputError(f"It gives {impossible} held-out rows no probability at all. {remedy}.")
    return entry


def best_baseline(
    candidates: dict[str, Candidate], data: Dataset, rows: Array, draws: int, seed: int
) -> Entry:
    """The best model without columns, among the candidates' built-in likelihoods."""
    best = enter(WithPosterior(baseline_problem(data)), data, rows, draws, seed)
    for problem in other_baselines(candidates):
        with suppress(InputError, ConvergenceError):  # its model is then left out for the same reason
            problem.require_proper()
            to_beat = (by_mass(best) if problem.is_discrete else best).elpd
            # A held-out score is below the maximum likelihood, and one that fits badly needs many refits.
            if problem.log_likelihood(problem.mode_as_draws, rows).sum() > to_beat:
                other = enter(WithPosterior(problem), data, rows, draws, seed)
                best = other if other.elpd > to_beat else best
    return best


def with_fold_scores(entry: Entry, seed: int) -> Entry:
    """The entry, scored also on the folds that a rival was scored on."""
    if entry.method == "folds" or entry.posterior is None:
        return entry
    folds = ten_folds(entry.data, entry.rows, seed)
    if entry.problem and entry.posterior.sampler != "nuts":
        return replace(entry, on_folds=_refitted(entry, entry.problem, folds, seed))
    return replace(entry, on_folds=np.asarray(score_on_folds(entry.posterior, folds, entry.rows).elpd_i))


def _refitted(entry: Entry, problem: Problem, folds: Folds, seed: int) -> Array:
    """Each fold chooses its own strength. One without a proper posterior keeps leave-one-out's scores."""
    data, scores = problem.data, np.empty(len(problem.data))
    scores[entry.rows] = entry.pointwise
    for train, test in track(folds, "Folds"):
        try:
            part = problem.estimator.problem_on(data.take(train))
            run = sample_problem(part, draws=_FOLD_DRAWS, seed=seed, extend=False).run
        except (InputError, ConvergenceError):
            continue
        found = log_predictive(part, run, data.cells.take(test), data.y[test])
        scores[test] = np.where(np.isfinite(found), found, scores[test])
    return scores[entry.rows]


def by_mass(entry: Entry) -> Entry:
    """A density's scores as the probabilities of y ± ½, so that they can be compared with a count model's."""
    if entry.is_discrete:
        return entry
    mass: Any = entry.log_mass
    if entry.posterior is not None:
        mass = np.minimum(entry.pointwise + _log_mass_ratio(entry.posterior, entry.rows), 0)
    on_folds = None if entry.on_folds is None else np.minimum(entry.on_folds + mass - entry.pointwise, 0)
    return replace(entry, pointwise=mass, on_folds=on_folds)


def _log_mass_ratio(posterior: Posterior, rows: Array) -> Array:
    """Of each row's held-out mass to its held-out density.

    The posterior without a row is the whole posterior divided by that row's density. So this ratio is the
    mean, over the whole posterior, of the row's mass over its density, and needs no refit.
    """
    model, most = posterior.model, max(200, 2**23 // len(rows))
    draws, ratios = posterior.thinned(most), []
    for block in row_blocks(len(rows), min(most, posterior.count), 2**19):
        values = model.log_mass(draws, rows[block]) - model.log_likelihood(draws, rows[block])
        ratios.append(logsumexp(values, axis=1) - np.log(values.shape[1]))
    return np.concatenate(ratios)
