"""Error against complexity: the trade-off of bias and variance, and where overfitting begins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.simulation import Simulation
from bayescompare.priors import Prior
from bayescompare.studies.bias_variance import SIMULATED_TRAINING_ROWS, BiasVariance, bias_variance
from bayescompare.studies.losses import Loss, loss_for
from bayescompare.studies.refitting.fits import classifies, fit, variants
from bayescompare.studies.refitting.resampling import means_and_errors, run_seeded, split
from bayescompare.studies.refitting.rows import Rows, rows_or_simulation
from bayescompare.studies.refitting.true_error import true_error
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.progress import track
from bayescompare.support.results import Result
from bayescompare.support.words import in_words, number


def _axis(parameter: str, values: list[Any]) -> pd.Index:
    """The swept values as a table's index. A prior with one strength is shown as its penalty."""
    if all(
        isinstance(value, Prior) and isinstance(getattr(value, "penalty", None), Real) for value in values
    ):
        penalties = pd.Index([value.penalty for value in values], name="penalty")
        if penalties.is_unique:
            return penalties
    return pd.Index([value if isinstance(value, Real) else str(value) for value in values], name=parameter)


def _shown(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, eq=False, repr=False)
class TradeOff(Result):
    """The bias-variance decomposition at each value of a parameter. `bias_variance_sweep` returns it.

    Attributes
    ----------
    axis : pandas.Index
        The values, named after the parameter. Priors with one strength each are shown as their penalties.
    results : list of BiasVariance
        The decomposition at each value.

    Examples
    --------
    >>> import bayescompare as bc
    >>> line = bc.Simulation(lambda x: 2 * x, lambda rng, n: rng.random(n), noise_sd=0.5)
    >>> priors = [bc.Gaussian(0.1), bc.Gaussian(100)]
    >>> model = bc.LinearRegression()
    >>> sweep = bc.bias_variance_sweep(model, line, parameter="prior", values=priors, rounds=10)
    >>> sweep.table["bias²"].is_monotonic_increasing  # a stronger penalty adds bias
    True
    """

    axis: pd.Index
    results: list[BiasVariance]

    @property
    def best(self) -> Any:
        """The value with the lowest risk."""
        return self.axis[np.argmin([result.risk for result in self.results])]

    @property
    def title(self) -> str:
        return f"Bias and variance against {self.axis.name}"

    @property
    def table(self) -> pd.DataFrame:
        columns = {}
        for part, label in (self.results[0].labels | {"risk": "risk"}).items():
            columns[label] = [getattr(result, part) for result in self.results]
            if part != "noise":
                columns[f"{label} se"] = [result.se[part] for result in self.results]
        return pd.DataFrame(columns, index=self.axis)

    @property
    def findings(self) -> list[str]:
        first, last, name = self.results[0], self.results[-1], self.axis.name
        moves = [
            f"{first.labels[part]} goes from {number(getattr(first, part))} to {number(getattr(last, part))}"
            for part in ("bias2", "variance")
        ]
        lowest = min(result.risk for result in self.results)
        return [
            f"The risk is lowest, {number(lowest)}, at {name} {_shown(self.best)}.",
            f"From {name} {_shown(self.axis[0])} to {_shown(self.axis[-1])}, {in_words(moves)}.",
        ]


def bias_variance_sweep(
    model: Any, X: Any, y: Any = None, *, parameter: str, values: Iterable[Any], seed: int = 0, **options: Any
) -> TradeOff:
    """Run `bias_variance` at each value of one parameter, on the same training sets.

    Parameters
    ----------
    model : estimator
        A bayescompare or scikit-learn classifier or regressor.
    X : Simulation, array-like or data frame
        The source of the training sets, as in `bias_variance`.
    y : array-like, optional
        The target of a table. Leave it out for a simulation.
    parameter : str
        The parameter to vary, as `model.set_params` names it. To vary a penalty, give "prior".
    values : iterable
        At least two values of the parameter.
    seed : int, default 0
        Fixes the result.
    **options : dict
        `n_train`, `rounds`, `loss`, `n_test` and `n_jobs`, passed to `bias_variance`.

    Returns
    -------
    TradeOff
        The decomposition at each value, and the `best` value.

    Examples
    --------
    >>> import bayescompare as bc
    >>> parabola = bc.Simulation(lambda x: x**2, lambda rng, n: rng.uniform(-1, 1, n), noise_sd=0.1)
    >>> model = bc.LinearRegression(bc.Flat())
    >>> sweep = bc.bias_variance_sweep(model, parabola, parameter="degree", values=[1, 2, 8], rounds=10)
    >>> int(sweep.best)
    2
    """
    listed = list(values)
    # Even with seed=None, every value must get the same training sets.
    seed = np.random.SeedSequence(seed).entropy  # type: ignore[assignment]
    models = track(variants(model, parameter, listed), f"Sweeping {parameter}")
    return TradeOff(
        _axis(parameter, listed), [bias_variance(each, X, y, seed=seed, **options) for each in models]
    )


