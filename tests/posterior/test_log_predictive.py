"""The log predictive density of new rows, against closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from problems import mixed_table, numeric_table
from scipy import stats

import bayescompare as bc


def test_least_squares_gives_students_t_even_for_a_far_outlier():
    X, y = numeric_table(40, 3, None)
    new, targets = X[30:], y[30:] + np.r_[60 * y.std(), np.zeros(9)]
    fit = sm.OLS(y[:30], sm.add_constant(X[:30])).fit()
    theirs, freedom = fit.get_prediction(sm.add_constant(new)), fit.df_resid - 1  # σ has a flat prior
    expected = stats.t.logpdf(
        targets, freedom, theirs.predicted_mean, theirs.se_obs * np.sqrt(fit.df_resid / freedom)
    )
    found = bc.sample(bc.LinearRegression(bc.Flat()), X[:30], y[:30]).log_predictive(new, targets)
    assert expected[0] < -50
    np.testing.assert_allclose(found, expected, rtol=0.004, atol=0.02)


@pytest.mark.parametrize(
    "model, classes",
    [
        (bc.LinearRegression(bc.Gaussian(2)), None),
        (bc.LinearRegression(bc.Gaussian(2), sigma=1.5), None),
        (bc.LinearRegression(bc.Laplace(2)), None),
        (bc.LogisticRegression(bc.Gaussian(2)), 3),
        (bc.NaiveBayes(), 2),
    ],
    ids=repr,
)
def test_it_is_the_leave_one_out_score_of_a_row_that_was_left_out(model, classes):
    X, y = numeric_table(200, 3, classes)
    expected = bc.sample(model, X, y).loo([0]).elpd
    assert bc.sample(model, X[1:], y[1:]).log_predictive(X[:1], y[:1]) == pytest.approx([expected], abs=0.03)


def test_classes_are_matched_by_label_whichever_is_positive():
    X, y = mixed_table(classes=2)
    for positive in np.unique(y):
        posterior = bc.sample(bc.LogisticRegression(), X, y, positive=positive)
        own = posterior.predict_proba(X)[np.asarray(y)[:, None] == posterior.classes_]
        np.testing.assert_allclose(posterior.log_predictive(X, y), np.log(own))
    with pytest.raises(bc.InputError, match="'other' is not a class"):
        posterior.log_predictive(X[:1], ["other"])
    with pytest.raises(bc.InputError, match="one target value a row"):
        posterior.log_predictive(X[:2], y[:3])


def test_it_is_in_the_targets_own_units():
    X, y = numeric_table(60, 2, None)
    small, large = (
        bc.sample(bc.LinearRegression(), X, y * unit).log_predictive(X, y * unit) for unit in (1, 1000)
    )
    np.testing.assert_allclose(small - large, np.log(1000), atol=1e-6)
