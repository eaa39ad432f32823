"""Each route through the solvers reaches the answer of an independent library."""

import numpy as np
import pytest
from problems import numeric_table
from sklearn import linear_model as peer
from sklearn.base import clone
from sklearn.datasets import load_wine

import bayescompare as bc

# Small; tall enough to start from a subsample; large enough to do without a Hessian; wide.
SHAPES = [(150, 8), (24_000, 10), (1500, 650), (60, 400)]


def assert_same_fit(ours, theirs, X, tolerance=2e-7):
    np.testing.assert_allclose(ours.coef_ * X.std(0), theirs.coef_ * X.std(0), atol=tolerance)
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    centre = X.mean(0)
    middle = [np.atleast_1d(m.intercept_ + m.coef_ @ centre) for m in (ours, theirs)]
    middle = [part - part.mean() * (len(part) > 1) for part in middle]
    np.testing.assert_allclose(*middle, atol=tolerance)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_logistic_l2(shape, classes, raw):
    X, y = numeric_table(shape[0], min(shape[1], 1300 // classes), classes, raw=raw)
    ours = bc.LogisticRegression(bc.Gaussian(1.5), standardize=False).fit(X, y)
    theirs = peer.LogisticRegression(alpha=3, solver="newton-cholesky", tol=1e-13).fit(X, y)
    assert_same_fit(ours, theirs, X)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("shape", SHAPES)
def test_logistic_l1_and_elastic(shape, l1_ratio, classes):
    X, y = numeric_table(*shape, classes, correlation=0.2)
    alpha = 0.5 * np.sqrt(len(y))
    prior = bc.Elastic(alpha * l1_ratio, alpha * (1 - l1_ratio) / 2)
    ours = bc.LogisticRegression(prior, standardize=False).fit(X, y)
    theirs = peer.LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, solver="newton-cd", tol=1e-12).fit(X, y)
    assert_same_fit(ours, theirs, X)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge(shape, raw):
    X, y = numeric_table(*shape, raw=raw)
    ours = bc.LinearRegression(bc.Gaussian(2), standardize=False).fit(X, y)
    assert_same_fit(ours, peer.Ridge(alpha=4, solver="svd").fit(X, y), X, 1e-8)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("shape", SHAPES)
def test_lasso_and_elastic_net(shape, l1_ratio):
    X, y = numeric_table(*shape, correlation=0.2)
    theirs = peer.ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-14, max_iter=100_000).fit(X, y)
    l1, l2 = len(y) * 0.05 * l1_ratio, len(y) * 0.05 * (1 - l1_ratio) / 2
    known = bc.LinearRegression(bc.Elastic(l1 / 4, l2 / 4), standardize=False, sigma=2)
    assert_same_fit(known.fit(X, y), theirs, X, 1e-8)

    rss = np.sum((y - theirs.predict(X)) ** 2)
    sigma = np.sqrt(
        (rss + l1 * np.abs(theirs.coef_).sum() + 2 * l2 * theirs.coef_ @ theirs.coef_) / sum(shape)
    )
    unknown = bc.LinearRegression(bc.Elastic(l1 / sigma, l2), standardize=False).fit(X, y)
    assert_same_fit(unknown, theirs, X, 1e-8)
    assert unknown.sigma_mode_ == pytest.approx(sigma, rel=1e-8)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_weights_and_no_intercept(fit_intercept):
    X, y = numeric_table(30_000, 8, 3)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y))
    shared = {"fit_intercept": fit_intercept, "class_weight": "balanced"}
    ours = bc.LogisticRegression(bc.Gaussian(50), standardize=False, **shared).fit(X + 1, y, weights)
    theirs = peer.LogisticRegression(alpha=100, solver="newton-cholesky", tol=1e-13, **shared)
    assert_same_fit(ours, theirs.fit(X + 1, y, weights), X + 1)

    ours = bc.LinearRegression(bc.Gaussian(50), standardize=False, fit_intercept=fit_intercept)
    theirs = peer.Ridge(100, solver="svd", fit_intercept=fit_intercept)
    assert_same_fit(ours.fit(X + 1, y, weights), theirs.fit(X + 1, y, weights), X + 1, 1e-9)


@pytest.mark.parametrize("prior", [bc.Flat(), bc.Gaussian(1), bc.Laplace(3), bc.Elastic(2, 1)], ids=repr)
@pytest.mark.parametrize("classes", [None, 2, 3, 4])
@pytest.mark.parametrize("standardize", [True, False])
def test_gradient_ascent_reaches_the_same_answer(prior, classes, standardize):
    X, y = numeric_table(200, 6, classes, correlation=0.8, raw=True)
    family = bc.LogisticRegression if classes else bc.LinearRegression
    slow = family(prior, standardize, solver="gradient").fit(X, y)
    assert_same_fit(slow, family(prior, standardize).fit(X, y), X, 1e-8)
    assert len(slow.history_) > 5
    assert np.diff(slow.history_).max() < 1e-10


@pytest.mark.parametrize("seed", range(12))
def test_optimality_holds_relative_to_a_tiny_penalty(seed):
    X, y = numeric_table(20, 50 if seed % 2 else 400, seed=seed, correlation=0.3 * (seed % 4))
    penalty = 1e-6 * np.abs((X - X.mean(0)).T @ y).max()
    model = bc.LinearRegression(bc.Laplace(penalty), standardize=False, sigma=1).fit(X, y)
    pull = X.T @ (y - model.predict(X)) / penalty
    active = model.coef_ != 0
    assert active.sum() <= 19
    np.testing.assert_allclose(pull[active], np.sign(model.coef_[active]), atol=1e-6)
    assert np.abs(pull[~active]).max() <= 1 + 1e-6


