"""Held-out error against the number of columns kept, with the choice made inside each fold."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.studies.losses import Loss, loss_named, with_probabilities
from bayescompare.studies.refitting.fits import classifies, fit, refuse_exposure, without_columns
from bayescompare.studies.refitting.resampling import make_folds, run_seeded, standard_error
from bayescompare.studies.refitting.rows import Rows, wants_classes
from bayescompare.studies.selection import DEFAULT_MAX_COLUMNS, FeatureRanking, order_columns, ranking_of
from bayescompare.support.arrays import Array
from bayescompare.support.results import Result
from bayescompare.support.words import counted, in_words, number, with_error


@dataclass(frozen=True, eq=False, repr=False)
class SelectionCurve(Result):
    """Cross-validated error against the number of columns kept. `selection_curve` returns it.

    Attributes
    ----------
    ranking : FeatureRanking
        The ranking on all the rows.
    losses : ndarray of shape (rows, k + 2)
        Each held-out row's loss with no columns, with the best 1, 2, …, k columns, and with all of them.
    loss : Loss
        The loss that was measured, with its `name` and `label`.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["worst area", "worst texture", "mean symmetry"])
    >>> curve = bc.selection_curve(X, y, model=bc.NaiveBayes(), k=2)
    >>> curve.losses.shape, curve.beats_baseline
    ((569, 4), True)
    """

    ranking: FeatureRanking
    losses: Array
    loss: Loss

    @property
    def errors(self) -> Array:
        """The mean held-out loss with 1, 2, …, k columns."""
        return self.losses[:, 1:-1].mean(axis=0)

    @property
    def standard_errors(self) -> Array:
        """The standard errors of `errors`."""
        return standard_error(self.losses[:, 1:-1])

    @property
    def all_columns_error(self) -> float:
        """The mean held-out loss with every column."""
        return float(self.losses[:, -1].mean())

    @cached_property
    def differences(self) -> tuple[Array, Array]:
        """For each column of `losses`, its mean difference from the best k, and the paired standard error.

        Pairing removes the variation among rows, which every k shares and which dominates `standard_errors`.
        """
        paired = self.losses - self.losses[:, [1 + self.errors.argmin()]]
        return paired.mean(axis=0), standard_error(paired)

    @property
    def best_k(self) -> int:
        """The fewest columns whose error is within one paired standard error of the lowest."""
        difference, se = self.differences
        return int(np.argmax(difference[1:-1] <= se[1:-1])) + 1

    @property
    def beats_baseline(self) -> bool:
        """Whether the columns kept predict better than none, by two standard errors."""
        gains = self.losses[:, 0] - self.losses[:, self.best_k]
        return bool(gains.mean() > 2 * standard_error(gains))

    @property
    def chosen(self) -> list[str]:
        """The names of the best `best_k` columns."""
        return self.ranking.chosen[: self.best_k]

    @property
    def parts(self) -> list[Result]:
        """The ranking, which gets a section of its own in the report."""
        return [self.ranking]

    @property
    def title(self) -> str:
        return f"Feature selection: held-out {self.loss.label} against k"

    @property
    def table(self) -> pd.DataFrame:
        table = self.ranking.table.drop(columns="se").reset_index().set_index("rank").rename_axis("k")
        difference, se = (values[1:-1] for values in self.differences)
        return table.assign(error=self.errors, se=self.standard_errors, difference=difference, dse=se)

    @property
    def findings(self) -> list[str]:
        k, lowest, total = self.best_k, int(self.errors.argmin()) + 1, len(self.ranking.names)
        (difference, se), label, error = self.differences, self.loss.label, number(self.errors[k - 1])
        kept, none = f"{counted(k, 'column')}: {in_words(self.chosen, 20)}", number(self.losses[:, 0].mean())
        if k == lowest:
            reason = f"Its held-out {label}, {error}, is the lowest of those tried"
            reason += (k > 1) * f", and keeping {k - 1} would add {with_error(difference[k - 1], se[k - 1])}"
        else:
            reason = (
                f"That is the fewest whose held-out {label}, {error}, is within one standard error of the "
                f"lowest: the difference from k = {lowest} is {with_error(difference[k], se[k])}"
            )
        sentences = [f"Keep {kept}.", f"{reason}."]
        if (fewest := int(np.argmax(difference[1:-1] <= 2 * se[1:-1])) + 1) < k:
            sentences.append(
                f"The evidence for more than the first {fewest} is weak: keeping only those adds "
                f"{with_error(difference[fewest], se[fewest])}, which is within two standard errors."
            )
        if -difference[-1] > 2 * se[-1] and total > len(self.errors):
            sentences[0] = (
                f"All {total:,} columns predict clearly better than the best {len(self.errors)} or fewer, so "
                f"keep them all or try a larger k. Of those tried, the choice is {kept}."
            )
        elif not self.beats_baseline:
            sentences[0] = f"No set of columns clearly predicts better than none. The best choice is {kept}."
        return [
            *sentences,
            f"With no columns it is {none}, and with all {total:,} it is {number(self.all_columns_error)}.",
            "Columns were chosen afresh inside each fold; the list is the choice on all the rows.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values, ready for `json.dumps`.

        Returns
        -------
        dict
            The keys "chosen", "best_k", "all_columns_error", "beats_baseline", "verdict", "loss", "score",
            and "steps", which has the rows of `table`.
        """
        steps = json.loads(self.table.reset_index().to_json(orient="records", double_precision=15))
        summary = {"chosen": self.chosen, "best_k": self.best_k, "all_columns_error": self.all_columns_error}
        summary |= {"beats_baseline": self.beats_baseline, "verdict": self.findings}
        return {**summary, "loss": self.loss.name, "score": self.ranking.measure, "steps": steps}


