import numpy as np
import pandas as pd
import pytest
from problems import mixed_table, numeric_table
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import bayescompare as bc


@pytest.mark.parametrize(("load", "var_smoothing"), [(load_breast_cancer, 0), (load_digits, 1e-9)])
def test_equals_gaussian_nb(load, var_smoothing):
    X, y = load(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = bc.NaiveBayes(smoothing=0, var_smoothing=var_smoothing).fit(X, y, weights)
    theirs = GaussianNB(var_smoothing=var_smoothing).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)


def test_equals_categorical_nb():
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(200, 3)), rng.integers(3, size=200)
    ours = bc.NaiveBayes(smoothing=0.5, class_smoothing=0, categorical="all").fit(X, y)
    np.testing.assert_allclose(
        ours.predict_joint_log_proba(X), CategoricalNB(alpha=0.5).fit(X, y).predict_joint_log_proba(X)
    )


@pytest.mark.parametrize("variance", ["per_class", "shared"])
def test_smoothing_is_imaginary_rows(variance):
    X, y = numeric_table(40, 2, 3, raw=True)
    imaginary = np.tile([X.mean(0) - X.std(0), X.mean(0) + X.std(0)], (3, 1))
    padded = bc.NaiveBayes(variance, smoothing=0).fit(np.vstack([X, imaginary]), [*y, 0, 0, 1, 1, 2, 2])
    np.testing.assert_allclose(
        bc.NaiveBayes(variance, smoothing=2).fit(X, y).predict_proba(X), padded.predict_proba(X)
    )


def test_units_do_not_leak_between_columns():
    X = [[-0.001, -1000], [-0.003, 1000], [0.001, -1000], [0.003, 1000]]
    model = bc.NaiveBayes(smoothing=0).fit(X, [0, 0, 1, 1])
    assert model.predict_proba([[0.001, 0]])[0, 1] == pytest.approx(0.982, abs=5e-4)


def test_zero_variance():
    y = [0, 0, 0, 1, 1]
    model = bc.NaiveBayes().fit(np.full((5, 2), 0.1), y)
    np.testing.assert_allclose(model.predict_proba([[0.1, 7]]), [[4 / 7, 3 / 7]])
    X = pd.DataFrame({"dose": [0.1, 0.1, 0.1, 1, 2]})
    assert np.isfinite(model.fit(X, y).predict_log_proba(X)).all()
    with pytest.raises(bc.NoFiniteOptimumError, match="'dose' is constant"):
        bc.NaiveBayes(smoothing=0).fit(X, y)


def test_a_missing_value_is_left_out_of_the_product():
    X, y = mixed_table(classes=3)
    without = bc.NaiveBayes().fit(X.drop(columns=["height", "colour"]), y)
    blank = X.assign(height=np.nan, colour=None)
    np.testing.assert_allclose(
        bc.NaiveBayes().fit(X, y).predict_joint_log_proba(blank), without.predict_joint_log_proba(X)
    )


def test_one_class_is_gaussian_density_estimation():
    X, _ = numeric_table(50, 3, raw=True)
    model = bc.NaiveBayes(smoothing=0).fit(X, np.zeros(50))
    np.testing.assert_allclose(model.score_samples(X), stats.norm(X.mean(0), X.std(0)).logpdf(X).sum(1))


def test_new_rows_come_from_the_fitted_distribution():
    model = bc.NaiveBayes().fit(*mixed_table(classes=2))
    X, y = model.sample(40_000, seed=0)
    refitted = bc.NaiveBayes(smoothing=0).fit(X, y)
    np.testing.assert_allclose(refitted.theta_, model.theta_, rtol=0.01)
    np.testing.assert_allclose(refitted.var_, model.var_, rtol=0.05)
    np.testing.assert_allclose(
        refitted.level_probability_["colour"], model.level_probability_["colour"], atol=0.015
    )
    np.testing.assert_allclose(refitted.class_prior_, model.class_prior_, atol=0.01)


@pytest.mark.filterwarnings("ignore::bayescompare.DataNote")
@pytest.mark.parametrize("smoothing", [0, 1])
@pytest.mark.parametrize("classes", [2, 4])
def test_gnb2_is_logistic_even_with_gaps_and_unseen_levels(classes, smoothing):
    X, y = mixed_table(classes=classes)
    model = bc.NaiveBayes("shared", smoothing).fit(X, y)
    new = pd.concat([X, X.assign(height=np.nan, smokes=None), X.assign(colour="pink")])
    np.testing.assert_allclose(
        model.as_logistic().predict_proba(new), model.predict_proba(new), atol=1e-12, rtol=0
    )
    assert model.as_logistic().terms_ == bc.LogisticRegression().fit(X, y).terms_


def test_the_logistic_weights_are_the_textbook_ones():
    X, y = load_breast_cancer(return_X_y=True)
    model = bc.NaiveBayes("shared", smoothing=0).fit(X, y)
    low, high = X[y == 0].mean(0), X[y == 1].mean(0)
    variance = np.mean((X - np.array([low, high])[y]) ** 2, axis=0)
    logistic = model.as_logistic()
    np.testing.assert_allclose(logistic.coef_, [(high - low) / variance])
    odds = np.log(y.mean() / (1 - y.mean()))
    np.testing.assert_allclose(logistic.intercept_, odds + np.sum((low**2 - high**2) / (2 * variance)))
    np.testing.assert_allclose(logistic.predict_proba(X), model.predict_proba(X), atol=1e-12, rtol=0)


def test_gnb1_is_quadratic():
    X, y = numeric_table(100, 3, 2, raw=True)
    model = bc.NaiveBayes().fit(X, y)
    terms = model.quadratic_terms()
    odds = (
        X**2 @ terms.quadratic + X @ terms.linear + terms.constant.sum() + np.diff(np.log(model.class_prior_))
    )
    np.testing.assert_allclose(odds, np.diff(model.predict_log_proba(X))[:, 0])
    with pytest.raises(ValueError, match="quadratic"):
        model.as_logistic()


@pytest.mark.parametrize("variance", ["per_class", "shared"])
@pytest.mark.parametrize("filled", [(0, 2), (1, 3), (0, 1), (1, 3, 5)])
def test_leave_one_out_with_a_nearly_empty_column_equals_refitting(variance, filled):
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2
    X[np.setdiff1d(np.arange(100), filled), 1] = np.nan
    problem = bc.NaiveBayes(variance).problem(X, y)
    problem.require_scorable(np.arange(100))
    for row in (*filled, 99):
        others = bc.NaiveBayes(variance).problem(np.delete(X, row, 0), np.delete(y, row))
        refitted = others.closed_form.predict(problem.data.cells.take([row]))[0]
        np.testing.assert_allclose(problem.closed_form.held_out.prediction[row], refitted, rtol=1e-9)
