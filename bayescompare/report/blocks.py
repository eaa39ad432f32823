"""The blocks that make up a page. A plain string among them is a paragraph. All text is escaped."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass
class Section:
    """A heading and its blocks, which may be sections. `passed` adds a mark; `folded` hides the body."""

    title: str
    blocks: list[Any] = field(default_factory=list)
    passed: bool | None = None
    folded: bool = False


@dataclass
class Picture:
    """A figure, and a sentence on what it shows for this data."""

    figure: Figure
    caption: str = ""
    title: str = ""


@dataclass
class TableBlock:
    """A data frame; a long one is cut to `most` rows, and says so."""

    frame: pd.DataFrame
    caption: str = ""
    most: int = 60


@dataclass
class Code:
    text: str


@dataclass
class Equations:
    lines: list[str]


@dataclass
class Points:
    """A list of sentences."""

    items: list[str]


@dataclass
class Row:
    """Blocks side by side on a wide screen, and one above the other on a phone."""

    blocks: list[Any]


@dataclass
class Status:
    title: str
    passed: bool
    detail: str


@dataclass
class Opening:
    """The top of a page: what it is about, the verdict, and whether it can be trusted."""

    facts: str
    sentences: list[str]
    cautions: list[str]
    statuses: list[Status]
    template: ClassVar[str] = "opening.html"


class Contents:
    """Links to the page's other top-level sections."""

    template = "contents.html"