@dataclass(frozen=True, eq=False, repr=False)
class Overfitting(Result):
    """Training, test and true error at each value of a parameter. `overfitting` returns it.

    Attributes
    ----------
    axis : pandas.Index
        The values, named after the parameter.
    errors : dict of str to ndarray
        The "training", "test" and, for a simulation, "true" errors, each of shape (rounds, values).
    loss : Loss
        The loss that was measured, with its `name` and `label`.

    Examples
    --------
    >>> import bayescompare as bc
    >>> line = bc.Simulation(lambda x: 2 * x, lambda rng, n: rng.random(n), noise_sd=0.5)
    >>> model = bc.LinearRegression(bc.Flat())
    >>> study = bc.overfitting(model, line, parameter="degree", values=[1, 6], rounds=5)
    >>> study.errors["true"].shape
    (5, 2)
    >>> int(study.best)
    1
    """

    axis: pd.Index
    errors: dict[str, Array]
    loss: Loss

    @property
    def judge(self) -> str:
        """The key of `errors` by which values are ranked: "true" for a simulation, and otherwise "test"."""
        return "true" if "true" in self.errors else "test"

    @property
    def overfits(self) -> Array:
        """For each value, whether another has a worse training error and a better true error."""
        training, true = self.errors["training"].mean(axis=0), self.errors[self.judge].mean(axis=0)
        margin = 1e-9 * true.min()  # differences this small are rounding error
        return ((training > training[:, None] + margin) & (true < true[:, None] - margin)).any(axis=1)

    @property
    def best(self) -> Any:
        """The value with the lowest true error, or on a real table the lowest test error."""
        return self.axis[self.errors[self.judge].mean(axis=0).argmin()]

    @property
    def title(self) -> str:
        return f"Overfitting: {self.loss.label} against {self.axis.name}"

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(means_and_errors(self.errors) | {"overfits": self.overfits}, index=self.axis)

    @property
    def findings(self) -> list[str]:
        name, lowest = self.axis.name, self.errors[self.judge].mean(axis=0).min()
        rule = f"a worse training error and a better {self.judge} error"
        where = in_words(map(_shown, self.axis[self.overfits]), 12)
        return [
            f"The {self.judge} error is lowest, {number(lowest)}, at {name} {_shown(self.best)}.",
            f"The model overfits at {name} {where}: for each, another value has {rule}."
            if where
            else f"No value overfits: none is beaten by another with {rule}.",
        ]


def overfitting(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    parameter: str,
    values: Iterable[Any],
    n_train: int | None = None,
    n_test: int | None = None,
    rounds: int = 50,
    loss: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Overfitting:
    """Measure the training, test and true error at each value of one parameter.

    A value overfits when another has a higher training error and a lower true error. The true error is known
    only for a simulation; on a table the test error takes its place. Each round draws one training set and
    one test set, which all the values share.

    Parameters
    ----------
    model : estimator
        A bayescompare or scikit-learn classifier or regressor.
    X : Simulation, array-like or data frame
        The source of the rows.
    y : array-like, optional
        The target of a table. Leave it out for a simulation.
    parameter : str
        The parameter to vary, as `model.set_params` names it.
    values : iterable
        At least two values of the parameter.
    n_train : int, optional
        The rows in each training set: by default 50 for a simulation, and 70% of a table.
    n_test : int, optional
        The rows in each test set: by default `n_train` for a simulation, and the rest of a table.
    rounds : int, default 50
        The number of training sets.
    loss : {"zero_one", "log", "brier", "squared", "absolute"}, optional
        By default "squared" for a regressor and "zero_one" for a classifier, or "log" if one class has over
        80% of a table's rows and the model gives probabilities.
    seed : int, default 0
        Fixes the result.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core.

    Returns
    -------
    Overfitting
        The errors, which values overfit, and the `best` value.

    Examples
    --------
    >>> import bayescompare as bc
    >>> parabola = bc.Simulation(lambda x: x**2, lambda rng, n: rng.uniform(-1, 1, n), noise_sd=0.1)
    >>> model = bc.LinearRegression(bc.Flat())
    >>> study = bc.overfitting(model, parabola, parameter="degree", values=[1, 2, 8], rounds=10)
    >>> study.overfits.tolist()
    [False, False, True]
    """
    listed, classify = list(values), classifies([model])
    models, data = variants(model, parameter, listed), rows_or_simulation(X, y, classify)
    loss_function, whole = (
        loss_for(loss, data, models, classify),
        len(data) if isinstance(data, Rows) else None,
    )
    default_size = SIMULATED_TRAINING_ROWS if whole is None else int(0.7 * whole)
    size = require_count("n_train", default_size if n_train is None else n_train, 1)
    tested = require_count("n_test", (whole or size) if n_test is None else n_test, 1)

    def one_round(_: int, rng: np.random.Generator) -> list[list[float]]:
        train, test = split(data, rng, size, tested)
        predictors = [fit(each, train, rng, loss_function.labels_only) for each in models]
        errors = [
            [loss_function.mean(rows.y, predict(rows)) for predict in predictors] for rows in (train, test)
        ]
        if isinstance(data, Simulation):
            errors.append([error for error, _ in true_error(predictors, data, loss_function, rng, 2000)])
        return errors

    every = range(require_count("rounds", rounds, 1))
    errors = np.stack(run_seeded(one_round, every, seed=seed, n_jobs=n_jobs, label="Overfitting"), axis=1)
    return Overfitting(
        _axis(parameter, listed), dict(zip(("training", "test", "true"), errors, strict=False)), loss_function
    )
