"""The registry of each result type's figure and sections. Modules of `report.figures` add to it."""

from __future__ import annotations

import pkgutil
from functools import cache, singledispatch
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayescompare.report import figures
from bayescompare.report.blocks import Picture, Points, Section, TableBlock
from bayescompare.support.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@singledispatch
def figure(result: Result) -> Figure | None:
    """The result's main figure, if it has one."""
    return None


@singledispatch
def sections(result: Result) -> list[Any]:
    """The blocks of the result's page: by default findings, figure, table, then each of its `parts`."""
    drawn, parts = figure(result), getattr(result, "parts", [])
    return [
        Points(result.findings),
        *([Picture(drawn)] if drawn else []),
        TableBlock(result.table),
        *(section_of(part) for part in parts),
    ]


def section_of(result: Result, folded: bool = False) -> Section:
    """A result as one section of another's page."""
    return Section(result.title, sections(result), getattr(result, "passed", None), folded)


@cache
def load() -> None:
    """Import every module that registers something."""
    for module in pkgutil.iter_modules(figures.__path__):
        import_module(f"{figures.__name__}.{module.name}")
