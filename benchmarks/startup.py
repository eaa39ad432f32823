"""New processes, where imports and compiling count."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.harness import Row

LIMIT = 0.3
RUNS = 6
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


def python(*arguments: str, **environment: str) -> float:
    """Seconds for one process."""
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment
    )
    return time.perf_counter() - start


def rows() -> Iterator[Row]:
    starts = {
        "import bayescompare": ("-c", "import bayescompare"),
        "--help": ("-m", "bayescompare", "--help"),
    }
    for case, arguments in starts.items():
        yield Row("start", case, "the limit", min(python(*arguments) for _ in range(RUNS)), LIMIT)
    for case, (ours, module, theirs) in FIRST_FITS.items():
        script = f"{TABLE}; import bayescompare as bc; bc.{ours}.fit(X, y)"
        peer = f"{TABLE}; from sklearn import {module} as sk; sk.{theirs}.fit(X, y)"
        with tempfile.TemporaryDirectory() as empty:
            cold = python("-c", script, NUMBA_CACHE_DIR=empty)
        # In turn, so that a slow spell of the machine falls on both.
        times = zip(*((python("-c", script), python("-c", peer)) for _ in range(RUNS)), strict=True)
        yield Row("first fit", case, "scikit-learn", *map(min, times), f"{cold:.1f} s with no cache")
