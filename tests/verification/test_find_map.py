"""`find_map` on hand-made PyMC models, against closed forms and other libraries."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special
from sklearn import datasets, linear_model

import bayescompare as bc

SEPARABLE = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])


def regression(rows=60, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 3 + X[:, :3] @ [2, -1, 0.5] + rng.normal(size=rows)


def logistic(X, y, prior):
    with pm.Model() as model:
        w = prior("w", shape=X.shape[1])
        pm.Bernoulli("y", logit_p=pm.Flat("b") + X @ w, observed=y)
    return model


def linear(X, y, prior, sigma=1.0):
    with pm.Model() as model:
        sigma = pm.HalfFlat("sigma") if sigma is None else sigma
        pm.Normal("y", pm.Flat("b") + X @ prior(sigma), sigma, observed=y)
    return model


@pytest.mark.parametrize("standardised", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_breast_cancer_equals_scikit_learn(standardised, l1_ratio):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X = (X - X.mean(0)) / X.std(0) if standardised else X
    family = pm.Laplace if l1_ratio else pm.Normal
    mode = bc.find_map(logistic(X, y, lambda name, shape: family(name, 0, 1, shape=shape)))
    solver = "newton-cd" if l1_ratio else "newton-cholesky"
    peer = linear_model.LogisticRegression(alpha=1, l1_ratio=l1_ratio, solver=solver, tol=1e-13, max_iter=999)
    peer.fit(X, y)
    assert_allclose(mode["w"], peer.coef_[0], atol=1e-7)
    assert_array_equal(mode["w"] == 0, peer.coef_[0] == 0)


def test_laplace_at_any_location_and_scale_is_soft_thresholding():
    location, scale = np.array([0, 0.3, -7, 1e6, 2]), np.array([0.75, 3, 0.1, 1, 1e3])
    y = location + np.array([1, 0.9, -4, 0.5, -2])
    with pm.Model() as model:
        pm.Normal("y", pm.Laplace("w", location, scale, initval=location + 5), 1, observed=y)
    shrunk = np.sign(y - location) * np.maximum(np.abs(y - location) - 1 / scale, 0)
    w = bc.find_map(model)["w"]
    assert_allclose(w, location + shrunk, atol=1e-14, rtol=0)
    assert_array_equal(w == location, shrunk == 0)


@pytest.mark.parametrize("units", [1e-9, 1, 1e9])
@pytest.mark.parametrize("shape", [(60, 8), (30, 90)])
@pytest.mark.parametrize("spelling", ["prior", "potential"])
def test_laplace_scaled_by_an_unknown_sigma_is_a_lasso(units, shape, spelling):
    X, y = regression(*shape)
    (n, p), penalty = shape, 12.0

    def prior(sigma):
        if spelling == "prior":
            return pm.Laplace("w", 0, sigma / penalty, shape=p)
        w = pm.Flat("w", shape=p)
        pm.Potential("penalty", -penalty * pt.abs(w / sigma).sum() - p * pt.log(sigma))
        return w

    mode = bc.find_map(linear(X, y * units, prior, sigma=None))
    w, sigma = mode["w"] / units, mode["sigma"] / units
    peer = linear_model.Lasso(penalty * sigma / n, tol=1e-15, max_iter=10**6).fit(X, y)
    assert_allclose(w, peer.coef_, atol=1e-9)
    assert_array_equal(w == 0, peer.coef_ == 0)
    squares = np.sum((y - peer.predict(X)) ** 2)
    assert_allclose((n + p) * sigma**2, squares + penalty * sigma * np.abs(w).sum(), rtol=1e-9)


def test_tiny_penalty_on_wide_data_is_optimal_relative_to_the_penalty():
    X, y = regression(20, 50)
    penalty = 1e-6 * np.abs(X.T @ (y - y.mean())).max()
    mode = bc.find_map(linear(X, y, lambda _: pm.Laplace("w", 0, 1 / penalty, shape=50)))
    subgradient, w = X.T @ (y - mode["b"] - X @ mode["w"]) / penalty, mode["w"]
    assert np.count_nonzero(w) == 19
    assert_allclose(subgradient[w != 0], np.sign(w[w != 0]), atol=1e-6)
    assert np.abs(subgradient[w == 0]).max() < 1


def test_columns_of_any_size_give_the_same_fit():
    X, y = regression()
    units = 10.0 ** np.array([-9, 9, 0, 4, -4, 7, -7, 1])
    mode = bc.find_map(linear((X + 100) * units, y * 1e5, lambda _: pm.Flat("w", shape=8), sigma=None))
    peer = linear_model.LinearRegression().fit(X, y)
    assert_allclose(mode["w"] * units / 1e5, peer.coef_, atol=1e-9)
    assert_allclose(mode["sigma"] / 1e5, np.std(y - peer.predict(X)), rtol=1e-10)


def test_location_that_is_itself_a_parameter():
    y = np.array([0.1, -0.2, 0.3, 5.0])
    with pm.Model() as model:
        pm.Normal("y", pm.Laplace("w", pm.Flat("centre"), 1, shape=4), 1, observed=y)
    mode = bc.find_map(model)
    assert_allclose(mode["w"], [0.4, 0.4, 0.4, 4], rtol=1e-12)
    assert np.all(mode["w"][:3] == mode["centre"])


def test_fused_penalty_in_a_potential():
    with pm.Model() as model:
        w = pm.Flat("w", shape=4)
        pm.Potential("fused", -pt.abs(pt.diff(w)).sum())
        pm.Normal("y", w, 1, observed=[0, 0.2, 5, 5.4])
    assert_allclose(bc.find_map(model)["w"], [0.6, 0.6, 4.7, 4.7], rtol=1e-11)


def test_laplace_likelihood_is_median_regression():
    X, y = regression(41, 3)
    with pm.Model() as model:
        pm.Laplace("y", pm.Flat("b") + X @ pm.Flat("w", shape=3), pm.HalfFlat("scale"), observed=y)
    mode = bc.find_map(model)
    peer = linear_model.QuantileRegressor(alpha=0).fit(X, y)
    assert_allclose(mode["w"], peer.coef_, atol=1e-9)
    assert_allclose(mode["scale"], np.abs(y - peer.predict(X)).mean(), rtol=1e-9)


def test_mode_leaves_out_the_jacobian():
    with pm.Model() as model:
        sigma = pm.HalfFlat("sigma")
        pm.Deterministic("variance", 2 * sigma**2)
        pm.Normal("y", 0, sigma, observed=[-1, 1])
    assert bc.find_map(model) == {"sigma": pytest.approx(1, abs=1e-12), "variance": pytest.approx(2)}


def test_bounds_hold_exactly():
    X, y = regression()
    with pm.Model() as model:
        w = pm.Uniform("w", -0.5, [1, 1, 1, 1, 1, 1, 1, 0.01])
        pm.Normal("y", X @ w, 1, observed=y - 3)
        pm.Normal("z", X @ pm.HalfFlat("v", shape=8), 1, observed=y - 3)
        pm.Binomial("k", 10, pm.Beta("p", 1, 1, shape=3), observed=[0, 3, 10])
    mode = bc.find_map(model)
    boxed = optimize.lsq_linear(X, y - 3, (-0.5, [1] * 7 + [0.01]), method="bvls").x
    positive = optimize.nnls(X, y - 3)[0]
    assert_allclose(mode["w"], boxed, atol=1e-11)
    assert mode["w"][:2].tolist() == [1, -0.5]
    assert_allclose(mode["v"], positive, rtol=1e-10)
    assert_allclose(mode["p"], [0, 0.3, 1], rtol=1e-12)


@pytest.mark.parametrize("smoothing", [0, 1e-10, 1])
def test_simplex_is_counts(smoothing):
    counts = np.array([[5, 0, 3, 2], [0, 0, 9, 0], [10**5, 1, 1, 7]])
    with pm.Model() as model:
        p = pm.Dirichlet("p", np.full((3, 4), 1.0 + smoothing))
        pm.Multinomial("counts", counts.sum(1), p, observed=counts)
    smoothed = counts + smoothing
    p = bc.find_map(model)["p"]
    assert_allclose(p, smoothed / smoothed.sum(1, keepdims=True), atol=1e-12, rtol=1e-9)
    assert_array_equal(p == 0, smoothed == 0)


@pytest.mark.parametrize("shared", [False, True])
def test_many_gaussians_of_many_sizes(shared):
    rng = np.random.default_rng(1)
    y = np.arange(90) % 3
    X = (rng.normal(size=(90, 400)) + 5 * y[:, None]) * 10 ** rng.uniform(-6, 6, 400)
    with pm.Model() as model:
        mean, sd = pm.Flat("mean", shape=(3, 400)), pm.HalfFlat("sd", shape=400 if shared else (3, 400))
        pm.Normal("x", mean[y], sd if shared else sd[y], observed=X)
    mode = bc.find_map(model)
    variances = np.array([X[y == k].var(0) for k in range(3)])
    assert_allclose(mode["mean"], [X[y == k].mean(0) for k in range(3)], rtol=1e-9)
    assert_allclose(mode["sd"] ** 2, variances.mean(0) if shared else variances, rtol=1e-11)


def test_other_transforms_data_containers_and_scan():
    y = np.array([1.0, 4, -2])
    with pm.Model() as model:
        pm.Normal("a", pm.ZeroSumNormal("effect", 1, shape=3), 3, observed=pm.Data("y", y))
        ordered = pm.Flat("ordered", shape=2, transform=pm.distributions.transforms.ordered, initval=[0, 1])
        pm.Normal("b", ordered, 1, observed=[2, 7])
        steps = pm.Flat("steps", shape=3)
        sums = pytensor.scan(lambda a, b: a + b, steps, pt.zeros(()), return_updates=False)
        pm.Normal("c", sums, 1, observed=y)
        pm.MvNormal("d", pm.Flat("centre", shape=2), [[2, 1], [1, 2]], observed=[[0, 1], [2, 5]])
    mode = bc.find_map(model)
    assert_allclose(mode["effect"], (y - y.mean()) / 10, atol=1e-12)
    assert_allclose(mode["ordered"], [2, 7])
    assert_allclose(mode["steps"], [1, 3, -6])
    assert_allclose(mode["centre"], [1, 3])


def test_modes_on_ordered_and_moving_bounds():
    with pm.Model() as model:
        ordered = pm.Flat(
            "ordered", shape=3, transform=pm.distributions.transforms.ordered, initval=[0, 1, 2]
        )
        pm.Normal("a", ordered, 1, observed=[3, 1, 5])
        floor = pm.Normal("floor")
        pm.Normal("b", pm.Uniform("above", floor, floor + 1), 1, observed=5)
    mode = bc.find_map(model)
    assert_allclose(mode["ordered"], [2, 2, 5], rtol=1e-12)
    assert_allclose([mode["floor"], mode["above"]], [2, 3], rtol=1e-12)


def test_an_operation_with_no_second_derivative():
    y = np.random.default_rng(0).vonmises(0, 3, 50)
    with pm.Model() as model:
        pm.VonMises("y", pm.Laplace("centre", 0, 0.01), pm.HalfFlat("kappa"), observed=y)
    mode = bc.find_map(model)
    assert mode["centre"] == 0
    assert_allclose(special.i1(mode["kappa"]) / special.i0(mode["kappa"]), np.cos(y).mean(), rtol=1e-10)


def test_a_mixture_leaves_its_symmetric_start():
    y = np.random.default_rng(0).normal(size=60) + 20 * (np.arange(60) < 20)
    with pm.Model() as model:
        means, sd = pm.Flat("means", shape=2), pm.HalfFlat("sd")
        pm.NormalMixture("y", w=pm.Dirichlet("shares", np.ones(2)), mu=means, sigma=sd, observed=y)
    assert_allclose(np.sort(bc.find_map(model)["means"]), [y[20:].mean(), y[:20].mean()], atol=1e-10)


def test_a_corner_that_is_written_with_a_condition_raises():
    with pm.Model() as model:
        w = pm.Normal("w", 1, 1)
        pm.Potential("hinge", -5 * pt.where(w > 0.3, w - 0.3, 0))
    with pytest.raises(bc.ConvergenceError, match="corner"):
        bc.find_map(model)


def test_gamma_parameters_solve_their_likelihood_equations():
    y = np.random.default_rng(0).gamma(30, 1e-4, 200)
    with pm.Model() as model:
        pm.Gamma("y", pm.HalfFlat("shape"), pm.HalfFlat("rate"), observed=y)
    mode = bc.find_map(model)
    assert_allclose(mode["shape"] / mode["rate"], y.mean(), rtol=1e-10)
    assert_allclose(special.digamma(mode["shape"]) - np.log(mode["rate"]), np.log(y).mean(), rtol=1e-10)


def test_a_saddle_at_the_start_is_not_a_mode():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") * pm.Normal("b"), 1, observed=5)
    mode = bc.find_map(model)
    assert_allclose(mode["a"] * mode["b"], 4, rtol=1e-10)


def test_flat_directions_are_not_a_failure():
    X, y = regression()
    twice = np.column_stack([X, X[:, 0], np.zeros(60)])
    w = bc.find_map(linear(twice, y, lambda _: pm.Flat("w", shape=10), sigma=None))["w"]
    assert_allclose(w[0] + w[8], linear_model.LinearRegression().fit(X, y).coef_[0], rtol=1e-10)


def flag_of_positives():
    X, y = regression(200, 4)
    y = (y > 3).astype(int)
    return np.column_stack([X, y * (np.arange(200) < 20)]), y


def softmax_on_iris():
    X, y = datasets.load_iris(return_X_y=True)
    with pm.Model() as model:
        pm.Categorical("y", logit_p=pm.Flat("b", shape=3) + X @ pm.Flat("w", shape=(4, 3)), observed=y)
    return model


def spike():
    with pm.Model() as model:
        pm.Beta("p", 0.5, 2)
    return model


def slope():
    with pm.Model() as model:
        pm.Potential("rise", 3 * pm.Flat("w"))
    return model


def exact_fit():
    X, _ = regression()
    return linear(X, X @ np.arange(8) / 7, lambda _: pm.Flat("w", shape=8), sigma=None)


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: logistic(*SEPARABLE, pm.Flat), "'w'"),
        (lambda: logistic(*flag_of_positives(), pm.Flat), "'w'"),
        (lambda: logistic(*datasets.load_breast_cancer(return_X_y=True), pm.Flat), "'w'"),
        (softmax_on_iris, "'w'"),
        (spike, "'p'"),
        (slope, "'w'"),
        (exact_fit, "'sigma'"),
    ],
)
def test_no_finite_mode_is_named(build, named):
    with pytest.raises(bc.NoFiniteOptimumError, match=named):
        bc.find_map(build())


@pytest.mark.parametrize("sd", [1e2, 1e5, 1e8])
def test_a_very_weak_prior_still_has_its_mode(sd):
    mode = bc.find_map(logistic(*SEPARABLE, lambda name, shape: pm.Normal(name, 0, sd, shape=shape)))
    root = optimize.brentq(lambda w: 2 * special.expit(-w) + 4 * special.expit(-2 * w) - w / sd**2, 0, 99)
    assert_allclose(mode["w"], root, rtol=1e-9)


def test_stopping_early_raises():
    with pytest.raises(bc.ConvergenceError, match="1 Newton step:"):
        bc.find_map(logistic(*SEPARABLE, pm.Normal), max_iter=1)


def test_bad_models_are_refused():
    with pm.Model() as discrete:
        pm.Poisson("count", 3)
    with pm.Model() as impossible:
        pm.Exponential("y", pm.HalfFlat("rate"), observed=-1)
    for model, cause in [(discrete, "'count'"), (impossible, "initial point"), (pm.Model(), "no free")]:
        with pytest.raises(ValueError, match=cause):
            bc.find_map(model)
    with pytest.raises(ValueError, match="max_iter=0"):
        bc.find_map(spike(), max_iter=0)


def test_near_certain_rows_keep_their_digits_without_a_long_double(monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    result = bc.verify(linear_model.LogisticRegression(alpha=1e-3), *datasets.load_wine(return_X_y=True))
    assert result.outcome == "equal"
    assert result.max_abs_diff < 1e-9


def test_overlapping_calls_leave_pytensor_as_it_was():
    def settings():
        config = pytensor.config
        return config.traceback__limit, config.mode, config.cxx, config.optdb__max_use_ratio

    def walk(total):
        with pm.Model() as model:
            sums = pytensor.scan(
                lambda a, b: a + b, pm.Flat("w", shape=1), pt.zeros(()), return_updates=False
            )
            pm.Normal("y", sums, 1, observed=[total])
        return model

    def solve(model):
        together.wait()
        return bc.find_map(model)["w"][0]

    before, models, together = settings(), [walk(total) for total in range(4)], threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        assert_allclose(list(pool.map(solve, models)), range(4), atol=1e-9)
    assert settings() == before
