"""Error estimates, Hoeffding's bound, overfitting and learning curves."""

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayescompare as bc
from bayescompare.studies.curves import LearningCurves
from bayescompare.studies.losses import LOSSES

OLS = bc.LinearRegression(bc.Flat())


def test_nearest_neighbour_on_noise_gives_the_textbook_figures():
    """Training error 0 and true error 1/2, where plain .632 would say 0.316."""
    world = bc.Simulation(lambda X: 0.5, lambda rng, n: rng.random((n, 2)))
    found = bc.estimate_error(KNeighborsClassifier(1), world, n_train=1000, rounds=20)
    assert found["training"] == 0 and found["true"] == pytest.approx(0.5)
    for method in ("hold-out", "k-fold", "out-of-bag", ".632+"):
        assert found[method] == pytest.approx(0.5, abs=0.08)


def test_as_many_folds_as_rows_is_leave_one_out():
    X, y = (part[:40] for part in load_diabetes(return_X_y=True))
    expected = -cross_val_score(Ridge(), X, y, cv=LeaveOneOut(), scoring="neg_mean_squared_error").mean()
    assert bc.estimate_error(Ridge(), X, y, folds=40, rounds=5)["k-fold"] == pytest.approx(expected)


def test_true_error_nears_the_bayes_error():
    world = bc.Simulation.gaussian_classes([[0], [2]], [[1]])
    found = bc.estimate_error(bc.NaiveBayes(), world, n_train=5000, rounds=5)
    assert found["true"] == pytest.approx(norm.cdf(-1), abs=0.003)
    low, high = found.hoeffding()
    assert low < found["true"] < high


def test_selection_inside_the_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 300)), np.arange(60) % 2
    model = make_pipeline(bc.SelectFeatures(10, score="accuracy"), bc.NaiveBayes())
    found = bc.estimate_error(model, X, y, rounds=10, folds=5)
    assert found["training"] < 0.25 and min(found["k-fold"], found["out-of-bag"]) > 0.38


def test_hoeffding_both_ways():
    assert bc.hoeffding_test_size(0.01) == 18_445  # ln(40) / 0.0002
    assert bc.hoeffding_interval(0.2, 1000) == pytest.approx((0.2 - 0.042947, 0.2 + 0.042947), abs=1e-6)
    assert bc.hoeffding_interval(0.0, 1, 0.99) == (0, 1)
    assert bc.hoeffding_test_size(0.1, models=10) == 300  # ln(400) / 0.02


@pytest.mark.parametrize("true", [0.05, 0.3, 0.5])
def test_hoeffding_interval_covers(true):
    low, high = np.array([bc.hoeffding_interval(wrong / 80, 80, 0.9) for wrong in range(81)]).T
    assert binom.pmf(np.arange(81), 80, true) @ ((low <= true) & (true <= high)) > 0.9


@pytest.mark.parametrize("loss", ["log", "squared", "absolute"])
def test_hoeffding_refuses_an_unbounded_loss(loss):
    with pytest.raises(ValueError, match="unbounded"):
        bc.hoeffding_interval(0.2, 100, loss=loss)
    with pytest.raises(ValueError, match="unbounded"):
        bc.hoeffding_test_size(0.1, loss=loss)


def test_overfitting_begins_past_the_true_degree():
    world = bc.Simulation(lambda x: x**3 + x**2, lambda rng, n: np.linspace(-2, 2, n), 1.0)
    found = bc.overfitting(OLS, world, parameter="degree", values=range(1, 7), n_train=20, rounds=100)
    table = found.table
    assert found.best == 3 and table["overfits"].tolist() == [False] * 3 + [True] * 3
    expected = 1 - (table.index[2:] + 1) / 20  # σ²(1 − p/n)
    assert (np.abs(table["training"].iloc[2:] - expected) < 4 * table["training se"].iloc[2:]).all()


def test_overfitting_on_real_rows_is_judged_by_the_test_error():
    X, y = load_iris(return_X_y=True)
    found = bc.overfitting(
        KNeighborsClassifier(), X, y, parameter="n_neighbors", values=[1, 9, 90], rounds=20
    )
    assert "true" not in found.table and found.table["overfits"].tolist() == [True, False, False]


def test_learning_curves_match_their_closed_forms_and_cross():
    world = bc.Simulation(lambda X: 0.5 * X[:, 0], lambda rng, n: rng.standard_normal((n, 8)), 1.0)
    sizes = np.array([20, 30, 60, 120])
    found = bc.learning_curves(
        {"ols": OLS, "mean": DummyRegressor()}, world, sizes=sizes, rounds=150, max_rows=500
    )
    expected = {"ols": (1 + 1 / sizes) * (1 + 8 / (sizes - 10)), "mean": 1.25 * (1 + 1 / sizes)}
    for name, curve in expected.items():
        assert (np.abs(found.table[name] - curve) < 4 * found.table[f"{name} se"]).all()
    [crossing] = found.crossings.itertuples()
    assert (crossing.before, crossing.after, crossing.clear) == ("mean", "ols", True)
    assert crossing.rows == pytest.approx(42, abs=8)  # where 8 / (n − 10) = 1/4


def test_a_crossing_within_noise_is_not_claimed():
    first, second = np.random.default_rng(3).random((2, 10, 2)) * 0.01
    gap = np.array([[0.1, -0.1], [-0.09, 0.09]] * 5)
    found = LearningCurves(np.array([10, 20]), {"a": first + gap, "b": second}, LOSSES["squared"], {})
    assert found.crossings["clear"].tolist() == [False] and "No two curves cross" in found.findings[1]


def test_models_share_their_subsets():
    found = bc.learning_curves(
        {"a": bc.NaiveBayes(), "b": bc.NaiveBayes()}, *load_iris(return_X_y=True), rounds=3
    )
    assert np.array_equal(found.errors["a"], found.errors["b"]) and found.crossings.empty


def test_sizes_without_a_fit_are_blank_and_no_fit_at_all_is_an_error():
    X, y = load_diabetes(return_X_y=True)
    found = bc.learning_curves({"ols": OLS}, X, y, sizes=[5, 100], rounds=2)
    assert found.table["ols"].isna().tolist() == [True, False] and "blank" in found.findings[-1]
    with pytest.raises(ValueError, match="no unique"):
        bc.learning_curves(OLS, X, y, sizes=[4, 5], rounds=2)
    with pytest.raises(ValueError, match="none to test"):
        bc.learning_curves(OLS, X, y, sizes=[50, 442])


def test_a_fault_in_our_estimator_inside_a_pipeline_is_not_called_bad_input(monkeypatch):
    monkeypatch.setattr(bc.LinearRegression, "_dataset", lambda *_: int("a fault"))
    X = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(ValueError, match="a fault") as raised:
        bc.estimate_error(make_pipeline(StandardScaler(), bc.LinearRegression()), X, X[:, 0])
    assert not isinstance(raised.value, bc.InputError)
