"""Poisson regression: `fit` against the fastest peer at an accuracy of 1e-6, and `sample` against nutpie."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import PoissonRegressor

import bayescompare as bc
from bayescompare.support.quiet import quiet
from benchmarks import peers
from benchmarks.harness import Row, best_time
from benchmarks.sampling import Case, against_nutpie
from benchmarks.tables import Table, simulated

SHAPES = [
    (500, 30, 0.0, False),
    (10_000, 50, 0.9, True),
    (200_000, 100, 0.0, False),
    (5_000, 1_000, 0.0, False),
]


def counts(*shape: float) -> Table:
    """The log rate is half of a linear table's target, so the counts are somewhat overdispersed."""
    table = simulated(*shape, 0)
    return replace(table, y=np.random.default_rng(0).poisson(np.exp(1 + table.y / 2)))


def fit_row(table: Table, l1: bool) -> Row:
    X, y = table.X, table.y
    a = float(np.abs((y - y.mean()) @ X / X.std(0)).max() / 20) if l1 else 1.0
    model = bc.PoissonRegression(bc.Laplace(a) if l1 else bc.Gaussian(a / 2), standardize=False)
    exact = model.set_params(tol=1e-12).fit(X, y).coef_
    tol, error = peers.loosest(
        lambda tol: peers.error(model.set_params(tol=tol).fit(X, y).coef_, exact, table)
    )
    ours, alpha = best_time(lambda: model.set_params(tol=tol).fit(X, y), 0.6), a / len(y)
    makers = {
        "glum": lambda tol: GeneralizedLinearRegressor(
            family="poisson", alpha=alpha, l1_ratio=float(l1), gradient_tol=tol
        )
    }
    for solver in () if l1 else ("newton-cholesky", "lbfgs"):
        makers[f"scikit-learn {solver}"] = lambda tol, solver=solver: PoissonRegressor(
            alpha=alpha, solver=solver, tol=tol, max_iter=10_000
        )
    name, theirs, their_error = peers.fastest(
        {n: peers.in_process(make, table) for n, make in makers.items()}, exact, table
    )
    case = f"Poisson {'L1' if l1 else 'L2'}, {table.name}"
    return Row("fit", case, name, ours, theirs, f"error {error:.0e} against {their_error:.0e}")


def rows() -> Iterator[Row]:
    for l1 in False, True:
        yield from (fit_row(counts(*shape), l1) for shape in SHAPES)
    with quiet():
        for prior in bc.Gaussian(sd=1.0), bc.Laplace(scale=1.0):
            for shape in (500, 10, 0.5, False), (10_000, 50, 0.5, False):
                yield against_nutpie(
                    Case(f"Poisson, {type(prior).__name__}", bc.PoissonRegression(prior), counts(*shape))
                )
