"""Reference tables, which live outside the project. Tests that need one skip where it is absent."""

import json
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("BAYESCOMPARE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def reference_path(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"reference data {name} is absent; set BAYESCOMPARE_DATA to its folder")
    return path


def published(name):
    return json.loads(reference_path(f"{name}.json").read_text())
