"""Running a pipeline's transformers, and finding out whether one of them learns from the target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayescompare.data.limits import MAX_CELLS, MAX_TERMS
from bayescompare.interop.composition import refittable_copy, seeded_copy, table_copy
from bayescompare.interop.errors import as_bad_input
from bayescompare.support.errors import InputError, TooLargeError
from bayescompare.support.memory import require_memory

_FEWER_COLUMNS = "Use fewer rows, or have it make fewer columns, as with OneHotEncoder(min_frequency=)"


def transform(transformers: Sequence[Any], X: Any) -> Any:
    """The output of fitted transformers."""
    for step in transformers:
        with as_bad_input(step):
            X = step.transform(table_copy(X))
    return X


def fit_transform(transformers: Sequence[Any], X: Any, y: Any) -> Any:
    """Fit the transformers in place, as a pipeline does, and return what its last step is trained on."""
    for step in transformers:
        X = table_copy(X)
        with as_bad_input(step):
            X = step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)
    return X


def require_room(output: Any) -> None:
    """Refuse a sparse output that would be too large as a dense one, before any time is spent on it."""
    if sparse.issparse(output):
        rows, columns = output.shape
        if columns > MAX_TERMS or rows * columns > MAX_CELLS:
            raise TooLargeError(
                f"The pipeline makes {columns:,} columns for {rows:,} rows, and bayescompare's models hold "
                f"at most {MAX_TERMS:,} columns and {MAX_CELLS:,} cells. {_FEWER_COLUMNS}."
            )
        require_memory(32 * rows * columns, "A dense copy of the pipeline's columns", _FEWER_COLUMNS)


def as_frame(output: Any) -> pd.DataFrame:
    """Any table that a transformer takes or gives, as a dense pandas frame."""
    require_room(output)
    if sparse.issparse(output):
        output = output.toarray()
    elif hasattr(output, "to_pandas"):
        output = output.to_pandas()
    return output if isinstance(output, pd.DataFrame) else pd.DataFrame(output).infer_objects()


def same_output(first: Any, second: Any) -> bool:
    """Whether two tables are equal, but for rounding error in their numbers."""
    if sparse.issparse(first) and sparse.issparse(second):
        if first.shape != second.shape:
            return False
        first, second = (sparse.csr_array(table, dtype=float) for table in (first, second))
        return bool((abs(first - second) - 1e-9 * abs(first)).max() <= 0)
    first, second = as_frame(first), as_frame(second)
    if first.shape != second.shape:
        return False
    try:
        first, second = (table.to_numpy(float, na_value=np.nan) for table in (first, second))
    except (TypeError, ValueError):
        return bool((first.map(str).to_numpy() == second.map(str).to_numpy()).all())
    sizes = np.abs(first).max(axis=0, initial=0, where=np.isfinite(first))
    return bool(np.isclose(first, second, rtol=0, atol=1e-9 * sizes, equal_nan=True).all())


def use_of_target(transformers: Sequence[Any], X: Any, y: Any) -> str | None:
    """A clause that names the first step which may learn from y; None if no step does.

    Tags and signatures do not tell, least of all for users' own steps. So each step is fitted with y,
    without it, and with y permuted, and it passes only if all three give the same columns. The permutation
    alone would miss a step that uses the mean of y, or that picks the same column by chance.
    """
    order = np.random.default_rng(0).permutation(len(y))
    permuted = y.iloc[order].set_axis(y.index) if isinstance(y, pd.Series) else y[order]
    for step in transformers:

        def output(target: Any, step: Any = step, X: Any = X) -> Any:
            return fit_transform([seeded_copy(refittable_copy(step), 0, y)], X, target)

        name = type(step).__name__
        try:
            with_y = output(y)
        except InputError:
            return f"{name} cannot be fitted again, so it may have learnt from y"
        try:
            if all(same_output(with_y, output(target)) for target in (None, permuted)):
                X = with_y
                continue
            if not same_output(with_y, output(y)):
                return f"{name} gives other columns each time that it is fitted, so it may learn from y"
        except InputError:
            pass  # it cannot be fitted without y
        return f"{name} learns from y"
    return None
