"""Poisson regression against R's answers, statsmodels, glum and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from reference import published, reference_path
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import bayescompare as bc


def counts(rows=200, seed=0, level=0.5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.normal(size=rows), "years": rng.uniform(0.5, 4, rows), "b": rng.normal(5, 3, rows)}
    )
    return X, pd.Series(rng.poisson(X.years * np.exp(level + 0.5 * X.a - 0.1 * (X.b - 5))), name="events")


def test_insurance_claims_match_r():
    table, answer = (
        pd.read_csv(reference_path("families/insurance.csv")),
        published("families/answers")["insurance"],
    )
    X, y = table[["Holders", "District", "Group", "Age"]], table.Claims
    model = bc.PoissonRegression(bc.Flat(), exposure="Holders", categorical=["District"]).fit(X, y)
    effects = bc.sample(model, X, y).effects(reference=answer["against"])
    assert effects["map"].to_dict() == pytest.approx(answer["coef"], abs=1e-8)
    np.testing.assert_allclose(effects["rate_ratio"], np.exp(effects["mean"]))
    reference = pd.DataFrame([answer["against"] | {"District": 1, "Holders": 1}])
    assert np.log(model.predict(reference)[0]) == pytest.approx(answer["intercept"], abs=1e-8)
    assert stats.poisson.logpmf(y, model.predict(X)).sum() == pytest.approx(
        answer["log_likelihood"], abs=1e-6
    )


def test_roaches_are_overdispersed_and_their_outliers_are_refitted():
    table = pd.read_csv(reference_path("families/roaches.csv"))
    X, y = table.drop(columns="y"), table.y
    posterior = bc.sample(bc.PoissonRegression(bc.Flat(), exposure="exposure2"), X, y)
    score = posterior.loo()
    # With such large counts the posterior is Gaussian, so Laplace's method gives each held-out score.
    terms, offset = sm.add_constant(X.drop(columns="exposure2")).to_numpy(), np.log(X.exposure2.to_numpy())

    def log_evidence(rows):
        fit = sm.GLM(y[rows], terms[rows], sm.families.Poisson(), offset=offset[rows]).fit()
        return fit.llf + np.linalg.slogdet(fit.cov_params())[1] / 2, fit

    whole, fit = log_evidence(np.ones(len(y), bool))
    expected = [whole - log_evidence(np.arange(len(y)) != row)[0] for row in range(len(y))]
    assert len(score.refitted) and not score.warning
    assert score.elpd == pytest.approx(sum(expected), abs=3)
    assert f"{fit.pearson_chi2 / fit.df_resid:.1f} times" in " ".join(posterior.caveats)


@pytest.mark.parametrize("level", [-2, 0.5, 6, 14])
def test_the_unpenalised_fit_and_its_intervals_match_statsmodels(level):
    X, y = counts(level=level)
    theirs = sm.GLM(y, sm.add_constant(X[["a", "b"]]), sm.families.Poisson(), exposure=X.years).fit(tol=1e-12)
    model = bc.PoissonRegression(bc.Flat(), exposure="years").fit(X, y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], theirs.params, rtol=1e-8)
    np.testing.assert_allclose(model.predict(X), theirs.fittedvalues, rtol=1e-8)
    posterior = bc.sample(model, X, y)
    np.testing.assert_allclose(posterior.summary()["sd"], theirs.bse, rtol=0.06)
    assert posterior.sampler == "hmc" and not posterior.caveats


@pytest.mark.parametrize("ratio", [0.0, 0.5, 1.0])
def test_penalised_fits_match_glum(ratio):
    X, y = counts()
    weights, total = np.random.default_rng(1).integers(1, 4, len(y)), 400.0
    theirs = GeneralizedLinearRegressor(
        family="poisson", alpha=total / weights.sum(), l1_ratio=ratio, gradient_tol=1e-11
    )
    theirs.fit(X[["a", "b"]], y, sample_weight=weights, offset=np.log(X.years))
    prior = bc.Elastic(total * ratio, total * (1 - ratio) / 2)
    ours = bc.PoissonRegression(prior, standardize=False, exposure="years").fit(X, y, weights)
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], atol=1e-8)


@pytest.mark.parametrize("prior", [bc.Flat(), "gaussian", "laplace", bc.Elastic(30, 2)], ids=repr)
@pytest.mark.parametrize("level", [0.5, 20])
def test_the_fit_is_the_pymc_models_mode(prior, level):
    X, y = counts(level=level)
    X = X.assign(site=np.resize(["north", "south", "west"], len(X)), a=X.a.mask(X.index % 17 == 0))
    assert bc.verify(bc.PoissonRegression(prior, exposure="years"), X, y).outcome == "equal"


def test_verification_notices_an_exposure_that_the_solver_ignores(monkeypatch):
    monkeypatch.setattr("bayescompare.data.encoding.log_exposure", lambda values, *_: 0 * values)
    assert bc.verify(bc.PoissonRegression(exposure="years"), *counts()).outcome == "different"


def test_a_single_rate_has_a_gamma_posterior_and_a_negative_binomial_predictive():
    X, y = (part[:12] for part in counts())
    X, years, events = X[["years"]], X.years.sum(), y.sum()
    posterior = bc.sample(bc.PoissonRegression(bc.Flat(), exposure="years"), X, y, draws=20_000)
    rates = np.exp(posterior.idata["posterior/intercept"].values)
    assert (rates.mean(), rates.std()) == pytest.approx((events / years, events**0.5 / years), rel=0.02)
    held_out = stats.nbinom.logpmf(y, events - y, (years - X.years) / years)
    np.testing.assert_allclose(posterior.loo().elpd_i, held_out, atol=0.05)
    new, predictive = pd.DataFrame({"years": [10.0] * 3}), stats.nbinom(events, years / (years + 10))
    np.testing.assert_allclose(
        posterior.log_predictive(new, [10, 20, 30]), predictive.logpmf([10, 20, 30]), atol=0.05
    )
    ends = posterior.predict_interval(new)[["lower", "upper"]]
    assert (ends % 1 == 0).all(axis=None) and len(ends.drop_duplicates()) == 1
    np.testing.assert_allclose(ends.iloc[0], predictive.interval(0.95), atol=1)


@pytest.mark.parametrize("rows", [True, False])
def test_it_is_saved_and_reported(rows, tmp_path):
    X, y = counts()
    posterior = bc.sample(bc.PoissonRegression(exposure="years"), X, 3 * y)
    loaded = bc.load(posterior.save(tmp_path / "counts.nc", rows=rows))
    pd.testing.assert_frame_equal(loaded.predict_interval(X), posterior.predict_interval(X))
    np.testing.assert_allclose(loaded.log_predictive(X, y), posterior.log_predictive(X, y))
    assert loaded.findings == posterior.findings and "overdispersion" in " ".join(loaded.findings)
    page = bc.write_report(loaded, tmp_path / "counts.html").read_text()
    assert "rate ratio" in page and "events ~ Poisson(exp(log(years) + w₀ + w·x))" in page


@pytest.mark.filterwarnings("ignore:Skipping check", "ignore::bayescompare.DataNote")
@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_it_passes_the_estimator_checks(prior):
    results = check_estimator(bc.PoissonRegression(prior), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_studies_predict_counts_and_not_their_logs():
    X, y = counts(level=3)
    model = bc.PoissonRegression(bc.Gaussian(1))
    quick, plain = (
        bc.bias_variance(m, X, y, rounds=20)
        for m in (model, bc.PoissonRegression(bc.Gaussian(1), max_iter=99))
    )
    pd.testing.assert_frame_equal(quick.table, plain.table, rtol=1e-5)


@pytest.mark.parametrize(
    "change, error, words",
    [
        (lambda X, y: (X, y - 1), bc.InputError, "cannot be negative"),
        (lambda X, y: (X, 0 * y), bc.NoFiniteOptimumError, "0 in every row"),
        (lambda X, y: (X.assign(years=X.years - 1), y), bc.InputError, "must be above 0"),
        (
            lambda X, y: (X.assign(years=X.years.mask(X.index == 3)), y),
            bc.InputError,
            "position 3 it is missing",
        ),
        (lambda X, y: (X.assign(years="long"), y), bc.InputError, "holds labels"),
        (lambda X, y: (X.drop(columns="years"), y), bc.InputError, "no column 'years'"),
        (
            lambda X, y: (X.assign(none=(y == 0) & (X.a < 0)), y),
            bc.NoFiniteOptimumError,
            "'none' can single out",
        ),
    ],
)
def test_bad_input_names_its_cause(change, error, words):
    with pytest.raises(error, match=words):
        bc.PoissonRegression(bc.Flat(), exposure="years").fit(*change(*counts()))


def test_fractions_have_a_quasi_likelihood_fit_but_no_posterior():
    X, y = counts()
    with pytest.warns(bc.DataNote, match="quasi-likelihood"):
        halves = bc.PoissonRegression(bc.Flat()).fit(X, y / 2)
    np.testing.assert_allclose(halves.coef_, bc.PoissonRegression(bc.Flat()).fit(X, y).coef_)
    for call in bc.sample, bc.verify:
        with pytest.raises(bc.InputError, match="only to whole numbers"):
            call(halves, X, y / 2)


def test_the_only_row_with_an_event_cannot_be_scored():
    X, y = counts(20)
    with pytest.raises(bc.ImproperPosteriorError, match="Row '4' cannot be scored"):
        bc.sample(bc.PoissonRegression(bc.Gaussian(5)), X, 9 * (y.index == 4)).loo()
