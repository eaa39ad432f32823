"""Verification beside `pm.find_MAP`, and every family and prior verified on every reference table.

`pm.find_MAP` is timed once, compilation included, since a model is verified once.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from sklearn import datasets

import bayescompare as bc
from bayescompare.support.quiet import quiet
from bayescompare.verification.certificate import differences, largest
from benchmarks.harness import Row, best_time
from benchmarks.tables import simulated

DATA = Path(os.environ.get("BAYESCOMPARE_DATA", Path(__file__).parents[2] / "shared" / "data"))

# The target, then the columns that are not features.
TABLES = {
    "books/prostate": ["lpsa", "train"],
    "books/saheart": ["chd"],
    "books/spam": ["spam", "test"],
    "books/vowel": ["y", "is_train"],
    "uci/breast_cancer_ljubljana": ["Class"],
    "uci/breast_cancer_wisconsin": ["class", "id"],
    "uci/bupa": ["selector"],
    "uci/ionosphere": ["class"],
    "uci/lenses": ["contact-lenses"],
    "uci/lymphography": ["class"],
    "uci/pima": ["class"],
    "uci/promoters": ["class"],
    "uci/sonar": ["class"],
    "uci/voting": ["Class"],
}
PRIORS = [bc.Flat(), bc.Gaussian(0.5), bc.Laplace(2), bc.Elastic(1, 0.5), "gaussian", "laplace"]


def against_find_map(model: Any, X: Any, y: Any) -> tuple[float, str]:
    """The time that `pm.find_MAP` takes, and its error in the certificate's units."""
    problem = model.problem(X, y)
    best, pymc_model = problem.report(problem.mode), problem.to_pymc()
    start = time.perf_counter()
    with quiet():
        found = pm.find_MAP(model=pymc_model, progressbar=False)
    elapsed = time.perf_counter() - start
    error = largest(differences(problem, best, {"coef": np.asarray(found["coef"])}))
    return elapsed, f"theirs off by {error:.0e}"


def single_models() -> Iterator[Row]:
    cancer = datasets.load_breast_cancer(return_X_y=True)
    tall, wide = simulated(100_000, 50, 0.5, True, 2), simulated(100, 500, 0.5, False, 2)
    cases = [
        ("breast cancer, standardised", cancer, True),
        ("breast cancer, raw", cancer, False),
        ("100,000 × 50", (tall.X, tall.y), True),
        ("100 × 500", (wide.X, wide.y), True),
    ]
    for name, data, standardize in cases:
        for prior in (bc.Gaussian(0.5), bc.Laplace(1)):
            model = bc.LogisticRegression(prior, standardize)
            result = bc.verify(model, *data)
            ours = best_time(lambda model=model, data=data: bc.verify(model, *data))
            theirs, error = against_find_map(model, *data)
            note = f"{result.outcome} to {result.max_abs_diff:.0e}; {error}"
            yield Row(
                "a whole certificate", f"{name}, {type(prior).__name__}", "pm.find_MAP", ours, theirs, note
            )


def every_model(y: pd.Series) -> Iterator[tuple[Any, Any]]:
    """On a table of classes, linear regression takes the classes' positions as its target."""
    numeric = y.dtype.kind == "f"
    for prior in PRIORS:
        for standardize in (True, False):
            yield bc.LinearRegression(prior, standardize), y if numeric else pd.factorize(y)[0]
            if not numeric:
                yield bc.LogisticRegression(prior, standardize), y
    for variance in () if numeric else ("per_class", "shared"):
        for smoothing in (0, 1):
            yield bc.NaiveBayes(variance, smoothing), y


def sweep() -> Iterator[Row]:
    for name, set_aside in TABLES.items():
        if not (path := DATA / f"{name}.csv").exists():
            continue
        frame = pd.read_csv(path, na_values="?")
        X, y = frame.drop(columns=set_aside), frame[set_aside[0]]
        start = time.perf_counter()
        results = [bc.verify(model, X, target) for model, target in every_model(y)]
        ours = (time.perf_counter() - start) / len(results)
        outcomes = ", ".join(f"{n} {outcome}" for outcome, n in Counter(r.outcome for r in results).items())
        worst = max(result.max_abs_diff for result in results if result.outcome == "equal")
        family = bc.LinearRegression if y.dtype.kind == "f" else bc.LogisticRegression
        theirs, error = against_find_map(family(bc.Laplace(2)), X, y)
        note = f"{outcomes}; equal to {worst:.0e}; {error}"
        yield Row("the mean certificate of a table", name, "pm.find_MAP, Laplace prior", ours, theirs, note)


def rows() -> Iterator[Row]:
    yield from single_models()
    yield from sweep()
