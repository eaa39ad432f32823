"""Users' own models: sampling and scoring against PyMC and ArviZ, and a forest against scikit-learn's folds.

Each side runs twice and its second run counts, so both have PyTensor's cache. Compiling is included.
"""

import time
from collections.abc import Callable, Iterator

import arviz as az
import numpy as np
import pymc as pm
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

import bayescompare as bc
from bayescompare.support.quiet import quiet
from benchmarks.harness import Row
from benchmarks.tables import simulated


def robust(rows: int, columns: int) -> pm.Model:
    table = simulated(rows, columns, 0.5, False, 0)
    with pm.Model() as model:
        mean = pm.Normal("intercept", 0, 5) + table.X @ pm.Normal("slopes", 0, 1, shape=columns)
        pm.StudentT("y", nu=4, mu=mean, sigma=pm.HalfNormal("sigma", 2), observed=table.y)
    return model


def hierarchical(rows: int, groups: int) -> pm.Model:
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=rows)
    y = rng.normal(0, 0.5, groups)[group] + rng.normal(size=rows)
    with pm.Model() as model:
        effects = pm.Normal("z", shape=groups) * pm.HalfNormal("tau", 1)
        pm.Normal("y", pm.Normal("intercept", 0, 5) + effects[group], pm.HalfNormal("sigma", 2), observed=y)
    return model


def second_run[Out](work: Callable[[], Out]) -> tuple[float, Out]:
    work()
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def pymc_row(case: str, model: pm.Model) -> Row:
    def by_hand() -> float:
        trace = pm.sample(model=model, chains=4, random_seed=0, progressbar=False)
        az.summary(trace)
        return az.loo(pm.compute_log_likelihood(trace, model=model, progressbar=False)).elpd

    def ours() -> float:
        posterior = bc.sample(model)
        posterior.summary()
        return posterior.loo().elpd

    (our_time, our_score), (their_time, their_score) = second_run(ours), second_run(by_hand)
    note = f"elpd {our_score:.1f}; {their_score:.1f}"
    return Row("sample, summary and loo", case, "PyMC and ArviZ", our_time, their_time, note)


def forest_row(rows: int, columns: int) -> Row:
    table, forest = simulated(rows, columns, 0.5, False, 2), RandomForestClassifier(30, random_state=0)
    ours = second_run(lambda: bc.compare(table.X, table.y, {"forest": forest}, studies=False))[0]
    theirs = second_run(lambda: cross_val_predict(forest, table.X, table.y, cv=10, method="predict_proba"))[0]
    return Row("compare", f"forest, {table.name}", "cross_val_predict", ours, theirs)


def rows() -> Iterator[Row]:
    with quiet():
        yield pymc_row("Student-t, 500 × 10", robust(500, 10))
        yield pymc_row("Student-t, 5,000 × 30", robust(5000, 30))
        yield pymc_row("hierarchical, 1,000 rows in 80 groups", hierarchical(1000, 80))
        yield from (forest_row(*shape) for shape in [(500, 10), (5000, 30)])
