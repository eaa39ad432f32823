"""A table prepared for modelling, with a record of what was done to it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescompare.data.columns import refuse_sparse
from bayescompare.data.conventions import TableConventions, UnclearCellError
from bayescompare.data.leakage import find_leaks
from bayescompare.data.limits import MAX_TERMS
from bayescompare.data.parsing.column_reader import ColumnReader, Typed, notes_on_marks
from bayescompare.data.parsing.options import FileOptions, as_list
from bayescompare.data.parsing.spelling import distinct_names, find_names, split_names
from bayescompare.data.roles import Column, assign_role, named_as_identifier
from bayescompare.data.targets import as_array, collected
from bayescompare.data.tasks import decide_task
from bayescompare.support.errors import InputError, TooLargeError, listing
from bayescompare.support.results import Result
from bayescompare.support.words import counted

type Names = str | Iterable[Any] | None

_RECORD = "bayescompare"  # the key in `X.attrs`


@dataclass(frozen=True)
class Source:
    """Where a table came from, and the public call that reads it again."""

    path: str
    options: dict[str, Any]
    function: str = "read_table"

    def code(self) -> str:
        path = [repr(self.path)] if self.function == "read_table" else []
        options = [f"{name}={value!r}" for name, value in self.options.items() if value]
        return f"X, y = bc.{self.function}({', '.join(path + options)})"


@dataclass(frozen=True, repr=False, eq=False)
class Table(Result):
    """Typed columns and a target, with a record of what was done to each. `prepare_table` returns it.

    Attributes
    ----------
    X : pandas.DataFrame or ndarray
        The columns that are used. A numeric array stays an array.
    y : pandas.Series
        The target, without the rows in which it was missing.
    task : {"classification", "regression"}
        What the target calls for.
    task_reason : str
        A sentence that says why.
    columns : list of Column
        The `name`, `role` and `note` of every column, including those that were set aside.
    notes : list of str
        What else was done to the table, such as dropping rows.
    source : Source or None
        The file and the options that the table was read with, if it came from one.

    Examples
    --------
    >>> import bayescompare as bc
    >>> table = bc.prepare_table(*bc.example_table())
    >>> table.title
    '569 rows, 30 of 30 columns used'
    >>> table.target, table.task
    ('diagnosis', 'classification')
    """

    X: Any
    y: pd.Series
    task: str
    task_reason: str
    columns: list[Column]
    notes: list[str]
    source: Source | None = None

    @property
    def target(self) -> str:
        """The target's name."""
        return str(self.y.name)

    @property
    def roles(self) -> dict[str, str]:
        """Each column's role, by name: "numeric", "categorical" or "ignored"."""
        return {column.name: column.role for column in self.columns}

    @cached_property
    def giveaways(self) -> list[str]:
        """The columns that may leak the target, since each predicts it almost perfectly on its own."""
        return find_leaks(_as_frame(self.X), self.y, self.task == "classification")

    @property
    def warnings(self) -> list[str]:
        """A sentence about the `giveaways`, if there are any."""
        if not self.giveaways:
            return []
        each = "each " if len(self.giveaways) > 1 else ""
        return [
            f"{listing(self.giveaways)} {each}gives the target away: on its own it predicts {self.target!r} "
            "almost perfectly. If it would be unknown when predicting, leave it out with --drop."
        ]

    @property
    def title(self) -> str:
        used = sum(column.role != "ignored" for column in self.columns)
        return f"{counted(len(self.y), 'row')}, {used:,} of {counted(len(self.columns), 'column')} used"

    @property
    def table(self) -> pd.DataFrame:
        rows = [(column.name, column.role, column.note) for column in self.columns]
        return pd.DataFrame(rows, columns=["column", "role", "note"]).set_index("column")

    @property
    def findings(self) -> list[str]:
        return [self.task_reason, *self.warnings, *self.notes]

    def recorded(self, task: str | None, wanted: list[str]) -> tuple[pd.DataFrame, pd.Series]:
        """Store this record in `X.attrs`, where `prepare_table` finds it again.

        Parameters
        ----------
        task : str or None
            The task, if the user stated it.
        wanted : list of str
            The columns that the user named, which are never set aside.

        Returns
        -------
        X : pandas.DataFrame
            The columns, with the record.
        y : pandas.Series
            The target.
        """
        record = {
            "checksum": _checksum(self.X, self.y),
            "columns": [(column.name, column.role, column.note) for column in self.columns],
            "notes": self.notes,
            "source": self.source and asdict(self.source),
            "target": self.target,
            "task": task,
            "wanted": wanted,
        }
        # pandas deep-copies attrs in every operation, which is cheap for a string
        self.X.attrs[_RECORD] = json.dumps(record)
        return self.X, self.y


