"""A saved model reads a new file as it read the training file."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayescompare as bc
from bayescompare.cli import main

ROW = {
    "income": "5.636",
    "day": "03.04.2024",
    "mass": "70 kg",
    "rate": "12,5%",
    "region": "NA",
    "member": "1",
}
MEANT = {"income": 5636.0, "day": pd.Timestamp("2024-03-04"), "mass": 70, "rate": "12,5%"}


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("new_rows"), np.random.default_rng(0), 60
    income, mass, rate = rng.integers(1000, 9000, rows), rng.integers(50, 99, rows), rng.uniform(1, 40, rows)
    day, region, member = rng.integers(0, 300, rows), rng.choice(["EU", "NA"], rows), rng.random(rows) < 0.5
    y = income / 100 + day / 10 + mass + rate + 20 * (region == "NA") + 30 * member + rng.normal(size=rows)
    cells = {
        "income": [999, 999, *income[2:]],
        "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")).strftime("%m/%d/%Y"),
        "mass": [f"{value} kg" for value in mass],
        "rate": [f"{value:.1f}%".replace(".", ",") for value in rate],
    }
    table = pd.DataFrame({**cells, "region": region, "member": member, "y": y})
    table.to_csv(folder / "training.csv", sep=";", decimal=",", index=False)
    options = f"-t y --missing 999 --not-missing NA -o {folder}/report.html --save {folder}/saved"
    result = run(f"compare {folder}/training.csv {options}")
    assert result.exit_code == 0, result.output
    return folder


def predict(folder, cells, options="", suffix="csv"):
    frame, path = pd.DataFrame([ROW | cells]), folder / f"new.{suffix}"
    getattr(frame, {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}[suffix])(path, index=False)
    return run(f"predict {folder}/saved {path} {options}")


def assert_predicts(result, folder, cells):
    assert result.exit_code == 0, result.output
    meant = pd.DataFrame([ROW | MEANT | {"member": "True"} | cells])
    right = bc.load(folder / "saved" / "best.nc").predict_interval(meant)
    assert pd.read_csv(io.StringIO(result.stdout))["mean"][0] == pytest.approx(right["mean"][0])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_training_conventions_hold_without_options(folder, suffix):
    result = predict(folder, {}, suffix=suffix)
    truth = 56.36 + 6.3 + 70 + 12.5 + 20 + 30
    assert pd.read_csv(io.StringIO(result.stdout))["mean"][0] == pytest.approx(truth, abs=2)
    assert_predicts(predict(folder, {"income": 999}, suffix=suffix), folder, {"income": np.nan})


@pytest.mark.parametrize(
    ("cells", "options", "meant"),
    [
        ({"rate": "12.5%"}, "--decimal .", {"income": 5.636}),
        ({}, "--dates day-first", {"day": pd.Timestamp("2024-04-03")}),
        ({"income": "999", "mass": "-1"}, "--missing -1", {"income": np.nan, "mass": np.nan}),
        ({"income": "999"}, "--not-missing 999", {"income": 999.0000001}),
    ],
)
def test_options_describe_the_new_file(folder, cells, options, meant):
    assert_predicts(predict(folder, cells, options), folder, meant)


def test_a_contradiction_is_refused_by_name(folder):
    result = predict(folder, {"mass": "154 lb"})
    assert result.exit_code == 2
    assert "Row 2, column 'mass': '154 lb' is in lb, but the training rows were in kg" in result.stderr
