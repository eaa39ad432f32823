"""Reading delimited text files, such as CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from functools import partial
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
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
from bayescompare.data.parsing.spelling import MISSING_MARKS, POSSIBLE_LABEL
from bayescompare.support.errors import InputError
from bayescompare.support.words import counted

_SEPARATORS = "\t;|, "  # the least likely to occur by chance comes first
# The encodings that spreadsheets write. A table has too little text to tell rarer ones from these.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
_HEAD_BYTES = 2**20


def read_delimited(content: bytes, expected: Collection[str], options: FileOptions) -> Sheet:
    content, encoding = _as_utf8(content, options.encoding)
    head = _head(content)
    separator = options.separator or max(_SEPARATORS, key=lambda mark: _separator_score(head, mark, expected))
    mark = re.escape(separator)
    if re.search(f'{mark} +"[^"{mark}\r\n]', head):  # a, "b, c"
        content = re.sub(f'({mark}) +"(?!"[^{mark}\r\n])'.encode(), rb'\1"', content)
        head = _head(content)
    rows, starts = _first_rows(head, separator)
    if not any(map(filled, rows)):
        raise InputError("it is empty.")
    header = find_header(rows, expected)
    names, width = _names_and_width(rows[header], rows[header + 1 :], separator)

    body = pa.py_buffer(content)[len(head[: starts[header + 1]].encode()) :]
    null_values = [mark for mark in MISSING_MARKS if mark not in (POSSIBLE_LABEL, *options.not_missing)]
    read = partial(_read_body, body, separator, width, header + 2, null_values)
    quoted = b'"' in content
    if quoted and _quotes_are_text(body, separator, width):
        columns, numbers, notes = read(quoted=False)
        notes.append("Read quotation marks as ordinary text, as they do not enclose cells.")
    else:
        columns, numbers, notes = read(quoted=quoted)
        if quoted and len(numbers) and _cells_span_lines(content, numbers[-1], columns[-1][-1].as_py()):
            _refuse_open_quotation(body, separator, width, header + 2)
    if not options.encoding and not encoding.startswith(("ascii", "utf")):
        notes.append(f"Read the text as {encoding}; if letters look wrong, name the --encoding.")
    sheet = make_sheet([*rows[:header], names], header, columns, numbers)
    return Sheet(sheet.frame, sheet.notes + notes, separator)


def _names_and_width(names: Sequence[str], body: Rows, separator: str) -> tuple[Sequence[str], int]:
    """The header, and the number of cells in a row. Either may have a separator at the end."""
    width = usual_width(body)[0]
    if not filled(names) <= width <= len(names) + 1:
        return names, len(names)
    if width <= len(names) or not any(filled(row[len(names) :]) for row in body):
        return names, width
    # R's write.table leaves the row names' column out of the header. In a CSV file, an extra cell is more
    # likely to come from a stray comma.
    has_row_names = separator != "," and len({row[0] for row in body if row}) == sum(map(bool, body))
    return (["", *names], width) if has_row_names else (names, len(names))


def _head(content: bytes) -> str:
    return content[:_HEAD_BYTES].decode(errors="ignore")  # the cut may fall inside a multi-byte character


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the name of the encoding that it was in."""
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        threshold=10.0 if encoding else 0.2,  # an encoding that the user named is always accepted
        preemptive_behaviour=False,
    ).best()
    if match is None:
        form = (
            f"text in the encoding {encoding!r}"
            if encoding
            else "text in a common encoding, Excel or Parquet"
        )
        raise InputError(f"it is not {form}. Save it as CSV in UTF-8, or name its --encoding.")
    needs_no_copy = match.encoding in ("ascii", "utf_8") and not match.bom
    return content if needs_no_copy else str(match).encode(), match.encoding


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
        pass  # a cell is too long for the csv module, and the rows so far are enough to find the header
    return rows, starts


def _separator_score(head: str, separator: str, expected: Collection[str]) -> tuple[float, ...]:
    """A sort key for how well `separator` splits the text into a header and rows of the same width."""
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


def _end_of_cells(body: pa.Buffer, separator: str, quoted_cell: str) -> int:
    """Where the first cell starts that opens with a quotation mark but does not match `quoted_cell`."""
    ends = re.escape(separator) + r"\r\n"
    cells = rf'(?:(?:{quoted_cell}|(?!")[^{ends}]*+)(?:[{ends}]|\Z))*+'
    match = re.match(cells.encode(), memoryview(body))
    assert match is not None  # the pattern matches empty text too
    return match.end()


