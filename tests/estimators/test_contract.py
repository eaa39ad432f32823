"""What every family promises. A new family joins by adding itself to `MODELS`."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from problems import mixed_table, numeric_table
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayescompare as bc

MODELS = [
    bc.LogisticRegression(),
    bc.LogisticRegression("laplace"),
    bc.LinearRegression(),
    bc.LinearRegression("laplace"),
    bc.NaiveBayes(),
    bc.NaiveBayes("shared"),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def classes_for(model):
    return 3 if is_classifier(model) else None


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.filterwarnings("ignore:Skipping check")
def test_passes_the_estimator_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_works_in_a_pipeline_and_a_grid_search(model):
    X, y = numeric_table(150, 4, classes_for(model))
    pipeline = make_pipeline(StandardScaler(), model)
    name = pipeline.steps[1][0]
    grid = (
        {"smoothing": [1, 1e5]}
        if "smoothing" in model.get_params()
        else {"prior": [bc.Gaussian(1), bc.Laplace(1e5)]}
    )
    scoring = "neg_log_loss" if is_classifier(model) else None
    search = GridSearchCV(pipeline, {f"{name}__{k}": v for k, v in grid.items()}, scoring=scoring, cv=3)
    assert search.fit(X, y).best_index_ == 0


@pytest.mark.parametrize("seed", range(3))
def test_units_origins_and_level_names_change_no_prediction(model, seed):
    X, y = mixed_table(classes=classes_for(model), seed=seed)
    changed = X.assign(
        height=1e9 - 3600 * X.height,
        income=X.income * 1e-12,
        colour=X.colour.map({"red": "a", "green": "z", "blue": "m"}),
        smokes=~X.smokes,
    )
    np.testing.assert_allclose(
        output(clone(model).fit(changed, y), changed), output(model.fit(X, y), X), atol=1e-7
    )


def test_renaming_classes_or_rescaling_y_changes_nothing(model):
    X, y = mixed_table(classes=classes_for(model))
    before = output(clone(model).fit(X, y), X)
    if is_classifier(model):
        after = model.fit(X, y.map({"a": "z", "b": "b", "c": "a"})).predict_proba(X)[:, ::-1]
    else:
        after = (model.fit(X, y * 1e6 - 7).predict(X) + 7) / 1e6
    np.testing.assert_allclose(after, before, atol=1e-7)


def test_frames_are_matched_by_name_in_pandas_and_polars(model):
    X, y = mixed_table(classes=classes_for(model))
    expected = output(model.fit(X, y), X)
    assert list(model.feature_names_in_) == list(X)
    np.testing.assert_array_equal(output(model, X[X.columns[::-1]]), expected)
    np.testing.assert_allclose(output(clone(model).fit(pl.from_pandas(X), pl.from_pandas(y)), X), expected)
    np.testing.assert_allclose(output(clone(model).fit(X.convert_dtypes(), y), X), expected)
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), expected)
    with pytest.raises(ValueError, match="lacks 'height'"):
        output(model, X.drop(columns="height"))


def test_predictions_take_any_number_of_rows(model):
    X, y = mixed_table(30, classes_for(model))
    everything = output(model.fit(X, y), X)
    for rows in (1, 7, 30):
        np.testing.assert_allclose(output(model, X[:rows]), everything[:rows])


def test_a_long_table_is_predicted_like_its_parts(model):
    X, y = numeric_table(100, 2, classes_for(model))
    np.testing.assert_allclose(
        output(model.fit(X, y), np.tile(X, (700, 1))), np.concatenate([output(model, X)] * 700)
    )


def test_an_unseen_level_is_left_out_with_a_note(model):
    X, y = mixed_table(classes=classes_for(model))
    X["colour"] = X.colour.fillna("red")
    model.fit(X, y)
    with pytest.warns(bc.DataNote, match="'colour'.*'pink'"):
        unseen = output(model, X.assign(colour="pink"))
    np.testing.assert_array_equal(unseen, output(model, X.assign(colour=None)))


def test_dates_count_days(model):
    X, y = numeric_table(60, 2, classes_for(model))
    days = np.round(X[:, 0] * 100)
    dated = pd.DataFrame({"when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "x": X[:, 1]})
    plain = dated.assign(when=days)
    np.testing.assert_allclose(
        output(clone(model).fit(dated, y), dated), output(model.fit(plain, y), plain), atol=1e-8
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y[:-1]), "120 rows but y has 119"),
        (lambda X, y: (X[:0], y[:0]), "at least one row"),
        (lambda X, y: (X.assign(height=np.inf), y), "'height' is infinite"),
        (lambda X, y: (X.rename(columns={"income": "height"}), y), "named 'height'"),
        (lambda X, y: (X, y.mask(y.index == 3)), "missing.*position 3"),
        (
            lambda X, y: (X.assign(height=X.height.astype(str).mask(X.index == 2, "?")), y),
            r"numbers as text.*'\?'",
        ),
    ],
)
def test_bad_input_names_its_cause(model, spoil, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*spoil(*mixed_table(classes=classes_for(model))))


def test_infinity_is_refused_in_new_rows(model):
    X, y = numeric_table(40, 2, classes_for(model))
    with pytest.raises(ValueError, match="'x1' is infinite"):
        output(model.fit(X, y), np.array([[0, np.inf]]))


def test_a_table_past_the_limit_is_refused(model):
    X = np.broadcast_to(0.0, (4, 30_000))
    with pytest.raises(bc.TooLargeError, match="20,000 terms"):
        model.fit(X, [0, 1, 0, 1])


def test_a_state_survives_the_trip_through_the_users_units(model):
    X, y = mixed_table(classes=classes_for(model))
    problem = model.problem(X, y)
    for state in problem.state_of(problem.report(problem.mode)), model.fit(X, y).state(problem):
        assert state.keys() == problem.mode.keys()
        for name, value in state.items():
            np.testing.assert_allclose(value, problem.mode[name], atol=1e-10)
    assert problem.optimality(problem.mode) < 1e-9
    assert problem.optimality({name: value * 1.01 for name, value in problem.mode.items()}) > 1e-4
    for name, value in problem.report(problem.mode).items():
        assert value.shape == tuple(len(problem.coords[dimension]) for dimension in problem.dims[name])


def test_fitting_imports_neither_pymc_nor_arviz():
    script = (
        "import sys, bayescompare as bc\n"
        "assert 'numpy' not in sys.modules\n"
        "for model in bc.LogisticRegression(), bc.LinearRegression('laplace'), bc.NaiveBayes():\n"
        "    model.fit([[0.0], [1], [2], [4]], [0, 1, 0, 1]).predict([[1.0]])\n"
        "assert not {'pymc', 'pytensor', 'arviz', 'arviz_stats', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