def selection_curve(
    X: Any,
    y: Any = None,
    *,
    model: Any = None,
    k: int | None = None,
    score: str = "mi",
    method: str = "iterative",
    task: str | None = None,
    folds: int = 5,
    loss: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> SelectionCurve:
    """Cross-validate a model on the best 1, 2, …, k columns, and choose how many to keep.

    The columns are ranked again inside each fold, so that the selection does not bias the errors. The number
    kept follows the one-standard-error rule.

    Parameters
    ----------
    X : array-like or data frame
        The columns.
    y : array-like
        The target.
    model : estimator, optional
        A bayescompare or scikit-learn model. By default, logistic or linear regression with a Gaussian prior.
    k : int, optional
        The most columns to try; 20 by default.
    score : {"mi", "accuracy"}, default "mi"
        How a column is scored, as in `rank_features`.
    method : {"iterative", "top"}, default "iterative"
        How the columns are ranked, as in `rank_features`.
    task : {"classification", "regression"}, optional
        Used only without a `model`. By default the target decides.
    folds : int, default 5
        The number of cross-validation folds.
    loss : {"log", "zero_one", "brier", "squared", "absolute"}, optional
        By default "log" for a classifier ("zero_one" if it gives no probabilities), and otherwise "squared".
    seed : int, default 0
        Fixes the result.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core.

    Returns
    -------
    SelectionCurve
        The error at each number of columns, and the `chosen` columns.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescompare as bc
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> y = 3 * X[:, 1] + 2 * X[:, 4] + rng.normal(size=200)
    >>> bc.selection_curve(X, y, k=3).chosen
    ['x1', 'x4']
    """
    refuse_exposure([model], "selection_curve")
    rows = Rows.of(X, y, classify=wants_classes(task) if model is None else classifies([model]))
    if model is None:
        model = LinearRegression() if rows.classes is None else LogisticRegression()
    categorical, rng = getattr(model, "categorical", None), np.random.default_rng(seed)
    classify, data = rows.classes is not None, rows.dataset(categorical)
    loss_function = loss_named(
        loss or ("log" if classify and with_probabilities([model]) else None), classify
    )
    most = min(len(data.schema.names), DEFAULT_MAX_COLUMNS if k is None else k)
    ranking, splits = ranking_of(data, most, score, method, rng), make_folds(rows, folds, rng)

    def one_fold(fold: tuple[Array, Array], rng: np.random.Generator) -> Array:
        train, test = fold
        order = order_columns(data.take(train), most, score, method, rng)[0]
        losses = [loss_function.pointwise(rows.y[test], without_columns(rows.take(train), len(test)))]
        for size in range(1, most + 2):
            kept = rows.with_columns(np.sort(order[:size]), categorical) if size <= most else rows
            predict = fit(model, kept.take(train), rng, loss_function.labels_only)
            losses.append(loss_function.pointwise(rows.y[test], predict(kept.take(test))))
        return np.column_stack(losses)

    losses = np.concatenate(run_seeded(one_fold, splits, seed=rng, n_jobs=n_jobs, label="Folds"))
    return SelectionCurve(ranking, losses, loss_function)