def _quotes_are_text(body: pa.Buffer, separator: str, width: int) -> bool:
    """Whether this is a tab- or bar-separated file that was written without quoting, as many are.

    In such a file some quotation is not a whole cell on one line, but every line is a complete row.
    """
    if separator not in "\t|" or _end_of_cells(body, separator, r'"(?:[^"\r\n]++|"")*+" *') == body.size:
        return False
    return _lines_are_rows(body, separator, width)


def _lines_are_rows(body: pa.Buffer, separator: str, width: int) -> bool:
    """Whether each line is a whole row if quotation marks, of which there are few, are taken as text."""
    try:
        columns, _, remarks = _read_body(body, separator, width, 1, [], quoted=False)
    except InputError:
        return False
    enclosed = (pc.mean(pc.match_substring_regex(column, '^".*" *$')).as_py() for column in columns)
    return not remarks and all(share < 0.5 for share in enclosed)


def _cells_span_lines(content: bytes, rows: int, last_cell: str | None) -> bool:
    line_end = b"\n" if b"\n" in content else b"\r"
    lines = content.count(line_end) + (not content.endswith(line_end))
    return lines > rows or (last_cell or "").endswith(("\r", "\n"))


def _refuse_open_quotation(body: pa.Buffer, separator: str, width: int, first_row: int) -> None:
    """Raise if a stray quotation mark has joined several rows into one cell."""
    # Text after the closing mark is harmless if the quotation stays on one line.
    quoted_cell = rf'"(?:[^"\r\n]++|"")*+"[^{re.escape(separator)}\r\n]*+'
    if width < 2 or not _lines_are_rows(body, separator, width):  # else two stray marks would pair up
        quoted_cell = rf'"(?:[^"]++|"")*+" *|{quoted_cell}'
    end = _end_of_cells(body, separator, quoted_cell)
    if end < body.size:
        before = re.sub(rb'"[^"]*"', b"", body[:end].to_pybytes())
        row = first_row + len((before + b"x").splitlines()) - 1
        raise InputError(f"row {row} opens a quotation mark that is never closed. Correct that row.")


def _read_body(
    data: pa.Buffer, separator: str, width: int, first_row: int, null_values: list[str], quoted: bool
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[str]]:
    """Text columns, each row's number, and notes."""
    if not data.size:
        return [pa.chunked_array([], pa.string())] * width, np.arange(0), []
    names = [str(position) for position in range(width)]
    invalid: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        invalid.append(row)
        return "skip" if len(invalid) < 10_000 else "error"

    def read(threads: bool) -> pa.Table | None:
        invalid.clear()
        try:
            return pa.csv.read_csv(
                data,
                pa.csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**24),
                pa.csv.ParseOptions(
                    delimiter=separator,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pa.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=null_values,
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None

    table = read(threads=True)
    if invalid:
        table = read(threads=False)  # only a single thread knows the rows' numbers
    total = np.inf if table is None else len(table) + len(invalid)
    notes = [
        _skipped_row_note(row, first_row + row.number - 1, total - row.number, separator) for row in invalid
    ]
    if table is None:
        raise InputError("its rows cannot be told apart. Look for a quotation mark that is never closed.")
    numbers = np.delete(np.arange(int(total)), [row.number - 1 for row in invalid]) + first_row
    return table.columns, numbers, list(filter(None, notes))[:5]


def _skipped_row_note(row: pa.csv.InvalidRow, number: int, rows_below: float, separator: str) -> str:
    """The note for skipping a row of the wrong width. Raises if the row may hold data."""
    text = row.text.strip(separator + " \t\xa0\x1a`")
    if not text:
        return ""
    is_prose = row.actual_columns == 1 and " " in text and not set(text) & set("\t;|,") - {",", separator}
    if text.startswith("#") or (is_prose and rows_below < 10):
        return f"Skipped row {number}, a remark."
    raise InputError(
        f"row {number} has {counted(row.actual_columns, 'cell')} where the table has "
        f"{row.expected_columns}: {row.text[:60]!r}. Correct or delete that row; "
        f"a cell that holds {separator!r} needs quotation marks."
    )
