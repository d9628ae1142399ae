"""Comparing two releases: a summary for the terminal, and a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

from reportgen.errors import InputError, printable
from reportgen.privacy.earlier import held_against
from reportgen.releases.diff.differences import changed_settings, changed_tables, comparable_tables, headed_list
from reportgen.releases.export.single import single_file
from reportgen.releases.outputs import HTML_MARK, check_output, replacing
from reportgen.releases.store.archive import read_results
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Findings, Page, Table, Text
from reportgen.site.changes.page import Differences, changes_page
from reportgen.site.drawing import Outline, draw

MOST_LINES = 6


def diff_releases(old: Path, new: Path, out: Path) -> str:
    """Writes the page, and returns the summary."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the changes are a web page. Give a file that ends in .html.")
    check_output(out)
    earlier, later = read_results(old), read_results(new)
    tables = list(changed_tables(*comparable_tables(earlier, later)))
    already_safe = earlier.about.release in later.about.coarsened or later.about.release in earlier.about.coarsened
    shown = later if already_safe else held_against(later, [earlier])
    differences = Differences(
        [astuple(each) for each in changed_settings(earlier.about.study, later.about.study)],
        [astuple(each) for each in changed_settings(earlier.about.versions, later.about.versions)],
        tables,
        near=shown is not later,
    )
    before, now = Report(earlier), Report(replace(shown, about=later.about))
    page = changes_page(before, now, differences)
    # The page holds both releases' numbers, so it is only as safe as the less protected one.
    about = now.about.model_copy(update={"min_cell": min(before.about.min_cell, now.about.min_cell)})
    files = draw(Report(Results(about, {})), Outline([("Changes", page)]))
    with replacing(out) as file:
        file.write(single_file(files, {}) + HTML_MARK)
    return printable([*_summary(page), page.subtitle, f"Open {out}"])


def _summary(page: Page) -> Iterator[str]:
    for section in page.sections:
        for block in filter(None, section.blocks):
            if isinstance(block, Text) and block.style != "note":
                yield block.text
            elif isinstance(block, Findings):
                texts = [each.text for each in block.items]
                yield from headed_list(block.title, texts) if block.title else texts
            elif isinstance(block, Table):
                heading = ", ".join(filter(None, [section.title, formats.uncapital(block.caption)]))
                yield from headed_list(heading, [_line(block, row) for row in block.rows], MOST_LINES)


def _line(table: Table, row: Sequence[str | Cell]) -> str:
    def text(cell: str | Cell) -> str:
        return cell if isinstance(cell, str) else " ".join(f"{cell.text} {cell.note or ''}".split())

    def with_aside(cell: str | Cell) -> str:
        return f"{cell.text} ({cell.note})" if isinstance(cell, Cell) and cell.note else text(cell)

    name = with_aside(row[0])
    if table.style == "verdicts":
        return f"{name}: " + " -> ".join(cell.note or cell.text for cell in row[1:] if isinstance(cell, Cell))
    if table.style == "matrix" or table.groups:
        return f"{name}: " + ", ".join(f"{a} {text(b)}" for a, b in zip(table.columns[1:], row[1:], strict=True))
    return f"{name}: {text(row[1])} -> {text(row[2])}"
