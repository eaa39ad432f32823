"""Checks on a function's arguments. Each message quotes the value and says what would be valid."""

import math
from numbers import Integral, Real
from typing import Any

from bayescompare.support.errors import InputError


def require_option(name: str, value: object, valid: tuple[object, ...]) -> None:
    if value not in valid:
        raise _invalid(name, value, f"one of {', '.join(map(repr, valid))}")


def require_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise _invalid(name, value, f"a whole number of at least {least}")
    return int(value)


def require_number(name: str, value: Any, positive: bool = False) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and value == 0):
        raise _invalid(name, value, f"a finite number {'above 0' if positive else 'of at least 0'}")


def require_share(name: str, value: Any, example: float) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise _invalid(name, value, f"a number between 0 and 1, such as {example}")


def _invalid(name: str, value: object, remedy: str) -> InputError:
    return InputError(f"{name}={value!r} is not valid; use {remedy}.")
