"""`fit` that chooses its strength, against scikit-learn's CV estimators; the path, against adelie."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import sem
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import bayescompare as bc
from benchmarks import peers
from benchmarks.fits import our_model, strength
from benchmarks.harness import Row, best_time, peer_time
from benchmarks.tables import Table, simulated

SHAPES = [(500, 30, 0.0, False), (10_000, 50, 0.9, True), (2_000, 300, 0.5, False), (200, 1_000, 0.5, False)]
TEST_ROWS = 5_000
TABLES = 8  # of each shape: on any one, which of two good choices does better is luck


def logistic_cv(solver: str, l1_ratio: float) -> linear_model.LogisticRegressionCV:
    return linear_model.LogisticRegressionCV(l1_ratios=(l1_ratio,), solver=solver, scoring="neg_log_loss")


def contests(is_tall: bool) -> Iterator[tuple[str, int, object, list]]:
    """The name, the classes, our model, and scikit-learn's with each solver worth trying."""
    yield "ridge", 0, bc.LinearRegression(), [linear_model.RidgeCV(np.geomspace(1e-2, 1e5, 30))]
    yield "lasso", 0, bc.LinearRegression("laplace"), [linear_model.LassoCV()]
    smooth = [logistic_cv(solver, 0.0) for solver in ["lbfgs", "newton-cholesky"][: 1 + is_tall]]
    yield "logistic L2", 2, bc.LogisticRegression(), smooth
    yield "softmax L2", 3, bc.LogisticRegression(), smooth
    sparse = [logistic_cv("newton-cd" + "-gram" * is_tall, 1.0)]
    yield "logistic L1", 2, bc.LogisticRegression("laplace"), sparse


def held_out_loss(model: object, table: Table) -> float:
    model.fit(table.X[TEST_ROWS:], table.y[TEST_ROWS:])
    X, y = table.X[:TEST_ROWS], table.y[:TEST_ROWS]
    if table.classes:
        return float(-np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean())
    return float(np.mean((model.predict(X) - y) ** 2))


def choosing_row(name: str, shape: tuple, classes: int, ours: object, rivals: list) -> Row:
    tables = [simulated(shape[0] + TEST_ROWS, *shape[1:], classes, seed) for seed in range(TABLES)]
    X, y = tables[0].X[TEST_ROWS:], tables[0].y[TEST_ROWS:]
    ours.fit(X, y)  # the first call in a process is timed in `startup`
    our_time = best_time(lambda: ours.fit(X, y))
    pipelines = [make_pipeline(StandardScaler(), rival) for rival in rivals]
    times = [peer_time(lambda pipeline=pipeline: pipeline.fit(X, y)) for pipeline in pipelines]
    theirs = pipelines[int(np.argmin(times))]
    with threadpool_limits(1):
        excess = [100 * (held_out_loss(ours, table) / held_out_loss(theirs, table) - 1) for table in tables]
    note = f"held-out loss {np.mean(excess):+.3f}% ± {sem(excess):.3f}%"
    case = f"{name}, {shape[0]:,} × {shape[1]:,}"
    return Row("fit and choose", case, type(theirs[-1]).__name__, our_time, min(times), note)


def path_row(table: Table) -> Row:
    model = our_model(table, strength(table, l1=True), l1=True)

    def path(tol: float) -> object:
        return bc.penalty_path(model.set_params(tol=tol), table.X, table.y, full=True)

    exact = path(1e-12)
    tol, our_gap = peers.loosest(lambda tol: peers.error(path(tol).coef, exact.coef, table))
    our_time = best_time(lambda: path(tol))
    name, theirs, gap = peers.fastest(
        {"adelie": peers.adelie(table, exact.strengths.tolist())}, exact.coef, table
    )
    note = f"error {our_gap:.0e} against {gap:.0e}"
    return Row(
        "path", f"{'logistic' if table.classes else 'lasso'}, {table.name}", name, our_time, theirs, note
    )


def rows() -> Iterator[Row]:
    for shape in SHAPES:
        for name, classes, ours, rivals in contests(is_tall=shape[1] <= 50):
            yield choosing_row(name, shape, classes, ours, rivals)
    for shape in SHAPES:
        for classes in 0, 2:
            yield path_row(simulated(*shape, classes))
