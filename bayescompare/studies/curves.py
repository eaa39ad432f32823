"""Learning curves: would more rows change which model wins?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayescompare.data.simulation import Simulation
from bayescompare.studies.losses import Loss, loss_for
from bayescompare.studies.refitting.fits import classifies, fit
from bayescompare.studies.refitting.resampling import means_and_errors, run_seeded, split, standard_error
from bayescompare.studies.refitting.rows import Rows, rows_or_simulation
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.errors import ConvergenceError, InputError
from bayescompare.support.results import Result
from bayescompare.support.words import in_words, number

TRAINING_SHARE = 0.8
MOST_TEST_ROWS = 5000
# A curve is called level if its last change is, with 95% confidence, under this fraction of the error.
PLATEAU = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurves(Result):
    """Held-out error against the number of training rows. `learning_curves` returns it.

    Attributes
    ----------
    sizes : ndarray
        The training sizes, in ascending order.
    errors : dict of str to ndarray
        Each model's errors, of shape (rounds, sizes); NaN where it could not be fitted.
    loss : Loss
        The loss that was measured, with its `name` and `label`.
    failures : dict of str to str
        The error message of each model that could not be fitted at some size.
    cut_from : int or None
        The number of rows in the table, if the largest size is well below it.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table()
    >>> curves = bc.learning_curves({"nb": bc.NaiveBayes()}, X, y, sizes=[10, 100], rounds=3)
    >>> list(curves.table.columns), curves.errors["nb"].shape
    (['nb', 'nb se'], (3, 2))
    """

    sizes: Array
    errors: dict[str, Array]
    loss: Loss
    failures: dict[str, str]
    cut_from: int | None = None

    @property
    def title(self) -> str:
        return f"Learning curves: held-out {self.loss.label}"

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(means_and_errors(self.errors), index=pd.Index(self.sizes, name="rows"))

    @property
    def crossings(self) -> pd.DataFrame:
        """The last crossing of each pair of curves, where model `after` overtakes `before` at about `rows`.

        It is `clear` if each model leads somewhere on its own side, by a paired t test at the 5% level.
        """
        found = []
        for pair in combinations(self.errors, 2):
            differences = self.errors[pair[0]] - self.errors[pair[1]]
            usable = np.abs(differences.mean(axis=0)) > 0
            differences, sizes = differences[:, usable], self.sizes[usable]
            mean = differences.mean(axis=0)
            if len(changes := np.flatnonzero(mean[:-1] * mean[1:] < 0)):
                at = changes[-1]
                size = sizes[at] * (sizes[at + 1] / sizes[at]) ** (mean[at] / (mean[at] - mean[at + 1]))
                significant = _is_significant(differences)
                clear = bool((significant & (mean * mean[at] > 0)).any() and significant[at + 1 :].any())
                found.append((*(pair if mean[at] < 0 else pair[::-1]), float(size), clear))
        return pd.DataFrame(found, columns=["before", "after", "rows", "clear"]).astype({"clear": bool})

    @property
    def findings(self) -> list[str]:
        final = {name: errors[:, -1].mean() for name, errors in self.errors.items()}
        ranked = sorted(final, key=lambda name: np.nan_to_num(final[name], nan=np.inf))
        best = ranked[0]
        last = {name: errors[:, -1] for name, errors in self.errors.items() if not np.isnan(final[name])}
        tied = [name for name in ranked[1:] if name in last and not _is_significant(last[name] - last[best])]
        has = (
            f"has the lowest {self.loss.label},"
            if len(ranked) > 1
            else f"has a held-out {self.loss.label} of"
        )
        sentences = [
            f"With {self.sizes[-1]:,} rows, the fit of {best} {has} {number(final[best])}"
            + (f", though not clearly below that of {in_words(tied)}." if tied else "."),
            self._trend(best),
        ]
        if self.cut_from:
            sentences.append(f"The curves stop there, on samples of the table's {self.cut_from:,} rows.")
        sentences = [" ".join(sentences)]
        crossings = self.crossings.query("clear").sort_values(
            "after", key=lambda names: names.map(ranked.index)
        )
        for before, after, rows, _ in crossings.head(2).itertuples(index=False):
            sentences.append(f"{after} overtakes {before} at about {float(f'{rows:.2g}'):,.0f} rows.")
        if crossings.empty and len(ranked) > 1:
            sentences.append("No two curves cross by more than their Monte Carlo error.")
        for name, reason in self.failures.items():
            if np.isnan(self.errors[name].mean(axis=0)).all():
                sentences.append(f"{name} has no curve. {reason}")
            else:
                sentences.append(f"Sizes at which {name} could not be fitted are left blank.")
        return sentences

    def _trend(self, name: str) -> str:
        """Describe the curve's last step. A change that is not significant does not show that it is level."""
        before, after = self.errors[name][:, -2], self.errors[name][:, -1]
        if np.isnan(before).any():
            return f"It could not be fitted on {self.sizes[-2]:,} rows, so its trend is unknown."
        gain, margin, level = (before - after).mean(), _margin(before - after), before.mean()
        since = f"Since {self.sizes[-2]:,} rows"
        if abs(gain) + margin <= PLATEAU * level:
            return f"{since} it has changed by less than {PLATEAU:.0%}, so its curve is nearly level."
        moved = f"{since} it has {'fallen' if gain > 0 else 'risen'} by {number(100 * abs(gain) / level, 2)}%"
        if gain > margin:
            return f"{moved}{'' if self.cut_from else ', so more rows may help'}."
        if -gain > margin:
            return f"{moved}, so more rows have not helped this model."
        return f"{moved}, but the splits vary too much to tell whether more rows would help."