@dataclass(frozen=True)
class Choices:
    """The user's choices of columns, resolved to exact names."""

    features: list[str] | None
    drop: list[str]
    categorical: list[str]
    wanted: list[str]  # never set aside

    @classmethod
    def among(cls, names: list[str], features: Names, drop: Names, categorical: Names) -> Choices:
        def find(chosen: Names, option: str) -> list[str]:
            if not (given := as_list(chosen)):
                return []
            by_position = [names[n] if _is_position(n, names) else n for n in given]
            return find_names(split_names(by_position, names), names, f"for --{option}")

        used, labelled = find(features, "features"), find(categorical, "categorical")
        return cls(None if features is None else used, find(drop, "drop"), labelled, used + labelled)


def prepare_table(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    features: Names = None,
    drop: Names = None,
    categorical: Names = None,
    missing: Any = None,
    not_missing: Any = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Table:
    """Type the columns of a table in memory, set aside those that are not features, and decide the task.

    These are the rules that `read_table` and `compare` apply. Rows without a target are dropped.

    Parameters
    ----------
    X : array-like or data frame
        The columns. If they came from `read_table`, the decisions made there are kept. No column of a numeric
        array is set aside.
    y : array-like
        The target.
    task : {"classification", "regression"}, optional
        By default the target decides.
    features : str or list of str, optional
        Use these columns and no others, whatever they look like.
    drop : str or list of str, optional
        Leave these columns out.
    categorical : str or list of str, optional
        Use these columns as labels, even if they hold numbers.
    missing : str, number or list of them, optional
        More marks for a missing value.
    not_missing : str or list of str, optional
        Labels, such as "NA", that would otherwise be read as missing.
    decimal : {".", ","}, optional
        The decimal mark of numbers that are held as text.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024.

    Returns
    -------
    Table
        Its `X` and `y` are ready for `fit` or `compare`, and a model fitted on them reads new rows in the
        same way. Printing it shows what was done with each column.

    Raises
    ------
    InputError
        If a cell cannot be read without guessing, or no column is left to use.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescompare as bc
    >>> X = pd.DataFrame({"id": [1, 2, 3, 4], "mass": ["70 kg", "82 kg", "64 kg", "90 kg"]})
    >>> table = bc.prepare_table(X, ["no", "yes", "no", "yes"])
    >>> table.roles
    {'id': 'ignored', 'mass': 'numeric'}
    >>> table.X["mass"].tolist()
    [70.0, 82.0, 64.0, 90.0]
    """
    X, options = collected(X), FileOptions(missing, not_missing, decimal, dates)
    frame, target = _as_frame(X), _as_series(collected(y))
    if len(frame) != len(target):
        raise InputError(f"X has {counted(len(frame), 'row')} but y has {len(target):,}. They must match.")
    record = json.loads(frame.attrs.get(_RECORD, "{}"))
    overridden = any(choice is not None for choice in (features, drop, categorical))
    overridden |= options != FileOptions()
    if record and not overridden and record["checksum"] == _checksum(frame, target):
        source = record["source"] and Source(**record["source"])
        columns = [Column(*column) for column in record["columns"]]
        return Table(
            X, target, *decide_task(target, task or record["task"]), columns, record["notes"], source
        )

    names, notes = name_columns(frame)
    choices = Choices.among(names, features, drop, categorical)
    as_given = not hasattr(X, "columns") and not overridden and all(t.kind in "iuf" for t in frame.dtypes)
    choices = replace(choices, wanted=names if as_given else choices.wanted + record.get("wanted", []))
    if record.get("target") == str(target.name):
        task = task or record["task"]
    earlier = TableConventions.attached_to(frame).usual  # labels that were kept then are kept again
    kept = [mark for mark in earlier.not_missing if mark not in options.missing]
    options = replace(options, not_missing=[*kept, *options.not_missing], keep_case=earlier.keep_case)
    reader = ColumnReader(frame.set_axis(names, axis=1), options)
    table = build_table(reader, target.set_axis(frame.index), choices, task, notes)
    if as_given:
        rows = np.asarray(X) if len(table.y) == len(frame) else np.asarray(X)[table.y.index]
        return replace(table, X=rows)
    if frame.columns.is_unique:  # restore the column labels that were not strings
        label_of = dict(zip(names, frame.columns, strict=True))
        table.X.columns = [label_of[name] for name in table.X.columns]
    return table


def build_table(
    reader: ColumnReader, target: pd.Series, choices: Choices, task: str | None, notes: list[str]
) -> Table:
    """Type and screen each column of `reader.frame`. The result keeps that frame's index."""
    y, rows, target_notes, target_marks = _read_target(reader, target, task)
    task, reason = decide_task(y, task)
    frame = reader.frame
    dropped, labelled, wanted = set(choices.drop), set(choices.categorical), set(choices.wanted)
    used = set(frame.columns if choices.features is None else choices.features) - dropped
    if len(used) > MAX_TERMS:
        raise TooLargeError(
            f"The table has {len(used):,} columns, and the limit is {MAX_TERMS:,}. Use --features."
        )

    def screen(item: tuple[str, pd.Series]) -> tuple[Column, Any, Typed | None]:
        name, cells = item
        if name not in used:
            why = "dropped as asked" if name in dropped else "not in --features"
            return Column(name, "ignored", why), None, None
        cells = cells if rows is None else cells[rows]
        try:
            typed = reader.read(cells, "labels" if name in labelled else None)
        except UnclearCellError:
            if name in wanted or not named_as_identifier(name):
                raise
            typed = reader.read(cells, "labels")
        role = assign_role(name, typed, wanted=name in wanted, first=name == first, only=len(used) == 1)
        return *role, typed

    first = next(iter(frame.columns), None)
    with ThreadPoolExecutor(pa.cpu_count() if len(frame) > 20_000 else 1) as pool:
        screened = list(pool.map(screen, frame.items()))
    columns = [column for column, _, _ in screened]
    kept = {column.name: values for column, values, _ in screened if values is not None}
    if not kept:
        reasons = "; ".join(f"{column.name!r}: {column.note}" for column in columns[:5])
        raise InputError(
            f"No column is left to predict {y.name!r} from"
            + (f" ({reasons}). Name the ones to use in --features." if columns else ".")
        )
    read = {column.name: typed for column, _, typed in screened if typed is not None}
    X = pd.DataFrame(kept, index=y.index)
    shown = {name: read[name].shown for name in kept}
    TableConventions.attached_to(frame).updated(reader.options.conventions, shown).attach_to(X)
    notes = notes + target_notes + notes_on_marks(reader.options, read, target_marks)
    return Table(X, y, task, reason, columns, notes)


def name_columns(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Distinct names for the columns, and a note if some had to be changed."""
    names, repeated = distinct_names([str(name) for name in frame.columns])
    note = f"Repeated column names were numbered (2), (3) and so on: {listing(repeated)}."
    return names, [note] if repeated else []


def _read_target(
    reader: ColumnReader, target: pd.Series, task: str | None
) -> tuple[pd.Series, Any, list[str], frozenset[str]]:
    """The target without missing values, a mask of the rows kept (None for all), notes, and marks found."""
    if not len(target):
        raise InputError("The table has no rows of data.")
    try:
        typed = reader.read(target, "numbers" if task == "regression" else None)
    except UnclearCellError:
        if task != "classification" or target.dtype.kind == "f":
            raise
        typed = reader.read(target, "labels")
    known = ~pd.isna(typed.values)
    if not known.any():
        raise InputError(f"The target {target.name!r} is missing in every row.")
    y = pd.Series(typed.values, target.index, name=target.name)[known]
    if isinstance(y.dtype, pd.CategoricalDtype) and not isinstance(target.dtype, pd.CategoricalDtype):
        y = y.astype(y.cat.categories.dtype)
    elif y.dtype == float and (y % 1 == 0).all() and y.abs().max() < 2**53:
        y = y.astype(np.int64)
    notes = [f"In the target: {typed.note}."] if typed.note else []
    if known.all():
        return y, None, notes, typed.marks
    missing_rows = target.index[~known]
    where = ", ".join(map(str, missing_rows[:5])) + (", ..." if len(missing_rows) > 5 else "")
    dropped = f"Dropped {counted(len(missing_rows), 'row')} with no {y.name!r} (row {where})."
    return y, known, [dropped, *notes], typed.marks


def _is_position(name: Any, names: list[str]) -> bool:
    return isinstance(name, int | np.integer) and str(name) not in names and abs(int(name)) < len(names)


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas") or isinstance(X, pd.Series | dict):
        try:
            return pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X)
        except ValueError as error:
            raise InputError(f"X is not a table ({error}). Give each column one value a row.") from None
    refuse_sparse(X)
    array = X if isinstance(X, np.ndarray) else as_array(X, "X", object)
    if array.ndim != 2:
        raise InputError(f"X must be rows × columns, but its shape is {array.shape}.")
    names = [f"x{position}" for position in range(array.shape[1])]
    return pd.DataFrame(array, columns=names, copy=False).infer_objects()


def _as_series(y: Any) -> pd.Series:
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    shape = y.shape if hasattr(y, "shape") else as_array(y, "y").shape
    if len(shape) == 2 and shape[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, 0]
    elif len(shape) != 1:
        raise InputError(f"y must be one column of values, but its shape is {shape}.")
    series = pd.Series(y)
    return series.rename("y") if series.name in (None, "") else series


def _checksum(X: pd.DataFrame, y: pd.Series) -> int:
    checksum = 0
    for name, column in [*X.items(), (y.name, y)]:
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype != object
        values = column if is_plain else pd.util.hash_pandas_object(column, index=False)
        checksum = zlib.crc32(str(name).encode(), checksum)
        checksum = zlib.crc32(np.ascontiguousarray(values).view(np.uint8).data, checksum)
    return checksum
