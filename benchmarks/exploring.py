"""What a script does with a posterior, beside ArviZ and NumPy on the same draws."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import xarray as xr
from scipy.special import expit

import bayescompare as bc
from benchmarks.harness import Row, best_time, peer_time
from benchmarks.tables import Table, simulated


def rows() -> Iterator[Row]:
    for count, width in ((500, 30), (10_000, 300)):
        table = simulated(count, width, 0.5, False, 2)
        post = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=1.0)), table.X, table.y)
        with tempfile.TemporaryDirectory() as folder:
            yield from _calls(post, table, Path(folder))


def _calls(post: Any, table: Table, folder: Path) -> Iterator[Row]:
    def row(call: str, peer: str, ours: Any, theirs: Any, gap: float | None = None) -> Row:
        note = "ours holds the model and its training rows too" if gap is None else f"agree to {gap:.0e}"
        ours(), theirs()  # imports
        return Row(call, table.name, peer, best_time(ours), peer_time(theirs), note)

    def summary() -> Any:  # of a fresh posterior, as one remembers its summary
        return type(post)(post.problem, post.run, post.seed, post.diagnostics).summary()

    def their_summary() -> Any:
        return az.summary(post.idata, ["coef"], ci_prob=0.95, ci_kind="eti", round_to="none")

    ours, theirs = summary(), their_summary()
    yield row("summary", "ArviZ", summary, their_summary, np.abs(ours["sd"] - theirs["sd"]).max())

    def probabilities() -> np.ndarray:
        return expit(table.X @ post.reported["coef"].T + post.reported["intercept"])

    gap = np.abs(post.predict_proba(table.X)[:, 1] - probabilities().mean(1)).max()
    yield row(
        "predict_proba", "NumPy", lambda: post.predict_proba(table.X), lambda: probabilities().mean(1), gap
    )

    def their_interval() -> np.ndarray:
        return np.quantile(probabilities(), [0.025, 0.975], axis=1)

    gap = np.abs(post.predict_interval(table.X).iloc[:, -1] - their_interval()[1]).max()
    yield row("predict_interval", "NumPy", lambda: post.predict_interval(table.X), their_interval, gap)

    our_file, their_file = folder / "ours.nc", folder / "theirs.nc"
    yield row("save", "xarray", lambda: post.save(our_file), lambda: post.idata.to_netcdf(their_file))
    yield row("load", "xarray", lambda: bc.load(our_file), lambda: xr.load_datatree(their_file))
