"""What pages are made of. Python decides what a page says; the macro named after each block lays it out.

All text is escaped when it is drawn, unless it is Markup. Links run from the release's root.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from reportgen.site.charts.chart import Chart
from reportgen.site.findings.finding import Finding


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    href: str | None = None
    sort: float | None = None
    """Its value for sorting, where the text would not do."""
    shade: float | None = None
    """From 0 to 1."""
    note: str | None = None
    """Smaller text beneath."""
    spark: str | None = None
    """An SVG path in a box of 64 by 20, drawn before the text."""
    anchor: str | None = None
    indent: bool = False


def stacked(text: str) -> Cell:
    """An estimate over its interval, so that columns stay narrow."""
    estimate, _, interval = text.partition(" ")
    return Cell(estimate, note=interval.replace(" ", "\u00a0"))


@dataclass(frozen=True)
class Table:
    """The first column heads the rows."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    note: str = ""
    text: Sequence[int] = ()
    """Columns, beside the first, that hold words and so align left."""
    searchable: bool = False
    """Adds a filter and sorting, and folds a long table."""
    groups: Sequence[tuple[str, int]] = ()
    """A header row above the columns, as (title, columns spanned)."""
    style: str = ""
    sparks: str = ""
    """What the cells' small curves show. Only pages draw them."""

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass(frozen=True)
class Figure:
    title: str
    """States the point."""
    chart: Chart
    guide: str
    """How to read it."""
    table: Table
    """Its numbers."""
    name: str = ""
    """The table that it draws, for `Results.chart` and for file names."""
    controls: Sequence[Slider] = ()
    parts: Callable[[], Sequence[Chart]] | None = None
    """A chart that is too tall for a sheet of paper, in parts that each fit one."""
    on_screen: str = ""
    """More of the guide, about what only a page shows."""
    tabled: bool = False
    """Its table says more than its chart, so a paper prints both."""


@dataclass(frozen=True)
class Slider:
    """Sets a signal of a figure's chart."""

    label: str
    signal: str
    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""
    """lead, note, or prose for Markup with its own paragraphs."""

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]
    style: str = "findings"
    """findings (numbered), cautions (boxed) or plain."""
    title: str = ""

    def __bool__(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Facts:
    items: Sequence[tuple[str, str]]
    """As (value, what it is)."""

    def __bool__(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Custom:
    """Drawn by a template of its own, which gets `block` and can import the macros."""

    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    blocks: Sequence[Block] = ()


@dataclass(frozen=True)
class Group:
    """Blocks that stand side by side (style "pair"), or that show for one outcome or model only."""

    blocks: Sequence[Block | None]
    style: str = ""
    outcome: str | None = None
    model: str | None = None

    def __bool__(self) -> bool:
        return any(self.blocks)


Block: TypeAlias = Table | Figure | Text | Heading | Findings | Facts | Custom | Group


@dataclass(frozen=True)
class Section:
    """A section with nothing to show is left out. Its `intro` alone does not count."""

    title: str
    blocks: Sequence[Block | None]
    intro: str = ""
    paper: Literal["cohort", "results", "supplement", "none"] | None = None
    """Its place in the Word file. By default, the first page's sections are results and the others' a supplement."""

    def __bool__(self) -> bool:
        return any(self.blocks)

    @property
    def by_outcome(self) -> bool:
        return any(outcome for _, outcome, _ in _walk(self.blocks, None, None))

    @property
    def by_model(self) -> bool:
        return any(model for _, _, model in _walk(self.blocks, None, None))


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    previous: tuple[str, str] | None = None
    next: tuple[str, str] | None = None
    """As (label, href)."""
    contents: bool = False
    """Lists the sections at the top."""

    def blocks(self) -> Iterator[tuple[Block, str | None, str | None]]:
        """Every block, with the outcome and model that it is about."""
        return _walk((block for section in self.sections for block in section.blocks), None, None)


def _walk(
    blocks: Iterable[Block | None], outcome: str | None, model: str | None
) -> Iterator[tuple[Block, str | None, str | None]]:
    for block in filter(None, blocks):
        about = (block.outcome or outcome, block.model or model) if isinstance(block, Group) else (outcome, model)
        yield block, *about
        if isinstance(block, Group | Custom):
            yield from _walk(block.blocks, *about)
