"""Predictions for new rows, averaged over the posterior a block of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.targets import class_position, read_classes, read_numbers, target_vector
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.runs import Run
from bayescompare.posterior.summaries import interval
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import progress


def exact_prediction(problem: BayesianModel, cells: Cells) -> Array | None:
    """The posterior predictive probabilities, where they have a closed form."""
    return problem.closed_form.predict(cells) if problem.closed_form else None


def predictive_mean(problem: Problem, run: Run, cells: Cells) -> Array:
    """The mean of y, or rows × classes probabilities."""
    exact = exact_prediction(problem, cells)
    if exact is not None:
        return exact
    return np.concatenate(
        [problem.expected(run.draws, cells.take(block)).mean(1) for block in _blocks(problem, run, cells)]
    )


def predictive_intervals(problem: Problem, run: Run, cells: Cells, prob: float, seed: int) -> pd.DataFrame:
    if problem.data.classes is None:
        return _amount_intervals(problem, run, cells, prob, seed)
    return _class_intervals(problem, run, cells, prob, problem.data.classes)


def _amount_intervals(problem: Any, run: Run, cells: Cells, prob: float, seed: int) -> pd.DataFrame:
    blocks, likelihood = [], problem.likelihood
    for block in _blocks(problem, run, cells):
        scores = problem.scores(run.draws, cells.take(block))
        expected = likelihood.mean(scores)
        lower, upper = interval(likelihood.simulate_each_row(seed, scores, run.draws), prob)
        if problem.is_discrete:
            lower, upper = np.floor(lower), np.ceil(upper)
        blocks.append([expected.mean(1), *interval(expected, prob), lower, upper])
    return pd.DataFrame(np.hstack(blocks).T, columns=["mean", "mean_lower", "mean_upper", "lower", "upper"])


def _class_intervals(problem: Problem, run: Run, cells: Cells, prob: float, classes: Array) -> pd.DataFrame:
    blocks = (problem.expected(run.draws, cells.take(block)) for block in _blocks(problem, run, cells))
    mean, lower, upper = np.hstack([[expected.mean(1), *interval(expected, prob)] for expected in blocks])
    if (exact := exact_prediction(problem, cells)) is not None:
        mean = exact
    columns = {"prediction": classes[mean.argmax(1)]}
    for at, label in enumerate(classes):
        name = f"p({label})"
        columns |= {name: mean[:, at], f"{name} lower": lower[:, at], f"{name} upper": upper[:, at]}
    return pd.DataFrame(columns)


def log_predictive(problem: Problem, run: Run, cells: Cells, y: Array) -> Array:
    """`log p(y | x, data)` of each row, where y is as the problem's `data.y`."""
    problem.require_targets(cells, y)
    blocks = _blocks(problem, run, cells)
    return np.concatenate(
        [problem.log_predictive(run.draws, cells.take(block), y[block]) for block in blocks]
    )


def new_targets(data: Dataset, y: Any, rows: int) -> Array:
    """The user's targets for new rows, as `data.y` holds the training rows'."""
    values = target_vector(y, rows)
    if data.classes is None:
        return read_numbers(values)
    codes, labels = read_classes(values) if rows else (np.empty(0, int), np.empty(0))
    return np.array([class_position(data.classes, label, "y") for label in labels.tolist()], dtype=int)[codes]


def _blocks(problem: Problem, run: Run, cells: Cells) -> Iterator[slice]:
    blocks = list(row_blocks(len(cells), run.count * max(1, problem.data.class_count), 2**20))
    with progress("Predicting", total=len(blocks)) as task:
        for block in blocks or [slice(0)]:
            yield block
            task.advance()
