"""Other libraries' solvers, and the search for the quickest way that any reaches a given accuracy."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import glum
import numpy as np
import skglm
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time
from benchmarks.tables import Table

ACCURACY = 1e-6
MANY = 100_000

# From a tolerance, threads and a time budget: the coefficients, and the seconds that they took.
type Peer = Callable[[float, int, float], tuple[np.ndarray, float]]


def error(coef: np.ndarray, exact: np.ndarray, table: Table) -> float:
    """The largest gap in an effect per standard deviation, relative where the effect exceeds 1."""
    if np.size(coef) != np.size(exact):
        return np.inf
    scale = table.X[:5000].std(0) / (1 if table.classes else table.y.std())
    return float(np.max(np.abs(coef - exact) * scale / np.maximum(1, np.abs(exact) * scale)))


def loosest(error_at: Callable[[float], float]) -> tuple[float, float]:
    """Our loosest tolerance that is accurate enough, and the error that it leaves."""
    for tol in ACCURACY * 10.0 ** -np.arange(4):
        if (gap := error_at(tol)) <= ACCURACY:
            return tol, gap
    raise ArithmeticError(f"Our fit is still {gap:.0e} from the optimum at tol={tol:.0e}.")


def in_process(make: Callable[[float], object], table: Table) -> Peer:
    def run(tol: float, threads: int, budget: float) -> tuple[np.ndarray, float]:
        model = make(tol)
        with threadpool_limits(threads):
            seconds = best_time(lambda: model.fit(table.X, table.y), budget)
        return np.squeeze(model.coef_), seconds

    return run


@cache
def _adelie_process() -> subprocess.Popen:
    worker = Path(__file__).with_name("adelie_worker.py")
    command = [
        "uv",
        "run",
        "-q",
        "--no-project",
        "--isolated",
        "--with",
        "adelie",
        "python",
        "-I",
        str(worker),
    ]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=sys.stderr, text=True
    )


def adelie(table: Table, strengths: list[float]) -> Peer:
    folder = tempfile.TemporaryDirectory()
    np.savez(Path(folder.name, "table.npz"), X=table.X, y=table.y)

    def run(tol: float, threads: int, budget: float) -> tuple[np.ndarray, float]:
        files = {"table": f"{folder.name}/table.npz", "answer": f"{folder.name}/answer.npy"}
        # Its tolerance is on squared changes.
        options = {"strengths": strengths, "tol": tol**2, "threads": threads, "budget": budget}
        process = _adelie_process()
        signal.setitimer(signal.ITIMER_REAL, 0)  # a request cannot be abandoned halfway
        print(json.dumps(files | options | {"classes": table.classes}), file=process.stdin, flush=True)
        seconds = float(process.stdout.readline())
        return np.squeeze(np.load(files["answer"])), seconds

    return run


def fit_peers(table: Table, a: float, l1: bool) -> dict[str, Peer]:
    """Every solver of `loss + a·|w|` or `loss + a·w²/2`, the likeliest to be quick first."""
    rows, columns = table.X.shape
    makers: dict[str, Callable[[float], object]] = {}
    if table.classes:
        solvers = ["newton-cd-gram", "newton-cd"] if l1 else ["newton-cholesky", "lbfgs", "newton-cg"]
        if columns * (table.classes if table.classes > 2 else 1) > 500:  # a full Hessian is then slow
            solvers = solvers[1:] + solvers[:1] * (columns <= 1000)
        for solver in solvers:
            makers[f"scikit-learn {solver}"] = lambda tol, solver=solver: linear_model.LogisticRegression(
                alpha=a, l1_ratio=float(l1), solver=solver, tol=tol, max_iter=MANY
            )
    elif l1:
        for gram in [True, False] if rows > 20 * columns else [False, True][: 1 + (rows > columns)]:
            makers["scikit-learn" + " Gram" * gram] = lambda tol, gram=gram: linear_model.Lasso(
                a / rows, precompute=gram, tol=tol, max_iter=MANY
            )
        makers["skglm"] = lambda tol: skglm.Lasso(a / rows, tol=tol, max_iter=1000)
    else:
        for solver in ["cholesky", "sparse_cg", "lsqr"]:
            makers[f"scikit-learn {solver}"] = lambda tol, solver=solver: linear_model.Ridge(
                a, solver=solver, tol=tol
            )
    if table.classes == 2:
        makers["skglm"] = lambda tol: skglm.SparseLogisticRegression(
            a / rows, float(l1), tol=tol, max_iter=1000
        )
    if table.classes <= 2 and columns <= 1000:
        makers["glum"] = lambda tol: glum.GeneralizedLinearRegressor(
            family="binomial" if table.classes else "normal",
            alpha=a / rows,
            l1_ratio=float(l1),
            gradient_tol=tol,
        )
    peers = {name: in_process(make, table) for name, make in makers.items()}
    return peers | ({"adelie": adelie(table, [a])} if l1 and table.classes <= 2 else {})


@cache
def warm_up() -> None:
    """skglm compiles on first use, which is not counted."""
    X = np.random.default_rng(0).normal(size=(50, 3))
    for model in (
        skglm.Lasso(0.01),
        skglm.SparseLogisticRegression(0.01),
        skglm.SparseLogisticRegression(0.01, 0.0),
    ):
        model.fit(X, (X[:, 0] + X[:, 1] ** 2 > 0).astype(int))


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fastest(peers: dict[str, Peer], exact: np.ndarray, table: Table) -> tuple[str, float, float]:
    """The peer, its time and its error, at its loosest sufficient tolerance and better thread count.

    If none is accurate enough within 30 s, the nearest miss stands in.
    """
    best, miss = ("", np.inf, np.inf), ("", np.inf, np.inf)
    for name, run in peers.items():
        tol = 1e-3
        while tol > 1e-15:
            try:
                with _deadline(min(3 * best[1] + 0.1, 30)):
                    coef, seconds = run(tol, 1, 1e-9)
            except (TimeoutError, SystemError):  # Numba turns the first into the second
                break
            gap = error(coef, exact, table)
            if gap < miss[2]:
                miss = name, seconds, gap
            if seconds > 2 * best[1] + 0.01:  # a second thread cannot make up for that
                break
            if gap <= ACCURACY:
                repeats = (run(tol, threads, 0.2)[1] for threads in ((1, 2) if seconds < 1 else (2,)))
                best = min(best, (name, min(seconds, *repeats), gap), key=lambda entry: entry[1])
                break
            tol /= 100 if gap > 1e3 * ACCURACY and seconds > 0.5 else 10
    return best if best[0] else miss
