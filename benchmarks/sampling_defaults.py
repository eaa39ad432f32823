"""The problems of `sampling`, against `pm.sample` and Bambi at their defaults, compile time included."""

from collections.abc import Iterator
from functools import partial

import bambi
import pandas as pd
import pymc as pm
from scipy.stats import zscore

import bayescompare as bc
from bayescompare.support.quiet import quiet
from benchmarks.harness import Row
from benchmarks.sampling import Case, cases, cost, our_cost, reported_names


def _bambi_model(case: Case) -> tuple[bambi.Model, list[str]]:
    """The nearest that Bambi has: a softmax has a reference class, and the lasso's prior holds σ fixed."""
    table, prior = case.table, case.model.prior
    frame = pd.DataFrame(zscore(table.X)).add_prefix("x")
    columns = list(frame)
    unit = 1 if table.classes else bc.sample(case.model, table.X, table.y).reported["sigma"].mean()
    name, width = (
        ("Laplace", {"b": prior.scale * unit}) if prior.l1 else ("Normal", {"sigma": prior.sd * unit})
    )
    model = bambi.Model(
        f"y ~ {' + '.join(columns)}",
        frame.assign(y=pd.Categorical(table.y) if table.classes > 2 else table.y),
        family={0: "gaussian", 2: "bernoulli"}.get(table.classes, "categorical"),
        priors={column: bambi.Prior(name, mu=0, **width) for column in columns},
    )
    return model, columns


def rows() -> Iterator[Row]:
    with quiet():
        for case in cases():
            ours, note = our_cost(case)
            model = case.model.to_pymc(case.table.X, case.table.y)
            peers = {"pm.sample": (partial(pm.sample, model=model), reported_names(case, model))}
            if not case.is_conjugate:  # Bambi has no naive Bayes
                formula_model, columns = _bambi_model(case)
                peers["Bambi"] = formula_model.fit, columns
            for peer, (draw, names) in peers.items():
                theirs, their_note = cost(partial(draw, random_seed=1, progressbar=False), names)
                yield Row(f"sample, against {peer}", str(case), peer, ours, theirs, f"{note}; {their_note}")
