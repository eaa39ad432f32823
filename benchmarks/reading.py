"""Reading tables, against pandas."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import bayescompare as bc
from benchmarks.harness import Row, best_time

SHAPES = ((1_000, 30), (1_000_000, 100), (300, 5_000))


def rows() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=bc.DataNote),
    ):
        for count, width in SHAPES:
            table = _table(count, width)
            text, parquet = Path(folder, "table.csv"), Path(folder, "table.parquet")
            pyarrow.csv.write_csv(table, text)
            pyarrow.parquet.write_table(table, parquet)
            for path, peer in ((text, pd.read_csv), (parquet, pd.read_parquet)):
                ours, theirs = best_time(partial(bc.read_table, path, "y")), best_time(partial(peer, path))
                case = f"{path.suffix[1:]}, {count:,} × {width:,}"
                yield Row(
                    "read_table", case, f"pandas.{peer.__name__}", ours, theirs, "pandas checks no column"
                )


def _table(count: int, width: int) -> pa.Table:
    rng = np.random.default_rng(0)
    colours = pa.array(["red", "green", "blue"])
    numbers = {f"x{j}": rng.normal(size=count).round(5) for j in range(width - 5)}
    labels = {f"c{j}": colours.take(rng.integers(0, 3, count)) for j in range(5)}
    return pa.table({**numbers, **labels, "y": rng.integers(0, 2, count)})