@pytest.mark.parametrize("prior", ["laplace", "gaussian"])
@pytest.mark.parametrize("classes", [None, 2, 3, 4])
def test_path_equals_separate_fits(prior, classes):
    X, y = numeric_table(80, 12, classes, raw=True)
    family, known = (bc.LogisticRegression, {}) if classes else (bc.LinearRegression, {"sigma": 1})
    path = bc.penalty_path(family(prior, **known), X, y)
    for strength, coef in list(zip(path.strengths, path.coef, strict=True))[::7]:
        fit = family((bc.Laplace if prior == "laplace" else bc.Gaussian)(strength), **known).fit(X, y)
        np.testing.assert_allclose(np.squeeze(fit.coef_) * X.std(0), coef * X.std(0), atol=1e-7)


@pytest.mark.parametrize("prior", [bc.Gaussian(0.5), bc.Laplace(1)], ids=repr)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_vanishing_penalty_on_separable_classes_still_converges(prior, classes):
    X, y = load_wine(return_X_y=True)
    X, y = X * 1e4, np.minimum(y, classes - 1)
    model = bc.LogisticRegression(prior, standardize=False).fit(X, y)
    others = model.predict_proba(X) * (y[:, None] != model.classes_)
    pull = (np.eye(classes)[y] * others.sum(1, keepdims=True) - others).T[-len(model.coef_) :] @ (
        X - X.mean(0)
    )
    active = model.coef_ != 0
    np.testing.assert_allclose(
        pull[active], (2 * prior.l2 * model.coef_ + prior.l1 * np.sign(model.coef_))[active], rtol=1e-4
    )


@pytest.mark.parametrize("l2", [0, 1e-5])
def test_a_penalty_too_slight_for_the_gram_matrix_still_picks_among_exact_fits(l2):
    X, y = numeric_table(8, 40, correlation=0)
    X *= np.geomspace(1e-4, 1e4, 40)
    assert bc.verify(bc.LinearRegression(bc.Elastic(1e-4, l2), standardize=False), X, y).passed


@pytest.mark.parametrize("seed", range(8))
def test_sparse_classifiers_meet_their_optimality_conditions(seed):
    """Random shapes, memory orders, row weights and references, checked in the user's own numbers."""
    rng = np.random.default_rng(seed)
    classes, (rows, columns) = rng.integers(2, 6), [(3000, 70), (90, 1500)][seed % 2]
    X, y = numeric_table(rows, columns, classes, seed, correlation=rng.uniform(0, 0.9))
    X, weights = np.asarray(X, order="CF"[seed // 2 % 2]), rng.uniform(0.2, 3, rows)
    reference = 1 if classes > 2 and seed > 3 else None
    l1 = 0.3 * np.sqrt(rows)
    model = bc.LogisticRegression(bc.Laplace(l1), False, reference).fit(X, y, weights)
    pull = ((np.eye(classes)[y] - model.predict_proba(X)).T * weights)[-len(model.coef_) :] @ X / l1
    if reference:
        pull[reference] = 0
    active = model.coef_ != 0
    assert 0 < active.sum() < active.size
    np.testing.assert_allclose(pull[active], np.sign(model.coef_[active]), atol=1e-6)
    assert np.abs(pull[~active]).max() <= 1 + 1e-6


def test_softmax_hessian_by_pairs_is_the_gradients_slope():
    problem = bc.LogisticRegression(bc.Gaussian(1)).problem(*numeric_table(200, 50, 3), np.arange(1, 201))
    objective, rng = problem.penalised, np.random.default_rng(0)
    weights, direction = 0.2 * rng.normal(size=(2, *objective.shape))
    ahead, behind = (objective.at(weights + step * direction).gradient for step in (1e-6, -1e-6))
    hessian = objective.hessian(objective.columns.times(weights))
    np.testing.assert_allclose(hessian @ direction.ravel(), (ahead - behind).ravel() / 2e-6, atol=1e-4)


def test_a_working_set_too_large_for_a_hessian_is_finished_by_gradient(monkeypatch):
    X, y = numeric_table(300, 250, 2, correlation=0.1)
    model = bc.LogisticRegression(bc.Elastic(0.5, 1))
    expected = clone(model).fit(X, y)
    monkeypatch.setattr("bayescompare.solvers.proximal_newton.LARGEST_HESSIAN", 100)
    assert np.count_nonzero(expected.coef_) > 100
    assert_same_fit(model.fit(X, y), expected, X)


@pytest.mark.parametrize("seed", range(4))
def test_separable_classes_with_wild_columns_never_give_a_fit(seed):
    X, y = numeric_table(100, 60, 6, seed, correlation=0.99)
    with pytest.raises((bc.NoFiniteOptimumError, bc.ConvergenceError), match="separa"):
        bc.LogisticRegression(bc.Flat(), standardize=False).fit(np.exp(2 * X), y)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_more_tied_columns_than_a_working_set_holds(fit_intercept):
    X, y = numeric_table(300, 2, 4)
    copies = np.repeat(X, 150, axis=1)
    model = bc.LogisticRegression(bc.Laplace(5), fit_intercept=fit_intercept)
    expected = clone(model).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.fit(copies, y).predict_proba(copies), expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(40))
def test_a_weak_l1_penalty_on_a_few_separable_rows_converges(seed):
    X, y = numeric_table(10, 60, 6, seed, correlation=0.5 * (seed % 2), raw=True)
    problem = bc.LogisticRegression(bc.Laplace(3e-4), standardize=seed % 4 < 2).problem(X, y)
    assert problem.optimality(problem.mode) < 1e-12
