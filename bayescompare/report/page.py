"""Any result as one self-contained HTML file."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bayescompare import __version__
from bayescompare.report import formats, hooks
from bayescompare.support.errors import InputError
from bayescompare.support.files import atomic_path
from bayescompare.support.progress import progress
from bayescompare.support.results import Result


def write_report(result: Result, path: str | os.PathLike[str]) -> Path:
    """Write a result as one self-contained HTML file.

    The page needs no network and runs no script. An existing file is replaced only once the new one is
    complete.

    Parameters
    ----------
    result : Result
        What `compare`, `verify`, `sample` or a study returned.
    path : str or path
        Where to write. Its folder must exist.

    Returns
    -------
    pathlib.Path
        The path.

    Raises
    ------
    InputError
        If `result` is not a result, or `path` cannot be written.

    Examples
    --------
    >>> import bayescompare as bc
    >>> ranking = bc.rank_features(*bc.example_table(), k=3)
    >>> path = bc.write_report(ranking, "ranking.html")
    >>> ranking.title in path.read_text(encoding="utf-8")
    True
    """
    if not isinstance(result, Result):
        raise InputError(
            f"Cannot write a report of a {type(result).__name__}. "
            "Give what bc.compare, bc.verify, bc.sample or a study returned, then the path."
        )
    with atomic_path(path) as draft, progress("Writing the report"):
        draft.write_text(page(result), encoding="utf-8", errors="replace")
    return Path(path)


def page(result: Result) -> str:
    """The whole HTML document."""
    from bayescompare.report import style

    with style.styled():
        hooks.load()
        return render("page.html", result=result, blocks=hooks.sections(result), svg=style.svg)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayescompare.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "grid": formats.grid}
    environment.globals["version"] = __version__
    return environment
