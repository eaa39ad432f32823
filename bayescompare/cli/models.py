"""The option --models: standard models by name, and the user's own from Python files."""

from __future__ import annotations

import runpy
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescompare.support.errors import InputError

if TYPE_CHECKING:
    from bayescompare.data.tables import Table


def model_items(option: tuple[str, ...]) -> list[str]:
    """The names and the files. Each file must exist."""
    parts = [part for text in option for part in ([text] if Path(text).is_file() else text.split(","))]
    items = [part.strip() for part in parts if part.strip()]
    if option and not items:
        raise InputError("--models is empty. Give names such as ridge,lasso, or a Python file.")
    for item in items:
        if item.endswith(".py") and not Path(item).is_file():
            raise InputError(f"There is no file '{item}' for --models.")
    return list(dict.fromkeys(items))


def load_models(items: list[str], table: Table) -> dict[str, Any] | list[str] | None:
    """The argument `models` of `compare`."""
    if not any(item.endswith(".py") for item in items):
        return items or None
    models: dict[str, Any] = {}
    for item in items:
        for name, model in (_from_file(item, table) if item.endswith(".py") else {item: item}).items():
            if str(name) in models:
                raise InputError(f"--models gives two models named {str(name)!r}. Rename one.")
            models[str(name)] = model
    return models


def _from_file(path: str, table: Table) -> Mapping[Any, Any]:
    sys.path.insert(0, str(Path(path).resolve().parent))  # as `python FILE` does
    try:
        found = runpy.run_path(path).get("models")
        found = found(table.X.copy(), table.y.copy()) if callable(found) else found
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        where = f", line {lines[-1]}," if lines else ""
        raise InputError(f"'{path}'{where} raised {type(error).__name__}: {error}") from error
    if not isinstance(found, Mapping):
        raise InputError(
            f"'{path}' must define `models`: a dict of names and models, or a function of X and y that "
            "returns one."
        )
    return found
