"""Draws against quadrature and published posteriors, and what `sample` does when a run falls short."""

import signal
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from problems import R, S, mixed_table, numeric_table
from reference import published, reference_path
from sklearn.linear_model import Ridge

import bayescompare as bc
from bayescompare.posterior import sampling
from bayescompare.posterior.hmc import chains as hmc
from benchmarks import calibration


def assert_moments(posterior, name, grid, log_density):
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    draws = posterior.idata.posterior[name].values.reshape(posterior.chains, -1)
    assert abs(draws.mean() - mean) < 4 * az.mcse(draws)
    assert abs(draws.std() - sd) < 4 * az.mcse(draws, method="sd")


def test_lasso_mean_is_not_its_mode():
    posterior = bc.sample(bc.LinearRegression(bc.Laplace(scale=0.1), standardize=False, sigma=1), *R, 40_000)
    slope = np.linspace(-3, 3, 6001)
    assert_moments(posterior, "coef", slope, -2 * (slope - 2) ** 2 - 10 * np.abs(slope))
    row = posterior.summary().loc["coef[x0]"]
    assert row["map"] == 0 and row["mean"] > 0.2


def test_separable_logistic_matches_quadrature():
    posterior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=5), standardize=False), *S, 40_000)
    intercept, slope = np.meshgrid(np.linspace(-40, 40, 801), np.linspace(-10, 30, 401))
    loss = sum(np.logaddexp(0, (1 - 2 * y) * (intercept + slope * x)) for [x], y in zip(*S, strict=True))
    assert_moments(posterior, "coef", slope, -loss - slope**2 / 50)
    assert_moments(posterior, "intercept", intercept, -loss - slope**2 / 50)


def test_lasso_with_unknown_sigma_and_few_rows_matches_quadrature():
    x, y = np.arange(8.0) - 3.5, np.array([0.3, -1.2, 0.8, 0.1, 1.9, 0.4, 2.2, 1.1])
    posterior = bc.sample(bc.LinearRegression(bc.Laplace(2.0), standardize=False), x[:, None], y, 40_000)
    slope, sigma = np.meshgrid(np.linspace(-6, 6, 1201), np.linspace(0.1, 30, 1500))
    squares = sum((v - slope * u) ** 2 for u, v in zip(x, y - y.mean(), strict=True))
    log_density = -8 * np.log(sigma) - squares / (2 * sigma**2) - 2 * np.abs(slope) / sigma
    assert posterior.sampler == "hmc"
    assert_moments(posterior, "coef", slope, log_density)
    assert_moments(posterior, "sigma", sigma, log_density)


@pytest.mark.parametrize("name", ["earnings-logearn_height", "mesquite-logmesquite", "nes2000-nes"])
@pytest.mark.parametrize("prior, sampler", [(bc.Flat(), "exact"), (bc.Laplace(1e-9), "hmc")])
def test_posteriordb(name, prior, sampler):
    facts, table = published(f"posteriordb/{name}"), pd.read_csv(reference_path(f"posteriordb/{name}.csv"))
    # A prior on w/σ multiplies the density by 1/σ for each weight, however wide it is; weights undo that.
    posterior = bc.sample(
        bc.LinearRegression(prior), table[facts["features"]], table[facts["target"]], 20_000
    )
    power = len(facts["features"]) * (sampler == "hmc")
    draws = np.column_stack([posterior.reported[part] for part in ("intercept", "coef", "sigma")])
    weights = draws[:, -1] ** power
    mean = np.average(draws, 0, weights)
    assert posterior.sampler == sampler
    assert np.all(np.abs(mean - facts["mean"]) < 4 * np.hypot(facts["mcse_mean"], draws.std(0) / 100))
    np.testing.assert_allclose(np.sqrt(np.average((draws - mean) ** 2, 0, weights)), facts["sd"], rtol=0.05)


@pytest.mark.parametrize("name", calibration.SIMULATIONS)
def test_simulation_based_calibration(name):
    assert calibration.uniformity(calibration.ranks(calibration.SIMULATIONS[name], 60)) > 0.002


def test_calibration_catches_a_wrong_prior():
    def too_sure(rng):
        model, *rest = calibration.SIMULATIONS["ridge"](rng)
        return model.set_params(prior=bc.Gaussian(sd=0.4)), *rest

    assert calibration.uniformity(calibration.ranks(too_sure, 60)) < 0.002


@pytest.mark.parametrize("model", [bc.LogisticRegression("laplace"), bc.NaiveBayes()], ids=["hmc", "exact"])
def test_a_seed_repeats_and_arviz_agrees_that_the_run_is_good(model):
    X, y = mixed_table(classes=3)
    first, again, other = (bc.sample(model, X, y, seed=seed) for seed in (5, 5, None))
    assert first.idata.equals(again.idata) and not first.idata.equals(other.idata)
    assert bc.sample(model, X, y, seed=other.seed).idata.equals(other.idata)
    table = az.summary(first.idata, kind="diagnostics", round_to="none")
    assert table["r_hat"].max() < 1.01 and table[["ess_bulk", "ess_tail"]].min(axis=None) >= 400
    assert first.diagnostics.rhat == pytest.approx(table["r_hat"].max(), abs=1e-3)


