"""Reading a table from a file, for training or for prediction."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from bayescompare.data.conventions import Conventions, NewRows, TableConventions
from bayescompare.data.dataset import Schema
from bayescompare.data.parsing.column_reader import ColumnReader
from bayescompare.data.parsing.formats import read_sheet
from bayescompare.data.parsing.new_rows import NewRowReader
from bayescompare.data.parsing.options import FileOptions, as_list
from bayescompare.data.parsing.spelling import MISSING_MARKS, find_names, split_names
from bayescompare.data.tables import Choices, Names, Source, build_table, name_columns
from bayescompare.support.errors import DataNote, InputError, listing


def read_table(
    path: str | os.PathLike[str],
    target: str,
    *,
    features: Names = None,
    drop: Names = None,
    categorical: Names = None,
    task: str | None = None,
    missing: Any = None,
    not_missing: Any = None,
    decimal: str | None = None,
    dates: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    keep_case: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read features and a target from a CSV, TSV, Excel or Parquet file.

    Identifiers, row numbers, free text and constant columns are set aside, and rows without a target
    are dropped, with a `DataNote`. `prepare_table(X, y)` shows what was done with each column. A model
    that is fitted on `X`, or on some of its rows or columns, reads new rows as this file was read.

    Parameters
    ----------
    path : str or path
        The file. Its format is taken from its content.
    target : str
        The column to predict.
    features : str or list of str, optional
        Use these columns and no others, whatever they look like.
    drop : str or list of str, optional
        Leave these columns out.
    categorical : str or list of str, optional
        Use these columns as labels, even if they hold numbers.
    task : {"classification", "regression"}, optional
        By default the target decides.
    missing : str, number or list of them, optional
        More marks for a missing value. A number matches in any spelling, so -999 matches -999.0.
    not_missing : str or list of str, optional
        Labels, such as "NA", that would otherwise be read as missing.
    decimal : {".", ","}, optional
        The decimal mark.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024.
    separator, encoding, sheet : str, optional
        By default, found from the file.
    keep_case : bool, default False
        Whether labels that differ in letter case are different labels.

    Returns
    -------
    X : pandas.DataFrame
        Columns of float64, category or datetime64.
    y : pandas.Series
        The target, with the file's labels.

    Warns
    -----
    DataNote
        If columns are set aside or rows are dropped.

    Raises
    ------
    InputError
        If a cell cannot be read without guessing. The message names its row and column.

    Examples
    --------
    >>> from pathlib import Path
    >>> import bayescompare as bc
    >>> _ = Path("plants.csv").write_text("height;flowered\\n12,5;yes\\n9,1;no\\n-999;yes\\n7,7;no\\n")
    >>> X, y = bc.read_table("plants.csv", target="flowered", missing=-999)
    >>> X["height"].tolist(), y.tolist()
    ([12.5, 9.1, nan, 7.7], ['yes', 'no', 'yes', 'no'])
    """
    options = FileOptions(missing, not_missing, decimal, dates, separator, encoding, sheet, keep_case)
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
    """Read a trained model's columns as they were read in training, and the columns to `keep` unchanged.

    `file_options` describe this file and override those of training, except that missing-value marks are
    merged. Only wholly empty rows are dropped. The index is each row's number in the file.
    """
    given, trained = FileOptions(**file_options), TableConventions.from_json(schema.reading or {})
    # A mark that is a label in one column must be kept as text until that column is read.
    labels = {level for levels in schema.levels.values() for level in levels}.intersection(MISSING_MARKS)
    kept_as_text = [*labels, *trained.usual.not_missing, *given.not_missing]
    frame, options, _ = _open(path, schema.names, replace(given, not_missing=kept_as_text))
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
    new = NewRows.of(schema.reading, frame, given.conventions)
    reader = NewRowReader(frame, replace(given, separator=options.separator), new)
    columns, numeric = {}, [name for name in schema.numeric if name not in schema.dates]
    for name, source in zip(schema.names, sources, strict=True):
        column = frame[source].rename(name)
        if name in schema.levels:
            columns[name] = reader.labels(column, schema.levels[name])
        else:
            columns[name] = reader.dates(column) if name in schema.dates else reader.numbers(column)
    X = pd.DataFrame(columns, index=frame.index)
    # The model applies its conventions to X again, which must then change no value.
    applied = trained.updated(given.conventions, dict.fromkeys(schema.names, Conventions()))
    applied.admitting(numeric, X[numeric].to_numpy(float)).attach_to(X)
    names = list(frame.columns)
    kept = find_names(split_names(as_list(keep), names), names, "to keep")
    return X, frame[list(dict.fromkeys(kept))]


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
