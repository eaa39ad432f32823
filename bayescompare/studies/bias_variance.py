"""The bias-variance decomposition of the risk, estimated by refitting on many training sets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.simulation import Simulation
from bayescompare.studies.decompositions import DECOMPOSITIONS
from bayescompare.studies.losses import Loss, loss_named
from bayescompare.studies.refitting.bootstrap import BootstrapFits
from bayescompare.studies.refitting.fits import classifies, fit
from bayescompare.studies.refitting.resampling import batch_sizes, run_seeded
from bayescompare.studies.refitting.rows import Rows, rows_or_simulation
from bayescompare.support.arguments import require_count, require_option
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import InputError
from bayescompare.support.results import Result
from bayescompare.support.words import number

SIMULATED_TRAINING_ROWS = 50


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Result):
    """A model's risk, split into bias, variance and noise. `bias_variance` returns it.

    Attributes
    ----------
    bias2 : float
        The squared bias, or its analogue for 0-1 and log loss. On a real table it includes the noise, which
        cannot be separated from it there.
    variance : float
        The variance over training sets. For 0-1 loss it is the net effect on the error rate, which can be
        negative.
    noise : float
        The irreducible error; NaN on a real table.
    risk : float
        The expected loss on a new row.
    se : dict of str to float
        The Monte Carlo standard errors of the four values above and of `gap`, by name.
    disagreement : float or None
        For 0-1 loss, how often a fit differs from the majority vote of all fits.
    loss : Loss
        The loss that was decomposed, with its `name` and `label`.
    n_train : int
        The number of rows in each training set.
    rounds : int
        The number of training sets.

    Examples
    --------
    >>> import bayescompare as bc
    >>> line = bc.Simulation(lambda x: 2 * x, lambda rng, n: rng.random(n), noise_sd=0.5)
    >>> parts = bc.bias_variance(bc.LinearRegression(bc.Flat()), line, rounds=20, n_test=200)
    >>> parts.noise
    0.25
    >>> list(parts.table.index)
    ['bias²', 'variance', 'noise', 'risk', 'risk − sum']
    """

    bias2: float
    variance: float
    noise: float
    risk: float
    se: dict[str, float]
    disagreement: float | None
    loss: Loss
    n_train: int
    rounds: int

    @property
    def simulated(self) -> bool:
        """Whether the data came from a `Simulation`, so that the noise is known."""
        return not np.isnan(self.noise)

    @property
    def gap(self) -> float:
        """The risk minus the sum of its parts: a check, since a simulation measures the risk separately."""
        return self.risk - self.bias2 - self.variance - float(np.nan_to_num(self.noise))

    @property
    def labels(self) -> dict[str, str]:
        """The attributes that add up to the risk, each with its label in the table."""
        bias = DECOMPOSITIONS[self.loss.name].bias_name
        variance = "variance" if self.disagreement is None else "net variance"
        if self.simulated:
            return {"bias2": bias, "variance": variance, "noise": "noise"}
        return {"bias2": f"{bias} + noise", "variance": variance}

    @property
    def title(self) -> str:
        return f"Bias and variance of the {self.loss.label}, training on {self.n_train:,} rows"

    @property
    def table(self) -> pd.DataFrame:
        shown = self.labels | {"risk": "risk"} | ({"gap": "risk − sum"} if self.simulated else {})
        values = {
            "estimate": [getattr(self, part) for part in shown],
            "se": [self.se[part] for part in shown],
        }
        return pd.DataFrame(values, index=pd.Index(shown.values(), name="part"))

    @property
    def findings(self) -> list[str]:
        parts = " + ".join(f"{label} {number(getattr(self, part))}" for part, label in self.labels.items())
        sentences = [f"Over {self.rounds:,} training sets, the risk is {number(self.risk)}: {parts}."]
        if self.simulated:
            agrees = abs(self.gap) <= 4 * self.se["gap"] + 1e-9 * self.risk
            sentences.append(
                f"The risk was measured on new targets, and {'agrees' if agrees else 'does not agree'} "
                "with the sum within Monte Carlo error."
            )
        else:
            sentences.append(
                "On real rows the truth is unknown, so bias and noise cannot be separated. Training sets are "
                "bootstrap samples, and each row is predicted only by the fits that left it out."
            )
        if self.disagreement is not None:
            sentences.append(
                f"A fit differs from the majority vote {self.disagreement:.1%} of the time. That adds error "
                "where the majority is right and removes it where it is wrong; net variance is the balance."
            )
        return sentences


@dataclass(frozen=True)
class _Experiment:
    model: Any
    data: Rows | Simulation
    test: Rows
    truth: Array
    n_train: int
    loss: Loss
    weighted_fits: BootstrapFits | None

    def totals(self, rounds: int, rng: np.random.Generator) -> Array:
        """For each test point: the number of fits scored on it, and their summed losses and statistics."""
        summed: Any = 0.0
        for block in row_blocks(rounds, max(self.truth.size, self.n_train)):
            count = block.stop - block.start
            if isinstance(self.data, Simulation):
                predictions, targets, counted = self._simulated(self.data, count, rng)
            else:
                predictions, targets, counted = self._bootstrapped(self.data, count, rng)
            losses = self.loss.pointwise(targets, predictions)
            summaries = DECOMPOSITIONS[self.loss.name].summary(predictions, self.truth)
            summed += np.array([(counted * part).sum(axis=0) for part in (1.0, losses, *summaries)])
        return summed

    def _simulated(self, simulation: Simulation, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """Each fit's predictions, the targets to score them against, and a mask of the points to score."""
        trains = (Rows.simulated(simulation, rng, self.n_train)[0] for _ in range(count))
        predictions = self._fit_each(trains, rng)
        targets = np.array([simulation.draw_y(rng, self.truth) for _ in range(count)])
        return predictions, targets, np.ones(targets.shape)

    def _bootstrapped(self, rows: Rows, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
        drawn = rng.integers(len(rows), size=(count, self.n_train))
        counts = np.array([np.bincount(sample, minlength=len(rows)) for sample in drawn], dtype=float)
        predictions = self.weighted_fits.predict(counts) if self.weighted_fits else None
        if predictions is None:
            predictions = self._fit_each(map(rows.take, drawn), rng)
        left_out = counts == 0
        return (
            predictions,
            self.test.y,
            left_out if self.test.positions is None else left_out[:, self.test.positions],
        )

    def _fit_each(self, trains: Iterable[Rows], rng: np.random.Generator) -> Array:
        return np.array([fit(self.model, train, rng, self.loss.labels_only)(self.test) for train in trains])

    def parts(self, totals: Array) -> dict[str, Array]:
        """Each part at each test point that at least two fits predicted."""
        usable = totals[0] >= 2
        if usable.sum() < 2:
            raise InputError(
                "Too few rows were left out of the bootstrap samples; raise rounds or lower n_train."
            )
        fits, mean = totals[0, usable], (totals[1:, usable] / totals[0, usable]).T
        noise_sd = getattr(self.data, "noise_sd", None) or 0.0
        parts = DECOMPOSITIONS[self.loss.name].parts(mean[:, 1:], fits, self.truth[usable], noise_sd)
        gap = mean[:, 0] - parts["bias2"] - parts["variance"] - parts["noise"]
        return parts | {"risk": mean[:, 0], "gap": gap}


def bias_variance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_train: int | None = None,
    rounds: int = 500,
    loss: str | None = None,
    n_test: int = 4000,
    seed: int = 0,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Decompose a model's expected loss into bias, variance and noise, by refitting it many times.

    Parameters
    ----------
    model : estimator
        A bayescompare or scikit-learn classifier or regressor. It is copied, and not changed.
    X : Simulation, array-like or data frame
        A simulation gives new training sets and test points. A table gives bootstrap samples, and each row is
        predicted only by the fits that left it out.
    y : array-like, optional
        The target of a table. Leave it out for a simulation.
    n_train : int, optional
        The rows in each training set: by default 50 for a simulation, and as many as a table has.
    rounds : int, default 500
        The number of training sets, at least 3.
    loss : {"squared", "zero_one", "log"}, optional
        By default "squared" for a regressor and "zero_one" for a classifier.
    n_test : int, default 4000
        The number of simulated test points, or the most rows of a table to test on.
    seed : int, default 0
        Fixes the result.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core. The result does not depend on it.

    Returns
    -------
    BiasVariance
        The parts of the risk, with their Monte Carlo standard errors.

    Examples
    --------
    A straight line fitted to a parabola has far more bias than variance:

    >>> import bayescompare as bc
    >>> parabola = bc.Simulation(lambda x: x**2, lambda rng, n: rng.uniform(-1, 1, n), noise_sd=0.1)
    >>> parts = bc.bias_variance(bc.LinearRegression(bc.Flat()), parabola, rounds=30, n_test=500)
    >>> parts.bias2 > 5 * parts.variance
    True
    """
    classify, rng = classifies([model]), np.random.default_rng(seed)
    require_option("loss", loss, (None, *DECOMPOSITIONS))
    data, loss_function = rows_or_simulation(X, y, classify), loss_named(loss, classify)
    require_count("n_test", n_test, 2)
    if isinstance(data, Simulation):
        (test, truth), default_size = Rows.simulated(data, rng, n_test), SIMULATED_TRAINING_ROWS
    else:
        test, default_size = data.at_most(n_test, rng), len(data)
        truth = test.y if test.classes is None else np.eye(len(test.classes))[test.y]
    size = require_count("n_train", default_size if n_train is None else n_train, 1)
    weighted_fits = BootstrapFits.of(model, data, test) if isinstance(data, Rows) else None
    experiment = _Experiment(model, data, test, truth, size, loss_function, weighted_fits)
    batches = batch_sizes(require_count("rounds", rounds, 3))
    totals = run_seeded(experiment.totals, batches, seed=rng, n_jobs=n_jobs, label="Bias and variance")
    mean, se = _estimates(experiment, totals)
    noise = mean["noise"] if isinstance(data, Simulation) else np.nan
    bias2 = max(mean["bias2"], 0.0)
    return BiasVariance(
        bias2,
        mean["variance"],
        noise,
        mean["risk"],
        se,
        mean.get("disagreement"),
        loss_function,
        size,
        rounds,
    )


def _estimates(experiment: _Experiment, totals: list[Array]) -> tuple[dict[str, float], dict[str, float]]:
    """Means over the test points, and standard errors that cover both the points and the training sets.

    The second part is a delete-one jackknife over the batches of rounds.
    """
    whole = np.sum(totals, axis=0)
    parts, without = experiment.parts(whole), [experiment.parts(whole - batch) for batch in totals]
    mean, se = {}, {}
    for name, values in parts.items():
        from_rounds = (len(totals) - 1) * np.var([each[name].mean() for each in without])
        # The expected gap is 0 at every point, so the choice of points adds no error to it.
        from_points = 0.0 if name == "gap" else values.var(ddof=1) / len(values)
        mean[name], se[name] = float(values.mean()), float(np.sqrt(from_rounds + from_points))
        if se[name] < 1e-12 * abs(mean[name]):  # the part is constant, apart from rounding error
            se[name] = 0.0
    return mean, se
