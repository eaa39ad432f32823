"""Opening a file as a sheet, whatever its format."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayescompare.data.parsing.delimited import read_delimited
from bayescompare.data.parsing.layout import Sheet
from bayescompare.data.parsing.options import FileOptions
from bayescompare.data.parsing.spelling import name_key
from bayescompare.support.errors import InputError, TooLargeError

MAX_FILE_BYTES = 4 * 2**30


def read_sheet(path: str | os.PathLike[str], expected: Iterable[str], options: FileOptions) -> Sheet:
    """The table in a file. The `expected` column names help to find its sheet and header."""
    keys = {name_key(name) for name in expected}
    try:
        content = _content(Path(os.path.expanduser(path)))
        if content.startswith(b"PAR1") and b"\0" in content[: 2**20]:  # text may start with PAR1 too
            return _read_parquet(content)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from bayescompare.data.parsing.workbooks import read_workbook

            return read_workbook(content, keys, options.sheet)
        return read_delimited(content, keys, options)
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror or error}.") from None
    except InputError as error:
        if type(error) is not InputError:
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

    try:
        table = ParquetFile(pa.BufferReader(content)).read()
        table.validate(full=True)
        frame = table.to_pandas()
    except MemoryError:
        raise
    # Damage to the description that pandas stores in the file shows as one of Python's own errors.
    except (pa.ArrowException, OSError, ValueError, TypeError, LookupError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"it is a damaged Parquet file ({reason}). Write or copy it again.") from None
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.attrs = {}
    frame.index, frame.columns = np.arange(1, len(frame) + 1), [str(name) for name in frame.columns]
    return Sheet(frame)
