"""Predictions for new rows, averaged over the posterior a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from bayescompare.data.dataset import MISSING, Cells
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
    return np.concatenate([expected.mean(1) for expected in _expected(problem, run, cells)])


def predictive_intervals(problem: Problem, run: Run, cells: Cells, prob: float, seed: int) -> pd.DataFrame:
    if problem.data.classes is None:
        return _amount_intervals(problem, run, cells, prob, seed)
    return _class_intervals(problem, run, cells, prob, problem.data.classes)


def _amount_intervals(problem: Problem, run: Run, cells: Cells, prob: float, seed: int) -> pd.DataFrame:
    # One noise term a draw, shared by the rows, so that a row's interval does not depend on its company.
    row = Cells(np.full((1, cells.numbers.shape[1]), np.nan), np.full((1, cells.codes.shape[1]), MISSING))
    rng = np.random.default_rng(seed)
    noise = problem.simulate(rng, run.draws, row) - problem.expected(run.draws, row)
    columns = _mean_and_ends(
        problem, run, cells, lambda expected: [*interval(expected, prob), *interval(expected + noise, prob)]
    )
    return pd.DataFrame(columns.T, columns=["mean", "mean_lower", "mean_upper", "lower", "upper"])


def _class_intervals(problem: Problem, run: Run, cells: Cells, prob: float, classes: Array) -> pd.DataFrame:
    mean, lower, upper = _mean_and_ends(problem, run, cells, lambda expected: interval(expected, prob))
    columns = {"prediction": classes[mean.argmax(1)]}
    for at, label in enumerate(classes):
        name = f"p({label})"
        columns |= {name: mean[:, at], f"{name} lower": lower[:, at], f"{name} upper": upper[:, at]}
    return pd.DataFrame(columns)


def _mean_and_ends(
    problem: Problem, run: Run, cells: Cells, ends: Callable[[Array], Iterable[Array]]
) -> Array:
    """`predictive_mean` and then each of `ends`, from one pass over the rows."""
    stacked = np.hstack([[expected.mean(1), *ends(expected)] for expected in _expected(problem, run, cells)])
    if (exact := exact_prediction(problem, cells)) is not None:
        stacked[0] = exact
    return stacked


def _expected(problem: Problem, run: Run, cells: Cells) -> Iterator[Array]:
    classes = problem.data.classes
    blocks = list(row_blocks(len(cells), run.count * (1 if classes is None else len(classes)), 2**20))
    with progress("Predicting", total=len(blocks)) as task:
        for block in blocks or [slice(0)]:
            yield problem.expected(run.draws, cells.take(block))
            task.advance()
