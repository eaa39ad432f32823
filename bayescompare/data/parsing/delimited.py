"""Text files with a separator between cells."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayescompare.data.parsing.layout import (
    HEAD_ROWS,
    Rows,
    Sheet,
    filled,
    find_header,
    make_sheet,
    names_found,
    usual_width,
)
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import MISSING_MARKS
from bayescompare.support.words import counted

_SEPARATORS = "\t;|, "  # the least likely to occur by chance comes first
# What spreadsheets write. A table has too few words to tell rarer code pages from these.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
_HEAD_CHARACTERS = 2**20


def read_delimited(content: bytes, expected: Collection[str], options: FileOptions) -> Sheet:
    text, encoding = _decode(content, options.encoding)
    head = text[:_HEAD_CHARACTERS]
    separator = options.separator or max(_SEPARATORS, key=lambda mark: _merit(head, mark, expected))
    if re.search(f'{re.escape(separator)} +"[^"{re.escape(separator)}\r\n]', head):
        text = re.sub(
            f'{re.escape(separator)} +"(?!"[^{re.escape(separator)}\r\n])', separator + '"', text
        )  # a, "b, c"
    rows, starts = _first_rows(text[:_HEAD_CHARACTERS], separator)
    if not any(map(filled, rows)):
        raise ValueError("it is empty.")
    header = find_header(rows, expected)
    body, names = rows[header + 1 :], list(rows[header])
    width = usual_width(body)[0]
    if width < filled(names) or width > len(names) + 1:
        width = len(names)
    if width > len(names) and any(filled(row[len(names) :]) for row in body):
        if len({row[0] for row in body if row}) < sum(map(bool, body)) or "," in separator:
            width = len(names)
        else:
            names.insert(0, "")  # R writes no name over its row names

    data = pa.py_buffer(text.encode())[len(head[: starts[header + 1]].encode()) :]
    quoted = '"' in text
    unclosed = quoted and text.count('"') % 2 == 1
    del text
    columns, numbers, notes = _read_body(data, separator, width, header + 2, quoted)
    if unclosed and len(numbers) and re.search(r"[\r\n]", columns[-1][-1].as_py() or ""):
        raise ValueError(f"row {numbers[-1]} opens a quotation mark that is never closed. Correct that row.")
    sheet = make_sheet([*rows[:header], names], header, columns, numbers)
    if not options.encoding and not encoding.startswith(("ascii", "utf")):
        notes.append(f"Read the text as {encoding}; if letters look wrong, name the --encoding.")
    return Sheet(sheet.frame, sheet.notes + notes, separator)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        threshold=10.0 if encoding else 0.2,  # a named encoding is never too unlikely
        preemptive_behaviour=False,
    ).best()
    if match is None:
        form = (
            f"text in the encoding {encoding!r}"
            if encoding
            else "text in a common encoding, Excel or Parquet"
        )
        raise ValueError(f"it is not {form}. Save it as CSV in UTF-8, or name its --encoding.")
    return str(match), match.encoding


def _first_rows(head: str, separator: str) -> tuple[Rows, list[int]]:
    """The first rows, and the offsets at which each, and the one after them, starts."""
    stream = io.StringIO(head, newline="")
    reader = csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=separator != " ")
    rows, starts = [], [0]
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            starts.append(stream.tell())
    except csv.Error:
        pass  # a cell too long for this reader: the rows so far will do
    return rows, starts


def _merit(head: str, separator: str, expected: Collection[str]) -> tuple[float, ...]:
    """How well `separator` cuts the text into a header and rows as wide as it."""
    rows = _first_rows(head, separator)[0] if separator in head else []
    if not any(map(filled, rows)):
        return (0, 0, separator == ",")
    header = find_header(rows, expected)
    width, share = usual_width(rows[header + 1 :] or rows[header:])
    names = rows[header]
    regular = share * (len(names) > 1) * (1 if width == len(names) else 0.5 if width > 1 else 0.1)
    if separator == " ":
        regular = regular / 100 if regular > 0.9 else -1
    return (names_found(names, expected), round(regular, 1), regular > 0)


def _read_body(
    data: pa.Buffer, separator: str, width: int, first_row: int, quoted: bool
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[str]]:
    """Text columns, each row's number, and notes."""
    if not data.size:
        return [pa.chunked_array([], pa.string())] * width, np.arange(0), []
    names = [str(position) for position in range(width)]
    odd: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if len(odd) < 10_000 else "error"

    def read(threads: bool) -> pa.Table | None:
        odd.clear()
        try:
            return pa.csv.read_csv(
                data,
                pa.csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**24),
                pa.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pa.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=MISSING_MARKS,
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None

    table = read(threads=True)
    if odd:
        table = read(threads=False)  # only a single thread knows the rows' numbers
    total = np.inf if table is None else len(table) + len(odd)
    notes = [_skipping(row, first_row + row.number - 1, total - row.number, separator) for row in odd]
    if table is None:
        raise ValueError("its rows cannot be told apart. Look for a quotation mark that is never closed.")
    numbers = np.delete(np.arange(int(total)), [row.number - 1 for row in odd]) + first_row
    return table.columns, numbers, list(filter(None, notes))[:5]


def _skipping(row: pa.csv.InvalidRow, number: int, rows_below: float, separator: str) -> str:
    """The note for a row of the wrong width that holds no data. Raises if it may hold some."""
    text = row.text.strip(separator + " \t\xa0\x1a`")
    if not text:
        return ""
    is_prose = row.actual_columns == 1 and " " in text and not set(text) & set("\t;|,") - {",", separator}
    if text.startswith("#") or (is_prose and rows_below < 10):
        return f"Skipped row {number}, a remark."
    raise ValueError(
        f"row {number} has {counted(row.actual_columns, 'cell')} where the table has "
        f"{row.expected_columns}: {row.text[:60]!r}. Correct or delete that row; "
        f"a cell that holds {separator!r} needs quotation marks."
    )
