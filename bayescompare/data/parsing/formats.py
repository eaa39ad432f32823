"""Opening a file as a sheet, whatever its format."""

import io
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayescompare.data.parsing.delimited import read_delimited
from bayescompare.data.parsing.layout import HEAD_ROWS, Sheet, filled, find_header, make_sheet, names_found
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import name_key
from bayescompare.support.errors import InputError, TooLargeError, listing

MAX_FILE_BYTES = 4 * 2**30


def read_sheet(path: str | os.PathLike[str], expected: Iterable[str], options: FileOptions) -> Sheet:
    """The table in a file. The `expected` column names help to find its sheet and header."""
    keys = {name_key(name) for name in expected}
    try:
        content = _content(Path(path).expanduser())
        if content.startswith(b"PAR1"):
            return _read_parquet(content)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _read_workbook(content, keys, options.sheet)
        return read_delimited(content, keys, options)
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror or error}.") from None
    except (InputError, pa.ArrowInvalid) as error:
        if type(error) not in (InputError, pa.ArrowInvalid):
            raise
        raise InputError(f"Cannot read '{path}': {error}") from None


def _content(path: Path) -> bytes:
    _require_size(path, path.stat().st_size)
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = io.BytesIO()
    with pa.input_stream(pa.py_buffer(content), compression="gzip") as stream:
        while unpacked.write(stream.read(2**24)):
            _require_size(path, unpacked.tell())
    return unpacked.getvalue()


def _require_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLargeError(
            f"'{path}' holds more than the limit of {MAX_FILE_BYTES / 2**30:g} GB. "
            "Use a sample of its rows, or fewer columns."
        )


def _read_parquet(content: bytes) -> Sheet:
    from pyarrow.parquet import ParquetFile

    frame = ParquetFile(pa.BufferReader(content)).read().to_pandas()
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.attrs = {}
    frame.index, frame.columns = np.arange(1, len(frame) + 1), [str(name) for name in frame.columns]
    return Sheet(frame)


def _read_workbook(content: bytes, expected: Collection[str], sheet: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {sheet!r}, only {listing(book.sheet_names)}.")
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in (book.sheet_names if sheet is None else [sheet])
        }
    except CalamineError as error:
        raise InputError(f"it is damaged, protected, or not a workbook ({error}).") from None
    heads = {name: [list(map(_cell_text, row)) for row in grid[:HEAD_ROWS]] for name, grid in grids.items()}
    headers = {name: find_header(head, expected) for name, head in heads.items() if any(map(filled, head))}
    if not headers:
        raise InputError("it is empty.")
    name = max(headers, key=lambda name: names_found(heads[name][headers[name]], expected))
    header, body = headers[name], grids[name][headers[name] + 1 :]
    columns = [
        pa.chunked_array([[_cell_text(row[at]) or None for row in body]], pa.string())
        for at in range(len(heads[name][header]))
    ]
    result = make_sheet(heads[name], header, columns, np.arange(len(body)) + header + 2)
    if len(headers) > 1:
        result.notes.insert(0, f"Read sheet {name!r} of {listing(headers)}; --sheet picks another.")
    return result


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text  # never read as thousands
