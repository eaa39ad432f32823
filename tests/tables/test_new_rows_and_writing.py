"""Reading rows to predict for, and writing results."""

import csv

import numpy as np
import pandas as pd
import pytest

from bayescompare.data.dataset import Schema
from bayescompare.data.reading import read_new_rows
from bayescompare.data.writing import write_csv

SCHEMA = Schema(
    ["mass", "sex", "zone", "laid"], {"sex": ["Female", "Male"], "zone": ["07", "8"]}, ["laid"], True
)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "new.csv").write_text(content)
        return read_new_rows(tmp_path / "new.csv", SCHEMA, **options)

    return read


def test_columns_are_typed_and_spelt_as_in_training(read):
    X, kept = read("id;ZONE;Sex;laid;mass\n007;7;MALE;31.01.2024;3,5\n008;8.0;other;;\n009;;;;\n", keep="id")
    assert list(X) == SCHEMA.names
    assert X.index.tolist() == [2, 3, 4]
    np.testing.assert_array_equal(X.mass, [3.5, np.nan, np.nan])
    assert (X.sex.tolist()[:2], X.zone.tolist()[:2]) == (["Male", "other"], ["07", "8"])
    assert X.laid.iloc[0] == pd.Timestamp("2024-01-31")
    assert kept.id.tolist() == ["007", "008", "009"]


def test_one_row_with_missing_values_keeps_its_types(read):
    X, _ = read("mass,sex,zone,laid\n20240131,,,\n")
    assert [dtype.kind for dtype in X.dtypes] == ["f", "O", "O", "M"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mass,sex,zone,laid\nheavy,male,8,\n", "Row 2, column 'mass': 'heavy' is not a number"),
        ("mass,sex,zone,laid\n1,male,8,45000\n", "Row 2, column 'laid'.*date"),
        ("mas,sex,zone,laid\n1,male,8,\n", "no column 'mass'.*Did you mean 'mas'"),
        ("mass,sex,zone,laid\n", "no rows"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+", "-", "@a", " =1", "\t=1", "a\r=1", "Zürich"]
    frame = pd.DataFrame({"=name": pd.Categorical(texts), "n": -1.5}, index=pd.Index(texts, name="@row"))
    write_csv(frame.reset_index(), tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'@row", "'=name", "n"]
    assert rows == [[text, text, "-1.5"] for text in [*(f"'{t}" for t in texts[:6]), *texts[6:]]]
    assert frame["=name"].tolist() == texts
