"""`bayescompare compare` as a whole process: against the same job done by hand, and as the table grows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from benchmarks.harness import Row

BY_HAND = Path(
    os.environ.get("BAYESCOMPARE_BY_HAND", Path(__file__).parents[2] / "shared/baselines/by_hand.py")
)
COMMAND = Path(sys.executable).with_name("bayescompare")
GROWTH_ALLOWED = 12
# A process inherits its parent's peak memory, so each is started from a small one.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from against_by_hand(folder)
        for task in ("classification", "regression"):
            yield growth(folder, task)


def against_by_hand(folder: Path) -> Iterator[Row]:
    """Each side starts with empty Numba and PyTensor caches of its own, and then runs again on them."""
    if not BY_HAND.exists():
        print(f"Skipped: there is no {BY_HAND}. Set BAYESCOMPARE_BY_HAND to the script.", file=sys.stderr)
        return
    table = folder / "cancer.csv"
    load_breast_cancer(as_frame=True).frame.to_csv(table, index=False)
    for caches in ("cold", "warm"):
        ours, memory = run(compare(table), folder / "ours")
        theirs, their_memory = run(
            [sys.executable, BY_HAND, table, "target", folder / "plots"], folder / "theirs"
        )
        note = f"peak {memory:.2f} GB against {their_memory:.2f} GB"
        yield Row("compare", f"breast cancer, {caches} caches", "PyMC and ArviZ by hand", ours, theirs, note)


def growth(folder: Path, task: str, small: int = 10_000, large: int = 100_000) -> Row:
    """A ratio above 1 means that ten times the rows took less than twelve times as long."""
    few, many = (compare(simulated(folder, task, count)) for count in (small, large))
    run(few, folder / "ours")  # fills the caches
    (short, _), (long, memory) = run(few, folder / "ours"), run(many, folder / "ours")
    note = f"{long / short:.1f} times the {short:.1f} s of {small:,} rows; peak {memory:.2f} GB"
    peer = f"{GROWTH_ALLOWED} × itself at {small:,} rows"
    return Row("compare", f"{task}, {large:,} × 50", peer, long, GROWTH_ALLOWED * short, note)


def simulated(folder: Path, task: str, count: int) -> Path:
    rng = np.random.default_rng(0)
    weights = rng.normal(size=50) * (np.arange(50) < 15) / 3
    X = rng.normal(size=(count, 50)) + 0.5 * rng.normal(size=(count, 1))
    y = X @ weights + rng.logistic(size=count)
    frame = pd.DataFrame(X).add_prefix("x").assign(target=y if task == "regression" else (y > 0).astype(int))
    frame.to_csv(path := folder / f"{task}-{count}.csv", index=False, float_format="%.5f")
    return path


def compare(table: Path) -> list[object]:
    return [COMMAND, "compare", table, "--target", "target", "--out", table.with_suffix(".html")]


def run(command: list[object], caches: Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    places = {
        "NUMBA_CACHE_DIR": str(caches / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={caches / 'pytensor'}",
    }
    command = [sys.executable, "-c", MEASURE, *map(str, command)]
    finished = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{command[3:]} failed:\n{finished.stderr}")
    seconds, peak = map(float, finished.stdout.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9
