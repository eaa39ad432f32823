"""New rows are read as the training rows were."""

import datetime
import json
import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict, train_test_split

import bayescompare as bc
from bayescompare.data.dataset import Schema
from bayescompare.data.reading import read_new_rows

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 30
VALUES = np.random.default_rng(0).permutation(np.arange(ROWS)) * 1.25 + 5  # from 5 to 41.25
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta((VALUES * 4).astype(int), unit="D")
ONES = (np.arange(ROWS) % 3 == 0).astype(int)


def comma(value):
    return f"{value:.2f}".replace(".", ",")


# Each training column, the options that it is read with, and the target: the number that a cell stands for.
TRAINING = {
    "plain": (VALUES, {}, VALUES),
    "missing": ([999, *VALUES[1:]], {"missing": 999}, [0, *VALUES[1:]]),
    "point given": (VALUES, {"decimal": "."}, VALUES),
    "comma given": (VALUES.astype(int), {"decimal": ","}, VALUES.astype(int)),
    "comma found": (map(comma, VALUES), {}, VALUES),
    "month given": (DAYS.strftime("%Y-%m-%d"), {"dates": "month-first"}, DAYS.day_of_year),
    "month found": (DAYS.strftime("%m/%d/%Y"), {}, DAYS.day_of_year),
    "day found": (DAYS.strftime("%d/%m/%Y"), {}, DAYS.day_of_year),
    "compact dates": (DAYS.strftime("%Y%m%d"), {}, DAYS.day_of_year),
    "kg": (map("{} kg".format, VALUES), {}, VALUES),
    "dollars": (map("${}".format, VALUES), {}, VALUES),
    "percent": (map("{}%".format, VALUES), {}, VALUES),
    "clock": ((f"{int(v)}:{v % 1 * 60:02.0f}" for v in VALUES), {}, VALUES),
    "True": (ONES == 1, {}, ONES),
    "yes": (np.where(ONES, "yes", "no"), {}, ONES),
    "1": (ONES, {}, ONES),
    "1 as label": (ONES, {"categorical": "x"}, ONES),
    "NA": (np.where(ONES, "NA", "EU"), {"not_missing": "NA"}, ONES),
    "missing label": (np.where(ONES, "999", "EU"), {"missing": "999"}, ONES),
}
TRAINING = {name: (list(cells), options, y) for name, (cells, options, y) in TRAINING.items()}
READ = [
    ("missing", "999", 0),
    ("missing", "999.0", 0),
    ("missing", 999.0, 0),
    ("missing", 998.0, 998),
    ("missing label", 999.0, 1),
    ("missing label", "?", 1),
    ("plain", "5.636", 5.636),
    ("plain", "5,636", 5636),
    ("plain", "5,6", 5.6),
    ("plain", "$5", 5),
    ("comma given", "5.636", 5636),
    ("comma found", "5.636", 5636),
    ("comma found", "5,636", 5.636),
    ("comma found", 5.636, 5.636),
    ("month given", "03.04.2024", 64),
    ("month found", "03/04/2024", 64),
    ("day found", "03/04/2024", 94),
    ("day found", "2024-03-04", 64),
    ("compact dates", 20240304, 64),
    ("kg", "70kg", 70),
    ("kg", "70", 70),
    ("percent", "250 %", 250),
    ("percent", "0", 0),
    ("clock", "30:15", 30.25),
    ("clock", datetime.timedelta(hours=30.25), 30.25),
    *[(name, cell, 1) for name in ("True", "yes", "1", "1 as label") for cell in (1, 1.0, True, "TRUE", "y")],
    *[(name, cell, 0) for name in ("True", "1") for cell in ("0", False, "no")],
    ("NA", "NA", 1),
]
REFUSED = [
    ("point given", "5,6", "has a decimal comma, but the training rows had a decimal point.*--decimal ,"),
    ("comma found", "5.6", "has a decimal point.*--decimal \\."),
    ("month found", "25/04/2024", "has the day first.*--dates day-first"),
    ("day found", "04/25/2024", "has the month first"),
    ("kg", "70000 g", "is in g, but the training rows were in kg"),
    ("kg", "154 lb", "is in lb"),
    ("kg", "9:30", "is in hours:minutes"),
    ("dollars", "5 €", "is in €"),
    ("plain", "12.5%", "is in %, but the training rows were plain numbers"),
    ("percent", "12.5", "has no % sign"),
    ("percent", 12.5, "has no % sign"),
    ("plain", datetime.datetime(2024, 3, 4), "is a date|is not a number"),
    ("plain", datetime.timedelta(hours=3), "is in (days|hours)"),
    ("plain", "yes", "is not a number"),
    ("day found", 45000, "is a number, not a date"),
]


def write(path, frame):
    if path.suffix == ".csv":
        frame.to_csv(path, sep=";", index=False)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_parquet(path)
    return path


def training(name, folder):
    cells, options, y = TRAINING[name]
    path = write(folder / "training.csv", pd.DataFrame({"x": cells, "y": np.asarray(y)}))
    return bc.read_table(path, "y", task="regression", **options)


def fit(X, y):
    return bc.LinearRegression(bc.Gaussian(sd=1e3)).fit(X, y)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """For each training column: fitted on a file, on some rows and then pickled, and on a frame of text."""
    folder, fitted = tmp_path_factory.mktemp("training"), {}
    for name, (cells, options, y) in TRAINING.items():
        X, target = training(name, folder)
        text = pd.DataFrame({"x": map(str, cells)})
        table = bc.prepare_table(text, np.asarray(y), task="regression", **options)
        again = bc.prepare_table(table.X.head(25), table.y.head(25), task="regression")
        part = pickle.loads(pickle.dumps(fit(X[["x"]].head(25), target.head(25))))
        fitted[name] = [fit(X, target), part, fit(again.X, again.y)]
    return fitted


