"""Reporting an error inside the user's scikit-learn model as bad input."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from traceback import walk_tb
from typing import Any

from sklearn.pipeline import Pipeline

from bayescompare.support.errors import InputError

_CALLERS = ("bayescompare.interop.", "bayescompare.comparison.")


@contextmanager
def as_bad_input(estimator: Any, failure: str = "refuses this input") -> Iterator[None]:
    """Wrap a call to a method of `estimator`. Users' own steps raise any type of exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if _is_our_fault(error):
            raise
        reason = str(error).strip() if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{_name(estimator)} {failure}: {reason}") from error


def _name(estimator: Any) -> str:
    if isinstance(estimator, Pipeline) and estimator.steps:
        return f"The pipeline that ends in {type(estimator.steps[-1][1]).__name__}"
    return type(estimator).__name__


def _is_our_fault(error: Exception) -> bool:
    """Whether it arose in the calling code, or in one of our estimators inside the user's pipeline."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    called = list(dropwhile(lambda name: name.startswith(_CALLERS), modules))
    return not called or any(name.startswith("bayescompare.") for name in called)
