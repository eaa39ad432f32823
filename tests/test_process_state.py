"""A call leaves the process as it found it, and leaves other threads alone."""

import gc
import logging
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import matplotlib as mpl
import pytest
from click.testing import CliRunner
from problems import numeric_table
from threadpoolctl import ThreadpoolController, threadpool_limits

import bayescompare as bc
from bayescompare.cli import main
from bayescompare.report.style import styled
from bayescompare.solvers.threads import one_blas_thread
from bayescompare.support.errors import DataNote
from bayescompare.support.quiet import collected_notes, quiet


def state():
    return {
        "warnings": (list(warnings.filters), warnings.showwarning),
        "logging": (logging.root.manager.disable, logging.getLogRecordFactory()),
        "environment": dict(os.environ),
        "streams": (sys.stdout, sys.stderr),
        "gc": gc.get_threshold(),
    }


def blas_threads():
    return {library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info()}


@contextmanager
def other_thread():
    """Yields a function that makes each call on one other thread, and waits for it."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


@contextmanager
def outlasting(make):
    """The block runs inside `make()`, which another thread entered before and has left since."""
    first = make()
    with other_thread() as call:
        call(first.__enter__)
        with make():
            call(first.__exit__, None, None, None)
            yield


def test_eight_samples_on_two_threads_change_nothing():
    X, y = numeric_table(60, 2, 2)
    model, before = bc.LogisticRegression(), state()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda seed: bc.sample(model, X, y, seed=seed), range(8)))
    assert state() == before


def test_overlapping_calls_stay_silent_and_change_nothing(caplog, recwarn):
    before = state()
    with outlasting(quiet):
        warnings.warn("a library's", FutureWarning, stacklevel=1)
        logging.getLogger("library").critical("a library's")
    assert state() == before and not recwarn.list and not caplog.messages


def test_another_thread_keeps_its_warnings_logs_and_notes(caplog, recwarn):
    warnings.simplefilter("error", FutureWarning)
    with collected_notes() as notes, other_thread() as call:
        call(logging.getLogger("user").warning, "logged")
        call(warnings.warn, "theirs", DataNote)
        with pytest.raises(FutureWarning):
            call(warnings.warn, "raised", FutureWarning)
        warnings.warn("ours", DataNote, stacklevel=1)
        warnings.warn("a library's", FutureWarning, stacklevel=1)
    assert notes == ["ours"] and caplog.messages == ["logged"]
    assert [str(warning.message) for warning in recwarn] == ["theirs"]


def test_each_note_reaches_the_call_that_raised_it():
    together = threading.Barrier(2, timeout=30)

    def collect(name):
        with collected_notes() as notes, quiet():
            together.wait()
            for note in name, "both":
                warnings.warn(note, DataNote, stacklevel=1)
            together.wait()
        return notes

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(collect, "ab")) == [["a", "both"], ["b", "both"]]


def test_another_threads_temporary_filters_are_not_brought_back():
    before, theirs = state(), warnings.catch_warnings(action="ignore")
    with other_thread() as call:
        call(theirs.__enter__)
        with quiet():
            call(theirs.__exit__, None, None, None)
    assert state() == before


def test_a_fit_leaves_blas_to_any_other_thread():
    with other_thread() as call:
        lasting = call(threadpool_limits, 2, "blas")
    try:
        bc.LogisticRegression().fit(*numeric_table(60, 2, 2))
        with outlasting(one_blas_thread):
            pass
        assert blas_threads() == {2}
        with one_blas_thread():
            assert blas_threads() == {1}

        def limited():
            with threadpool_limits(1):
                return blas_threads()

        with other_thread() as call:
            assert call(limited) == {1}
    finally:
        with other_thread() as call:
            call(lasting.restore_original_limits)


def test_another_threads_blas_limit_is_not_brought_back():
    before = blas_threads()
    with other_thread() as call:
        theirs = call(threadpool_limits, max(before) + 1, "blas")
        call(theirs.__enter__)
        with one_blas_thread():
            call(theirs.__exit__, None, None, None)
    assert blas_threads() == before


def test_drawing_on_threads_restores_the_style_and_nothing_else():
    def draw(_):
        with styled():
            threading.Event().wait(0.005)
            return mpl.rcParams["font.size"]

    with mpl.rc_context({"font.size": 20}), ThreadPoolExecutor(2) as pool:
        assert set(pool.map(draw, range(8))) == {9.5}
        with styled():
            pool.submit(mpl.rcParams.update, {"figure.dpi": 77}).result()
        assert (mpl.rcParams["font.size"], mpl.rcParams["figure.dpi"]) == (20, 77)


def test_the_command_line_inside_a_process_changes_nothing(monkeypatch):
    registered = []
    monkeypatch.setattr("atexit.register", registered.append)
    line = ["translate", "0.5", "--from", "sklearn-C", "--family", "logistic"]
    threshold = gc.get_threshold()
    assert CliRunner().invoke(main, line).exit_code == 0
    assert gc.get_threshold() == threshold != (100_000, *threshold[1:]) and gc.freeze not in registered


IMPORTS = """
import gc, importlib, logging, os, pkgutil, sys, warnings
import arviz, matplotlib, numba, numpy, pandas, pymc, sklearn.linear_model

def state():
    return (
        list(warnings.filters), list(logging.root.handlers), logging.root.level, dict(os.environ),
        dict(dict.items(matplotlib.rcParams)), numpy.geterr(), numpy.get_printoptions(), gc.get_threshold(),
        sys.excepthook, sys.getrecursionlimit(),
    )

before = state()
import bayescompare
for module in pkgutil.walk_packages(bayescompare.__path__, "bayescompare."):
    if module.name != "bayescompare.__main__":
        importlib.import_module(module.name)
assert state() == before, [now for now, then in zip(state(), before) if now != then]
"""


def test_our_imports_change_nothing_that_the_libraries_do_not():
    finished = subprocess.run([sys.executable, "-c", IMPORTS], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
