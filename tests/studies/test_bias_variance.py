import numpy as np
import pytest
from scipy.special import entr, expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

import bayescompare as bc
from bayescompare.studies.decompositions import DECOMPOSITIONS
from bayescompare.studies.refitting.bootstrap import BootstrapFits
from bayescompare.studies.refitting.fits import fit
from bayescompare.studies.refitting.rows import Rows

WEIGHTS = np.array([1.0, -2.0, 0.5, 0.0])
LINEAR = bc.Simulation(lambda X: X @ WEIGHTS, lambda rng, n: rng.standard_normal((n, 4)), 1.5)
LOGISTIC = bc.Simulation(lambda X: expit(X @ WEIGHTS), LINEAR.draw_x)


def close(result, part, expected):
    return abs(getattr(result, part) - expected) < 4 * result.se[part]


def test_least_squares_matches_its_closed_form():
    result = bc.bias_variance(bc.LinearRegression(bc.Flat()), LINEAR, n_train=30, rounds=600)
    variance = 1.5**2 * (1 / 30 + (1 + 1 / 30) * 4 / (30 - 4 - 2))  # from the inverse Wishart's mean
    assert close(result, "variance", variance) and result.se["variance"] < 0.05 * variance
    assert result.bias2 < 0.005 and result.noise == pytest.approx(2.25)
    assert close(result, "risk", variance + 2.25)
    assert 0 < abs(result.gap) < 0.02  # measured apart, so near but not equal


@pytest.mark.parametrize(
    "model",
    [Ridge(alpha=10, fit_intercept=False), bc.LinearRegression(bc.Gaussian(5), False, fit_intercept=False)],
)
def test_ridge_matches_its_closed_form_on_a_fixed_design(model):
    design = np.random.default_rng(1).standard_normal((25, 4))
    world = bc.Simulation(LINEAR.truth, lambda rng, n: design if n == 25 else LINEAR.draw_x(rng, n), 1.5)
    result = bc.bias_variance(model, world, n_train=25, rounds=400)
    smoother = np.linalg.solve(design.T @ design + 10 * np.eye(4), design.T)
    assert close(result, "bias2", np.sum((smoother @ design @ WEIGHTS - WEIGHTS) ** 2))
    assert close(result, "variance", 1.5**2 * np.sum(smoother**2))


def test_noise_is_not_counted_as_bias():
    class Truth:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.sin(X)

    result = bc.bias_variance(Truth(), bc.Simulation(np.sin, lambda rng, n: rng.random(n), 1.0), rounds=40)
    assert (result.bias2, result.variance, result.noise) == (0, 0, 1)
    assert result.risk == pytest.approx(1, abs=0.02)


def test_zero_one_loss_is_bias_less_variance_where_the_majority_is_wrong():
    rule, class_a = DECOMPOSITIONS["zero_one"], np.array([[1.0, 0.0]])
    b_b_a = np.log([[[0.1, 0.9]], [[0.3, 0.7]], [[0.8, 0.2]]])
    parts = rule.parts(np.mean(rule.summary(b_b_a, class_a), axis=1).T, np.array([3]), class_a, 0.0)
    assert [parts[name][0] for name in ("bias2", "variance", "noise")] == pytest.approx([1, -1 / 3, 0])


def test_a_coin_has_the_known_zero_one_parts():
    world = bc.Simulation(lambda X: 0.8, LINEAR.draw_x)
    result = bc.bias_variance(DummyClassifier(strategy="stratified"), world, rounds=200, n_test=500)
    assert (result.bias2, result.noise) == pytest.approx((0, 0.2))
    assert close(result, "variance", 0.32 - 0.2) and close(result, "disagreement", 0.2)


def test_log_loss_parts_add_up_to_a_risk_measured_apart():
    result = bc.bias_variance(bc.LogisticRegression(bc.Gaussian(2.0)), LOGISTIC, rounds=100, loss="log")
    truth = LOGISTIC.draw_truth(np.random.default_rng(5), 200_000)[1]
    assert close(result, "noise", entr(truth).sum(axis=1).mean())
    assert min(result.bias2, result.variance) > 0.01 and close(result, "gap", 0)


