"""`fit` at a given strength, against the fastest peer that is accurate to 1e-6."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import bayescompare as bc
from benchmarks import peers
from benchmarks.harness import Row, best_time, peer_time
from benchmarks.tables import Table, tables

FAMILIES = {
    "logistic L2": (2, False),
    "logistic L1": (2, True),
    "softmax L2": (4, False),
    "softmax L1": (4, True),
    "ridge": (0, False),
    "lasso": (0, True),
}


def strength(table: Table, l1: bool) -> float:
    """For L2, scikit-learn's default. For L1, a twentieth of what zeroes every standardised weight."""
    if not l1:
        return 1.0
    targets = np.eye(table.classes)[table.y] if table.classes else table.y[:, None]
    return float(np.abs((targets - targets.mean(0)).T @ table.X / table.X.std(0)).max() / 20)


def our_model(table: Table, a: float, l1: bool) -> bc.LogisticRegression | bc.LinearRegression:
    prior = bc.Laplace(a) if l1 else bc.Gaussian(a / 2)
    if table.classes:
        return bc.LogisticRegression(prior, standardize=False)
    return bc.LinearRegression(prior, standardize=False, sigma=1)


def at_midpoint(peer: peers.Peer) -> peers.Peer:
    """Across an even number of classes, L1 leaves a shift free."""

    def run(*settings: float) -> tuple[np.ndarray, float]:
        coef, seconds = peer(*settings)
        return coef - np.median(coef, axis=0), seconds

    return run


def fit_row(family: str, table: Table, l1: bool) -> Row:
    a = strength(table, l1)
    model = our_model(table, a, l1)
    exact = np.squeeze(clone(model).set_params(tol=1e-12).fit(table.X, table.y).coef_)
    at_default = best_time(lambda: model.fit(table.X, table.y))
    tol, our_gap = peers.loosest(
        lambda tol: peers.error(
            np.squeeze(model.set_params(tol=tol).fit(table.X, table.y).coef_), exact, table
        )
    )
    model.set_params(tol=tol)
    ours = best_time(lambda: model.fit(table.X, table.y), 0.6)
    candidates = peers.fit_peers(table, a, l1)
    if l1 and table.classes > 2:
        candidates = {name: at_midpoint(peer) for name, peer in candidates.items()}
    name, theirs, gap = peers.fastest(candidates, exact, table)
    note = f"error {our_gap:.0e} against {gap:.0e}; {theirs / at_default:.1f} at our default tolerance"
    return Row("fit", f"{family}, {table.name}", name, ours, theirs, note + machine_limit(table, l1))


def machine_limit(table: Table, l1: bool) -> str:
    X = table.X
    if X.size < 1e6:
        return ""
    if table.classes or (l1 and X.shape[1] > 250):
        return f"; one pass {1e3 * best_time(lambda: X @ X[0], 0.1):.1f} ms"
    narrow = X if len(X) > X.shape[1] else X.T
    return f"; one XᵀX {1e3 * best_time(lambda: narrow.T @ narrow, 0.1):.0f} ms"


def naive_bayes_row(table: Table) -> Row:
    ours, theirs = bc.NaiveBayes(smoothing=0, var_smoothing=1e-9), GaussianNB()
    times = best_time(lambda: ours.fit(table.X, table.y)), peer_time(lambda: theirs.fit(table.X, table.y))
    note = f"variances agree to {np.abs(ours.var_ / theirs.var_ - 1).max():.0e}"
    return Row(
        "fit", f"naive Bayes, {table.name}", "scikit-learn", *times, note + machine_limit(table, False)
    )


def rows() -> Iterator[Row]:
    peers.warm_up()
    for family, (classes, l1) in FAMILIES.items():
        for table in tables(classes):
            yield fit_row(family, table, l1)
    for table in tables(4):
        yield naive_bayes_row(table)
