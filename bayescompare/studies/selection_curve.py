"""Held-out error against the number of columns kept, with the choice made inside each fold."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.studies.losses import Loss, loss_named
from bayescompare.studies.refitting.fits import classifies, fit
from bayescompare.studies.refitting.resampling import make_folds, run_seeded, standard_error
from bayescompare.studies.refitting.rows import Rows, wants_classes
from bayescompare.studies.selection import USUAL_MOST, FeatureRanking, order_columns, ranking_of
from bayescompare.support.arrays import Array
from bayescompare.support.results import Result
from bayescompare.support.words import counted, in_words, number


@dataclass(frozen=True, eq=False, repr=False)
class SelectionCurve(Result):
    ranking: FeatureRanking  # made on all the rows
    errors: Array  # for k = 1, 2, …
    standard_errors: Array
    all_columns_error: float
    loss: Loss

    @property
    def best_k(self) -> int:
        """The fewest columns whose error is within one standard error of the lowest."""
        lowest = self.errors.argmin()
        return int(np.argmax(self.errors <= self.errors[lowest] + self.standard_errors[lowest])) + 1

    @property
    def chosen(self) -> list[str]:
        return self.ranking.chosen[: self.best_k]

    @property
    def parts(self) -> list[Result]:
        return [self.ranking]

    @property
    def title(self) -> str:
        return f"Feature selection: held-out {self.loss.label} against k"

    @property
    def table(self) -> pd.DataFrame:
        table = self.ranking.table.drop(columns="se").reset_index().set_index("rank").rename_axis("k")
        return table.assign(error=self.errors, se=self.standard_errors)

    @property
    def findings(self) -> list[str]:
        k, lowest, total = self.best_k, int(self.errors.argmin()), len(self.ranking.names)
        return [
            f"Keep {counted(k, 'column')}: {in_words(self.chosen, 20)}.",
            f"That is the fewest whose {self.loss.label}, {number(self.errors[k - 1])}, is within one "
            f"standard error of the lowest, {number(self.errors[lowest])} at k = {lowest + 1}. "
            f"With all {total:,} it is {number(self.all_columns_error)}.",
            "Columns were chosen afresh inside each fold; the list is the choice on all the rows.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON."""
        steps = json.loads(self.table.reset_index().to_json(orient="records", double_precision=15))
        summary = {"chosen": self.chosen, "best_k": self.best_k, "all_columns_error": self.all_columns_error}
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
    """Cross-validate `model` (by default L2 logistic or ridge regression) on the best 1 to `k` columns."""
    rows = Rows.of(X, y, classify=wants_classes(task) if model is None else classifies([model]))
    if model is None:
        model = LinearRegression() if rows.classes is None else LogisticRegression()
    categorical, rng = getattr(model, "categorical", None), np.random.default_rng(seed)
    cost, data = loss_named(loss, rows.classes is not None), rows.dataset(categorical)
    most = min(len(data.schema.names), USUAL_MOST if k is None else k)
    ranking, splits = ranking_of(data, most, score, method, rng), make_folds(rows, folds, rng)

    def one_fold(fold: tuple[Array, Array], rng: np.random.Generator) -> Array:
        train, test = fold
        order = order_columns(data.take(train), most, score, method, rng)[0]
        losses = []
        for size in range(1, most + 2):
            kept = rows.with_columns(np.sort(order[:size]), categorical) if size <= most else rows
            predict = fit(model, kept.take(train), rng, cost.labels_only)
            losses.append(cost.pointwise(rows.y[test], predict(kept.take(test))))
        return np.column_stack(losses)

    losses = np.concatenate(run_seeded(one_fold, splits, seed=rng, n_jobs=n_jobs, label="Folds"))
    errors = losses.mean(axis=0)
    return SelectionCurve(ranking, errors[:-1], standard_error(losses)[:-1], float(errors[-1]), cost)
