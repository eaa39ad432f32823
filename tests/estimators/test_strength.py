"""A strength chosen from the training rows, against brute force."""

import numpy as np
import pandas as pd
import pytest
from problems import numeric_table
from scipy import optimize, special, stats
from sklearn import linear_model as peer

import bayescompare as bc


def standardised(X):
    return (X - X.mean(0)) / X.std(0)


def best_penalty(log_evidence):
    return np.exp(optimize.minimize_scalar(lambda t: -log_evidence(np.exp(t)), bounds=(-5, 7)).x)


@pytest.mark.parametrize("sigma", [None, 1.3])
@pytest.mark.parametrize("shape", [(60, 5), (40, 90)])
def test_ridge_maximises_the_marginal_likelihood(shape, sigma):
    X, y = numeric_table(*shape, raw=True, seed=2)
    contrasts = np.linalg.svd(np.ones((1, len(y))))[2][1:]  # integrates the intercept out
    Z, target = contrasts @ standardised(X), contrasts @ y

    def log_evidence(penalty):
        prior_part = Z @ Z.T / (2 * penalty)
        if sigma:
            return stats.multivariate_normal(cov=prior_part + sigma**2 * np.eye(len(Z))).logpdf(target)
        normal, sigmas = (
            stats.multivariate_normal(cov=prior_part + np.eye(len(Z))),
            np.linspace(0.02, 6, 1500),
        )
        return special.logsumexp(normal.logpdf(target / sigmas[:, None]) - len(Z) * np.log(sigmas))

    chosen = bc.LinearRegression(sigma=sigma).fit(X, y).prior_.penalty
    assert chosen == pytest.approx(best_penalty(log_evidence), rel=0.02)


@pytest.mark.parametrize("shape", [(200, 6), (60, 150)])
def test_logistic_maximises_laplaces_approximation(shape):
    X, y = numeric_table(*shape, 2, raw=True)
    Z = standardised(X)
    ones = np.column_stack([Z, np.ones(len(y))])

    def log_evidence(penalty):
        fit = peer.LogisticRegression(alpha=2 * penalty, solver="newton-cholesky", tol=1e-10).fit(Z, y)
        p = fit.predict_proba(Z)
        hessian = ones.T * p.prod(1) @ ones + np.diag([2 * penalty] * shape[1] + [0])
        log_prior = stats.norm(0, (2 * penalty) ** -0.5).logpdf(fit.coef_).sum()
        return np.log(p[np.arange(len(y)), y]).sum() + log_prior - np.linalg.slogdet(hessian)[1] / 2

    chosen = bc.LogisticRegression().fit(X, y).prior_.penalty
    assert chosen == pytest.approx(best_penalty(log_evidence), rel=0.1)


@pytest.mark.parametrize("shape", [(150, 30), (80, 300)])
def test_the_lasso_predicts_as_well_as_scikit_learns(shape):
    errors = np.zeros(2)
    for seed in range(25):
        X, y = numeric_table(shape[0] + 2000, shape[1], seed=seed, correlation=0.2)
        for at, model in enumerate([bc.LinearRegression("laplace"), peer.LassoCV(alphas=30, eps=0.02)]):
            errors[at] += np.mean((model.fit(X[2000:], y[2000:]).predict(X[:2000]) - y[:2000]) ** 2)
    assert errors[0] < 1.03 * errors[1]


def test_copies_of_a_row_do_not_make_noise_look_like_signal():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 100)), rng.normal(size=40)
    model = bc.LinearRegression("laplace").fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert np.count_nonzero(model.coef_) < 15


def test_a_table_of_counts_is_not_taken_for_copies():
    X = pd.DataFrame({"treated": [True] * 100 + [False] * 100})
    model = bc.LogisticRegression("laplace").fit(X, [1] * 80 + [0] * 20 + [1] * 20 + [0] * 80)
    assert model.predict_proba(X)[0, 1] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_a_class_with_one_row_can_be_fitted(prior):
    X, y = numeric_table(60, 3, 2)
    y[0] = 2
    assert bc.LogisticRegression(prior).fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("classes", [2, 3])
def test_the_correction_for_choosing_is_near_that_of_choosing_again(classes):
    X, y = numeric_table(60, 12, classes, seed=3)
    problem = bc.LogisticRegression().problem(X, y)
    change = 0
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        for sign, prior in (1, "gaussian"), (-1, problem.prior):
            change += (
                sign
                * bc.LogisticRegression(prior).fit(X[rest], y[rest]).predict_log_proba(X[[row]])[0, y[row]]
            )
    correction = problem.choice_correction(np.zeros(len(y))).sum()
    assert change < correction < change / 3 < 0  # a posterior is less swayed by the strength than its mode


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
@pytest.mark.parametrize("classes", [2, 5])
def test_separable_classes_keep_a_real_prior(prior, classes):
    y = np.arange(100) % classes
    X = np.random.default_rng(0).normal(size=(100, 3)) + 20 * y[:, None]
    chosen = bc.LogisticRegression(prior).fit(X, y).prior_
    assert 1 < min(chosen.sd, chosen.scale) < 20