def test_monte_carlo_errors_match_the_spread_over_seeds():
    model = bc.LinearRegression(bc.Gaussian(5.0))
    runs = [bc.bias_variance(model, LINEAR, rounds=40, n_test=500, seed=seed) for seed in range(25)]
    for part in ("bias2", "variance", "risk", "gap"):
        spread = np.std([getattr(run, part) for run in runs], ddof=1)
        assert 0.6 < np.mean([run.se[part] for run in runs]) / spread < 1.6


def test_real_rows_do_not_separate_bias_from_noise():
    X, y = load_diabetes(return_X_y=True)
    ours = bc.bias_variance(bc.LinearRegression(bc.Gaussian(0.05), standardize=False), (X, y), rounds=60)
    theirs = bc.bias_variance(Ridge(alpha=0.1), X, y, rounds=60)
    assert list(ours.table.index) == ["bias² + noise", "variance", "risk"] and np.isnan(ours.noise)
    assert (ours.bias2, ours.variance) == pytest.approx((theirs.bias2, theirs.variance), rel=1e-7)
    assert ours.risk == pytest.approx(ours.bias2 + ours.variance)
    assert ours.risk > np.mean((Ridge(alpha=0.1).fit(X, y).predict(X) - y) ** 2) * 1.03


@pytest.mark.parametrize(
    ("model", "load"),
    [
        (bc.LinearRegression(bc.Gaussian(3.0)), load_diabetes),
        (bc.LinearRegression(bc.Gaussian(sd=200), standardize=False, sigma=50), load_diabetes),
        (bc.LogisticRegression(bc.Gaussian(0.5)), load_breast_cancer),
        (bc.LogisticRegression(bc.Laplace(0.5)), load_breast_cancer),
        (bc.LinearRegression(bc.Elastic(0.1, 0.01), sigma=50), load_diabetes),
        (bc.LogisticRegression(bc.Gaussian(0.1), standardize=False), load_iris),
        (bc.LogisticRegression(bc.Gaussian([0.5, 1, 2, 4]), reference=1), load_iris),
    ],
)
def test_reweighted_fits_equal_single_fits(model, load):
    rng, rows = np.random.default_rng(0), Rows.of(*load(return_X_y=True))
    drawn = rng.integers(len(rows), size=(6, 100))
    counts = np.array([np.bincount(sample, minlength=len(rows)) for sample in drawn], dtype=float)
    singly = [fit(model, rows.take(sample), rng)(rows) for sample in drawn]
    np.testing.assert_allclose(BootstrapFits.of(model, rows, rows).predict(counts), singly, 1e-6, 1e-6)


def test_reweighting_steps_aside_where_it_would_differ():
    X, y = load_iris(return_X_y=True)
    rows, model = Rows.of(X, y), bc.LogisticRegression(bc.Gaussian(1.0))
    assert BootstrapFits.of(bc.LogisticRegression(), rows, rows) is None
    assert BootstrapFits.of(model, incomplete := Rows.of(np.where(X > 7, np.nan, X), y), incomplete) is None
    assert BootstrapFits.of(model, rows, rows).predict((y > 0)[None] * 1.0) is None


def test_a_sweep_trades_bias_for_variance():
    priors = [bc.Gaussian(penalty) for penalty in (0.01, 10, 100)]
    sweep = bc.bias_variance_sweep(bc.LinearRegression(), LINEAR, parameter="prior", values=priors, rounds=60)
    assert sweep.table["bias²"].is_monotonic_increasing and sweep.table["variance"].is_monotonic_decreasing
    assert list(sweep.table.index) == [0.01, 10, 100] and sweep.best == 0.01


@pytest.mark.parametrize(
    ("model", "world", "options", "message"),
    [
        (bc.NaiveBayes(), LINEAR, {}, "without noise_sd"),
        (Ridge(), LOGISTIC, {}, "with a noise_sd"),
        (Ridge, LINEAR, {}, "not an estimator"),
        (Ridge(), LINEAR, {"rounds": 1}, "rounds=1"),
        (Ridge(), LINEAR, {"loss": "log"}, "loss='log'"),
        (LinearSVC(), LOGISTIC, {"loss": "log"}, "no probabilities"),
        (bc.NaiveBayes(), bc.Simulation(LINEAR.truth, LINEAR.draw_x), {}, "class probabilities"),
        (Ridge(), bc.Simulation(lambda X: X, LINEAR.draw_x, 1), {}, "one value a row"),
    ],
)
def test_bad_input_names_its_cause(model, world, options, message):
    with pytest.raises(ValueError, match=message):
        bc.bias_variance(model, world, **options)
