"""Bad input gets one line and status 2, before any model is fitted."""

import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bayescompare.cli import main

TABLE = "x,z,y\n1.5,a,no\n2.5,b,no\n0.5,a,yes\n3.5,b,yes\n2.0,a,no\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TABLE)
    (tmp_path / "one.csv").write_text(TABLE.replace("yes", "no"))
    (tmp_path / "soft.html").symlink_to("in.csv")
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / "gnb1.nc").symlink_to("../in.csv")
    (tmp_path / "dangling.html").symlink_to("absent/report.html")
    os.link("in.csv", "hard.html")
    os.mkfifo("pipe")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare in.csv", "--target"),
        ("compare --target y", "Give the FILE"),
        ("compare --sheet one", "--sheet needs a FILE"),
        ("compare absent.csv -t y", "No such file"),
        ("compare saved -t y", "Is a directory"),
        ("compare in.csv -t yy", "Did you mean 'y'"),
        ("compare one.csv -t y", "at least two classes"),
        ("compare in.csv -t y --drop x,w", "no column 'w'"),
        ("compare in.csv -t y --task regression", "is not a number"),
        ("compare in.csv -t y --positive maybe", "only 'no', 'yes'"),
        ("compare in.csv -t x --positive 1.5", "two classes"),
        ("compare in.csv -t y --seed -1", "--seed"),
        ("compare in.csv -t y --separator ab", "one ASCII character"),
        ("compare in.csv -t y --sede 1", "--seed"),
        ("compare in.csv -t y --out absent/r.html", "no folder"),
        ("compare in.csv -t y --out dangling.html", "no folder"),
        ("compare in.csv -t y --out saved", "is a folder"),
        ("compare in.csv -t y --out pipe", "not an ordinary file"),
        ("compare in.csv -t y --out ./saved/../in.csv", "the input file"),
        ("compare in.csv -t y --out soft.html", "the input file"),
        ("compare in.csv -t y --out hard.html", "the input file"),
        ("compare soft.html -t y --out in.csv", "the input file"),
        ("compare in.csv -t y --save saved", "the input file"),
        ("compare in.csv -t y --save in.csv", "it is a file"),
        ("compare in.csv -t y --save new --out new", "both name"),
        ("verify in.csv -t y --out in.csv", "the input file"),
        ("verify in.csv -t y --model ridge", "'logistic-l2'"),
        ("verify in.csv -t y --model gnb1 --penalty 1", "no penalty to set"),
        ("select in.csv -t y --out in.csv", "the input file"),
        ("predict best.nc in.csv --out in.csv", "the input file"),
        ("predict one.csv in.csv --out one.csv", "the input file"),
        ("predict one.csv in.csv", "one.csv"),
        ("course --out absent/c.html", "no folder"),
        ("translate 1 --from sklearn --family linear --l1-ratio 1", "Give --rows"),
        ("translate 1 --from glmnet --family linear --rows 9", "Give --y-sd"),
        ("translate 1 --family linear", "--from"),
        ("compaer", "compare"),
    ],
)
def test_one_line_and_nothing_written(folder, line, message):
    before = sorted(folder.rglob("*"))
    result = CliRunner().invoke(main, line.split())
    assert (result.exit_code, result.stdout) == (2, "")
    last = result.stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last
    assert sorted(folder.rglob("*")) == before
    assert (folder / "in.csv").read_text() == TABLE


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pandas", "rich", "pymc", "arviz"}),
        (["compare", "--help"], {"numpy", "pandas", "rich", "pymc", "arviz"}),
        (["compare", "in.csv", "-t", "yy"], {"sklearn", "scipy", "pymc", "arviz"}),
    ],
)
def test_help_and_errors_wait_for_no_heavy_library(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "bayescompare", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & unwanted
    assert "Traceback" not in run.stderr
