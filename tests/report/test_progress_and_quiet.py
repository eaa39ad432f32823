import io
import logging
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayescompare.support import progress as module
from bayescompare.support.errors import DataNote
from bayescompare.support.progress import progress, track
from bayescompare.support.quiet import quiet
from bayescompare.support.words import in_words, number


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal

    def wait_for(self, text):
        for _ in range(3000):
            if text in self.getvalue():
                return
            time.sleep(0.01)
        raise AssertionError(f"{text!r} never appeared")


def test_quick_work_shows_nothing_and_leaves_no_thread(capfd):
    threads = set(threading.enumerate())
    with pytest.raises(KeyError), progress("outer"):
        assert list(track(range(3), "inner")) == [0, 1, 2]
        raise KeyError
    assert capfd.readouterr() == ("", "") and set(threading.enumerate()) <= threads


@pytest.mark.parametrize("terminal", [False, True])
def test_lasting_work_is_shown(terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "TERMINAL_DELAY", 0.01)
    monkeypatch.setattr(module, "LOG_DELAY", 0.02)
    monkeypatch.setattr(sys, "stderr", stream := Stream(terminal))
    with progress("outer"), progress("[/inner]", total=2):
        stream.wait_for("[/inner]")
    if terminal:
        assert "\x1b[?25h" in stream.getvalue()  # the cursor is back
    else:
        assert stream.getvalue() == "outer ...\n  [/inner] ...\n"


def test_only_our_notes_pass_and_once_each(caplog):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with quiet(), quiet():
            warnings.simplefilter("always")  # as some libraries do on import
            warnings.warn("theirs", FutureWarning, stacklevel=1)
            logging.getLogger("library").error("theirs")
            for _ in range(2):
                warnings.warn("ours", DataNote, stacklevel=1)
    logging.getLogger("user").error("afterwards")
    assert [str(warning.message) for warning in caught] == ["ours"]
    assert caplog.messages == ["afterwards"]


def test_words():
    assert [number(v) for v in (-0.0, 0.012345, 12345.6, 2e-9, float("inf"))] == [
        "0",
        "0.0123",
        "12,346",
        "2.00e-09",
        "inf",
    ]
    assert [in_words("abcdefg"[:count]) for count in (1, 3, 7)] == [
        "a",
        "a, b and c",
        "a, b, c, d and 3 more",
    ]


def test_the_display_outlasts_the_thread_that_started_it(monkeypatch):
    monkeypatch.setattr(module, "TERMINAL_DELAY", 0.01)
    monkeypatch.setattr(module, "LOG_DELAY", 0.02)
    monkeypatch.setattr(sys, "stderr", stream := Stream(terminal=False))
    first = progress("first")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(first.__enter__).result()
        with progress("second"):
            stream.wait_for("second")
            pool.submit(first.__exit__, None, None, None).result()
            with progress("inner"):
                stream.wait_for("inner")
    assert stream.getvalue() == "first ...\nsecond ...\n  inner ...\n"
