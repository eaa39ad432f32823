"""Keeping other libraries' warnings and logs from the user, in the calling thread alone.

Warning filters and logging belong to the whole process. So the hooks here act only in a thread that is
inside `collected_notes`, and are removed once no thread is.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from bayescompare.support.caches import writable_compile_directory
from bayescompare.support.errors import DataNote
from bayescompare.support.shared import SharedContext

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Silence this thread's warnings and logs. The list gains each distinct `DataNote`."""
    notes: list[str] = []
    with _hooks:
        if _notes.get() is None:
            _intercept_warnings()  # in each thread, as its caller may have put filters before ours
        token = _notes.set(notes)
        try:
            yield notes
        finally:
            _notes.reset(token)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries, and pass each distinct `DataNote` on. Also a decorator: `@quiet()`."""
    with collected_notes() as notes:
        yield
    for note in notes:
        warnings.warn(note, DataNote, stacklevel=3)


class _InQuietThread(type):
    """Makes a warning category that matches `covers` in a silenced thread, and nothing in other threads.

    A warning filter applies to the subclasses of its category, so this limits a filter to silenced threads.
    """

    covers: type[Warning]

    def __subclasscheck__(cls, category: type) -> bool:
        return _notes.get() is not None and issubclass(category, cls.covers)


class _AnyWarning(Warning, metaclass=_InQuietThread):
    covers = Warning


class _AnyNote(Warning, metaclass=_InQuietThread):
    covers = DataNote


def _intercept_warnings() -> None:
    warnings.simplefilter("ignore", _AnyWarning)
    warnings.simplefilter("always", _AnyNote)
    if getattr(warnings.showwarning, "func", None) is not _show_warning:
        warnings.showwarning = partial(_show_warning, warnings.showwarning)


def _show_warning(show: Callable[..., None], message: Any, category: type, *rest: Any, **named: Any) -> None:
    if (notes := _notes.get()) is None:
        show(message, category, *rest, **named)
    elif issubclass(category, DataNote) and str(message) not in notes:
        notes.append(str(message))


@contextmanager
def _restored_warnings() -> Iterator[None]:
    with ExitStack() as saved:
        saved.enter_context(warnings.catch_warnings())
        yield
        # If our filters are gone, another thread has left an earlier `catch_warnings` of its own. What
        # was saved here is then that block's temporary state, which must not come back.
        if not any(category is _AnyWarning for _, _, category, *_ in warnings.filters):
            saved.pop_all()


@contextmanager
def _silenced_logs() -> Iterator[None]:
    def make_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = original(*args, **kwargs)
        if _notes.get() is not None:
            record.levelno = logging.NOTSET - 1  # below the level of every handler
        return record

    original = logging.getLogRecordFactory()
    logging.setLogRecordFactory(make_record)
    try:
        yield
    finally:
        if logging.getLogRecordFactory() is make_record:
            logging.setLogRecordFactory(original)


@contextmanager
def _installed_hooks() -> Iterator[None]:
    # PyMC is first imported inside a quiet block, so this is also where PyTensor's directory is chosen.
    with _restored_warnings(), _silenced_logs(), writable_compile_directory():
        yield


_hooks = SharedContext(_installed_hooks)
