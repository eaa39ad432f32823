"""Exact draws and leave-one-out, against refitting and quadrature."""

import numpy as np
import pandas as pd
import pytest
from problems import mixed_table, numeric_table
from scipy import special, stats

import bayescompare as bc
from bayescompare.data.columns import read_cells


@pytest.mark.filterwarnings("ignore::bayescompare.DataNote")
@pytest.mark.parametrize("smoothing", [0, 1.5])
@pytest.mark.parametrize("variance", ["per_class", "shared"])
def test_naive_bayes_leave_one_out_equals_refitting(variance, smoothing):
    X, y = mixed_table(50, 3)
    X.loc[0, "colour"] = "only here"
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = bc.NaiveBayes(variance, smoothing)
    held_out = model.problem(X, y, weights).closed_form.held_out
    for row in range(len(y)):
        rest = model.problem(X.drop(index=row), y.drop(index=row), np.delete(weights, row))
        expected = rest.closed_form.predict(read_cells(X.loc[[row]], rest.data.schema))
        np.testing.assert_allclose(held_out.prediction[row], expected[0], rtol=1e-9)


@pytest.mark.parametrize("variance", ["per_class", "shared"])
def test_naive_bayes_predictive_is_a_ratio_of_averages_over_draws(variance):
    X, y = numeric_table(25, 1, 2)
    problem = bc.NaiveBayes(variance).problem(X, y)
    draws = problem.report(problem.closed_form.draws(np.random.default_rng(0), 200_000))
    sd = draws["sd"].reshape(200_000, -1)
    joint = (draws["class_probability"] * stats.norm(draws["mean"][..., 0], sd).pdf(2.0)).mean(0)
    exact = problem.closed_form.predict(read_cells([[2.0]], problem.data.schema))
    np.testing.assert_allclose(exact[0], joint / joint.sum(), atol=3e-3)


def test_naive_bayes_is_scored_on_y_given_x():
    X = pd.DataFrame({"x": ["a"] * 10 + ["b"] * 10})
    problem = bc.NaiveBayes(smoothing=0).problem(X, [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8)
    assert problem.closed_form.held_out.log_density.sum() == pytest.approx(-11.98, abs=0.005)


def log_marginal(X, y, weights, penalties, sigma):
    """Integrates the weights out by linear algebra, and σ by quadrature."""
    Z = np.column_stack([X, np.ones(len(y))])
    sigmas = np.array([sigma]) if sigma else np.linspace(0.01, 12, 6000)
    ridge = 2 * np.append(penalties, 0) * (sigma or 1) ** 2
    precision = Z.T * weights @ Z + np.diag(ridge)
    misfit = weights @ y**2 - (weights * y) @ Z @ np.linalg.solve(precision, Z.T @ (weights * y))
    power = weights.sum() - np.count_nonzero(ridge == 0)
    logs = -power * np.log(np.sqrt(2 * np.pi) * sigmas) - misfit / (2 * sigmas**2)
    return special.logsumexp(logs) - np.linalg.slogdet(precision)[1] / 2


@pytest.mark.parametrize("sigma", [None, 0.7])
@pytest.mark.parametrize("penalties", [[0.0] * 3, [0, 1, 5], [2.0] * 30])
def test_linear_leave_one_out_equals_a_ratio_of_evidences(penalties, sigma):
    X, y = numeric_table(15, len(penalties))
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = bc.LinearRegression(bc.Gaussian(penalties), standardize=False, sigma=sigma)
    held_out = model.problem(X, y, weights).closed_form.held_out
    for row in range(len(y)):
        once, never = (np.where(np.arange(len(y)) == row, count, weights) for count in (1, 0))
        expected = log_marginal(X, y, once, penalties, sigma) - log_marginal(X, y, never, penalties, sigma)
        assert held_out.log_density[row] == pytest.approx(expected, abs=1e-4)
        assert held_out.prediction[row] == pytest.approx(model.fit(X, y, never).predict(X[[row]])[0])


def test_a_chosen_ridge_strength_is_chosen_again_for_each_row():
    X, y = numeric_table(30, 10, seed=4)
    model = bc.LinearRegression(standardize=False)
    expected = 0
    for row in range(len(y)):
        prior = model.fit(np.delete(X, row, 0), np.delete(y, row)).prior_
        expected += (
            bc.LinearRegression(prior, standardize=False).problem(X, y).closed_form.held_out.log_density[row]
        )
    assert model.problem(X, y).closed_form.held_out.log_density.sum() == pytest.approx(expected, abs=0.15)
    flattered = (
        bc.LinearRegression(model.fit(X, y).prior_, standardize=False).problem(X, y).closed_form.held_out
    )
    assert flattered.log_density.sum() > expected + 0.3


@pytest.mark.parametrize("penalties", [[0, 1, 5], [2.0] * 30])
def test_linear_draws_have_the_conjugate_moments(penalties):
    X, y = numeric_table(20, len(penalties))
    model = bc.LinearRegression(bc.Gaussian(penalties), standardize=False).fit(X, y)
    problem = model.problem(X, y)
    draws = problem.report(problem.closed_form.draws(np.random.default_rng(0), 100_000))
    centred = X - X.mean(0)
    covariance = np.mean(draws["sigma"] ** 2) * np.linalg.inv(centred.T @ centred + 2 * np.diag(penalties))
    np.testing.assert_allclose(draws["coef"].mean(0), model.coef_, atol=0.01)
    np.testing.assert_allclose(np.cov(draws["coef"].T), covariance, atol=0.03 * covariance.max())


@pytest.mark.parametrize(
    "model", [bc.LinearRegression(bc.Flat()), bc.LogisticRegression(bc.Flat())], ids=repr
)
def test_a_row_that_alone_settles_a_coefficient_cannot_be_scored(model):
    X, y = numeric_table(60, 2, 2)
    model.problem(X, y).require_scorable(np.arange(60))
    alone = [0] if isinstance(model, bc.LinearRegression) else [np.argmin(y), np.argmax(y)]
    problem = model.problem(np.column_stack([X, np.isin(np.arange(60), alone)]), y)
    with pytest.raises(bc.ImproperPosteriorError, match="cannot be scored"):
        problem.require_scorable(np.arange(60))
