"""Keeping other libraries' warnings and logs from the user."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bayescompare.support.errors import DataNote


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Silence every warning and log. After the block, the list holds each distinct `DataNote`."""
    notes: list[str] = []
    disabled = logging.root.manager.disable
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", DataNote)
        logging.disable(logging.CRITICAL)
        try:
            yield notes
        finally:
            logging.disable(disabled)
            notes.extend(dict.fromkeys(str(w.message) for w in caught if w.category is DataNote))


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries, and pass each distinct `DataNote` on. Also a decorator: `@quiet()`."""
    with collected_notes() as notes:
        yield
    for note in notes:
        warnings.warn(note, DataNote, stacklevel=3)
