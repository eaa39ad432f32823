"""Known answers for logistic and linear regression, and fits that must be refused."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from problems import R, S, mixed_table, numeric_table
from scipy import optimize, stats
from sklearn.datasets import load_breast_cancer, load_iris

import bayescompare as bc
from bayescompare.likelihoods.categorical import LogisticLoss


def test_each_prior_has_both_spellings():
    assert bc.Gaussian(sd=2).penalty == 1 / 8
    assert bc.Gaussian(penalty=0.5).sd == 1
    assert bc.Laplace(scale=0.5) == bc.Laplace(penalty=2)
    assert bc.Laplace([0, 4]).scale.tolist() == [np.inf, 0.25]


@pytest.mark.parametrize(
    "make", [bc.Gaussian, lambda: bc.Gaussian(1, sd=1), lambda: bc.Laplace(-1), lambda: bc.Laplace(scale=0)]
)
def test_a_prior_needs_one_valid_strength(make):
    with pytest.raises(ValueError, match=r"exactly one|not valid"):
        make()


@pytest.mark.parametrize(
    ("prior", "slope"), [(bc.Laplace(4 * 0.5), 1.5), (bc.Laplace(4 * 2.5), 0), (bc.Gaussian(4 / 2), 1)]
)
def test_scaling_of_lasso_and_ridge(prior, slope):
    model = bc.LinearRegression(prior, standardize=False, sigma=1).fit(*R)
    assert model.coef_[0] == pytest.approx(slope, rel=1e-10, abs=0)
    assert model.intercept_ == pytest.approx(10)


@pytest.mark.parametrize(("copies", "slope"), [(1, 1.00659), (2, 1.34128)])
def test_the_loss_is_summed(copies, slope):
    model = bc.LogisticRegression(bc.Gaussian(sd=1), standardize=False)
    assert model.fit(S[0].repeat(copies, 0), S[1].repeat(copies)).coef_[0, 0] == pytest.approx(
        slope, abs=5e-6
    )
    assert model.fit(*S, sample_weight=[copies] * 4).coef_[0, 0] == pytest.approx(slope, abs=5e-6)


@pytest.mark.parametrize("prior", [bc.Gaussian(1e12), bc.Laplace(1e12)])
def test_the_intercept_is_not_shrunk(prior):
    model = bc.LogisticRegression(prior, standardize=False).fit(np.arange(10.0)[:, None], [1] * 8 + [0] * 2)
    assert model.intercept_[0] == pytest.approx(np.log(4))


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2], [-1, 1], [False, True]])
def test_label_spelling(labels):
    model = bc.LogisticRegression(bc.Gaussian(sd=1), standardize=False).fit(S[0], np.array(labels)[S[1]])
    assert model.coef_[0, 0] == pytest.approx(1.00659, abs=5e-6)
    assert model.predict([[-1], [1]]).tolist() == model.classes_.tolist() == labels
    assert (
        f"= {labels[0]} |" in model.problem(S[0], np.array(labels)[S[1]], positive=labels[0]).equations()[0]
    )


def test_the_sigmoid_is_not_clipped():
    losses, gradient = LogisticLoss(np.array([0]), None).evaluate(np.array([[1000.0]]))
    assert (losses[0], gradient[0, 0]) == (1000, 1)


def test_sigma_at_the_mode_has_no_jacobian():
    model = bc.LinearRegression(bc.Flat()).fit(pd.DataFrame(index=[0, 1]), [-1, 1])
    assert (model.sigma_mode_, model.sigma_) == pytest.approx((1, np.sqrt(2)))


def test_reference_form_equals_statsmodels():
    X, y = numeric_table(300, 3, 4)
    model = bc.LogisticRegression(bc.Flat(), reference=0).fit(X, y)
    theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12).params.T
    np.testing.assert_allclose(
        np.column_stack([model.intercept_, model.coef_]), [[0] * 4, *theirs], atol=1e-8
    )
    symmetric = bc.LogisticRegression(bc.Flat()).fit(X, y)
    np.testing.assert_allclose(symmetric.coef_, model.coef_ - model.coef_.mean(0), atol=1e-8)
    assert symmetric.intercept_.sum() == pytest.approx(0, abs=1e-12)


def test_a_free_shift_is_reported_at_its_midpoint():
    coef = bc.LogisticRegression(bc.Laplace(0.1)).fit(*numeric_table(300, 3, 4)).coef_
    assert coef.all()
    np.testing.assert_allclose(np.median(coef, axis=0), 0, atol=1e-12)
    levels = pd.DataFrame({"level": list("abcd") * 5})
    coef = bc.LinearRegression(bc.Laplace(1), sigma=1).fit(levels, [0, 2, 6, 12] * 5).coef_
    np.testing.assert_allclose(coef, [-3.8, -1.8, 1.8, 7.8])


def test_terms_are_named_and_a_flat_prior_drops_a_level():
    X, y = mixed_table()
    levels = ["colour=blue", "colour=green", "colour=red", "colour=(missing)"]
    terms = ["height", *levels, "income", "income (missing)", "smokes=True"]
    assert bc.LinearRegression().fit(X, y).terms_ == terms
    flat = bc.LinearRegression(bc.Flat()).fit(X, y)
    assert flat.terms_ == [term for term in terms if term != "colour=blue"]
    by_hand = pd.get_dummies(X.fillna({"colour": "z", "income": X.income.mean()}), drop_first=True)
    by_hand = sm.add_constant(by_hand.assign(gap=X.income.isna()).astype(float))
    np.testing.assert_allclose(flat.predict(X), sm.OLS(y, by_hand).fit().fittedvalues)


def test_a_strength_for_each_column():
    X, y = numeric_table(50, 3)
    model = bc.LinearRegression(bc.Gaussian([0, 1, 20]), standardize=False).fit(X, y)
    centred = X - X.mean(0)
    np.testing.assert_allclose(
        model.coef_, np.linalg.solve(centred.T @ centred + np.diag([0, 2, 40]), centred.T @ y)
    )
    with pytest.raises(ValueError, match="2 strengths"):
        bc.LinearRegression(bc.Gaussian([1, 2])).fit(X, y)


def test_a_polynomial_does_not_depend_on_the_origin():
    x = np.linspace(-1, 1, 30)[:, None]
    y = np.sin(3 * x[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 30)
    model = bc.LinearRegression(degree=5).fit(x, y)
    np.testing.assert_allclose(np.polyval([*model.coef_[::-1], model.intercept_], x[:, 0]), model.predict(x))
    years = 2000 + 10 * x
    np.testing.assert_allclose(bc.LinearRegression(degree=5).fit(years, y).predict(years), model.predict(x))


def flagged_table():
    X, y = numeric_table(200, 2, 2)
    return pd.DataFrame({"a": X[:, 0], "flag": (y == 1) & (X[:, 1] > 0.5), "b": X[:, 1]}), y


@pytest.mark.parametrize("solver", ["auto", "gradient"])
@pytest.mark.parametrize(
    ("table", "named"),
    [
        (S, ": 'x0' can"),
        (flagged_table(), ": 'flag' can"),
        (load_iris(return_X_y=True, as_frame=True), "petal"),
        (load_breast_cancer(return_X_y=True, as_frame=True), "mean"),
    ],
)
def test_separation_is_refused_by_name(table, named, solver):
    with pytest.raises(bc.NoFiniteOptimumError, match=f"{named}.*prior"):
        bc.LogisticRegression(bc.Flat(), solver=solver).fit(*table)


@pytest.mark.parametrize("seed", range(45))
def test_separation_is_found_exactly_where_a_linear_programme_finds_it(seed):
    X, y = numeric_table(20 + seed, 2 + seed % 4, 2 + seed % 3, seed, correlation=0)
    X = np.exp(X) if seed % 2 else np.column_stack([X[:, 0] > np.sort(X[:, 0])[-6], X[:, 1:]])
    own, terms = pd.get_dummies(y).to_numpy(float), sm.add_constant(X)
    margins = np.vstack(
        [((own - other)[:, :, None] * terms[:, None]).reshape(len(y), -1) for other in np.eye(own.shape[1])]
    )
    is_separable = (
        optimize.linprog(-margins.sum(0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-6
    )
    with pytest.raises(bc.NoFiniteOptimumError) if is_separable else nullcontext():
        assert np.abs(bc.LogisticRegression(bc.Flat()).fit(X, y).coef_).max() < 100


def test_separation_by_an_unpenalised_column_is_refused():
    with pytest.raises(bc.NoFiniteOptimumError, match="'flag'"):
        bc.LogisticRegression(bc.Laplace([1, 0, 1])).fit(*flagged_table())


@pytest.mark.parametrize("family", [bc.LogisticRegression, bc.LinearRegression])
def test_dependent_columns_are_refused_by_name(family):
    X, y = numeric_table(100, 3, 2)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(bc.NoUniqueOptimumError, match="combination of others: see 'a', 'c', 'total'\\."):
        family(bc.Flat()).fit(frame.assign(total=2 * frame.a + frame.c + 5), y)
    with pytest.raises(bc.NoUniqueOptimumError, match=r"constant.*'one'"):
        family(bc.Flat()).fit(frame.assign(one=0.1), y)
    assert np.ravel(family().fit(frame.assign(one=0.1), y).coef_)[-1] == 0


def test_more_columns_than_rows_has_no_least_squares_fit():
    with pytest.raises(bc.NoUniqueOptimumError, match="31 coefficients for 10"):
        bc.LinearRegression(bc.Flat()).fit(*numeric_table(10, 30))


@pytest.mark.parametrize("solver", ["auto", "gradient"])
@pytest.mark.parametrize("prior", [bc.Gaussian(1), bc.Laplace(1), bc.Flat()], ids=repr)
def test_a_solver_that_is_stopped_early_raises(prior, solver):
    with pytest.raises(bc.ConvergenceError):
        bc.LogisticRegression(prior, solver=solver, max_iter=1).fit(*numeric_table(100, 3, 2))


@pytest.mark.parametrize("prior", [bc.Flat(), "gaussian"])
def test_zero_residual_fits_but_has_no_posterior(prior):
    model = bc.LinearRegression(prior).fit(*R)
    assert model.coef_[0] == pytest.approx(2)
    with pytest.raises(bc.ImproperPosteriorError, match="exactly"):
        model.problem(*R).require_proper()


@pytest.mark.parametrize("prior", [bc.Gaussian(sd=2), bc.Laplace(scale=2), bc.Elastic(1, 0.3)], ids=repr)
def test_prior_draws_follow_the_prior(prior):
    problem = bc.LogisticRegression(prior).problem(*S)
    draws = problem.prior_draws(np.random.default_rng(0), {"weight": np.zeros((4000, 1))})["weight"][:, 0]
    grid = np.linspace(-40, 40, 8001)
    mass = np.exp(-prior.l1 * np.abs(grid) - prior.l2 * grid**2).cumsum()
    assert stats.kstest(draws, lambda w: np.interp(w, grid, mass / mass[-1])).pvalue > 0.01
