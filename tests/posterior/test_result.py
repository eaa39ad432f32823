"""Exploring a posterior, and predicting from it."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from problems import mixed_table, numeric_table
from scipy import stats
from scipy.special import expit, softmax

import bayescompare as bc

GROUPS = "log_likelihood", "log_prior", "prior", "prior_predictive", "posterior_predictive"


@pytest.mark.parametrize(
    "model, classes",
    [
        (bc.LogisticRegression(), 2),
        (bc.LogisticRegression(), 3),
        (bc.LinearRegression(), None),
        (bc.NaiveBayes(), 3),
    ],
)
def test_groups_are_added_only_on_request_and_suit_arviz(model, classes):
    X, y = mixed_table(60, classes)
    posterior = bc.sample(model, X, y)
    assert not set(GROUPS) & set(posterior.idata.children)
    idata = posterior.add(*GROUPS)
    assert idata.posterior_predictive["y"].shape == (
        posterior.chains,
        posterior.count // posterior.chains,
        60,
    )
    assert list(az.summary(idata).index) == list(posterior.summary().index)
    assert set(idata.posterior["feature"].values) & set(X.columns)
    assert az.psense_summary(idata)["prior"].notna().all()
    sample = posterior.predictive_sample(rows=10, draws=50)
    assert sample.posterior_predictive["y"].shape == (1, 50, 10)
    assert sample.observed_data["y"].equals(
        idata.observed_data["y"].sel(row=sample.observed_data["row"].values)
    )
    with pytest.raises(ValueError, match="log_prior"):
        posterior.add("likelihood")


def test_prior_draws_have_the_priors_sd_in_the_users_units():
    X, y = numeric_table(50, 2, 2, raw=True)
    prior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=2)), X, y).add("prior").prior
    np.testing.assert_allclose(prior["coef"].std(["chain", "draw"]), 2 / X.std(0), rtol=0.05)


def test_summary_puts_the_map_and_odds_ratios_beside_the_draws():
    X, y = mixed_table(classes=2)
    model = bc.LogisticRegression("laplace").fit(X, y)
    posterior = bc.sample(model, X, y)
    table = posterior.summary(prob=0.8).loc[[f"coef[{term}]" for term in model.terms_]]
    draws = posterior.reported["coef"]
    is_level = table.index.str.contains("colour")
    shares = X["colour"].fillna("~").value_counts(normalize=True).sort_index()
    centred = model.coef_[0] - is_level * (model.coef_[0, is_level] @ shares)
    np.testing.assert_allclose(table["map"], centred, atol=1e-9)
    np.testing.assert_allclose(table[["lower", "upper"]].T, np.quantile(draws, [0.1, 0.9], axis=0))
    np.testing.assert_allclose(table["odds_upper"], np.exp(table["upper"]))
    assert np.isnan(posterior.summary().loc["intercept", "odds_ratio"])
    with pytest.raises(ValueError, match="prob"):
        posterior.summary(95)


def test_a_map_outside_its_interval_is_named():
    posterior = bc.sample(bc.LinearRegression(bc.Laplace(3.0)), *numeric_table(30, 60))
    assert posterior.summary().loc["sigma", "map_outside"]
    assert "sigma" in posterior.findings[-1] and "sigma" in repr(posterior)


def test_prior_sensitivity_matches_arviz_and_a_refit():
    X, y = numeric_table(30, 3)
    weak, strong = (bc.sample(bc.LinearRegression(bc.Gaussian(p), sigma=1), X, y, 40_000) for p in (2.0, 2.2))
    table = weak.prior_sensitivity().filter(like="coef", axis=0)
    theirs = az.psense(weak.add("log_prior"), var_names=["coef"])["coef"]
    np.testing.assert_allclose(table["prior"], theirs, rtol=0.02)
    moved = (strong.summary()["map"] - weak.summary()["map"]) / weak.summary()["sd"] / 0.1
    np.testing.assert_allclose(table["shift"], moved[table.index], atol=0.05)
    assert len(weak.prior_sensitivity(most=2)) == 2
    assert bc.sample(bc.LinearRegression(bc.Flat()), X, y).prior_sensitivity().empty


def test_regression_intervals_match_the_closed_form():
    X, y = numeric_table(30, 2)
    posterior = bc.sample(bc.LinearRegression(bc.Flat(), sigma=2.0), X, y, 40_000)
    new = np.array([[0.0, 0], [5, -5]])
    design, rows = np.column_stack([np.ones(30), X]), np.column_stack([np.ones(2), new])
    mean = rows @ np.linalg.lstsq(design, y)[0]
    variance = 4 * np.diag(rows @ np.linalg.inv(design.T @ design) @ rows.T)
    table = posterior.predict_interval(new, prob=0.9)
    for names, sd in (
        (["mean_lower", "mean_upper"], variance**0.5),
        (["lower", "upper"], (variance + 4) ** 0.5),
    ):
        assert np.abs((table[names].to_numpy().T - stats.norm.interval(0.9, mean, sd)) / sd).max() < 0.05
    np.testing.assert_allclose(posterior.predict_interval(new[1:], prob=0.9), table[1:])
    np.testing.assert_allclose(posterior.predict(new), table["mean"])
    with pytest.raises(ValueError, match="predict_interval"):
        posterior.predict_proba(new)


def test_class_predictions_average_over_the_draws():
    X, y = numeric_table(30, 2, 2)
    X, y = pd.DataFrame(X, columns=["a", "b"], index=np.arange(30) + 100), np.array(["no", "yes"])[y]
    posterior = bc.sample(bc.LogisticRegression(), X, y)
    elpd = posterior.loo().elpd
    each = expit(X.to_numpy() @ posterior.reported["coef"].T + posterior.reported["intercept"])
    for count in 0, 1, 7, 30:
        np.testing.assert_allclose(posterior.predict_proba(X[["b", "a"]][:count])[:, 1], each[:count].mean(1))
    table = posterior.predict_interval(X)
    np.testing.assert_allclose(table["p(yes) upper"], np.quantile(each, 0.975, axis=1))
    assert table.index.equals(X.index) and list(table["prediction"]) == list(posterior.predict(X))
    assert list(posterior.predict(X)) == list(np.where(each.mean(1) > 0.5, "yes", "no"))
    assert posterior.loo().elpd == elpd


def test_the_positive_class_flips_the_weights():
    X, y = numeric_table(100, 2, 2)
    usual, flipped = (bc.sample(bc.LogisticRegression(), X, y, positive=label).summary() for label in (1, 0))
    np.testing.assert_allclose(usual["map"], -flipped["map"], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_gnb2_maps_to_logistic_weights_draw_by_draw(classes):
    X, y = numeric_table(50, 3, classes, raw=True)
    posterior = bc.sample(bc.NaiveBayes("shared"), X, y)
    ours, form = (
        tree.posterior.dataset.isel(chain=1, draw=7) for tree in (posterior.idata, posterior.as_logistic())
    )
    densities = stats.norm.logpdf(X[:, None], ours["mean"], ours["sd"]).sum(2)
    by_bayes = softmax(densities + np.log(ours["class_probability"].values), axis=1)
    scores = X @ form["coef"].values.T + form["intercept"].values
    expected = softmax(scores, axis=1) if classes > 2 else expit(np.column_stack([-scores, scores]))
    np.testing.assert_allclose(by_bayes, expected, atol=1e-10)


@pytest.mark.parametrize(
    "model, cause", [(bc.NaiveBayes(), "quadratic"), (bc.LogisticRegression(), "naive Bayes")]
)
def test_other_models_have_no_logistic_form(model, cause):
    with pytest.raises(ValueError, match=cause):
        bc.sample(model, *numeric_table(50, 3, 2)).as_logistic()
