"""A report's blocks in the order of a paper, with its tables, figures and references numbered.

The Word file draws all of this, and the workbook its tables, so "Table 2" is the same in both.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Block, Custom, Facts, Figure, Findings, Group, Heading, Section, Table, Text
from reportgen.site.drawing import Outline
from reportgen.site.findings.models import best_model
from reportgen.site.pages import outline
from reportgen.site.shared.methods_page import is_about_models
from reportgen.site.wording import ROUNDED, WEIGHTED, WITHHELD

METHODS, MODELS = "methods.html", "models.html"
NEXT_CITATION = re.compile(r"(?<=\.) (?=[^.()]{3,200} \(\d{4}\)\. )")
WHY_WITHHELD = "A withheld figure would reveal very few people."
UNPROTECTED = "Small-cell protection is off. This report may reveal individual people."


@dataclass(frozen=True)
class Title:
    text: str
    level: int
    new_page: bool = False


@dataclass(frozen=True)
class Cited:
    text: str
    references: Sequence[int]


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure."""

    block: Table | Figure
    name: str
    """Such as "Table 1" or "Figure S2"."""
    caption: str
    supplementary: bool


@dataclass(frozen=True)
class Reference:
    number: int
    text: str


Part = Title | Cited | Exhibit | Reference | Text | Findings | Facts


def manuscript(report: Report) -> list[Part]:
    pages = outline(report)
    placed = _placed(report, pages)
    references: dict[str, int] = {}
    said: set[object] = set()
    main, extra = _Numbering(report, "", said), _Numbering(report, "S", said)
    parts: list[Part] = [Text(UNPROTECTED, "lead")] if report.about.unprotected else []
    parts += [Title("Methods", 1), *_with_citations(report, main.sections(placed["methods"]), references)]
    results = list(main.sections([*placed["opening"], *placed["cohort"], *placed["results"]]))
    parts += [Title("Results", 1), *results]
    cited = len(references)

    figures = [part.block for part in results if isinstance(part, Exhibit) and isinstance(part.block, Figure)]
    numbers = Section("The numbers behind the figures", [figure.table for figure in figures if figure.tabled])
    supplement = list(extra.sections([numbers, *placed["supplement"], *_featured(report, pages)]))
    supplement += _with_citations(report, extra.sections(placed["further methods"]), references)
    listed = [Reference(number, text) for text, number in references.items()]
    parts += [Title("References", 1), *listed[:cited]] if cited else []
    parts += [Title("Supplement", 1, new_page=True), *supplement] if supplement else []
    return parts + ([Title("Further references", 2), *listed[cited:]] if listed[cited:] else [])


def _placed(report: Report, pages: Outline) -> dict[str, list[Section]]:
    placed: dict[str, list[Section]] = defaultdict(list)
    for i, (name, page) in enumerate(pages.menu):
        for section in (each for each in page.sections if each and each.paper != "none"):
            if page.path == METHODS and section.paper:
                placed["further methods"].append(replace(section, title=f"Methods: {section.title.lower()}"))
            elif page.path == METHODS:
                # A paper's Table 1 is of its people, so the tables of its methods go to the supplement.
                prose = list(takewhile(lambda block: not isinstance(block, Table), section.blocks))
                placed["methods"].append(replace(section, blocks=prose))
                placed["further methods"].append(replace(section, blocks=section.blocks[len(prose) :], intro=""))
            elif i == 0:
                opens = not (section.title or placed["results"])
                placed[section.paper or ("opening" if opens else "results")].append(section)
            else:
                aside = page.path == MODELS and not is_about_models(report)
                place = "supplement" if aside else section.paper or "supplement"
                placed[place].append(replace(section, title=section.title or name))
    return placed


def _featured(report: Report, pages: Outline) -> list[Section]:
    """For each main finding about a feature, the first figure on that feature's page."""
    paged = {report.href(name) for name in report.paged}
    wanted = dict.fromkeys(
        (item.href, item.outcome or outcome or report.first_outcome.name)
        for block, outcome, _ in pages.menu[0][1].blocks()
        if isinstance(block, Findings) and block.style == "findings"
        for item in block.items
        if item.href in paged
    )
    paths, figures = {path for path, _ in wanted}, dict[tuple[str | None, str | None], Group]()
    for make in takewhile(lambda _: paths, pages.features):
        if (page := make()).path not in paths:
            continue
        paths.remove(page.path)
        for block, outcome, model in page.blocks():
            if isinstance(block, Figure) and model is None:
                title = block.title if page.title in block.title else f"{page.title}: {block.title}"
                figures.setdefault((page.path, outcome), Group([replace(block, title=title)], outcome=outcome))
    return [Section(f"The {report.noun}s of the main findings", [figures.get(key) for key in wanted])]


