"""The folder of compare --save holds one run, without its rows, and nothing else in it is touched."""

import errno
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from problems import mixed_table

import bayescompare as bc
from bayescompare.cli import main
from bayescompare.comparison import ranking

FORMAT_1 = Path(__file__).parents[1] / "posterior" / "saved" / "logistic.nc"
REGRESSION = {"best.nc", "baseline.nc", "ols.nc", "ridge.nc", "lasso.nc"}


@pytest.fixture(scope="module")
def results():
    return {
        target: bc.compare(*mixed_table(60, classes), studies=False)
        for target, classes in {"amount": None, "kind": 2}.items()
    }


@pytest.fixture
def run(results, tmp_path, monkeypatch):
    """The command, with its comparison and its report made beforehand or left empty, to be quick."""
    monkeypatch.chdir(tmp_path)
    X, amount = mixed_table(60)
    X.assign(amount=amount, kind=mixed_table(60, 2)[1]).to_csv("table.csv", index=False)
    monkeypatch.setattr(ranking, "compare", lambda X, y, **_: results[y.name])
    monkeypatch.setattr("bayescompare.report.page.page", lambda result: "")
    return lambda line: CliRunner().invoke(main, f"compare table.csv --save models {line}".split())


def contents():
    return {path.name: path.read_bytes() for path in Path("models").iterdir()}


def test_the_rows_are_left_out_unless_asked_for(run):
    assert "without the training rows" in run("-t amount").stderr
    assert not any(bc.load(path).has_rows for path in Path("models").iterdir())
    run("-t amount --with-rows")
    assert len(bc.load("models/ridge.nc").loo().elpd_i) == 60


def test_a_second_run_replaces_the_first_and_nothing_else(run, results):
    run("-t kind")
    shutil.copy("models/best.nc", "models/keep.nc")
    results["kind"].posteriors["gnb1"].save("models/nb.nc")
    Path("models/weather.nc").write_text("not ours")
    others = {
        name: content for name, content in contents().items() if name in ("keep.nc", "nb.nc", "weather.nc")
    }
    assert run("-t amount").exit_code == 0
    assert contents().keys() == REGRESSION | others.keys() and others.items() <= contents().items()


def test_a_run_in_format_1_is_replaced_too(run):
    Path("models").mkdir()
    for name in "baseline", "gnb1", "mine":
        shutil.copy(FORMAT_1, f"models/{name}.nc")
    shutil.copy(FORMAT_1.with_name("linear.nc"), "models/nb.nc")  # of another target, so not of that run
    run("-t amount")
    assert contents().keys() == REGRESSION | {"mine.nc", "nb.nc"}


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "Full"), 2)]
)
def test_a_failed_save_costs_neither_the_ranking_nor_the_earlier_run(run, monkeypatch, failure, status):
    run("-t kind")
    earlier, real, written = contents(), Path.write_bytes, []

    def failing(path, content):
        written.append(real(path, content))
        if len(written) == 3:
            raise failure

    monkeypatch.setattr(Path, "write_bytes", failing)
    result = run("-t amount")
    assert result.exit_code == status and "ridge" in result.stdout and contents() == earlier


def test_an_interruption_while_the_files_are_swapped_leaves_one_whole_run(run, monkeypatch):
    run("-t kind")
    real, moved = Path.replace, []

    def interrupted_once(path, target):
        moved.append(target)
        if len(moved) == 3:
            raise KeyboardInterrupt
        real(path, target)

    monkeypatch.setattr(Path, "replace", interrupted_once)
    assert run("-t amount").exit_code == 130 and contents().keys() == REGRESSION
    assert not hasattr(bc.load("models/baseline.nc"), "classes_")


def test_the_report_gives_the_terminal_s_reason_for_the_task(tmp_path):
    out = tmp_path / "report.html"
    result = CliRunner().invoke(main, ["compare", "--features", "mean radius", "--out", out])
    assert "it holds labels" in result.stderr and "2 classes: it holds labels" in out.read_text("utf-8")
