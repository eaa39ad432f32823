"""Deciding whether a target calls for classification or regression."""

from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.parsing.spelling import label_key, name_words
from bayescompare.data.targets import MAX_CLASSES
from bayescompare.support.arguments import require_option
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError, TooLargeError, listing

TASKS = ("classification", "regression")

_CLASS_NAMES = {"class", "classes", "label", "category", "type", "species", "group", "cluster", "digit"}
_AMOUNT_NAMES = {"count", "counts", "n", "num", "number", "total", "score", "rating", "age", "price", "size"}


def decide_task(y: pd.Series, task: str | None = None, why: str = "as asked") -> tuple[str, str]:
    """The task for a target with no missing values, and the reason for it. Raises if it is impossible.

    `why` is the reason to report when `task` is given.
    """
    require_option("task", task, (*TASKS, None))
    name, counts = str(y.name), y.value_counts(sort=False)
    counts = counts[counts > 0]
    if y.dtype.kind in "Mm":
        raise InputError(f"The target {name!r} holds dates. Turn them into numbers, such as days elapsed.")
    if len(counts) < 2:
        raise InputError(
            f"The target {name!r} is {listing(counts.index)} in every row, so there is nothing to "
            "predict: it needs at least two classes or values."
        )
    numeric = y.dtype.kind in "iuf"
    if task == "regression" and not numeric:
        raise InputError(
            f"Regression needs numbers, but the target {name!r} holds {listing(counts.index, 4)}."
        )
    if not task:
        task, why = _task_for_numbers(name, counts.sort_index()) if numeric else (TASKS[0], "it holds labels")
    if task == "classification":
        _require_classes(name, counts)
        return task, f"{name!r} is treated as {len(counts)} classes: {why}."
    return task, f"{name!r} is treated as an amount: {why}."


def find_class(label: object, y: pd.Series) -> Any:
    """The class of `y` that matches a `label` from the command line."""
    classes = sorted(y.unique().tolist())
    for key in (str, lambda value: label_key(str(value))):
        for candidate in classes:
            if key(candidate) == key(label):
                return candidate
    number = pd.to_numeric(str(label), errors="coerce")
    if number in classes:
        return classes[classes.index(number)]
    raise InputError(f"The target {y.name!r} has no class {str(label)!r}, only {listing(classes)}.")


def _task_for_numbers(name: str, counts: pd.Series) -> tuple[str, str]:
    values, rows, words = counts.index.to_numpy(float), counts.to_numpy(), set(name_words(name))
    classification, regression = TASKS
    override = "(--task overrides this)"
    if len(values) == 2:
        return classification, "it has two values"
    if (values % 1).any():
        return regression, "it holds fractions"
    if rows.mean() < 3:
        return regression, "it holds numbers that seldom repeat"
    if words & _AMOUNT_NAMES:
        return regression, f"its name says so {override}"
    if words & _CLASS_NAMES and len(values) <= 100:
        return classification, f"its name says so {override}"
    if len(values) > 20:
        return regression, f"it has {len(values):,} different numbers"
    if _has_thin_upper_tail(rows):
        return regression, f"its whole numbers thin out towards the top, as counts and ratings do {override}"
    if len(values) > 5 and (values[0] not in (0, 1) or values[-1] > len(values) + 1):
        return regression, f"its whole numbers are not a list of codes such as 1, 2, 3 {override}"
    return classification, f"it has a few whole numbers that repeat {override}"


def _has_thin_upper_tail(rows: Array) -> bool:
    """Whether the frequencies are unimodal with a thin upper tail, allowing for Poisson noise."""
    peak, steps = rows.argmax(), np.diff(np.sqrt(rows))
    one_peak = (steps[:peak] > -1.5).all() and (steps[peak:] < 1.5).all()
    return bool(len(rows) >= 4 and one_peak and rows[-1] <= rows[peak] / 5)


def _require_classes(name: str, counts: pd.Series) -> None:
    if len(counts) > MAX_CLASSES:
        raise TooLargeError(
            f"The target {name!r} has {len(counts):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge the rare ones, or check that it is the right column."
        )
    if counts.max() == 1:
        raise InputError(
            f"Every row has its own value of the target {name!r}, so it cannot be learnt as classes. "
            "Check that it is the right column."
        )
