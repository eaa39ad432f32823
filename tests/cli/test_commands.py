"""Each command, from a file to its output."""

import html
import io
import json
import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayescompare as bc
from bayescompare.cli import main
from bayescompare.cli.translate import translate as translate_command


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("cli"), np.random.default_rng(0), 80
    size, soil = rng.normal(size=rows), rng.choice(["Clay", "sand"], rows)
    table = pd.DataFrame({"id": np.arange(rows), "size": size, "soil": soil, "noise": rng.normal(size=rows)})
    table.assign(grew=np.where(2 * size + rng.logistic(size=rows) > 0, "=yes", "no")).to_csv(
        folder / "my plants.csv", index=False
    )
    table.assign(mass=3 * size + rng.normal(size=rows)).to_csv(folder / "mass.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


COMPARE = "compare 'my plants.csv' --target grew --positive =YES --save saved --json"


@pytest.fixture(scope="module")
def compared(home):
    with chdir(home):
        return run(COMPARE)


def test_compare_prints_one_object_and_writes_a_report(compared):
    result = json.loads(compared.stdout)
    assert (result["task"], result["target"], result["rows"]) == ("classification", "grew", 80)
    assert result["columns"] == {
        "id": "ignored",
        "size": "numeric",
        "soil": "categorical",
        "noise": "numeric",
    }
    names = [model["name"] for model in result["models"]]
    assert sorted(names) == ["baseline", "gnb1", "gnb2", "logistic-l1", "logistic-l2"]
    assert names[-1] == "baseline"
    assert all(model["verified"] and model["elpd"] < 0 < model["se"] for model in result["models"])
    assert "ignored: id (identifier" in compared.stderr
    assert f"bayescompare {COMPARE}" in html.unescape(Path("report.html").read_text(encoding="utf-8"))
    assert sorted(path.stem for path in Path("saved").iterdir()) == sorted([*names, "best"])


def test_predict_agrees_with_the_posterior_in_python(compared):
    Path("new.csv").write_text("NOISE;soil;size;id\n0,5;CLAY;1,5;007\n0;loam;-2;008\n;;;009\n")
    X = pd.DataFrame({"size": [1.5, -2, None], "soil": ["Clay", None, None], "noise": [0.5, 0, None]})
    posterior = bc.load("saved/gnb2.nc")
    assert posterior.classes_[-1] == "=yes"

    printed = run("predict saved/gnb2.nc new.csv --keep id")
    table = pd.read_csv(io.StringIO(printed.stdout), dtype={"id": str})
    assert (table.row.tolist(), table.id.tolist()) == ([2, 3, 4], ["007", "008", "009"])
    assert table.prediction.tolist()[:2] == ["'=yes", "no"]
    np.testing.assert_allclose(table["p(=yes)"], posterior.predict_proba(X)[:, 1])
    assert "'loam'" in printed.stderr

    run("predict saved/gnb2.nc new.csv --keep id --out predictions.csv")
    assert Path("predictions.csv").read_text() == printed.stdout
    assert json.loads(run("predict saved new.csv --json").stdout)["predictions"][0]["prediction"] == "=yes"


def test_an_interrupted_run_leaves_the_earlier_report(monkeypatch):
    def interrupted(draft, *args, **kwargs):
        draft.write_bytes(b"<html>half of")
        raise KeyboardInterrupt

    Path("earlier.html").write_text("whole")
    before = sorted(Path().iterdir())
    monkeypatch.setattr(Path, "write_text", interrupted)
    assert "Interrupted" in run("select mass.csv -t mass --out earlier.html", 130).stderr
    assert Path("earlier.html").read_text() == "whole"
    assert sorted(Path().iterdir()) == before


def test_verify_at_a_given_penalty_shows_the_ridge_solution():
    result = json.loads(
        run("verify mass.csv -t mass --features size --model ridge --penalty 20 --raw --json").stdout
    )
    assert [(model["name"], model["verified"]) for model in result["models"]] == [("ridge", True)]
    table = pd.read_csv("mass.csv")
    x = table["size"] - table["size"].mean()
    slope = x @ table.mass / (x @ x + 2 * 20)
    assert (
        f"{slope:.3f}"
        in run("verify mass.csv -t mass --features size --model ridge --penalty 20 --raw").stdout
    )


def test_a_failed_verification_exits_with_1_and_still_reports(monkeypatch):
    from bayescompare.comparison import certificates

    real = certificates.verify_problem
    monkeypatch.setattr(certificates, "verify_problem", lambda problem, seed: real(problem, max_iter=1))
    result = run("verify 'my plants.csv' -t grew --model logistic-l2,gnb2 --out failed.html", 1)
    assert "not converged" in result.stdout
    assert "not converged" in Path("failed.html").read_text(encoding="utf-8")


def test_translate():
    from bayescompare.interop import translation

    [source] = [option for option in translate_command.params if option.name == "source"]
    assert tuple(translation.CONVENTIONS) == tuple(source.type.choices)
    assert 'pm.Normal("coef", mu=0, sigma=2,' in run("translate 4 --from sklearn-C --family logistic").stdout
    lasso = run("translate 0.1 --from sklearn --family linear --l1-ratio 1 --rows 50 --json")
    assert json.loads(lasso.stdout)["l1"] == pytest.approx(5)


def test_select_finds_the_one_real_column():
    assert json.loads(run("select mass.csv -t mass --json").stdout)["chosen"] == ["size"]


def test_without_a_file_the_example_is_used():
    result = json.loads(run("select -k 2 --drop 'mean area' --json").stdout)
    assert (result["target"], result["rows"], result["columns"]["mean area"]) == ("diagnosis", 569, "ignored")
