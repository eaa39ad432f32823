"""Reading a table from a file, to learn from or to predict for."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.dataset import Schema
from bayescompare.data.parsing.formats import read_sheet
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import find_names, label_key, split_names
from bayescompare.data.parsing.values import ColumnReader
from bayescompare.data.tables import Choices, Names, Source, as_list, build_table, name_columns
from bayescompare.support.errors import DataNote, InputError, listing


def read_table(
    path: str | os.PathLike[str],
    target: str,
    *,
    features: Names = None,
    drop: Names = None,
    categorical: Names = None,
    task: str | None = None,
    missing: Names = None,
    decimal: str | None = None,
    dates: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    keep_case: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read features and a target from a CSV, TSV, Excel or Parquet file.

    Columns come back as float64, category or datetime64. Identifiers, row numbers, free text and
    constant columns are set aside, and rows without a target are dropped, with a `DataNote`.
    `prepare_table(X, y)` shows what was done with each column. A cell that cannot be read without
    guessing raises a `ValueError` that names its row and column.

    features: use these columns and no others, whatever they look like.
    drop: leave these out.
    categorical: use these as labels, even if they hold numbers.
    task: "classification" or "regression"; by default the target decides.
    missing: more texts that mean a missing value.
    decimal: "." or ",".
    dates: "day-first" or "month-first".
    separator, encoding, sheet: by default, found from the file.
    keep_case: labels that differ in letter case are different labels.
    """
    marks = tuple(map(str, as_list(missing)))
    options = FileOptions(marks, decimal, dates, separator, encoding, sheet, keep_case)
    frame, options, notes = _open(path, [str(target)], options)
    target = _find_target(target, frame)
    choices = Choices.among(list(frame.columns), features, drop, categorical)
    if target in choices.drop:
        raise InputError(f"{target!r} is the target, so it cannot be in --drop.")
    task = task or ("classification" if target in choices.categorical else None)
    reader = ColumnReader(frame.drop(columns=target), options)
    table = build_table(reader, frame[target], choices, task, notes)
    table.X.index = table.y.index = pd.RangeIndex(len(table.y))

    unasked = [c for c in table.columns if c.role == "ignored" and c.name not in choices.drop]
    reasons = [f"{column.name} ({column.note.partition(':')[0]})" for column in unasked]
    set_aside = [f"Set aside {listing(reasons)}."] if reasons and features is None else []
    if set_aside or table.notes:
        warnings.warn(" ".join(set_aside + table.notes), DataNote, stacklevel=2)

    given = {"target": target, **vars(choices), "task": task, **vars(options), "separator": separator}
    source = Source(
        os.fspath(path), {key: value for key, value in given.items() if value and key != "wanted"}
    )
    return replace(table, source=source).recorded(task, choices.wanted)


def read_new_rows(
    path: str | os.PathLike[str], schema: Schema, keep: Names = None, **file_options: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A trained model's columns, typed as in training, and the columns to `keep`, as they are.

    No row is dropped unless it is wholly empty. The index is each row's number in the file.
    """
    frame, options, _ = _open(path, schema.names, FileOptions(**file_options))
    if not len(frame):
        raise InputError("The table has no rows of data.")
    if schema.named or set(schema.names) <= set(frame.columns):
        sources = find_names(schema.names, list(frame.columns), "in the new table, but the model needs it")
    elif frame.shape[1] == len(schema.names):
        sources = list(frame.columns)
    else:
        raise InputError(
            f"The model was trained on {len(schema.names)} unnamed columns, "
            f"but the table has {frame.shape[1]}."
        )
    # Case is matched below, against the model's spelling, not this file's commonest one.
    reader = ColumnReader(frame, replace(options, keep_case=True))
    columns = {}
    for name, source in zip(schema.names, sources, strict=True):
        kind = "labels" if name in schema.levels else "dates" if name in schema.dates else "numbers"
        values = reader.read(frame[source], kind).values
        if kind == "labels":
            values = _respelt(values, schema.levels[name], options.keep_case)
        elif pd.isna(values).all():
            values = np.full(len(values), None, "datetime64[us]" if kind == "dates" else float)
        columns[name] = values
    names = list(frame.columns)
    kept = find_names(split_names(as_list(keep), names), names, "to keep")
    return pd.DataFrame(columns, index=frame.index), frame[list(dict.fromkeys(kept))]


def _open(
    path: str | os.PathLike[str], expected: Iterable[str], options: FileOptions
) -> tuple[pd.DataFrame, FileOptions, list[str]]:
    sheet = read_sheet(path, expected, options)
    names, notes = name_columns(sheet.frame)
    return (
        sheet.frame.set_axis(names, axis=1),
        replace(options, separator=sheet.separator),
        sheet.notes + notes,
    )


def _find_target(target: str, frame: pd.DataFrame) -> str:
    names = list(frame.columns)
    try:
        (name,) = find_names([target], names, "to use as the target")
    except InputError as error:
        if pd.to_numeric(frame.columns, errors="coerce").notna().mean() > 0.5:
            raise InputError(
                f"{error} The file seems to have no header: add a row of column names."
            ) from None
        raise
    if f"{name} (2)" in names:
        raise InputError(f"More than one column is called {name!r}, the target. Rename or delete the others.")
    return name


def _respelt(labels: pd.Categorical, levels: list[str], keep_case: bool) -> pd.Categorical:
    """The labels, each spelt as the level that it means, if there is one."""

    def key(label: str) -> object:
        try:
            number = Decimal(label)
        except InvalidOperation:
            return label if keep_case else label_key(label)
        return number if number.is_finite() else label_key(label)

    known, level_of = set(levels), {key(level): level for level in levels}
    texts = [str(label) for label in labels.categories]
    respelt = [text if text in known else level_of.get(key(text), text) for text in texts]
    return pd.Categorical(np.array([*respelt, None], object)[labels.codes])