def _with_citations(report: Report, parts: Iterable[Part], references: dict[str, int]) -> list[Part]:
    """The page gives a method's citation in a note under its paragraph. A paper numbers it."""
    citations, cited = {record.citation for record in report.about.methods}, list[Part]()
    for part in parts:
        if isinstance(part, Text) and part.text in citations and isinstance(paragraph := cited[-1], Text):
            numbers = [references.setdefault(each, len(references) + 1) for each in NEXT_CITATION.split(part.text)]
            cited[-1] = Cited(paragraph.text, sorted(set(numbers)))
        else:
            cited.append(part)
    return cited


def _with_notes_joined(parts: Iterable[Part]) -> list[Part]:
    """A note that follows a table is part of its own."""
    joined: list[Part] = []
    for part in parts:
        match joined[-1:], part:
            case [Exhibit(block=Table() as table) as last], Text(style="note") as note:
                joined[-1] = replace(last, block=replace(table, note=formats.sentences(table.note, note.text)))
            case _:
                joined.append(part)
    return joined


class _Numbering:
    """Sections as parts. Every outcome is given, but only the first outcome's best model is explained."""

    def __init__(self, report: Report, prefix: str, said: set[object]) -> None:
        """`said` gathers the cautions given so far. Pages repeat them, since a reader may open any one."""
        self.report, self.prefix, self.said, self.counts = report, prefix, said, Counter[str]()

    def sections(self, sections: Iterable[Section]) -> Iterator[Part]:
        for section in sections:
            if parts := list(self._parts(section.blocks, section.title, None, [])):
                yield from [Title(section.title, 2)] if section.title else []
                yield from [Text(section.intro)] if section.intro else []
                yield from map(self._standing_alone, _with_notes_joined(parts))

    def _standing_alone(self, part: Part) -> Part:
        """A journal prints a table or figure apart from the text, so each explains its own marks."""
        if not isinstance(part, Exhibit):
            return part
        block = part.block
        table, words = (block, block.note) if isinstance(block, Table) else (block.table, block.guide)
        flow = isinstance(block, Figure) and block.name == "rows"
        cells = " ".join(map(str, chain(table.columns, *table.rows)))
        words = formats.sentences(
            words,
            self.report.weights and "weighted" not in words and ("Counts are unweighted." if flow else WEIGHTED),
            "≈" in cells and "≈" not in words and ROUNDED,
            isinstance(block, Table) and WITHHELD in cells and "withheld" not in words.lower() and WHY_WITHHELD,
        )
        return replace(
            part, block=replace(block, note=words) if isinstance(block, Table) else replace(block, guide=words)
        )

    def _parts(
        self, blocks: Iterable[Block | None], title: str, outcome: str | None, about: list[str]
    ) -> Iterator[Part]:
        for block in filter(None, blocks):
            if isinstance(block, Group):
                yield from self._group(block, title, outcome, about)
            elif isinstance(block, Custom):
                yield from self._parts(block.blocks, title, outcome, about)
            elif isinstance(block, Findings) and block.style == "cautions":
                if items := [item for item in block.items if (outcome, item.text) not in self.said]:
                    self.said.update((outcome, item.text) for item in items)
                    yield replace(block, items=items)
            elif isinstance(block, Heading):
                yield Title(block.text, 3)
            elif isinstance(block, Table | Figure):
                noun, caption = ("Table", block.caption) if isinstance(block, Table) else ("Figure", block.title)
                self.counts[noun] += 1
                scope = [each for each in about if each.partition(": ")[2] not in caption]
                caption = " ".join(map(formats.ended, [caption or title, *scope]))
                yield Exhibit(block, f"{noun} {self.prefix}{self.counts[noun]}", caption, bool(self.prefix))
            else:
                yield block

    def _group(self, group: Group, title: str, outcome: str | None, about: list[str]) -> Iterator[Part]:
        report, outcome = self.report, group.outcome or outcome
        first = report.first_outcome
        if group.model and (outcome not in (None, first.name) or group.model != best_model(report, first)):
            return
        if group.model and len(report.models) > 1:
            about = [*about, f"Model: {report.model_label(group.model)}"]
        named = group.outcome if len(report.outcomes) > 1 else None
        label = named and report.outcomes[named].label
        parts = list(self._parts(group.blocks, title, outcome, [*about, f"Outcome: {label}"] if label else about))
        if all(isinstance(part, Text) and part.style == "note" for part in parts) and (group.outcome or group.model):
            return  # a panel that only says that it is empty
        if label and not all(isinstance(part, Exhibit) for part in parts):
            yield Title(label, 3)
        yield from parts
