"""Held-out scores by NUTS, against closed forms, quadrature and the fast route."""

from types import SimpleNamespace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from reference import reference_path
from scipy import stats
from scipy.special import logsumexp

import bayescompare as bc
from bayescompare.posterior.folds import score_on_folds, ten_folds
from bayescompare.posterior.nuts import refits as nuts_refits
from bayescompare.posterior.sampling import sample_problem
from bayescompare.report.figures.diagnostics import diagnostics_table, khat_picture
from bayescompare.report.page import page

OUTLIER, ALONE = 3, 7  # a row 40 sds out, and the only row of an indicator


def flat_prior_scores(X, y, train, test):
    """The Student-t predictive of a regression with flat priors on the weights and on sigma."""
    inverse = np.linalg.inv(X[train].T @ X[train])
    weights, freedom = inverse @ X[train].T @ y[train], len(train) - X.shape[1] - 1
    variance = np.sum((y[train] - X[train] @ weights) ** 2) / freedom
    scale = np.sqrt(variance * (1 + np.sum(X[test] @ inverse * X[test], axis=1)))
    return stats.t.logpdf(y[test], freedom, X[test] @ weights, scale), X[test] @ weights


@pytest.fixture(scope="module")
def regression():
    """The model observes the standardised target, and is given new data once it has been sampled."""
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(120), rng.normal(size=(120, 2)), np.arange(120) == ALONE])
    y = 50 + 10 * (X[:, 1] - X[:, 2] + rng.normal(size=120) + 40 * (np.arange(120) == OUTLIER))
    with pm.Model(coords={"term": ["one", "<b>u</b>", "v", "alone"]}) as model:
        columns, observed = pm.Data("X", X), pm.Data("scaled", (y - y.mean()) / y.std())
        weight = pm.Flat("weight", dims="term")
        pm.Deterministic("contrast", weight[1] - weight[2])
        mu = pm.Deterministic("mu", columns @ weight)
        pm.Normal("obs", mu, pm.HalfFlat("sigma"), observed=observed, shape=mu.shape)
        before = model.str_repr(), list(model.named_vars)
        posterior = bc.sample(model, y=pd.Series(y, name="price"))
        assert (model.str_repr(), list(model.named_vars)) == before
        pm.set_data({"X": X[:5], "scaled": np.zeros(5)})
    rows = np.delete(np.arange(120), ALONE)
    exact = np.array([flat_prior_scores(X, y, np.delete(np.arange(120), row), [row]) for row in rows])[..., 0]
    return SimpleNamespace(X=X, y=y, posterior=posterior, rows=rows, scores=exact[:, 0], means=exact[:, 1])


def test_leave_one_out_matches_the_closed_form_even_for_a_gross_outlier(regression):
    score = regression.posterior.loo(regression.rows)
    assert score.method == "psis" and not score.warning
    assert list(score.refitted) == [OUTLIER] and score.pareto_k[OUTLIER] > 0.7
    assert regression.scores[OUTLIER] < -100
    np.testing.assert_allclose(score.elpd_i, regression.scores, atol=0.15)
    assert abs(score.elpd - regression.scores.sum()) < 4 * score.mcse < 1
    np.testing.assert_allclose(score.prediction, regression.means, atol=1.5)
    assert any("Jacobian" in note for note in score.notes)


def test_an_outlier_is_scored_through_intermediate_posteriors_where_no_map_joins_the_two(
    regression, monkeypatch
):
    monkeypatch.setattr(nuts_refits.Fit, "has_one_mode", False)
    score = regression.posterior.loo([OUTLIER])
    assert abs(score.elpd - regression.scores[OUTLIER]) < 4 * score.mcse < 2


def test_a_row_whose_absence_leaves_a_flat_parameter_is_refused(regression):
    with pytest.raises(bc.ImproperPosteriorError, match="Row '7'"):
        regression.posterior.loo([ALONE])


def test_folds_match_the_closed_form(regression):
    posterior, rows = regression.posterior, regression.rows
    folds, exact = ten_folds(posterior.model.data, rows, 0), np.zeros(120)
    for train, test in folds:
        exact[test] = flat_prior_scores(regression.X, regression.y, train, test)[0]
    score = score_on_folds(posterior, folds, rows)
    assert score.method == "folds" and list(score.refitted) == [OUTLIER] and not score.warning
    np.testing.assert_allclose(score.elpd_i, exact[rows], atol=0.2)
    assert abs(score.elpd - exact.sum()) < 4 * score.mcse < 1
    assert "no Pareto k" in khat_picture("mine", score, "red")
    assert "folds" in diagnostics_table({"mine": posterior}, {"mine": score}).frame.to_string()
    with pytest.raises(bc.InputError, match="exactly one fold"):
        score_on_folds(posterior, folds[1:], rows)


