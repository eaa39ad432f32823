import json
import pickle
import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets, linear_model, metrics
from sklearn.naive_bayes import GaussianNB

import bayescompare as bc
from bayescompare.comparison import ranking
from bayescompare.comparison.measures import auc, brier


def compare(*arguments, **options):
    return bc.compare(*arguments, studies=False, **options)


def line(rows=80, columns=3, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("c")
    return X, pd.Series(2 * X["c0"] + noise * rng.normal(size=rows), name="height")


@pytest.fixture(scope="module")
def classified():
    X, y = line(150)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return compare(X, y.gt(0).map({True: "tall", False: "short"}))


@pytest.fixture(scope="module")
def regressed():
    return compare(*line())


def test_standard_models_are_ranked_and_verified(classified, regressed):
    assert set(classified.table.index) == {"baseline", "logistic-l2", "logistic-l1", "gnb1", "gnb2"}
    assert set(regressed.table.index) == {"baseline", "ols", "ridge", "lasso"}
    for result in (classified, regressed):
        assert result.table["elpd"].is_monotonic_decreasing
        assert result.table.index[-1] == "baseline"
        assert result.table["verified"].all() and result.passed
        assert "beats the baseline" in " ".join(result.findings)


def test_a_comparison_survives_pickling_and_its_posteriors_still_score(classified, regressed):
    for result in (classified, regressed):
        restored = pickle.loads(pickle.dumps(result))
        pd.testing.assert_frame_equal(restored.table, result.table)
        for name, entry in result.entries.items():
            assert restored.entries[name].posterior.loo([0, 1]).elpd == entry.posterior.loo([0, 1]).elpd


def test_differences_are_arviz_s_with_the_monte_carlo_errors_added(classified):
    table = classified.table
    theirs = az.compare({name: entry.score for name, entry in classified.entries.items()}, round_to="none")
    np.testing.assert_allclose(table["elpd_diff"], theirs["elpd_diff"].loc[table.index], atol=1e-9)
    best, *others = classified.entries.values()
    assert table["mcse"].max() > 0
    for dse, other in zip(table["dse"].iloc[1:], others, strict=True):
        sampling = 150 * np.var(best.pointwise - other.pointwise, ddof=1)
        assert dse**2 == pytest.approx(sampling + best.score.mcse**2 + other.score.mcse**2, rel=1e-12)


def test_the_baselines_match_their_closed_forms(classified, regressed):
    counts = np.bincount(classified.data.y)
    baseline = classified.table.loc["baseline"]
    assert baseline["elpd"] == pytest.approx(counts @ np.log(counts / (150 + 1)))
    assert baseline["auc"] == 0.5  # pooled leave-one-out would give 0
    assert baseline["accuracy"] == pytest.approx(counts.max() / 150, abs=0.03)

    y = regressed.data.y
    rests = [np.delete(y, row) for row in range(80)]
    scales = [np.sqrt(rest.var() * 79 / 77 * (1 + 1 / 79)) for rest in rests]
    expected = stats.t.logpdf(y, 77, np.mean(rests, axis=1), scales).sum()
    assert regressed.table.loc["baseline", "elpd"] == pytest.approx(expected)


def test_rmse_and_r2_of_ols_equal_refitting(regressed):
    from sklearn.model_selection import LeaveOneOut, cross_val_predict

    X, y = line()
    held_out = cross_val_predict(linear_model.LinearRegression(), X, y, cv=LeaveOneOut())
    ols = regressed.table.loc["ols"]
    assert ols["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, held_out))
    assert ols["r2"] == pytest.approx(metrics.r2_score(y, held_out))
    assert ols["map_rmse"] == pytest.approx(ols["rmse"], rel=0.05)


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_and_brier_equal_scikit_learn_s(classes):
    rng = np.random.default_rng(classes)
    probability = rng.dirichlet(np.ones(classes), 12)[rng.integers(12, size=200)]  # with ties
    y = rng.integers(classes, size=200)
    given = probability[:, 1] if classes == 2 else probability
    assert auc(y, np.log(probability)) == pytest.approx(metrics.roc_auc_score(y, given, multi_class="ovr"))
    assert brier(y, probability) == pytest.approx(metrics.brier_score_loss(y, given))


def test_json_is_strict_and_unrounded(classified):
    record = json.loads(json.dumps(classified.to_dict(), allow_nan=False))
    assert (record["task"], record["target"], record["rows"]) == ("classification", "height", 150)
    assert record["columns"] == {"c0": "numeric", "c1": "numeric", "c2": "numeric"}
    assert [model["elpd"] for model in record["models"]] == list(classified.table["elpd"])
    assert all(model["verified"] is True for model in record["models"])


def test_a_seed_repeats_the_table(regressed):
    pd.testing.assert_frame_equal(compare(*line()).table, regressed.table, check_exact=True)


def test_a_generative_model_is_scored_on_y_given_x():
    X = pd.DataFrame({"x": ["a"] * 10 + ["b"] * 10})
    y = [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8
    result = compare(X, y, {"nb": bc.NaiveBayes(smoothing=0)})
    assert result.table.loc["nb", "elpd"] == pytest.approx(-11.98, abs=0.005)
    assert set(compare(X, y).table.index) == {"baseline", "logistic-l2", "logistic-l1", "nb"}


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_one_model_under_two_names_cannot_be_told_apart(prior):
    result = compare(*line(), {name: bc.LinearRegression(prior=prior) for name in "ab"})
    assert "cannot be told apart" in result.findings[0]
    assert sorted(result.tied) == ["a", "b"]


def test_a_clear_winner_is_named():
    X, y = line(200)
    models = {"line": bc.LinearRegression(), "curve": bc.LinearRegression(degree=2)}
    result = compare(X, y + X["c1"] ** 2, models)
    assert result.findings[0] == "curve predicts best."


def test_noise_beats_nothing():
    X, y = line(120)
    result = compare(X, np.random.default_rng(1).permutation(y))
    assert result.findings[0].startswith("No model clearly beats the baseline")


def test_on_wide_sparse_data_ols_is_left_out_and_the_lasso_s_map_is_praised():
    result = compare(*line(40, 80, noise=0.3))
    assert "81 coefficients for 40" in result.left_out["ols"]
    assert set(result.table.index) == {"baseline", "ridge", "lasso"}
    assert any(text.startswith("The MAP of lasso predicts clearly better") for text in result.findings)
    assert result.passed and "ols was left out" in str(result)


def test_a_redundant_column_is_named():
    X, y = line()
    reason = compare(X.assign(total=X["c0"] + X["c1"]), y).left_out["ols"]
    assert "'total'" in reason and "'c2'" not in reason


def test_a_one_row_class_is_fitted_but_not_scored():
    X, y = line(60)
    labels = np.where(y > 0, "high", "low").astype(object)
    labels[7] = "odd"
    result = compare(X, labels, {"gnb2": bc.NaiveBayes(variance="shared"), "l2": bc.LogisticRegression()})
    for entry in result.entries.values():
        assert list(entry.score.rows) == [row for row in range(60) if row != 7]
    assert "'odd'" in result.notes[0]
    assert np.isfinite(result.table.drop(columns=["verified", "method"])).all(axis=None)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="at least 4 rows"):
        compare(*line(3))
    with pytest.raises(ValueError, match=r"two classes with at least two rows.*'odd'"):
        compare(line(10)[0], ["even"] * 9 + ["odd"])


def test_what_is_done_to_a_table_in_memory_is_said():
    X, y = line()
    result = compare(X.assign(same=1), y.mask(y.index == 3), {"ridge": bc.LinearRegression()})
    assert result.to_dict()["rows"] == 79
    assert "Set aside: same" in str(result) and "Dropped 1 row" in str(result)


def test_certain_rows_raise_no_alarm():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 30)
    result = compare(rng.normal(size=(60, 2)) + 100 * y[:, None], y)
    assert result.table["elpd"].iloc[0] > -1
    assert result.passed and not any(entry.score.warning for entry in result.entries.values())


def test_scikit_learn_models_are_taken_and_decide_the_task():
    X, y = datasets.load_iris(return_X_y=True)
    assert compare(X, y, {"baseline": GaussianNB()}).table.index.tolist() == [
        "baseline",
        "baseline (no features)",
    ]
    assert compare(X, y, {"ridge": linear_model.Ridge()}).to_dict()["task"] == "regression"


def test_a_failed_verification_fails_the_comparison(monkeypatch):
    real = ranking.verify_problem
    monkeypatch.setattr(ranking, "verify_problem", lambda problem, seed: real(problem, max_iter=1, seed=seed))
    result = compare(*line(), {"lasso": bc.LinearRegression(prior="laplace")})
    assert not result.passed and not result.table.loc["lasso", "verified"]
    assert any(text.startswith("lasso failed verification") for text in result.findings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": [bc.LinearRegression()]}, "names and estimators"),
        ({"models": {}}, "names and estimators"),
        ({"models": {"a": bc.LinearRegression(), "b": bc.NaiveBayes()}}, "'b' cannot do"),
        ({"models": {"a": bc.NaiveBayes(variance="none")}, "task": "regression"}, "'a' cannot do"),
        ({"seed": -1}, "seed=-1"),
        ({"draws": 2.5}, "draws=2.5"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare(*line(), **options)


def test_stratified_folds_give_the_map_no_head_start():
    X, y = np.random.default_rng(1).normal(size=(100, 3)), [f"c{row % 20}" for row in range(100)]
    result = bc.compare(X, y, {"lasso": bc.LogisticRegression("laplace")}, studies=False)
    assert result.table.map_log_loss["lasso"] < result.table.log_loss["lasso"] - 0.15
    assert not any("MAP" in sentence for sentence in result.verdict)