def predictions(models, cell, folder):
    """One function for each way in which the cell can reach a model."""
    frame = pd.DataFrame({"id": "a", "x": [cell]})
    yield from (lambda model=model: model.predict(frame) for model in models)
    yield lambda: models[0].predict(frame.astype(object))
    schema = Schema(**json.loads(json.dumps(asdict(models[0].schema_))))
    formats = ["parquet"] if isinstance(cell, float | datetime.timedelta) else ["csv", "parquet"]
    for suffix in formats + ["xlsx"] * (not isinstance(cell, datetime.timedelta)):
        path = write(folder / f"new.{suffix}", frame)
        yield lambda path=path: models[0].predict(read_new_rows(path, schema)[0])


@pytest.mark.parametrize(("name", "cell", "right"), READ)
def test_a_new_cell_is_read_as_in_training(models, name, cell, right, tmp_path):
    for predict in predictions(models[name], cell, tmp_path):
        assert predict() == pytest.approx([right], rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(("name", "cell", "message"), REFUSED)
def test_a_cell_that_contradicts_the_training_rows_is_refused(models, name, cell, message, tmp_path):
    for predict in predictions(models[name], cell, tmp_path):
        with pytest.raises(bc.InputError, match=rf"Row \d, column 'x': '.+' ({message})"):
            predict()


@pytest.mark.parametrize("name", TRAINING)
def test_the_table_that_was_read_predicts_as_its_file_does(models, name, tmp_path):
    X, y = training(name, tmp_path)
    model = models[name][0]
    np.testing.assert_allclose(model.predict(X), y, atol=1e-3)
    np.testing.assert_allclose(model.predict(train_test_split(X, shuffle=False)[1]), y[22:], atol=1e-3)
    from_file = read_new_rows(tmp_path / "training.csv", model.schema_)[0]
    np.testing.assert_array_equal(model.predict(from_file), model.predict(X))


def test_a_mark_is_missing_in_an_array_and_in_an_edited_row_which_stay_unchanged(models, tmp_path):
    array, edited = np.array([[999.0], [7.0]]), training("missing", tmp_path)[0].head(2).assign(x=[999.0, 7])
    for rows in (array, edited):
        assert models["missing"][0].predict(rows) == pytest.approx([0, 7], abs=1e-3)
        assert np.asarray(rows)[0, 0] == 999


def test_small_numbers_among_percentages_are_fractions_with_a_note(models):
    with pytest.warns(bc.DataNote, match="'x' held percentages in training"):
        assert models["percent"][0].predict(np.array([[0.125]])) == pytest.approx([12.5], rel=1e-4)
    with pytest.raises(bc.InputError, match="no % sign"):
        models["percent"][0].predict(pd.DataFrame({"x": ["0.125"]}))


def test_numbers_among_text_keep_their_value(models):
    mixed = pd.DataFrame({"x": ["5.636", 5.636, "1,5", 2]})
    assert models["comma found"][0].predict(mixed) == pytest.approx([5636, 5.636, 1.5, 2], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "cell", "other"),
    [
        ("comma found", "5.636", "1.25"),
        ("comma found", "5.636", "1.2 kg"),
        ("month found", "03/04/2024", "25/04/2024"),
    ],
)
def test_another_column_that_shows_another_convention_stops_the_reading(models, name, cell, other, tmp_path):
    model, frame = models[name][0], pd.DataFrame({"x": [cell], "unused": [other]})
    with pytest.raises(bc.InputError, match="can be read in two ways"):
        model.predict(frame)
    with pytest.raises(bc.InputError, match="can be read in two ways"):
        read_new_rows(write(tmp_path / "new.csv", frame), model.schema_)


def test_a_second_file_in_another_unit_is_refused(models, tmp_path):
    with pytest.raises(bc.InputError, match=r"'x' is in \$, but the training rows were in kg"):
        models["kg"][0].predict(training("dollars", tmp_path)[0])


def test_a_column_of_whole_numbers_takes_the_decimal_mark_of_the_others():
    table = bc.prepare_table(pd.DataFrame({"x": VALUES.astype(int), "z": map(comma, VALUES**2)}), VALUES)
    model = fit(table.X[["x"]], VALUES.astype(int))
    assert model.predict(pd.DataFrame({"x": ["5.636"]})) == pytest.approx([5636], rel=1e-4)


def test_columns_that_were_added_or_rescaled_after_reading_are_taken_as_they_are(tmp_path):
    cells = {"x": [f"{value}%" for value in VALUES], "z": [0, *VALUES[1:] ** 2], "y": VALUES + ONES}
    X, y = bc.read_table(write(tmp_path / "table.csv", pd.DataFrame(cells)), "y", missing=0)
    X = X.assign(x=100 * X.x, added=ONES).drop(columns="z")
    np.testing.assert_allclose(cross_val_predict(bc.LinearRegression(bc.Flat()), X, y, cv=3), y)


def test_the_schema_holds_no_cell_and_equals_one_without_conventions(models):
    schema = models["percent"][0].schema_
    assert schema == Schema(["x"], {}, [], True)
    assert schema.reading == {
        "usual": {"decimal": "."},
        "columns": {"x": {"decimal": ".", "unit": "%", "fraction_limit": 1.0}},
    }


def test_a_code_that_could_be_two_levels_is_unseen():
    model = fit(pd.DataFrame({"x": ["042", "0042", "0389"] * 3}), [1.0, 2.0, 6.0] * 3)
    with pytest.warns(bc.DataNote, match=r"not seen in training \('42'\)"):
        assert model.predict(pd.DataFrame({"x": [389, 42]})) == pytest.approx([6, 3], rel=1e-4)