def test_a_short_run_is_extended_or_flagged():
    X, y = numeric_table(80, 3, 2)
    for model in bc.LogisticRegression(), bc.NaiveBayes():
        extended = bc.sample(model, X, y, draws=100)
        assert extended.diagnostics.passed and extended.count > 400
        with pytest.warns(bc.DataNote, match="cannot be trusted"):
            short = bc.sample(model, X, y, draws=100, extend=False)
        assert short.count == 100 and not short.passed and "failed" in short.findings[0]


def test_a_run_that_every_sampler_fails_is_not_returned(monkeypatch):
    monkeypatch.setattr(hmc, "_ANGLE", 1e-3)  # chains that barely move
    monkeypatch.setattr(sampling, "_nuts_runs", lambda problem, *rest: hmc.hmc_runs(problem.density(), *rest))
    with pytest.raises(bc.ConvergenceError, match="R-hat"):
        bc.sample(bc.LinearRegression("laplace"), *numeric_table(80, 3))


def test_collinear_columns_under_a_wide_prior_use_double_precision():
    X, y = numeric_table(300, 2, 2)
    posterior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=1e5)), X[:, [0, 0, 1]], y)
    plain = bc.sample(bc.LogisticRegression(bc.Flat()), X, y).reported["coef"][:, 0]
    coef = posterior.reported["coef"]
    assert posterior.sampler == "hmc"
    assert coef[:, :2].sum(1).mean() == pytest.approx(plain.mean(), abs=0.15 * plain.std())
    assert (coef[:, 0] - coef[:, 1]).std() * X[:, 0].std() == pytest.approx(1e5 * np.sqrt(2), rel=0.1)


def test_symmetric_draws_sum_to_zero():
    reported = bc.sample(bc.LogisticRegression(bc.Flat()), *numeric_table(200, 2, 3)).reported
    assert (
        np.abs(reported["coef"].sum(1)).max() < 1e-10 and np.abs(reported["intercept"].sum(1)).max() < 1e-10
    )


@pytest.mark.parametrize(
    "model, data",
    [(bc.LogisticRegression(bc.Flat()), S), (bc.LinearRegression(bc.Flat()), R)],
    ids=["separable", "no residual"],
)
@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_an_improper_posterior_is_refused(model, data, sampler):
    with pytest.raises(bc.ImproperPosteriorError):
        bc.sample(model, *data, sampler=sampler)


def test_what_would_not_fit_is_refused():
    X, y = np.random.default_rng(0).normal(size=(40, 2000)), np.arange(40) % 20
    with pytest.raises(bc.TooLargeError, match="memory"):
        bc.sample(bc.NaiveBayes(), X, y)
    with pytest.raises(bc.TooLargeError, match="limit for HMC"):
        bc.sample(bc.LogisticRegression(), X, y % 4)


@pytest.mark.parametrize("bad", [{"draws": 0}, {"draws": 1e3}, {"seed": -1}, {"sampler": "gibbs"}])
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        bc.sample(bc.NaiveBayes(), *S, **bad)


def test_a_model_without_parameters_is_refused():
    with pytest.raises(ValueError, match="no parameter"):
        bc.sample(bc.NaiveBayes(class_prior=[0.5, 0.5]), np.ones((4, 1)), S[1])


def test_a_scikit_learn_model_is_pointed_to_its_converter():
    with pytest.raises(ValueError, match="from_sklearn"):
        bc.sample(Ridge(), *R)


SCRIPT = """
import sys
import numpy as np
import bayescompare as bc

rng = np.random.default_rng(0)
X, y = rng.normal(size=(20_000, 5)), rng.random(20_000) < 0.5
bc.sample(bc.LogisticRegression(), X[:50], y[:50])
assert "pymc" not in sys.modules
bc.sample(bc.LogisticRegression(), X, y, draws=10_000_000)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_script_needs_no_guard_shows_progress_and_stops_on_ctrl_c(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from bayescompare.support import progress; progress.LOG_DELAY = 1" + SCRIPT
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Sampling") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_a_restart_after_divergences_is_recorded(monkeypatch, tmp_path):
    real, planted = hmc.Chains.run_batch, [3]

    def diverging_once(chains, most):
        trace = real(chains, most)
        if planted:
            trace.error[0, : planted.pop()] = np.inf
        return trace

    monkeypatch.setattr(hmc.Chains, "run_batch", diverging_once)
    posterior = bc.sample(bc.LogisticRegression(), *numeric_table(200, 2, 2))
    found = bc.load(posterior.save(tmp_path / "restarted.nc")).diagnostics
    assert (found.passed, found.divergences, found.restarts, found.discarded_divergences) == (True, 0, 1, 3)
    assert "discarded had 3 divergences" in posterior.findings[0]
