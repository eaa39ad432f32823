"""`bc.sample` against nutpie's better setting, and `loo` against PyMC and ArviZ.

A sampler's cost is its seconds for 1,000 effective draws of its worst parameter, warm-up included and
compile time not. Ours also includes the fit and the diagnostics.
"""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import arviz as az
import nutpie
import pymc as pm
import xarray as xr
from sklearn import datasets

import bayescompare as bc
from bayescompare.posterior.inference_data import by_chain
from bayescompare.support.quiet import quiet
from benchmarks.harness import Row
from benchmarks.tables import Table, simulated

CHAINS = min(max(os.cpu_count() or 2, 2), 4)  # one a core, so that nutpie repeats no warm-up in turn


@dataclass
class Case:
    kind: str
    model: Any
    table: Table
    is_conjugate: bool = False

    def __str__(self) -> str:
        return f"{self.kind}, {self.table.name}"


def cases() -> Iterator[Case]:
    cancer = Table("breast cancer", *datasets.load_breast_cancer(return_X_y=True), 2)
    wine = Table("wine", *datasets.load_wine(return_X_y=True), 3)
    diabetes = Table("diabetes", *datasets.load_diabetes(return_X_y=True), 0)
    gaussian, laplace = bc.Gaussian(sd=1.0), bc.Laplace(scale=1.0)
    logistic, linear = bc.LogisticRegression, bc.LinearRegression
    yield Case("logistic, Gaussian", logistic(gaussian), cancer)
    yield Case("logistic, Laplace", logistic(laplace), cancer)
    yield Case("softmax, Gaussian", logistic(gaussian), wine)
    yield Case("lasso", linear(bc.Laplace(scale=0.2)), diabetes)
    yield Case("lasso", linear(bc.Laplace(scale=0.1)), simulated(100, 300, 0.0, False, 0))
    yield Case("5-class softmax, Laplace", logistic(laplace), simulated(2_000, 20, 0.5, False, 5))
    yield Case("logistic, Gaussian", logistic(gaussian), simulated(10_000, 50, 0.5, False, 2))
    yield Case("lasso", linear(bc.Laplace(scale=0.1)), simulated(10_000, 50, 0.5, False, 0))
    yield Case("logistic, Laplace", logistic(laplace), simulated(100_000, 20, 0.5, False, 2))
    yield Case("naive Bayes", bc.NaiveBayes(), wine, is_conjugate=True)


def cost(draw: Callable[[], xr.DataTree], names: list[str]) -> tuple[float, str]:
    """Seconds for 1,000 effective draws, and a note on the run."""
    start = time.perf_counter()
    trace = draw()
    seconds = time.perf_counter() - start
    ess = min(float(values.min()) for values in az.ess(trace, var_names=names).data_vars.values())
    return 1000 * seconds / ess, f"ESS {ess:,.0f} in {seconds:.2g} s"


def our_cost(case: Case) -> tuple[float, str]:
    X, y = case.table.X, case.table.y
    names = list(bc.sample(case.model, X, y).reported)  # and compiles
    costs = [
        cost(lambda seed=seed: bc.sample(case.model, X, y, seed=seed).idata, names) for seed in (1, 2, 3)
    ]
    return sorted(costs)[1]


def reported_names(case: Case, model: pm.Model) -> list[str]:
    return [name for name in case.model.problem(case.table.X, case.table.y).dims if name in model.named_vars]


def against_nutpie(case: Case) -> Row:
    model = case.model.to_pymc(case.table.X, case.table.y)
    compiled, (rows, columns) = nutpie.compile_pymc_model(model), case.table.X.shape
    settings = ["diag", "low_rank"] if rows > columns else ["diag"]  # low rank is far slower on wide tables
    costs = {
        setting: cost(
            lambda setting=setting: nutpie.sample(
                compiled, chains=CHAINS, seed=1, adaptation=setting, progress_bar=False, save_warmup=False
            ),
            reported_names(case, model),
        )
        for setting in settings
    }
    best, ours = min(costs, key=costs.__getitem__), our_cost(case)
    group = "sample, conjugate" if case.is_conjugate else "sample"
    return Row(group, str(case), f"nutpie {best}", ours[0], costs[best][0], f"{ours[1]}; {costs[best][1]}")


def _against_arviz(kind: str, model: Any, table: Table) -> Row:
    posterior = bc.sample(model, table.X, table.y)
    pymc_model = posterior.problem.to_pymc()
    states = by_chain(posterior.draws, posterior.chains, {"weight": ["weight_dim_0"]}, {})
    trace = xr.DataTree.from_dict({"posterior": states})
    posterior.loo([0])  # imports
    pm.compute_log_likelihood(trace.isel(draw=slice(2)), model=pymc_model, progressbar=False)  # compiles
    start = time.perf_counter()
    ours = posterior.loo().elpd
    middle = time.perf_counter()
    theirs = az.loo(pm.compute_log_likelihood(trace, model=pymc_model, progressbar=False)).elpd
    times = middle - start, time.perf_counter() - middle
    return Row("loo", f"{kind}, {table.name}", "PyMC and ArviZ", *times, f"elpd {ours:.2f}; {theirs:.2f}")


def rows() -> Iterator[Row]:
    with quiet():
        yield from map(against_nutpie, cases())
        logistic, lasso = (
            bc.LogisticRegression(bc.Gaussian(sd=1.0)),
            bc.LinearRegression(bc.Laplace(scale=0.1)),
        )
        yield _against_arviz("logistic", logistic, simulated(10_000, 50, 0.5, False, 2))
        yield _against_arviz("lasso", lasso, simulated(10_000, 50, 0.5, False, 0))