def test_the_posterior_has_the_users_names_and_no_row_sized_deterministic(regression):
    posterior, y = regression.posterior, regression.y
    assert list(posterior.idata.posterior.data_vars) == ["weight", "contrast", "sigma"]
    table = posterior.summary()
    least_squares = np.linalg.lstsq(regression.X, (y - y.mean()) / y.std())[0]
    assert list(table.index[:2]) == ["weight[one]", "weight[<b>u</b>]"] and "map" not in table
    assert (np.abs(table["mean"][:4] - least_squares) < 0.1 * table["sd"][:4]).all()
    theirs = az.loo(posterior.add("log_likelihood", "prior_predictive"), pointwise=True).elpd_i
    np.testing.assert_allclose(theirs[8:], posterior.loo(regression.rows).elpd_i[7:], atol=0.01)


def test_the_same_seed_gives_the_same_draws(regression):
    again = sample_problem(regression.posterior.model)
    np.testing.assert_array_equal(again.draws["weight"], regression.posterior.draws["weight"])


def test_what_needs_a_built_in_model_names_the_remedy(regression, tmp_path):
    with pytest.raises(bc.InputError, match=r"pm\.set_data"):
        regression.posterior.predict(regression.X)
    with pytest.raises(bc.InputError, match="to_netcdf"):
        regression.posterior.save(tmp_path / "post.nc")
    with pytest.raises(bc.InputError, match="summary"):
        regression.posterior.effects()


def test_the_report_shows_parameters_checks_and_equations_as_text(regression):
    html = page(regression.posterior)
    for text in "weight[&lt;b&gt;u&lt;/b&gt;]", "Predictive checks", "greatest", "sigma ~ HalfFlat()":
        assert text in html
    assert "<b>u</b>" not in html


def test_ten_folds_are_stratified_and_always_train_on_unscored_rows(target):
    y = np.repeat([0, 1, 2], [50, 20, 1])
    folds = ten_folds(target(y, classify=True), np.arange(70), 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(70))
    for train, test in folds:
        assert list(np.bincount(y[test])) == [5, 2] and sorted([*train, *test]) == list(range(71))


def test_a_model_with_very_many_unreliable_rows_is_scored_on_folds():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(80, 90)) / 4
    y = X @ rng.normal(size=90) + rng.normal(size=80)
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("weight", shape=90), 1, observed=y)
    posterior = bc.sample(model, seed=3)
    score, covariance, exact = posterior.loo(), X @ X.T + np.eye(80), 0
    for train, test in ten_folds(posterior.model.data, np.arange(80), 3):
        gain = np.linalg.solve(covariance[np.ix_(train, train)], covariance[np.ix_(train, test)])
        variance = np.diag(covariance)[test] - np.sum(gain * covariance[np.ix_(train, test)], axis=0)
        exact += stats.norm.logpdf(y[test], y[train] @ gain, np.sqrt(variance)).sum()
    assert (
        score.method == "folds" and "too many to refit" in score.notes[0] and "cross-validation" in str(score)
    )
    assert abs(score.elpd - exact) < 4 * score.mcse < 2


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_built_in_model_without_a_fast_density_gets_the_same_answers(task, monkeypatch):
    rng = np.random.default_rng(2)
    X, weights = rng.normal(size=(70, 3)), rng.integers(1, 3, 70)
    y = 100 + 20 * (X[:, 0] + rng.normal(size=70) + 20 * (np.arange(70) == 5))
    estimator = bc.LinearRegression(prior=bc.Laplace(1))
    if task == "classification":
        estimator, y = bc.LogisticRegression(prior=bc.Gaussian(2), class_weight={False: 1, True: 2}), y > 105
    weights[5] = 1
    fast = bc.sample(estimator, X, y, sample_weight=weights)
    expected, problem = fast.loo(), estimator.problem(X, y, weights)
    monkeypatch.setattr(type(problem), "density", lambda self: None)
    general = sample_problem(problem)
    assert (fast.sampler, general.sampler) == ("hmc", "nuts")
    ours, theirs = general.summary(), fast.summary()
    assert (np.abs(ours["mean"] - theirs["mean"]) < 0.12 * theirs["sd"]).all()
    np.testing.assert_allclose(general.loo().elpd_i, expected.elpd_i, atol=0.25)
    assert abs(general.loo().elpd - expected.elpd) < 4 * np.hypot(general.loo().mcse, expected.mcse)


