"""A user's PyMC model in a comparison."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

import bayescompare as bc


def regression(x, observed, likelihood=pm.Normal):
    """With the flat priors of our least squares, so that the two have the same scores."""
    with pm.Model() as model:
        mean = pm.Flat("level") + pm.Flat("slope") * np.asarray(x)
        likelihood("seen", mu=mean, sigma=pm.HalfFlat("noise"), observed=observed)
    return model


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=70)
    return pd.DataFrame({"x": x}), pd.Series(np.exp(4 + x + 0.3 * rng.normal(size=70)), name="price")


@pytest.fixture(scope="module")
def result(table):
    X, y = table
    models = {
        "log": regression(X.x, np.log(y)),
        "same": regression(X.x, y / 100),
        "ols": "ols",
        "near": KNeighborsRegressor(30),
    }
    return bc.compare(X, y, models)


def test_every_score_is_in_the_targets_units(result, table):
    X, y = table
    on_logs = bc.sample(bc.LinearRegression(bc.Flat()), X, np.log(y)).loo().elpd - np.log(y).sum()
    assert result.best == "log" and result.table.elpd["log"] == pytest.approx(on_logs, abs=0.4)
    assert result.table.elpd["same"] == pytest.approx(result.table.elpd["ols"], abs=0.6)
    assert result.table.rmse["same"] == pytest.approx(result.table.rmse["ols"], rel=0.02)
    assert "Jacobian" in " ".join(result.findings)


def test_beside_a_model_on_folds_it_is_scored_on_the_same_folds_as_ours(result):
    same, ols = result.entries["same"].on_folds, result.entries["ols"].on_folds
    np.testing.assert_allclose(same, ols, atol=0.1, rtol=0.03)
    assert np.abs(ols - result.entries["ols"].pointwise).max() > 0.1


def test_the_page_shows_its_parameters(result, tmp_path):
    page = bc.write_report(result, tmp_path / "page.html").read_text()
    assert (
        "The parameters of your PyMC models" in page
        and "slope" in page
        and "Predictive check of same" in page
    )


def test_a_lead_that_comes_from_the_likelihood_is_not_credited_to_the_columns(table):
    rng = np.random.default_rng(1)
    X, y = table[0], stats.lognorm(1.5).rvs(70, random_state=rng)
    result = bc.compare(X, y, {"log": regression(X.x, np.log(y))}, studies=False)
    assert result.beats_baseline("log") and "shape of its distribution" in " ".join(result.verdict)


def test_a_model_whose_score_cannot_be_compared_is_refused_by_name(table):
    X, y = table
    with pytest.raises(bc.InputError, match=r"'root' cannot be compared.*square root"):
        bc.compare(X, y, {"root": regression(X.x, np.sqrt(y))})

    def censored(name, observed, **parameters):
        return pm.Censored(name, pm.Normal.dist(**parameters), lower=None, upper=100, observed=observed)

    with pytest.raises(bc.InputError, match=r"'capped' cannot be compared.*censored"):
        bc.compare(X, y.clip(upper=100), {"capped": regression(X.x, y.clip(upper=100), censored)})


def test_leave_one_out_gives_a_classifier_no_auc_and_does_not_sort_like_rows_by_outcome():
    y = np.arange(80) % 8 == 0
    with pm.Model() as model:
        pm.Bernoulli("seen", logit_p=pm.Normal("level", 0, 3), observed=y)
    result = bc.compare(np.arange(80.0)[:, None], y, {"constant": model}, studies=False)
    assert result.table.loc["constant", ["auc", "accuracy"]].isna().all()
    assert not np.ptp(result.measures["constant"].on_folds, axis=0).any()
