"""Comparing models of different kinds: scores must be of one thing, and verdicts fair to both sides."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from problems import numeric_table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingRegressor,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import bayescompare as bc
from bayescompare.report.recipes import repeat_code


def compare(X, y, models, **settings):
    return bc.compare(X, y, models, studies=False, **settings)


def test_a_verdict_does_not_rest_on_folds_having_fewer_rows():
    """With 100 columns for 125 rows, the same least squares scores far worse on 90% of the rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(125, 100))
    y = X.sum(1) + rng.normal(size=125)
    opaque = BaggingRegressor(Ridge(1e-8), n_estimators=1, bootstrap=False)
    result = compare(X, y, {"ours": bc.LinearRegression(bc.Flat()), "same": opaque})
    table = result.table
    assert table["method"].to_dict() == {"ours": "exact", "same": "folds", "baseline": "exact"}
    assert table.elpd["ours"] - table.elpd["same"] > 25
    assert set(result.tied) == {"ours", "same"} and "on the same folds" in " ".join(result.findings)


def test_selecting_columns_by_the_target_does_not_beat_chance_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 1000)), np.arange(100) % 2
    result = compare(X, y, {"selected": make_pipeline(SelectKBest(k=10), LogisticRegression())})
    assert result.table.elpd["selected"] < -69 and result.findings[0].startswith("No model clearly beats")


def test_a_forest_that_is_better_wins_and_has_a_page(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=300), "b": rng.normal(size=300), "site": np.resize(["n", "s", "w"], 300)}
    )
    y = np.where(X.a * X.b > 0, "same", "opposite")
    columns = make_column_transformer((OneHotEncoder(), ["site"]), (StandardScaler(), ["a", "b"]))
    models = {
        "<forest>": RandomForestClassifier(20, min_samples_leaf=3),
        "pipeline": make_pipeline(columns, FunctionTransformer(np.tanh), LogisticRegression()),
        "ours": "logistic-l2",
    }
    result = bc.compare(X, y, models)
    assert result.findings[0] == "<forest> predicts best." and result.passed
    assert (
        result.table.loc["<forest>", "accuracy"] > 0.85 and result.table.loc["<forest>", "verified"] is None
    )
    assert result.table.loc["pipeline", ["method", "verified"]].tolist() == ["psis", True]
    assert set(result.posteriors) == {"pipeline", "ours", "baseline"}
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"][0]
    assert (record["method"], record["sampler"], record["verified"]) == ("folds", None, None)
    page = bc.write_report(result, tmp_path / "page.html").read_text()
    assert "<forest>" not in page and "RandomForestClassifier(" in page and "models=models" in page


def test_rows_without_a_target_are_dropped_from_a_pipelines_raw_table():
    X, y = numeric_table(60, 2, None)
    X, y = pd.DataFrame(X, columns=["a", "b"], index=np.arange(60) % 7), pd.Series(y, index=np.arange(60) % 7)
    models = {"mine": make_pipeline(make_column_transformer((StandardScaler(), ["a"])), Ridge())}
    kept = np.arange(60) % 9 > 0
    pd.testing.assert_frame_equal(
        compare(X, y.where(kept), models).table, compare(X[kept], y[kept], models).table
    )


def test_standard_models_can_be_named():
    X, y = numeric_table(60, 2, None)
    pd.testing.assert_frame_equal(
        compare(X, y, ["ridge"]).table, compare(X, y, {"ridge": bc.LinearRegression()}).table
    )
    with pytest.raises(bc.InputError, match="no model 'gnb1' for this target; use 'ols', 'ridge', 'lasso'"):
        compare(X, y, ["gnb1"])


@pytest.mark.parametrize("scaled", [False, True])
def test_a_pipelines_indicators_are_shown_as_contrasts_between_levels(scaled, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": rng.choice(["f", "m"], 600, p=[0.4, 0.6]), "deck": rng.choice(list("abc"), 600)})
    y = 1.0 * (X.sex == "f") + (X.deck == "a") + rng.logistic(size=600) > 0.7
    steps = [OneHotEncoder(sparse_output=False), *[StandardScaler()] * scaled, LogisticRegression(alpha=0.01)]
    result = compare(X, y, {"pipeline": make_pipeline(*steps)})
    posterior, theirs = (
        result.posteriors["pipeline"],
        smf.logit("y ~ I(1 * (sex == 'f')) + deck", X.assign(y=1 * y)).fit(disp=0),
    )
    effects = posterior.effects(reference={"deck": "a"})
    assert list(effects.index) == ["sex_f", "deck_b", "deck_c"] and list(effects["reference"]) == [
        "m",
        "a",
        "a",
    ]
    np.testing.assert_allclose(effects[["lower", "upper"]], theirs.conf_int().iloc[[3, 1, 2]], atol=0.05)
    assert posterior.summary()["sd"].max() < 0.15
    shown = posterior.summary()["map"].to_numpy()
    fitted = make_pipeline(*steps).fit(X, y)
    np.testing.assert_allclose(
        shown[0] + fitted[:-1].transform(X) @ shown[1:], theirs.fittedvalues, atol=1e-3
    )
    assert re.search(
        "(sex and deck|deck and sex) matter most", bc.write_report(result, tmp_path / "page.html").read_text()
    )


def test_models_that_handle_labels_or_are_complete_only_once_fitted_are_ranked():
    X, y = numeric_table(60, 2, None)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(site=["rare", *np.resize(["n", "s"], 59)])
    codes = make_column_transformer((OrdinalEncoder(), ["site"]), remainder="passthrough")
    models = {
        "stack": StackingRegressor([("ridge", Ridge())], cv=2),
        "boosted": HistGradientBoostingRegressor(max_iter=3, categorical_features=["site"]),
        "codes": make_pipeline(codes, BaggingRegressor(n_estimators=2)),
    }
    assert compare(X, y, models).left_out == {}


def test_the_code_that_repeats_a_comparison_of_pipelines_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = numeric_table(60, 2, None)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(site=np.resize(["n", "s", "w"], 60))
    columns = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    result, namespace = compare(X, y, {"mine": make_pipeline(columns, Ridge(2.0))}), {"X": X, "y": y}
    exec(repeat_code(result.prepared, result.arguments), namespace)
    pd.testing.assert_frame_equal(namespace["result"].table, result.table)
