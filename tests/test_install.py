"""The main job runs from a built wheel, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from problems import mixed_table

ROOT = Path(__file__).parents[1]
BUILD = "from setuptools import build_meta; build_meta.build_wheel('..')"


def test_the_wheel_is_complete_and_runs_the_main_job(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in "bayescompare", "models":
        shutil.copytree(
            ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    expected = {
        str(Path(folder, name).relative_to(source))
        for folder, _, names in os.walk(source / "bayescompare", followlinks=True)
        for name in names
    }
    subprocess.run([sys.executable, "-c", BUILD], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    X, y = mixed_table(60)
    X.assign(outcome=y).to_csv(tmp_path / "table.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "bayescompare",
        "compare",
        "../table.csv",
        "--target",
        "outcome",
        "--json",
    ]
    finished = subprocess.run(command, cwd=site, check=True, capture_output=True, text=True)
    assert {
        model["name"]: model["verified"] for model in json.loads(finished.stdout)["models"]
    } == dict.fromkeys(["baseline", "ols", "ridge", "lasso"], True)
    assert (site / "report.html").stat().st_size > 10_000
