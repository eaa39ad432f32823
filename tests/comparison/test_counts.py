"""Count models in a comparison."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import PoissonRegressor

import bayescompare as bc


def compare(X, y, models, **settings):
    return bc.compare(X, y, models, studies=False, **settings)


def test_a_density_is_scored_by_its_mass_beside_a_count_model():
    """The counts hardly vary, so a Normal density exceeds 1 and would beat any probability."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 1)), 3.0 + (np.arange(60) < 4)
    result = compare(X, y, {"counts": bc.PoissonRegression(), "ols": bc.LinearRegression(bc.Flat())})
    assert result.posteriors["ols"].loo().elpd > result.table.elpd["ols"] - 30
    expected = 0
    for row in range(60):
        terms, rest = np.column_stack([np.ones(60), X]), np.arange(60) != row
        inverse = np.linalg.inv(terms[rest].T @ terms[rest])
        weights = inverse @ terms[rest].T @ y[rest]
        variance = np.sum((y - terms @ weights)[rest] ** 2) / 56 * (1 + terms[row] @ inverse @ terms[row])
        expected += np.log(
            np.diff(stats.t.cdf(y[row] + [-0.5, 0.5], 56, terms[row] @ weights, variance**0.5))[0]
        )
    assert result.table.elpd["ols"] == pytest.approx(expected, abs=0.5)
    assert abs(result.posteriors["ols"].loo().elpd - expected) > 5 and "± ½" in " ".join(result.findings)


def test_a_count_model_does_not_beat_the_baseline_by_its_likelihood_or_its_exposure_alone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.normal(size=300), "years": rng.exponential(1, 300)})
    result = compare(X, rng.poisson(2 * X.years), {"counts": bc.PoissonRegression(exposure="years")})
    assert (
        result.findings[0]
        == "No model clearly beats the baseline, which uses no columns but the exposure years."
    )


def test_an_exposure_that_is_constant_is_still_used():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(80), "a": rng.normal(size=80), "years": 2.0})
    y = rng.poisson(np.exp(1 + X.a))
    result = compare(X, y, {"with": bc.PoissonRegression(exposure=2), "without": bc.PoissonRegression()})
    intercepts = [result.posteriors[name].summary().loc["intercept", "map"] for name in ("without", "with")]
    assert intercepts[0] - intercepts[1] == pytest.approx(np.log(2))


def test_a_lead_over_a_regressor_with_the_same_means_is_put_down_to_the_distribution():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    result = compare(
        X,
        rng.poisson(np.exp(1 + X[:, 0])),
        {"ours": bc.PoissonRegression(), "theirs": PoissonRegressor(alpha=0)},
    )
    assert result.tied == ["ours"] and "not clearly closer than those of theirs" in " ".join(result.verdict)