def _margin(differences: Array) -> Array:
    """Half the width of the 95% t interval for the mean over rounds."""
    return stdtrit(len(differences) - 1, 0.975) * standard_error(differences)


def _is_significant(differences: Array) -> Array:
    return np.abs(differences.mean(axis=0)) > _margin(differences)


def learning_curves(
    models: Mapping[str, Any] | Any,
    X: Any,
    y: Any = None,
    *,
    sizes: int | Sequence[int] = 8,
    rounds: int = 20,
    loss: str | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> LearningCurves:
    """Measure each model's held-out error against the number of training rows.

    In each round all models get the same nested, stratified training sets and the same test rows.

    Parameters
    ----------
    models : mapping of str to estimator, list of estimators, or estimator
        Bayescompare or scikit-learn models, all classifiers or all regressors. Without a mapping, each is
        named after its class.
    X : Simulation, array-like or data frame
        The source of the rows.
    y : array-like, optional
        The target of a table. Leave it out for a simulation.
    sizes : int or sequence of int, default 8
        The training sizes, or how many to space geometrically up to 80% of the rows.
    rounds : int, default 20
        The number of random splits, at least 2.
    loss : {"zero_one", "log", "brier", "squared", "absolute"}, optional
        By default "squared" for regressors and "zero_one" for classifiers, or "log" if one class has over 80%
        of a table's rows and all the models give probabilities.
    max_rows : int, optional
        If `sizes` is a count, they run up to at most 80% of this, which is 1,250 by default for a simulation.
        A test set has at most this many rows, and never over 5,000.
    seed : int, default 0
        Fixes the result.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core.

    Returns
    -------
    LearningCurves
        The errors at each size, and the `crossings` of the curves.

    Raises
    ------
    InputError
        If no model can be fitted at the largest size.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table()
    >>> models = {"logistic": bc.LogisticRegression(bc.Gaussian(0.5)), "nb": bc.NaiveBayes()}
    >>> curves = bc.learning_curves(models, X, y, sizes=[10, 50, 400], rounds=5)
    >>> curves.table.loc[400, ["logistic", "nb"]].idxmin()
    'logistic'
    """
    named = dict(models) if isinstance(models, Mapping) else _by_type(models)
    classify = classifies(named.values())
    data = rows_or_simulation(X, y, classify)
    loss_function = loss_for(loss, data, named.values(), classify)
    steps = _sizes(sizes, data, max_rows)
    tested = min(max_rows or MOST_TEST_ROWS, MOST_TEST_ROWS)

    def one_round(_: int, rng: np.random.Generator) -> tuple[Array, dict[str, str]]:
        train, test = split(data, rng, steps[-1], tested)
        errors, failures = np.full((len(named), len(steps)), np.nan), {}
        for at, size in enumerate(steps):
            subset = train.take(np.arange(size))
            for place, (name, model) in enumerate(named.items()):
                try:
                    errors[place, at] = loss_function.mean(
                        test.y, fit(model, subset, rng, loss_function.labels_only)(test)
                    )
                # A small training set may have no finite optimum.
                except (InputError, ConvergenceError) as error:
                    failures[name] = str(error)
        return errors, failures

    every = range(require_count("rounds", rounds, 2))
    done = run_seeded(one_round, every, seed=seed, n_jobs=n_jobs, label="Learning curves")
    errors = np.stack([errors for errors, _ in done], axis=1)
    failures = {name: reason for _, reasons in done for name, reason in reasons.items()}
    if np.isnan(errors[:, :, -1]).any(axis=1).all():
        raise InputError(next(iter(failures.values()), "No model gave a finite prediction."))
    cut_from = len(data) if isinstance(data, Rows) and len(data) > 1.5 * steps[-1] + 2 else None
    return LearningCurves(steps, dict(zip(named, errors, strict=True)), loss_function, failures, cut_from)


def _by_type(models: Any) -> dict[str, Any]:
    listed = list(models) if isinstance(models, list | tuple) else [models]
    named = {type(model).__name__: model for model in listed}
    if len(named) < len(listed):
        raise InputError("Two of the models are of one type; name them, as {name: estimator}.")
    return named


def _sizes(sizes: int | Sequence[int], data: Rows | Simulation, max_rows: int | None) -> Array:
    if isinstance(sizes, int | np.integer):
        rows, classes = max_rows or 1250, 0
        if isinstance(data, Rows):
            rows = min(len(data), max_rows or len(data))
            classes = 0 if data.classes is None else len(data.classes)
        largest = int(TRAINING_SHARE * rows)
        smallest = min(max(10, 3 * classes, largest // 200), max(largest // 3, classes, 2), largest - 1)
        if largest < 4:
            raise InputError(f"Learning curves need at least 5 rows, and there are {rows}.")
        return np.unique(
            np.geomspace(smallest, largest, require_count("sizes", sizes, 2)).round().astype(int)
        )
    steps = np.unique([require_count("each of sizes", size, 2) for size in sizes])
    if len(steps) < 2:
        raise InputError(f"sizes={sizes!r} is not valid; a curve needs at least two sizes.")
    return steps
