"""Splitting rows into folds and bootstrap samples, and running seeded tasks through joblib."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from bayescompare.data.simulation import Simulation
from bayescompare.studies.refitting.fits import fit
from bayescompare.studies.refitting.rows import Rows
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array, Folds
from bayescompare.support.errors import InputError
from bayescompare.support.progress import track
from bayescompare.support.quiet import collected_notes


def run_seeded[Item, Out](
    work: Callable[[Item, np.random.Generator], Out],
    items: Iterable[Item],
    *,
    seed: int | np.random.Generator,
    n_jobs: int | None,
    label: str,
) -> list[Out]:
    """Call `work(item, rng)` for each item, each with its own stream, so that `n_jobs` has no effect."""
    listed = list(items)
    streams = np.random.default_rng(seed).spawn(len(listed))
    calls = (delayed(_call)(work, item, rng) for item, rng in zip(listed, streams, strict=True))
    with collected_notes():
        return list(track(Parallel(n_jobs, return_as="generator")(calls), label, len(listed)))


def _call(work: Callable[..., Any], item: Any, rng: np.random.Generator) -> Any:
    # Silencing applies to one thread, so each worker needs its own. Notes are dropped too, since an unseen
    # level in a held-out row is to be expected.
    with collected_notes():
        return work(item, rng)


def make_folds(rows: Rows, count: int, rng: np.random.Generator) -> Folds:
    """(train, test) positions. Each class is spread evenly over the folds."""
    if require_count("folds", count, 2) > len(rows):
        raise InputError(f"folds={count} is more than the {len(rows)} rows; use at most {len(rows)}.")
    fold = stratified_folds(np.zeros(len(rows)) if rows.classes is None else rows.y, count, rng)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def stratified_folds(strata: Array, count: int, rng: np.random.Generator) -> Array:
    """Assign each row to one of `count` folds, at random but evenly within each stratum."""
    order, fold = rng.permutation(len(strata)), np.empty(len(strata), dtype=np.intp)
    fold[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(strata)) % count
    return fold


def cross_predict(
    model: Any,
    rows: Rows,
    folds: Folds,
    seed: int | np.random.Generator = 0,
    n_jobs: int | None = None,
    labels_only: bool = False,
) -> list[Array]:
    """For each fold, its test rows as predicted by a fit on its training rows."""

    def held_out(fold: tuple[Array, Array], rng: np.random.Generator) -> Array:
        return fit(model, rows.take(fold[0]), rng, labels_only)(rows.take(fold[1]))

    return run_seeded(held_out, folds, seed=seed, n_jobs=n_jobs, label="Folds")


def split(data: Rows | Simulation, rng: np.random.Generator, n_train: int, n_test: int) -> tuple[Rows, Rows]:
    """Disjoint training and test sets. From a table, every prefix of the training set is stratified."""
    if isinstance(data, Simulation):
        return Rows.simulated(data, rng, n_train)[0], Rows.simulated(data, rng, n_test)[0]
    if n_train >= len(data):
        raise InputError(f"Training on {n_train} of {len(data)} rows leaves none to test on; use fewer.")
    order = data.shuffled_order(rng)
    return data.take(order[:n_train]), data.take(order[n_train : n_train + n_test])


def bootstrap(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Array]:
    """Rows drawn with replacement, and a mask of those never drawn."""
    drawn = rng.integers(len(rows), size=len(rows))
    return rows.take(drawn), np.bincount(drawn, minlength=len(rows)) == 0


def batch_sizes(rounds: int, most: int = 20) -> list[int]:
    """Rounds in nearly equal batches, which do not depend on the number of workers."""
    return [len(batch) for batch in np.array_split(np.arange(rounds), min(rounds, most))]


def standard_error(values: Array | Sequence[float]) -> Any:
    """The standard error of the mean along the first axis; NaN for a single value."""
    sample = np.asarray(values)
    if len(sample) < 2:
        return np.full(sample.shape[1:], np.nan)[()]
    return sample.std(axis=0, ddof=1) / np.sqrt(len(sample))


def means_and_errors(rounds: Mapping[str, Array]) -> dict[str, Array]:
    """Columns for a table: each name's mean over its rounds, and then that mean's standard error."""
    columns: dict[str, Array] = {}
    for name, values in rounds.items():
        columns |= {name: values.mean(axis=0), f"{name} se": standard_error(values)}
    return columns
