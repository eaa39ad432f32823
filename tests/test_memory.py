"""A fit either has the memory that it needs, or is refused before it starts."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.data.limits import memory_needed
from bayescompare.support import memory

linux = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")


def table(rows, columns, levels, classes, offset=0.0, missing=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X[:, 0] + 2 * rng.normal(size=rows)
    X += offset
    if missing:
        X[rng.integers(rows, size=columns), np.arange(columns)] = np.nan
    if levels:
        X = pd.DataFrame(X).add_prefix("x").assign(kind=pd.Categorical(rng.integers(levels, size=rows)))
    return X, y.argsort().argsort() * classes // rows if classes else y


@pytest.mark.parametrize(
    "model, shape",
    [
        (bc.LinearRegression(), (20_000, 1, 150, 0)),
        (bc.LinearRegression(), (20_000, 100, 0, 0, 1000.0)),
        (bc.LinearRegression(), (20_000, 50, 0, 0, 0.0, True)),
        (bc.LinearRegression(), (1000, 800, 0, 0)),
        (bc.LinearRegression("laplace"), (10_000, 1, 100, 0)),
        (bc.LogisticRegression(), (20_000, 1, 150, 2)),
        (bc.LogisticRegression(), (5000, 1, 0, 50)),
        (bc.LogisticRegression(), (2000, 60, 0, 10)),
        (bc.LogisticRegression("laplace"), (10_000, 80, 0, 2)),
        (bc.NaiveBayes(), (400, 2000, 0, 100)),
    ],
)
def test_the_estimate_covers_what_a_fit_allocates(model, shape):
    X, y = table(*shape)
    model.fit(X, y)  # imports and compiles
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    needed = memory_needed(model.problem(X, y).data, shape[1] + shape[2], getattr(model, "prior", None))
    assert peak <= needed <= 2.5 * peak


LIMITED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9))
import numpy as np, pandas as pd, bayescompare as bc
rows = np.arange(790_000)
many_classes = np.random.default_rng(0).normal(size=(len(rows), 1)), rows % 500
many_levels = pd.DataFrame({"kind": pd.Categorical(rows[:100_000] % 3990)}), rows[:100_000] // 7 % 2
for model in bc.LogisticRegression(), bc.NaiveBayes():
    for X, y in many_classes, many_levels:
        try:
            model.fit(X, y)
            print("Fitted")
        except bc.TooLargeError as error:
            print(error)
"""


@linux
def test_with_six_gigabytes_a_large_table_is_fitted_or_refused():
    finished = subprocess.run([sys.executable, "-c", LIMITED], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    classes, levels, *naive_bayes = finished.stdout.splitlines()
    assert naive_bayes == ["Fitted", "Fitted"]
    assert "500 classes needs about 38" in classes and "'kind' alone has 3,990 levels" in levels


def test_a_table_is_refused_only_where_memory_is_short(monkeypatch):
    X, y = table(100_000, 1, 150, 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 150e6)
    with pytest.raises(bc.TooLargeError, match=r"needs about 0\.3 GB of memory, and 0\.1 GB is available"):
        bc.LinearRegression().fit(X, y)
    monkeypatch.setattr(memory, "available_memory", lambda: 400e6)
    assert bc.LinearRegression().fit(X, y).coef_[0] == pytest.approx(1, abs=0.05)


@linux
@pytest.mark.parametrize(
    "line, folder, limit, unlimited, used",
    [
        ("0::/job/step", "job", "memory.max", "max", "anon"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", str(2**63 - 4096), "total_rss"),
    ],
)
def test_a_limit_on_an_enclosing_cgroup_counts(tmp_path, monkeypatch, line, folder, limit, unlimited, used):
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / limit).write_text(f"{unlimited}\n")
    (tmp_path / folder / limit).write_text("5000\n")
    (tmp_path / folder / "memory.stat").write_text(f"file 3000\n{used} 1200\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_memory() == 3800
