"""One model's error on new rows, estimated in each of the usual ways."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.simulation import Simulation
from bayescompare.studies.hoeffding import hoeffding_interval
from bayescompare.studies.losses import Loss, loss_named
from bayescompare.studies.refitting.fits import classifies, fit
from bayescompare.studies.refitting.resampling import (
    batch_sizes,
    bootstrap,
    cross_predict,
    make_folds,
    run_seeded,
    split,
    standard_error,
)
from bayescompare.studies.refitting.rows import Rows, rows_or_simulation
from bayescompare.studies.refitting.true_error import true_error
from bayescompare.support.arguments import require_count, require_share
from bayescompare.support.arrays import Array
from bayescompare.support.quiet import collected_notes
from bayescompare.support.results import Result
from bayescompare.support.words import number

type Estimate = tuple[float, float, float]  # the error; its se from the rows; its Monte Carlo error


@dataclass(frozen=True, eq=False, repr=False)
class ErrorEstimates(Result):
    """Several estimates of one model's error on new rows. `estimate_error` returns it.

    Index it by a method's name for that estimate: "training", "hold-out", "k-fold", "out-of-bag", ".632+" or,
    for a simulation, "true".

    Attributes
    ----------
    estimates : dict of str to tuple of float
        For each method: the error, its standard error over the rows, and its Monte Carlo standard error. One
        that does not apply is NaN.
    loss : Loss
        The loss that was measured, with its `name` and `label`.
    folds : int
        The number of cross-validation folds.
    held_out_rows : int
        The size of the hold-out test set.
    baseline_error : float
        The error rate of always predicting the commonest class; NaN for other losses.

    Examples
    --------
    >>> import bayescompare as bc
    >>> errors = bc.estimate_error(bc.NaiveBayes(), *bc.example_table(), folds=3, rounds=5)
    >>> list(errors.table.index)
    ['training', 'hold-out', 'k-fold', 'out-of-bag', '.632+']
    >>> low, high = errors.hoeffding()
    >>> low < errors["hold-out"] < high
    True
    """

    estimates: dict[str, Estimate]
    loss: Loss
    folds: int
    held_out_rows: int
    baseline_error: float

    def __getitem__(self, method: str) -> float:
        """The error by "training", "hold-out", "k-fold", "out-of-bag", ".632+" or "true"."""
        return self.estimates[method][0]

    def hoeffding(self, confidence: float = 0.95) -> tuple[float, float]:
        """Bound the true error of the hold-out fit by Hoeffding's inequality.

        Parameters
        ----------
        confidence : float, default 0.95
            The least probability that the interval covers the true error.

        Returns
        -------
        tuple of float
            The lower and upper bounds.

        Raises
        ------
        InputError
            If the loss is unbounded.
        """
        return hoeffding_interval(self["hold-out"], self.held_out_rows, confidence, loss=self.loss.name)

    @property
    def title(self) -> str:
        return f"Estimates of the {self.loss.label}"

    @property
    def table(self) -> pd.DataFrame:
        index = pd.Index(self.estimates, name="method")
        return pd.DataFrame(list(self.estimates.values()), index=index, columns=["error", "se", "mcse"])

    @property
    def findings(self) -> list[str]:
        sentences = [
            f"On new rows, expect about {number(self['k-fold'])} by {self.folds}-fold cross-validation, or "
            f"{number(self['.632+'])} by the .632+ bootstrap. "
            f"The training rows give {number(self['training'])}."
        ]
        if not np.isnan(self.baseline_error):
            sentences.append(f"Always predicting the commonest class gives {number(self.baseline_error)}.")
        if "true" in self.estimates:
            sentences.append(f"The true error of the fit on all the rows is {number(self['true'])}.")
        if self.loss.bounded:
            low, high = self.hoeffding()
            sentences.append(
                f"By Hoeffding's bound on its {self.held_out_rows:,} test rows, the hold-out fit's true "
                f"error is between {number(low)} and {number(high)} with probability at least 95%."
            )
        return sentences


def estimate_error(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    loss: str | None = None,
    test_share: float = 0.25,
    folds: int = 10,
    rounds: int = 200,
    n_train: int = 200,
    seed: int = 0,
    n_jobs: int | None = None,
) -> ErrorEstimates:
    """Estimate a model's error on new rows by a hold-out set, cross-validation and the bootstrap.

    Parameters
    ----------
    model : estimator
        A bayescompare or scikit-learn classifier or regressor.
    X : Simulation, array-like or data frame
        The rows. With a simulation, the true error is measured too, on 50,000 new points.
    y : array-like, optional
        The target of a table. Leave it out for a simulation.
    loss : {"zero_one", "log", "brier", "squared", "absolute"}, optional
        By default "zero_one" for a classifier and "squared" for a regressor.
    test_share : float, default 0.25
        The fraction of the rows in the hold-out test set.
    folds : int, default 10
        The number of cross-validation folds, which are stratified by class.
    rounds : int, default 200
        The number of bootstrap samples, for the out-of-bag and .632+ estimates.
    n_train : int, default 200
        The number of rows to draw from a simulation. It is ignored for a table.
    seed : int, default 0
        Fixes the result.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core.

    Returns
    -------
    ErrorEstimates
        Each method's estimate, with standard errors.

    Examples
    --------
    A nearest-neighbour classifier makes no error on its own training rows:

    >>> import bayescompare as bc
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> blobs = bc.Simulation.gaussian_classes(means=[[0], [1]], covariances=[[1]])
    >>> errors = bc.estimate_error(KNeighborsClassifier(1), *blobs.sample(100), folds=5, rounds=10)
    >>> errors["training"], errors["k-fold"] > 0.25
    (0.0, True)
    """
    classify, rng = classifies([model]), np.random.default_rng(seed)
    data, loss_function = rows_or_simulation(X, y, classify), loss_named(loss, classify)
    rows = (
        data if isinstance(data, Rows) else Rows.simulated(data, rng, require_count("n_train", n_train, 2))[0]
    )
    require_share("test_share", test_share, 0.25)
    splits, batches = make_folds(rows, folds, rng), batch_sizes(require_count("rounds", rounds, 2))
    tested = int(np.clip(round(test_share * len(rows)), 1, len(rows) - 1))
    train, test = split(rows, rng, len(rows) - tested, tested)
    with collected_notes():
        on_all, on_part = (fit(model, part, rng, loss_function.labels_only) for part in (rows, train))
        fitted, held_out = on_all(rows), loss_function.pointwise(test.y, on_part(test))
        true = true_error([on_all], data, loss_function, rng, 50_000) if isinstance(data, Simulation) else []
    predictions = np.concatenate(cross_predict(model, rows, splits, rng, n_jobs, loss_function.labels_only))
    crossed = loss_function.pointwise(rows.y[np.concatenate([test for _, test in splits])], predictions)
    estimates = {"training": _mean(loss_function.pointwise(rows.y, fitted)), "hold-out": _mean(held_out)}
    estimates |= {
        "k-fold": _mean(crossed),
        "out-of-bag": _out_of_bag(model, rows, loss_function, batches, rng, n_jobs),
    }
    training, (bagged, se, mcse) = estimates["training"][0], estimates["out-of-bag"]
    blended = point_632_plus(training, bagged, _no_information(rows, fitted, loss_function, rng))
    scale = blended / bagged if bagged else 1.0  # the standard errors are assumed to scale with the estimate
    estimates[".632+"] = blended, se * scale, mcse * scale
    if true:
        estimates["true"] = true[0][0], np.nan, true[0][1]
    baseline_error = 1 - np.bincount(rows.y).max() / len(rows) if loss_function.labels_only else np.nan
    return ErrorEstimates(estimates, loss_function, folds, tested, baseline_error)


def _mean(losses: Array) -> Estimate:
    return float(losses.mean()), float(standard_error(losses)), np.nan


def _out_of_bag(
    model: Any, rows: Rows, loss: Loss, batches: list[int], rng: np.random.Generator, n_jobs: int | None
) -> Estimate:
    """Each row's mean loss under the fits that left it out, averaged over the rows."""

    def totals(rounds: int, rng: np.random.Generator) -> Array:
        summed = np.zeros((2, len(rows)))
        for _ in range(rounds):
            train, left_out = bootstrap(rows, rng)
            if len(test := rows.take(np.flatnonzero(left_out))):
                summed[0, left_out] += loss.pointwise(test.y, fit(model, train, rng, loss.labels_only)(test))
                summed[1] += left_out
        return summed

    def row_means(summed: Array) -> Array:
        return summed[0, summed[1] > 0] / summed[1, summed[1] > 0]

    parts = run_seeded(totals, batches, seed=rng, n_jobs=n_jobs, label="Bootstrap")
    whole = np.sum(parts, axis=0)
    jackknife = (len(parts) - 1) * np.var([row_means(whole - part).mean() for part in parts])
    return *_mean(row_means(whole))[:2], float(np.sqrt(jackknife))


def _no_information(rows: Rows, fitted: Array, loss: Loss, rng: np.random.Generator) -> float:
    """The no-information error, with targets and predictions paired at random (at most a million pairs)."""
    if rows.classes is not None:
        return float(
            loss.expected(np.bincount(rows.y, minlength=len(rows.classes)) / len(rows), fitted).mean()
        )
    shifts = rng.permutation(len(rows))[: max(1, 1_000_000 // len(rows))]
    return float(np.mean([loss.mean(np.roll(rows.y, shift), fitted) for shift in shifts]))


def point_632_plus(training: float, out_of_bag: float, no_information: float) -> float:
    """Efron and Tibshirani's .632+ estimate: the more a model overfits, the more out-of-bag error counts."""
    capped = min(out_of_bag, no_information)
    overfit = (capped - training) / (no_information - training) if capped > training else 0.0
    extra = (capped - training) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
    return 0.368 * training + 0.632 * out_of_bag + extra