def test_a_centred_hierarchy_with_a_funnel_matches_quadrature():
    y, sd = np.array([9.0, -4, 2, 12, -1, 5, 20, 3]), np.array([11.0, 9, 14, 10, 12, 9, 10, 16])
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 8), shape=8)
        pm.Normal("y", theta, sd, observed=y)
    posterior = bc.sample(model)
    mu, tau = np.meshgrid(np.linspace(-25, 25, 300), np.linspace(0.05, 39.95, 400))
    terms = stats.norm.logpdf(y, mu[..., None], np.hypot(tau[..., None], sd))
    joint = terms.sum(-1) + stats.norm.logpdf(mu, 0, 5) + stats.norm.logpdf(tau, 0, 8)
    weights = np.exp(joint - logsumexp(joint))
    assert posterior.passed
    assert posterior.draws["tau"].mean() == pytest.approx(np.sum(weights * tau), abs=0.25)
    assert np.mean(posterior.draws["tau"] < 0.5) == pytest.approx(weights[tau < 0.5].sum(), abs=0.025)
    exact = logsumexp(joint) - logsumexp(joint[..., None] - terms, axis=(0, 1))
    np.testing.assert_allclose(posterior.loo().elpd_i, exact, atol=0.05)
    assert len(posterior.loo().refitted) == 8  # each has a latent variable, whatever its k


@pytest.mark.parametrize("is_centred", [True, False])
def test_roaches_with_an_intercept_a_row(is_centred):
    table = pd.read_csv(reference_path("families/roaches.csv"))
    X = np.column_stack([np.ones(len(table)), np.sqrt(table["roach1"]), table["treatment"], table["senior"]])
    y, offset = table["y"].to_numpy(), np.log(table["exposure2"].to_numpy())
    with pm.Model() as model:
        weight, sd = pm.Normal("weight", 0, 2.5, shape=4), pm.HalfNormal("sd", 2)
        own = pm.Normal("own", 0, sd, shape=len(y)) if is_centred else sd * pm.Normal("own", shape=len(y))
        pm.Poisson("y", pm.math.exp(X @ weight + offset + own), observed=y)
    posterior = bc.sample(model)
    score, draws = posterior.loo(), posterior.thinned(1000)
    grid, step = np.linspace(-13, 7, 500, retstep=True)
    poisson, means = stats.poisson.pmf(y[:, None], np.exp(grid)), draws["weight"] @ X.T + offset
    marginal = [
        np.sum(poisson * np.exp(-0.5 * ((grid - mean[:, None]) / sd) ** 2), axis=1)
        * step
        / (sd * np.sqrt(2 * np.pi))
        for mean, sd in zip(means, draws["sd"], strict=True)
    ]
    assert abs(score.elpd + np.log(np.mean(1 / np.array(marginal), axis=0)).sum()) < 0.3
    assert abs(score.elpd + 880) < 3 and score.mcse < 0.3 and not score.warning


def test_a_mixture_is_judged_on_its_likelihood_and_shows_no_average_over_labels():
    rng = np.random.default_rng(0)
    y = rng.normal(size=100) + 8 * (rng.random(100) < 0.4)
    with pm.Model() as model:
        shares, means = pm.Dirichlet("shares", [3, 3]), pm.Normal("means", 4, 5, shape=2)
        pm.NormalMixture("y", shares, means, pm.HalfNormal("sd", 2), observed=y)
    posterior = bc.sample(model, seed=1)
    table = posterior.summary()
    assert posterior.passed and table.loc["means[0]", "r_hat"] > 1.2
    assert list(table["labels_switch"]) == [True] * 4 + [False] and table["mean"][:4].isna().all()
    assert "labels of the components switch" in page(posterior)
    draws = posterior.draws
    terms = stats.norm.pdf(y[:, None, None], draws["means"], draws["sd"][:, None]) * draws["shares"]
    assert posterior.loo().elpd == pytest.approx(-np.log(np.mean(1 / terms.sum(-1), axis=1)).sum(), abs=0.2)
