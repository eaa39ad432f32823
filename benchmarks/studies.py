"""Bias and variance beside mlxtend, and mutual information beside scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import entr
from scipy.stats import norm
from sklearn import datasets, linear_model
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.preprocessing import scale

import bayescompare as bc
from bayescompare.support.arrays import Array
from benchmarks.harness import Row, best_time, peer_time

ROUNDS = 200
COLUMNS = 20
# Our model, and scikit-learn's solvers of the same objective.
RIDGE = bc.LinearRegression(bc.Gaussian(0.5), standardize=False), [linear_model.Ridge(alpha=1.0)]
LOGISTIC = (
    bc.LogisticRegression(bc.Gaussian(0.5), standardize=False),
    [linear_model.LogisticRegression(solver=solver) for solver in ("lbfgs", "newton-cholesky")],
)

# Gives n rows of X and y, and the true information in each column.
type Distribution = Callable[[np.random.Generator, int], tuple[Array, Array, float]]


def rows() -> Iterator[Row]:
    yield from _bias_variance()
    yield from _mutual_information()


def _bias_variance() -> Iterator[Row]:
    """The same objective and training size. We predict every row in each round, and mlxtend its 30%."""
    from mlxtend.evaluate import bias_variance_decomp

    problems = {
        "ridge, diabetes 442 × 10": (RIDGE, datasets.load_diabetes(return_X_y=True)),
        "ridge, 2,000 × 20": (RIDGE, datasets.make_regression(2000, 20, noise=20, random_state=0)),
        "logistic, breast cancer 569 × 30": (LOGISTIC, datasets.load_breast_cancer(return_X_y=True)),
        "logistic, 2,000 × 20": (LOGISTIC, datasets.make_classification(2000, 20, random_state=0)),
        "softmax, iris 150 × 4": (LOGISTIC, datasets.load_iris(return_X_y=True)),
    }
    for case, ((model, peers), (X, y)) in problems.items():
        X, loss = scale(X), "mse" if case.startswith("ridge") else "0-1_loss"
        train, test = np.split(np.random.default_rng(0).permutation(len(y)), [int(0.7 * len(y))])
        ours = partial(bc.bias_variance, model, X, y, n_train=len(train), rounds=ROUNDS)
        parts = X[train], y[train], X[test], y[test]
        theirs = [partial(bias_variance_decomp, p, *parts, loss, ROUNDS, random_seed=0) for p in peers]
        found, (_, _, variance) = ours(), theirs[0]()
        note = f"variance {found.disagreement or found.variance:.3g} against {variance:.3g}"
        yield Row("bias and variance", case, "mlxtend", best_time(ours), min(map(peer_time, theirs)), note)


def _correlated(rng: np.random.Generator, n: int, rho: float) -> tuple[Array, Array, float]:
    y = rng.standard_normal(n)
    return (
        rho * y[:, None] + np.sqrt(1 - rho**2) * rng.standard_normal((n, COLUMNS)),
        y,
        -np.log1p(-(rho**2)) / 2,
    )


def _above_noise(means: Array, sd: float) -> float:
    """The information in a Normal whose mean is equally likely to be any of `means`."""
    grid = np.linspace(means.min() - 8 * sd, means.max() + 8 * sd, 2000)
    return trapezoid(entr(norm.pdf(grid[:, None], means, sd).mean(axis=1)), grid) - norm.entropy(scale=sd)


def _wave(rng: np.random.Generator, n: int) -> tuple[Array, Array, float]:
    X = rng.random((n, 1))
    truth = _above_noise(np.sin(2 * np.pi * (np.arange(500) + 0.5) / 500), 0.3)
    return X, np.sin(4 * np.pi * X[:, 0]) + 0.3 * rng.standard_normal(n), truth


def _bands(rng: np.random.Generator, n: int) -> tuple[Array, Array, float]:
    """No curve fits two parallel bands, so this takes the slowest of our estimators."""
    y = rng.random(n)
    X = y[:, None] + 0.5 * rng.integers(2, size=(n, COLUMNS)) + 0.1 * rng.random((n, COLUMNS))
    return X % 1, y, np.log(5)


def _shifted(rng: np.random.Generator, n: int, gap: float, classes: int = 2) -> tuple[Array, Array, float]:
    y = rng.integers(classes, size=n)
    return gap * y[:, None] + rng.standard_normal((n, COLUMNS)), y, _above_noise(gap * np.arange(classes), 1)


def _noisy_copy(rng: np.random.Generator, n: int, levels: int, kept: float) -> tuple[Array, Array, float]:
    y = rng.integers(levels, size=n)
    X = np.where(rng.random((n, COLUMNS)) < kept, y[:, None], rng.integers(levels, size=(n, COLUMNS)))
    return X, y, np.log(levels) - entr((1 - kept) / levels + kept * np.eye(levels)[0]).sum()


DISTRIBUTIONS: dict[str, Distribution] = {
    "independent numbers": partial(_correlated, rho=0.0),
    "Normal, ρ 0.5": partial(_correlated, rho=0.5),
    "Normal, ρ 0.95": partial(_correlated, rho=0.95),
    "sine and noise, one column": _wave,
    "two bands": _bands,
    "2 classes, 1 sd apart": partial(_shifted, gap=1.0),
    "2 classes, 3 sd apart": partial(_shifted, gap=3.0),
    "5 classes, 0.5 sd apart": partial(_shifted, gap=0.5, classes=5),
    "5 levels, noisy copy": partial(_noisy_copy, levels=5, kept=0.3),
}


def _mutual_information() -> Iterator[Row]:
    for n in (500, 10_000):
        for case, draw in DISTRIBUTIONS.items():
            rng, errors = np.random.default_rng(0), []
            while len(errors) < (200 if n == 500 else 40):
                X, y, truth = draw(rng, n)
                peer = mutual_info_regression if y.dtype.kind == "f" else mutual_info_classif
                ours = partial(bc.mutual_information, X, y)
                theirs = partial(peer, X, y, discrete_features=X.dtype.kind == "i", random_state=0)
                errors += list(np.column_stack([ours(), theirs()]) - truth)
            rmse = np.sqrt(np.mean(np.square(errors), axis=0))
            note = f"RMS error {rmse[0]:.4f} against {rmse[1]:.4f}, of {truth:.3f} nats"
            times = best_time(ours), peer_time(theirs)
            yield Row("mutual information", f"{case}, {n:,} rows", "scikit-learn", *times, note)
