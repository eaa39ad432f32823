"""What is done with each column, and with the target."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import reference_path
from sklearn import datasets

import bayescompare as bc
from bayescompare.data.tasks import decide_task, find_class

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::bayescompare.support.errors.DataNote"),
]
N = 200
rng = np.random.default_rng(0)
NOISE, COUNT, Y = rng.normal(size=N), np.arange(N), rng.integers(0, 2, N)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("PassengerId", COUNT + 1, "ignored"),
        ("id", rng.integers(10**6, 10**6 + 900, N), "ignored"),
        ("Sample Number", COUNT % 70, "ignored"),
        ("lfd", COUNT + 1, "ignored"),
        ("lfd", np.delete(np.arange(N + 9), np.arange(9) * 20 + 3), "ignored"),
        ("X", COUNT + 1, "ignored"),
        ("ref", rng.permutation(COUNT) + 5001, "ignored"),
        ("ticket no", [*map(str, COUNT[1:] * 37), "LINE"], "ignored"),
        ("who", [f"person {n % 150}" for n in COUNT], "ignored"),
        ("cabin", [f"C{n}" if n % 4 == 0 else None for n in COUNT], "ignored"),
        (
            "why",
            [f"it was late by {n} days" if n < 20 else "no reason at all was given" for n in COUNT],
            "ignored",
        ),
        ("site", ["Anvers"] * (N - 1) + [None], "ignored"),
        ("one", np.ones(N), "ignored"),
        ("nothing", np.full(N, np.nan), "ignored"),
        ("x", COUNT, "numeric"),
        ("day", COUNT + 1, "numeric"),
        ("founded", COUNT + 1800, "numeric"),
        ("sorted", np.sort(NOISE), "numeric"),
        ("dose_mg", COUNT * 5, "numeric"),
        ("income", rng.permutation(10**6)[:N], "numeric"),
        ("price index", rng.permutation(1000)[:N], "numeric"),
        ("index", NOISE * 2, "numeric"),
        ("uric acid", rng.permutation(1000)[:N], "numeric"),
        ("number of rooms", COUNT % 7, "numeric"),
        ("when", pd.date_range("2020-01-01", periods=N), "numeric"),
        ("when", [day.date() for day in pd.date_range("2020-01-01", periods=N)], "numeric"),
        ("horsepower", ["?", *map(str, COUNT[1:] * 3)], "numeric"),
        ("wait", pd.to_timedelta(COUNT % 9, unit="h"), "numeric"),
        ("nullable", pd.array([None, *COUNT[1:] % 9], "Int64"), "numeric"),
        ("store_id", COUNT % 5, "categorical"),
        ("state", [f"S{n % 50}" for n in COUNT], "categorical"),
        ("answer", ["I agree with all of this", "I do not agree with it"] * (N // 2), "categorical"),
        ("ticked", ["x" if n % 3 else None for n in COUNT], "categorical"),
        ("flag", COUNT % 3 == 0, "categorical"),
        ("grade", pd.Categorical(COUNT % 3), "categorical"),
    ],
)
def test_role(name, values, role):
    table = bc.prepare_table(pd.DataFrame({name: values, "other": NOISE}), Y)
    assert table.roles == {name: role, "other": "numeric"}
    assert (name in table.X) == (role != "ignored")


def test_numbers_with_many_different_words_are_not_categories():
    values = [f"about {n}" if n % 8 == 7 else str(n % 30) for n in COUNT]
    with pytest.raises(ValueError, match="Row 7, column 'x': 'about 7'"):
        bc.prepare_table(pd.DataFrame({"x": values}), Y)


def test_variants_of_a_category_are_merged():
    X = pd.DataFrame({"x": pd.Categorical(["red", "red", "Red ", "blue"] * 50)})
    assert bc.prepare_table(X, Y).X.x.value_counts().to_dict() == {"red": 150, "blue": 50}


def test_the_only_feature_is_not_a_row_number():
    assert bc.prepare_table(pd.DataFrame({"k": COUNT}), NOISE).roles == {"k": "numeric"}


def test_the_user_overrides_every_rule():
    X = pd.DataFrame({"id": COUNT, "zip": COUNT % 4, "a": NOISE})
    assert list(bc.prepare_table(X, Y, features=["id", "a"]).X) == ["id", "a"]
    table = bc.prepare_table(X, Y, drop="a", categorical=[1])
    assert table.roles == {"id": "ignored", "zip": "categorical", "a": "ignored"}
    with pytest.raises(ValueError, match=r"'zpi'.*--drop.*'zip'"):
        bc.prepare_table(X, Y, drop="zpi")


def test_every_kind_of_input():
    numbers = np.column_stack([COUNT, np.ones(N), NOISE])
    assert bc.prepare_table(numbers, Y).X is numbers
    assert bc.prepare_table(numbers, [None, *Y[1:]]).X.tolist() == numbers[1:].tolist()
    assert list(bc.prepare_table(pd.DataFrame(numbers), Y).X) == [2]
    frame = pl.DataFrame({"id": COUNT, "a": NOISE, "b": ["u", "v"] * (N // 2), "won": Y == 1})
    table = bc.prepare_table(frame.drop("won"), frame["won"])
    assert table.roles == {"id": "ignored", "a": "numeric", "b": "categorical"}
    assert (table.target, table.y.tolist()) == ("won", (Y == 1).tolist())
    with pytest.raises(ValueError, match="200 rows but y has 199"):
        bc.prepare_table(numbers, Y[1:])


def test_too_many_columns_are_refused_unless_few_are_chosen():
    X = pd.DataFrame(rng.normal(size=(4, 20_001)))
    with pytest.raises(bc.TooLargeError, match="20,001 columns"):
        bc.prepare_table(X, Y[:4] + COUNT[:4] * 2)
    assert bc.prepare_table(X, COUNT[:4], features=[3, 5]).X.shape == (4, 2)


def test_the_example_gives_the_code_that_makes_it():
    X, y = bc.example_table(drop="mean area")
    assert (X.shape, y.value_counts().to_dict()) == ((569, 29), {"benign": 357, "malignant": 212})
    assert bc.prepare_table(X, y).source.code() == "X, y = bc.example_table(drop=['mean area'])"


def test_the_record_travels_until_the_table_changes(tmp_path):
    path = tmp_path / "it's.csv"
    pd.DataFrame({"id": COUNT, "a": NOISE, "b": NOISE**2, "y": COUNT % 3}).to_csv(path, index=False)
    X, y = bc.read_table(path, "y", features=["id", "a"], task="regression")
    table = bc.prepare_table(X, y)
    assert (table.roles, table.task) == ({"id": "numeric", "a": "numeric", "b": "ignored"}, "regression")
    again = {"bc": bc}
    exec(table.source.code(), again)
    pd.testing.assert_frame_equal(again["X"], X)

    X.loc[77, "a"] = 0
    changed = bc.prepare_table(X, y)
    assert (changed.source, list(changed.X), changed.task) == (None, ["id", "a"], "regression")


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", ["a", "b", "c"] * 9, "classification"),
        ("y", [2, 4] * 9, "classification"),
        ("y", [0.5, 1.5] * 9, "classification"),
        ("y", np.tile(np.arange(1, 12), 20), "classification"),
        ("y", datasets.load_wine().target, "classification"),
        ("y", np.repeat([1, 2, 3, 5, 6, 7], [70, 76, 17, 13, 9, 29]), "classification"),
        ("label", np.tile(np.arange(26), 9), "classification"),
        ("y", [0.5, 1, 1.5] * 9, "regression"),
        ("y", [3, 1, 4, 15, 9], "regression"),
        ("y", datasets.load_diabetes().target, "regression"),
        ("y", np.repeat(np.arange(3, 9), [10, 53, 681, 638, 199, 18]), "regression"),
        ("rating", np.tile(np.arange(1, 6), 20), "regression"),
        *[("y", rng.poisson(mean, rows), "regression") for mean in (1, 3, 10) for rows in (100, 5000)],
    ],
)
def test_task(name, values, task):
    assert decide_task(pd.Series(values, name=name))[0] == task


def test_impossible_tasks():
    for values, task, message in [
        (["a", "b", "a"], "regression", "needs numbers"),
        (np.arange(1200) // 2, "classification", "600 classes, and the limit"),
        (list("abcde"), None, "its own value"),
        (Y, "clustering", "not valid"),
    ]:
        with pytest.raises(ValueError, match=message):
            decide_task(pd.Series(values, name="y"), task)


def test_a_typed_label_finds_its_class():
    assert find_class("YES", pd.Series(["no", "Yes"])) == "Yes"
    assert find_class("+1", pd.Series([-1, 1])) == 1
    with pytest.raises(ValueError, match="only 'a', 'b'"):
        find_class("c", pd.Series(["a", "b"]))


def test_leakage_of_classes_even_in_a_sorted_file():
    y = np.sort(Y)
    X = pd.DataFrame(
        {
            "copy": np.where(y, "alive", "dead"),
            "one slip": np.where(COUNT == 7, 1 - y, y),
            "score": y + rng.random(N),
            "boat": np.where(y, NOISE, np.nan),
            "strong": 2 * y + NOISE,
            "few values": COUNT % 2,
        }
    )
    table = bc.prepare_table(X, y)
    assert table.giveaways == ["copy", "one slip", "score", "boat"]
    assert "gives the target away" in table.warnings[0]


def test_leakage_of_a_numeric_target():
    X = pd.DataFrame({"log": NOISE, "cents": np.exp(NOISE) * 100, "strong": NOISE + rng.normal(0, 0.2, N)})
    assert bc.prepare_table(X, np.exp(NOISE)).giveaways == ["log", "cents"]


@pytest.mark.parametrize("rows", [20, 60])
def test_noise_gives_nothing_away(rows):
    X = np.random.default_rng(rows).normal(size=(rows, 300))
    assert bc.prepare_table(X, np.arange(rows) % 2).giveaways == []


PUBLIC = {
    "messy/adult": ("income", 5000, 2, []),
    "messy/auto-mpg": ("mpg", 398, 0, ["car_name"]),
    "messy/bank": ("y", 4521, 2, []),
    "messy/german": ("class", 1000, 2, []),
    "messy/penguins": ("species", 344, 3, []),
    "messy/penguins_raw": (
        "Species",
        344,
        3,
        ["Sample Number", "Region", "Stage", "Individual ID", "Comments"],
    ),
    "messy/titanic": ("Survived", 891, 2, ["PassengerId", "Name", "Ticket", "Cabin"]),
    "messy/winequality-red": ("quality", 1599, 0, []),
    "uci/breast_cancer_ljubljana": ("Class", 286, 2, []),
    "uci/breast_cancer_wisconsin": ("class", 699, 2, ["id"]),
    "uci/ionosphere": ("class", 351, 2, ["a2"]),
    "uci/lenses": ("contact-lenses", 24, 3, []),
    "uci/promoters": ("class", 106, 2, []),
    "uci/voting": ("Class", 435, 2, []),
    "books/vowel": ("y", 990, 11, []),
    "nist/Longley": ("y", 16, 0, []),
    "nist/Wampler3": ("y", 21, 0, []),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_tables(name):
    target, rows, classes, ignored = PUBLIC[name]
    table = bc.prepare_table(*bc.read_table(reference_path(f"{name}.csv"), target))
    assert len(table.y) == rows
    assert (table.y.nunique() if table.task == "classification" else 0) == classes
    assert [column for column, role in table.roles.items() if role == "ignored"] == ignored
    assert table.giveaways == []
