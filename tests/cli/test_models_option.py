"""compare's --models, --draws and --no-studies."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayescompare as bc
from bayescompare.cli import main

OWN = """
from sklearn.tree import DecisionTreeRegressor

def models(X, y):
    print("building", list(X))
    return {NAME: DecisionTreeRegressor(max_depth=1)}
"""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    x = np.random.default_rng(0).normal(size=(80, 2))
    pd.DataFrame({"dose": x[:, 0], "gain": 9 * (x[:, 0] > 0) + x[:, 1]}).to_csv("gain.csv", index=False)


def run(*options):
    return CliRunner().invoke(main, ["compare", "gain.csv", "-t", "gain", "--no-studies", *options])


def test_named_models_are_ranked_with_the_draws_asked_for():
    result = run("--models", "ridge, ols", "--draws", "800", "--json", "--save", "kept")
    assert {model["name"] for model in json.loads(result.stdout)["models"]} == {"ridge", "ols", "baseline"}
    assert bc.load("kept/best.nc").count == 800
    page = Path("report.html").read_text()
    assert "Learning curves" not in page and "--draws 800" in page and "studies=False" in page


def test_a_file_of_the_users_own_models_is_ranked_and_only_built_in_ones_are_saved():
    Path("mine.py").write_text(OWN.replace("NAME", "'stump'"))
    result = run("--models", "ridge,mine.py", "--json", "--save", "kept")
    assert json.loads(result.stdout)["best"] == "stump"
    assert sorted(path.name for path in Path("kept").iterdir()) == ["baseline.nc", "ridge.nc"]
    assert "there is no best.nc" in result.stderr and "building ['dose']" in result.stderr


@pytest.mark.parametrize(
    "options, code, words",
    [
        (["--models", "gnb1"], "", "use 'ols', 'ridge', 'lasso'"),
        (["--models", "absent.py"], "", "There is no file 'absent.py'"),
        (["--models", "mine.py"], "x = 1", "must define `models`"),
        (["--models", "mine.py,ridge"], OWN.replace("NAME", "'ridge'"), "two models named 'ridge'"),
        (["--models", "mine.py", "--save", "kept"], OWN.replace("NAME", "'a/b'"), "cannot name a file"),
        (["--models", "mine.py", "--out", "mine.py"], "x = 1", "that is the input file"),
        (["--models", "mine.py"], "x = 1\nmodels = absent", "'mine.py', line 2, raised NameError"),
        (["--draws", "3"], "", "--draws"),
    ],
)
def test_a_bad_choice_is_refused_before_any_work(options, code, words):
    Path("mine.py").write_text(code)
    result = run(*options)
    assert result.exit_code == 2 and words in " ".join(result.stderr.split())
    assert not Path("report.html").exists() and Path("mine.py").read_text() == code
