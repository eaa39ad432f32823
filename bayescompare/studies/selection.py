"""Ranking columns by how informative they are about the target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import Dataset
from bayescompare.studies.information.forward_selection import choose_iteratively
from bayescompare.studies.information.mutual import column_information, finite_columns
from bayescompare.studies.information.scores import held_out_accuracy, information_errors
from bayescompare.studies.losses import is_imbalanced
from bayescompare.studies.refitting.rows import Rows, sample_note, wants_classes
from bayescompare.support.arguments import require_count, require_option
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError
from bayescompare.support.results import Result
from bayescompare.support.words import counted, in_words, number

DEFAULT_MAX_COLUMNS = 20


@dataclass(frozen=True, eq=False, repr=False)
class FeatureRanking(Result):
    """Columns ranked by how informative they are about the target. `rank_features` returns it.

    Attributes
    ----------
    names : list of str
        Every column, in the table's order.
    scores : ndarray
        Each column's score on its own, in the order of `names`.
    errors : ndarray
        The standard errors of the scores.
    order : ndarray
        The positions of the chosen columns, best first.
    gains : ndarray or None
        With the iterative method, the information in nats that each chosen column added.
    measure : str
        What the scores measure, in words.
    floor : float
        The score of an uninformative column.
    sample_note : str
        A sentence that says so if only a sample of the rows was used; otherwise empty.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["mean symmetry", "worst area"])
    >>> bc.rank_features(X, y).table["rank"].to_dict()
    {'worst area': 1, 'mean symmetry': 2}
    """

    names: list[str]
    scores: Array
    errors: Array
    order: Array
    gains: Array | None
    measure: str
    floor: float
    sample_note: str = ""

    @property
    def chosen(self) -> list[str]:
        """The names of the chosen columns, best first."""
        return [self.names[position] for position in self.order]

    @property
    def title(self) -> str:
        return f"Columns by {self.measure}" if self.gains is None else "Columns by the information they add"

    @property
    def table(self) -> pd.DataFrame:
        columns = {"rank": np.arange(len(self.order)) + 1, "score": self.scores[self.order]}
        columns |= {"se": self.errors[self.order]} | ({} if self.gains is None else {"adds": self.gains})
        return pd.DataFrame(columns, index=pd.Index(self.chosen, name="column"))

    @property
    def findings(self) -> list[str]:
        best, useful = self.order[0], np.count_nonzero(self.scores - self.floor > 3 * self.errors)
        sample = [self.sample_note] * bool(self.sample_note)
        if not useful:
            unclear = f"Taken alone, no column's {self.measure} is clearly above chance."
            return [
                unclear,
                "This test needs many rows, so a model may still find the columns useful.",
                *sample,
            ]
        sentences = [
            f"Taken alone, {self.names[best]} says most about the target: its {self.measure} is "
            f"{number(self.scores[best])}.",
            f"The score is clearly above chance for {useful:,} of {counted(len(self.names), 'column')}.",
        ]
        top = np.argsort(-self.scores, kind="stable")[: min(len(self.order), useful)]
        if self.gains is not None and (skipped := [self.names[at] for at in top if at not in self.order]):
            sentences.append(f"Passed over, for adding less to the columns chosen: {in_words(skipped)}.")
        return sentences + sample


def order_columns(
    data: Dataset, count: int, score: str, method: str, rng: np.random.Generator
) -> tuple[Array, Array | None, Array, Array | None]:
    """The best `count` positions, their gains (if iterative), all scores, and their errors (for accuracy)."""
    require_option("score", score, ("mi", "accuracy"))
    require_option("method", method, ("top", "iterative"))
    columns = finite_columns(data.schema, data.cells)
    if not 1 <= require_count("k", count, 1) <= len(columns):
        raise InputError(f"k={count} is more than the {len(columns)} feature(s) of X; ask for fewer.")
    errors = None
    if score == "mi":
        scores = column_information(columns, data.y, rng)
    else:
        scores, errors = held_out_accuracy(columns, data.y, rng)
    order = np.argsort(-scores, kind="stable")
    if method == "top":
        return order[:count], None, scores, errors
    return *choose_iteratively(columns, data.y, int(order[0]), count), scores, errors


def rank_features(
    X: Any,
    y: Any = None,
    *,
    k: int | None = None,
    score: str = "mi",
    method: str = "top",
    task: str | None = None,
    max_rows: int | None = None,
    seed: int = 0,
) -> FeatureRanking:
    """Rank columns by how informative they are about the target, as `SelectFeatures` does.

    Parameters
    ----------
    X : array-like or data frame
        The columns.
    y : array-like
        The target.
    k : int, optional
        The number of columns to choose: by default all, or at most 20 with the iterative method.
    score : {"mi", "accuracy"}, default "mi"
        Mutual information, or the cross-validated accuracy of the column alone (R² for a numeric target).
    method : {"top", "iterative"}, default "top"
        "top" takes the `k` best scores. "iterative" takes the best, and then repeatedly the column that adds
        most information to those already chosen.
    task : {"classification", "regression"}, optional
        By default the target decides.
    max_rows : int, optional
        Use a stratified sample of at most this many rows.
    seed : int, default 0
        Fixes the result.

    Returns
    -------
    FeatureRanking
        Every column's score, and the `chosen` columns.

    Examples
    --------
    The iterative method passes over a duplicate:

    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["worst area", "worst texture"])
    >>> X["copy"] = X["worst area"]
    >>> "worst texture" in bc.rank_features(X, y, k=2).chosen
    False
    >>> "worst texture" in bc.rank_features(X, y, k=2, method="iterative").chosen
    True
    """
    rng = np.random.default_rng(seed)
    whole = Rows.of(X, y, classify=wants_classes(task))
    rows = whole.at_most(max_rows, rng)
    return replace(ranking_of(rows.dataset(), k, score, method, rng), sample_note=sample_note(rows, whole))


def ranking_of(
    data: Dataset, k: int | None, score: str, method: str, rng: np.random.Generator
) -> FeatureRanking:
    names = data.schema.names
    if k is None:
        k = max(1, len(names) if method == "top" else min(len(names), DEFAULT_MAX_COLUMNS))
    order, gains, scores, errors = order_columns(data, k, score, method, rng)
    if errors is None:
        errors = information_errors(finite_columns(data.schema, data.cells), data.y)
        measure, floor = "mutual information (nats)", 0.0
    elif data.classes is None:
        measure, floor = "held-out R²", 0.0
    elif is_imbalanced(data.y):
        measure, floor = "held-out balanced accuracy", 1 / np.count_nonzero(np.bincount(data.y))
    else:
        measure, floor = "held-out accuracy", np.bincount(data.y).max() / len(data)
    return FeatureRanking(list(names), scores, errors, order, gains, measure, floor)
