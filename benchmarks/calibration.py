"""Long checks that posteriors and scores are honest: `python -m benchmarks.calibration`. Prints Markdown.

Simulation-based calibration (Talts et al., 2018) draws the truth from the prior and data from the
truth; the truth's rank among posterior draws is then uniform. With shuffled labels there is nothing
to learn, so no model should beat the baseline. The tests run both briefly.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax
from sklearn.base import is_classifier

import bayescompare as bc
from bayescompare.comparison.candidates import baseline_problem
from bayescompare.support.quiet import collected_notes

type Simulated = tuple[Any, Any, Any, str, np.ndarray]  # the model, X, y, a variable and its true value

RAW: dict[str, Any] = {"standardize": False, "fit_intercept": False}  # so that the whole prior is proper
SHAPES = {"tall": (200, 5), "wide": (30, 60)}
SHUFFLED = list(product(SHAPES, ["classification", "regression"], ["gaussian", "laplace"]))


def _weights(rng: np.random.Generator, prior: Any, shape: tuple[int, ...]) -> np.ndarray:
    if not prior.l1:
        return rng.normal(0, prior.sd, shape)
    proposals = rng.laplace(0, prior.scale, 100 * np.prod(shape))
    kept = proposals[rng.random(len(proposals)) < np.exp(-prior.l2 * proposals**2)]
    return kept[: np.prod(shape)].reshape(shape)


def _columns(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))


def _linear(prior: Any, rows: int, columns: int, rng: np.random.Generator) -> Simulated:
    X, truth = _columns(rng, rows, columns), _weights(rng, prior, (columns,))
    return bc.LinearRegression(prior, sigma=2.0, **RAW), X, rng.normal(X @ truth, 2.0), "coef", truth


def _logistic(prior: Any, rows: int, columns: int, rng: np.random.Generator) -> Simulated:
    X, truth = _columns(rng, rows, columns), _weights(rng, prior, (columns,))
    return bc.LogisticRegression(prior, **RAW), X, X @ truth > rng.logistic(size=rows), "coef", truth


def _softmax(prior: Any, rows: int, columns: int, rng: np.random.Generator) -> Simulated:
    X, truth = _columns(rng, rows, columns), _weights(rng, prior, (3, columns))
    y = rng.multinomial(1, softmax(X @ truth.T, axis=1)).argmax(1)
    return bc.LogisticRegression(prior, **RAW), X, y, "coef", truth - truth.mean(0)  # as it is shown


def _poisson(prior: Any, rows: int, columns: int, rng: np.random.Generator) -> Simulated:
    X, truth = _columns(rng, rows, columns), _weights(rng, prior, (columns,))
    return bc.PoissonRegression(prior, **RAW), X, rng.poisson(np.exp(X @ truth)), "coef", truth


def _counts(rng: np.random.Generator) -> Simulated:
    truth, y = rng.dirichlet([2, 2, 2], 2), rng.random(20) < rng.beta(2, 2)
    X = pd.DataFrame({"x": rng.multinomial(1, truth[y.astype(int)]).argmax(1)})
    return bc.NaiveBayes(categorical={"x": [0, 1, 2]}), X, y, "level_probability", truth


SIMULATIONS: dict[str, Callable[[np.random.Generator], Simulated]] = {
    "logistic, Gaussian": partial(_logistic, bc.Gaussian(sd=2.0), 30, 3),
    "logistic, Laplace, wide": partial(_logistic, bc.Laplace(scale=0.5), 10, 15),
    "softmax, Laplace": partial(_softmax, bc.Laplace(scale=1.0), 30, 2),
    "Poisson, Laplace": partial(_poisson, bc.Laplace(scale=0.4), 12, 3),
    "ridge": partial(_linear, bc.Gaussian(sd=1.0), 10, 3),
    "lasso, wide": partial(_linear, bc.Laplace(scale=1.0), 8, 12),
    "elastic net": partial(_linear, bc.Elastic(1.0, 0.5), 10, 3),
    "naive Bayes, counts": _counts,
}


def ranks(simulate: Callable[[np.random.Generator], Simulated], rounds: int) -> np.ndarray:
    """Rounds × quantities in (0, 1): the truth's rank in each parameter, and in distance from the mean."""
    rng, found = np.random.default_rng(0), []
    while len(found) < rounds:
        model, X, y, variable, truth = simulate(rng)
        if is_classifier(model) and len(set(y)) < max(2, len(np.atleast_2d(truth))):
            continue  # choosing on the data alone leaves the ranks uniform
        with collected_notes():
            posterior = bc.sample(model, X, y, draws=800, seed=len(found), extend=False)
        values = np.vstack([truth.ravel(), posterior.reported[variable][::4].reshape(-1, truth.size)])
        distance = np.square(stats.zscore(values)).sum(1)  # shows a posterior that is too wide or narrow
        values = np.column_stack([values, distance])
        found.append(((values[1:] < values[0]).sum(0) + rng.random(values.shape[1])) / len(values))
    return np.array(found)


def uniformity(found: np.ndarray) -> float:
    """The smallest Kolmogorov-Smirnov p-value, times the number of quantities."""
    return min(1.0, found.shape[1] * min(stats.kstest(column, "uniform").pvalue for column in found.T))


def shuffled_gains(shape: str, task: str, prior: str, shuffles: int) -> tuple[np.ndarray, np.ndarray]:
    """For each shuffle, the model's elpd less the baseline's, and that difference's standard error."""
    rng = np.random.default_rng(0)
    X = _columns(rng, *SHAPES[shape])
    y, family = X[:, 0] + rng.normal(size=len(X)), bc.LinearRegression
    if task == "classification":
        y, family = y > np.median(y), bc.LogisticRegression
    gains = []
    for seed in range(shuffles):
        y = rng.permutation(y)
        posterior = bc.sample(family(prior), X, y, seed=seed)
        baseline = baseline_problem(posterior.problem.data).closed_form.held_out
        gains.append(posterior.loo().elpd_i.values - baseline.log_density)
    return np.sum(gains, axis=1), np.std(gains, axis=1) * np.sqrt(len(X))


@click.command(help=__doc__)
@click.option("--rounds", default=1000, show_default=True, help="Simulations for each model.")
@click.option("--shuffles", default=200, show_default=True, help="Shuffles for each model.")
def main(rounds: int, shuffles: int) -> None:
    passed = []
    print("| model | rounds | p-value of uniform ranks | passed |\n|---|---|---|---|")
    for name, simulate in SIMULATIONS.items() if rounds else ():
        p_value = uniformity(ranks(simulate, rounds))
        passed.append(p_value > 0.01 / len(SIMULATIONS))
        print(f"| {name} | {rounds} | {p_value:.3f} | {passed[-1]} |", flush=True)
    print("\n| shuffled labels | wins by 2 se | mean gain | passed |\n|---|---|---|---|")
    for case in SHUFFLED if shuffles else ():
        gain, se = shuffled_gains(*case, shuffles)
        wins = (gain > 2 * se).sum()
        passed.append(wins <= shuffles / 20 and gain.mean() <= 0)
        mean = f"{gain.mean():.2f} ± {stats.sem(gain):.2f}"
        print(f"| {', '.join(case)} | {wins} of {shuffles} | {mean} | {passed[-1]} |", flush=True)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
