"""Comparing two releases: a summary for the terminal, and a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from reportgen.errors import InputError, printable
from reportgen.releases.diff.differences import changed_settings, changed_tables, listed
from reportgen.releases.export.single import single_file
from reportgen.releases.outputs import HTML_MARK, check_output, replacing
from reportgen.releases.store.archive import read_results
from reportgen.releases.store.closeness import distance
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site.blocks import Cell, Findings, Page, Table, Text
from reportgen.site.changes.page import Differences, changes_page
from reportgen.site.drawing import Outline, draw

MOST_LINES = 6


def diff_releases(old: Path, new: Path, out: Path) -> str:
    """Writes the page, and returns the summary."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the changes are a web page. Give a file that ends in .html.")
    check_output(out)
    before, now = Report(read_results(old)), Report(read_results(new))
    page = changes_page(before, now, differences(before, now))
    # The page holds both releases' numbers, so it is only as safe as the less protected one.
    about = now.about.model_copy(update={"min_cell": min(before.about.min_cell, now.about.min_cell)})
    files = draw(Report(Results(about, {})), Outline([("Changes", page)]))
    with replacing(out) as file:
        file.write(single_file(files, {}) + HTML_MARK)
    return printable([page.subtitle, *_summary(page), f"Open {out}"])


def differences(old: Report, new: Report) -> Differences:
    k = max(old.about.min_cell, new.about.min_cell)
    return Differences(
        [astuple(each) for each in changed_settings(old.study, new.study)],
        [astuple(each) for each in changed_settings(old.about.versions, new.about.versions)],
        list(changed_tables(old.results.tables, new.results.tables)),
        near=k > 1 and distance(old, new, k) == "near",
    )


def _summary(page: Page) -> Iterator[str]:
    for section in page.sections:
        for block in filter(None, section.blocks):
            if isinstance(block, Text) and block.style != "note":
                yield block.text
            elif isinstance(block, Findings):
                yield from (each.text for each in block.items)
            elif isinstance(block, Table):
                heading = ", ".join(filter(None, [section.title, block.caption[:1].lower() + block.caption[1:]]))
                yield from listed(heading, [_line(block, row) for row in block.rows], MOST_LINES)


def _line(table: Table, row: Sequence[str | Cell]) -> str:
    first, *rest = (cell if isinstance(cell, str) else cell.text for cell in row)
    if table.columns[0] in ("Before", "Finding"):
        return " -> ".join(dict.fromkeys([first, *rest]))
    name = f"{first} ({row[0].note})" if isinstance(row[0], Cell) and row[0].note else first
    rest = [cell if isinstance(cell, str) else " ".join(f"{cell.text} {cell.note or ''}".split()) for cell in row[1:]]
    if table.columns[1].startswith("Before"):
        return f"{name}: {rest[0]} -> {rest[1]}"
    return f"{name}: " + ", ".join(f"{title} {text}" for title, text in zip(table.columns[1:], rest, strict=True))
