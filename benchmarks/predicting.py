"""`predict_proba` on one row and on a million, against scikit-learn."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import bayescompare as bc
from benchmarks.harness import Row, best_time, peer_time
from benchmarks.tables import simulated


def predicting_row(case: str, ours: object, theirs: object, X: np.ndarray) -> Row:
    times = best_time(lambda: ours.predict_proba(X), 0.5), peer_time(lambda: theirs.predict_proba(X), 0.5)
    gap = np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).max()
    return Row(
        "predict_proba", f"{case}, {len(X):,} × {X.shape[1]}", "scikit-learn", *times, f"agree to {gap:.0e}"
    )


def rows() -> Iterator[Row]:
    logistic = (
        bc.LogisticRegression(bc.Gaussian(0.5), False),
        LogisticRegression(solver="newton-cholesky", tol=1e-10),
    )
    naive_bayes = bc.NaiveBayes(smoothing=0), GaussianNB(var_smoothing=0)
    for case, classes, models in (
        ("logistic", 2, logistic),
        ("softmax", 4, logistic),
        ("naive Bayes", 4, naive_bayes),
    ):
        table = simulated(1_000_000, 30, 0.5, False, classes)
        fitted = [model.fit(table.X[:2000], table.y[:2000]) for model in models]
        for X in table.X[:1], table.X:
            yield predicting_row(case, *fitted, X)
