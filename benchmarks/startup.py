"""New processes, where imports and compiling count."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.harness import Row, best_time

LIMIT = 0.3
TABLE = (
    "import numpy as np; X = np.random.default_rng(0).normal(size=(500, 30)); y = X[:, 0] + X[:, 1] ** 2 > 1"
)
FIRST_FITS = {
    "logistic L2": ("LogisticRegression(bc.Gaussian(0.5))", "linear_model", "LogisticRegression()"),
    "logistic L1": (
        "LogisticRegression(bc.Laplace(1))",
        "linear_model",
        "LogisticRegression(l1_ratio=1, solver='newton-cd')",
    ),
    "ridge": ("LinearRegression(bc.Gaussian(0.5))", "linear_model", "Ridge()"),
    "lasso": ("LinearRegression(bc.Laplace(5), sigma=1)", "linear_model", "Lasso(0.01)"),
    "naive Bayes": ("NaiveBayes()", "naive_bayes", "GaussianNB()"),
}


def python(*arguments: str, budget: float = 8.0, **environment: str) -> float:
    command, environment = [sys.executable, *arguments], os.environ | environment
    return best_time(
        lambda: subprocess.run(command, check=True, capture_output=True, env=environment), budget
    )


def rows() -> Iterator[Row]:
    yield Row(
        "start", "import bayescompare", "the limit", python("-c", "import bayescompare", budget=0.5), LIMIT
    )
    yield Row("start", "--help", "the limit", python("-m", "bayescompare", "--help", budget=0.5), LIMIT)
    for case, (ours, module, theirs) in FIRST_FITS.items():
        script = f"{TABLE}; import bayescompare as bc; bc.{ours}.fit(X, y)"
        peer = python("-c", f"{TABLE}; from sklearn import {module} as sk; sk.{theirs}.fit(X, y)")
        with tempfile.TemporaryDirectory() as empty:
            cold = python("-c", script, budget=1e-9, NUMBA_CACHE_DIR=empty)
        yield Row(
            "first fit", case, "scikit-learn", python("-c", script), peer, f"{cold:.1f} s with no cache"
        )
