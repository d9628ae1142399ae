"""A release as one Excel workbook: the paper's tables as they are set, and then every table of results."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, BinaryIO

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_range

from reportgen.releases.export.manuscript import Exhibit, manuscript
from reportgen.releases.export.office import as_cell, repack
from reportgen.releases.export.sheet_rows import rows_xml
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site.blocks import Figure, Table

SHEET_ROWS = 1_048_575
SHEET_CELLS = 10_000_000
"""More could take a sheet's XML past the 2 GB that a plain zip holds."""
SHEET_NAME = 31
WIDEST = 50


def write_workbook(results: Results, file: BinaryIO) -> None:
    about = results.about
    book = xlsxwriter.Workbook(frame := io.BytesIO(), {"in_memory": True})
    book.set_properties({"title": about.name, "created": datetime(2000, 1, 1)})  # a fixed date keeps the bytes equal
    formatted = list(_exhibits(Report(results)))
    raw = list(_sheets(results.tables, [each.name for each, _ in formatted]))
    titles = {table: method.title for method in about.methods for table in method.tables}
    contents = pd.DataFrame(
        [(each.name, each.caption, None, len(table.rows)) for each, table in formatted]
        + [(sheet, table, titles.get(table), len(part)) for sheet, table, part in raw],
        columns=["sheet", "table", "method", "rows"],
    ).assign(study=about.name, release=about.release, date=about.date)

    bodies = dict([_add_header(book, "Contents", contents)])
    for exhibit, table in formatted:
        _add_formatted(book, exhibit, table)
    bodies |= dict(_add_header(book, sheet, part) for sheet, _, part in raw)
    book.close()
    with zipfile.ZipFile(frame) as empty:
        repack(empty, file, {path: _filled(empty.read(path), table) for path, table in bodies.items()})


def _exhibits(report: Report) -> Iterator[tuple[Exhibit, Table]]:
    """The paper's tables, and the numbers of its main figures."""
    for part in manuscript(report):
        if isinstance(part, Exhibit) and isinstance(part.block, Table):
            yield part, part.block
        elif isinstance(part, Exhibit) and isinstance(part.block, Figure) and not part.supplementary:
            yield part, part.block.table


def _sheets(tables: dict[str, pd.DataFrame], others: Iterable[str]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A table too long for one sheet runs on to the next."""
    taken = {"contents", "history", *map(str.lower, others)}  # Excel keeps the second for itself
    for name, table in tables.items():
        most = min(SHEET_ROWS, SHEET_CELLS // max(table.shape[1], 1))
        for start in range(0, max(len(table), 1), most):
            sheet, count = name[:SHEET_NAME], 1
            while sheet.lower() in taken:
                count += 1
                sheet = f"{name[: SHEET_NAME - 1 - len(str(count))]} {count}"
            taken.add(sheet.lower())
            yield sheet, name, table.iloc[start : start + most]


def _text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take this for its own XML
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _add_header(book: Any, name: str, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A sheet with all but the table's rows. Returns the sheet's path in the zip, and the table."""
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    for j, (title, values) in enumerate(table.items()):
        longest = 10 if values.dtype.kind in "bif" else values.head(500).dropna().astype("str").str.len().max()
        sheet.set_column(j, j, min(max(len(str(title)) + 2, longest), WIDEST) + 2)
        _text(sheet, 0, j, str(title), bold)
    sheet.freeze_panes(1, 0)
    if table.size:
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    return f"xl/worksheets/sheet{len(book.worksheets())}.xml", table


def _filled(sheet: bytes, table: pd.DataFrame) -> Iterator[bytes]:
    head, end, tail = sheet.partition(b"</sheetData>")
    extent = f'<dimension ref="{xl_range(0, 0, len(table), table.shape[1] - 1)}"/>'
    yield re.sub(rb"<dimension [^>]*>", extent.encode(), head, count=1)
    yield from rows_xml(table)
    yield end + tail


def _add_formatted(book: Any, exhibit: Exhibit, table: Table) -> None:
    sheet, last = book.add_worksheet(exhibit.name), len(table.columns) - 1
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    formats: dict[object, Any] = {}

    def style(j: int, **look: object) -> Any:
        look |= {"align": "left" if j == 0 or j in table.text else "center", "valign": "top", "text_wrap": True}
        if (key := tuple(look.items())) not in formats:
            formats[key] = book.add_format(look)
        return formats[key]

    def across(row: int, text: str, **look: object) -> None:
        if last:
            sheet.merge_range(row, 0, row, last, "", style(0, **look))
        _text(sheet, row, 0, text, style(0, **look))
        sheet.set_row(row, 15 * (1 + int(1.1 * len(text)) // sum(widths)) + 3)

    cells = [[as_cell(cell) for cell in row] for row in table.rows]
    texts = [[f"{cell.text} ({cell.note})" if cell.note else cell.text for cell in row] for row in cells]
    widths = [
        min(max(len(title) // 2 + 4, *(len(row[j]) + 3 for row in texts[:500]), 10), WIDEST)
        for j, title in enumerate(table.columns)
    ]
    across(0, f"{exhibit.name}. {exhibit.caption}", bold=True, bottom=1)
    start = 0
    for title, span in table.groups:
        if span > 1:
            sheet.merge_range(1, start, 1, start + span - 1, "", style(-1, bold=True))
        _text(sheet, 1, start, title, style(-1, bold=True))
        start += span
    top = 2 if table.groups else 1
    for j, title in enumerate(table.columns):
        sheet.set_column(j, j, widths[j])
        _text(sheet, top, j, title, style(j, bold=True, bottom=1))
    for i, row in enumerate(cells):
        for j, cell in enumerate(row):
            look = style(j, indent=int(cell.indent), bottom=int(i == len(cells) - 1))
            _text(sheet, top + 1 + i, j, texts[i][j].replace("\xa0", " "), look)
    if table.note:
        across(top + len(cells) + 1, table.note)
    sheet.freeze_panes(top + 1, 0)
