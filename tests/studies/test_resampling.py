import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import bayescompare as bc
from bayescompare.studies.refitting.fits import IMPOSSIBLE
from bayescompare.studies.refitting.resampling import cross_predict, make_folds
from bayescompare.studies.refitting.rows import Rows


def mixed_table(rows=60):
    rng = np.random.default_rng(0)
    y = rng.choice(["no", "yes"], rows)
    size = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(y == "yes"))
    town = [f"t{code}" if code else None for code in rng.geometric(0.2, rows) - 1]  # many rare levels
    return pd.DataFrame({"size": size, "town": town, "flag": rng.random(rows) < 0.5}), y


@pytest.mark.filterwarnings("ignore::bayescompare.support.errors.DataNote")
@pytest.mark.parametrize(
    "model", [bc.NaiveBayes(), bc.LogisticRegression(), bc.LogisticRegression("laplace")]
)
def test_a_fold_learns_only_from_its_training_rows(model):
    X, y = mixed_table()
    rows = Rows.of(X, y)
    folds = make_folds(rows, 3, np.random.default_rng(0))
    for (train, test), found in zip(folds, cross_predict(model, rows, folds), strict=True):
        by_hand = clone(model).fit(X.iloc[train], y[train]).predict_log_proba(X.iloc[test])
        np.testing.assert_allclose(found, by_hand, atol=1e-9)


@pytest.mark.parametrize("model", [bc.LogisticRegression(), LogisticRegression()])
def test_a_class_that_training_lacks_keeps_its_column(model):
    rows = Rows.of(*load_iris(return_X_y=True))
    [found] = cross_predict(model, rows, [(np.flatnonzero(rows.y != 1), np.array([0, 149]))])
    assert found.argmax(axis=1).tolist() == [0, 2] and found[:, 1] == pytest.approx(IMPOSSIBLE)


@pytest.mark.parametrize("seed", range(5))
def test_folds_and_subsets_are_stratified(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1, 2], rng.integers(2, 90, 3)))
    rows = Rows.of(np.zeros((len(y), 1)), y, classify=True)
    tests = [test for _, test in make_folds(rows, 5, rng)]
    assert sorted(np.concatenate(tests)) == list(range(len(y)))
    assert np.ptp([np.bincount(y[test], minlength=3) for test in tests], axis=0).max() <= 1
    counts = np.eye(3)[y[rows.shuffled_order(rng)]].cumsum(axis=0)
    assert counts[2].tolist() == [1, 1, 1]
    assert np.abs(counts - np.outer(np.arange(len(y)) + 1, np.bincount(y) / len(y))).max() < 2.5


def studies(**options):
    X, y = load_iris(return_X_y=True)
    tree, ridge = DecisionTreeClassifier(max_features=1), bc.LogisticRegression(bc.Gaussian(1.0))
    world = bc.Simulation(lambda x: x**2, lambda rng, n: rng.random(n), 0.1)
    return [
        bc.bias_variance(tree, X, y, rounds=20, **options).table,
        bc.bias_variance(ridge, X, y, rounds=20, loss="log", **options).table,
        bc.bias_variance(bc.LinearRegression(), world, rounds=10, **options).table,
        bc.learning_curves({"tree": tree, "nb": bc.NaiveBayes()}, X, y, sizes=3, rounds=4, **options).table,
        bc.estimate_error(tree, X, y, rounds=10, folds=3, **options).table,
        bc.selection_curve(X, y, model=tree, folds=3, **options).table,
    ]


def test_a_seed_repeats_and_another_differs():
    for first, again, other in zip(studies(), studies(), studies(seed=1), strict=True):
        assert first.equals(again) and not first.equals(other)


def test_worker_processes_give_identical_results():
    assert all(a.equals(b) for a, b in zip(studies(), studies(n_jobs=2), strict=True))


def test_a_dask_cluster_gives_identical_results():
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "protocol": "tcp://"}
    # Even without a dashboard the scheduler serves status pages; keep them on the loopback too.
    local |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(processes=False, **local) as cluster, distributed.Client(cluster):
        with joblib.parallel_config(backend="dask"):
            on_cluster = studies()
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 6
    assert all(a.equals(b) for a, b in zip(studies(), on_cluster, strict=True))


def test_polars_gives_what_pandas_gives():
    X, y = load_iris(return_X_y=True, as_frame=True)
    for model in (bc.NaiveBayes(), DecisionTreeClassifier()):
        tables = [bc.selection_curve(frame, y, model=model).table for frame in (X, pl.from_pandas(X))]
        assert tables[0].equals(tables[1])


def test_a_study_lets_no_warning_through_and_leaves_the_model_unfitted():
    model = LogisticRegression(max_iter=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        bc.estimate_error(model, *load_iris(return_X_y=True), rounds=2, folds=2)
        bc.estimate_error(bc.NaiveBayes(), *mixed_table(), rounds=2, folds=2)
    assert not hasattr(model, "coef_")


def test_gaussian_classes_follow_bayes_rule():
    means, covariances = [[0, 0], [1, 2]], [[[1, 0.5], [0.5, 1]], [[2, 0], [0, 0.5]]]
    world = bc.Simulation.gaussian_classes(means, covariances, [0.3, 0.7])
    X, y = world.sample(50_000)
    first, second = (multivariate_normal(m, c).pdf(X) for m, c in zip(means, covariances, strict=True))
    np.testing.assert_allclose(world.truth(X)[:, 1], 0.7 * second / (0.3 * first + 0.7 * second))
    np.testing.assert_allclose(np.cov(X[y == 0].T), covariances[0], atol=0.04)
    assert y.mean() == pytest.approx(0.7, abs=0.01)
