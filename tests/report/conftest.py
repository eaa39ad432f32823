"""One comparison of each kind of table, shared by the tests of a file."""

import numpy as np
import pandas as pd
import pytest

import bayescompare as bc

HOSTILE = ["<script>document.title='broken'</script>", "$a_$ per $", "=1+1", "温度 الحرارة", "[/red]"]


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    """Read from a file, with gaps, levels, and names that are code in HTML, TeX, a spreadsheet or rich."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 5)), columns=HOSTILE)
    score = frame.to_numpy() @ [2, -1.5, 1, 1, 0] + rng.logistic(size=120)
    frame["kind"] = rng.choice(["a", "b", "</svg><img src=x>"], 120)
    frame.iloc[:4, 2] = np.nan
    frame["<i>y</i>"] = np.where(score > 0, "$yes$", "<b>no</b>")
    path = tmp_path_factory.mktemp("table") / "it's.csv"
    frame.to_csv(path, index=False)
    return bc.compare(*bc.read_table(path, target="<i>y</i>"), positive="$yes$")


@pytest.fixture(scope="session")
def regression():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(150, 3)) * [1, 1000, 0.001], columns=["dose", "income", "trace"])
    y = pd.Series(3 * X["dose"] + X["dose"] ** 2 + rng.normal(size=150), name="response")
    return X, y, bc.compare(X, y)
