"""Excel and OpenDocument workbooks, read as their authors see them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from reportgen.data.dataset import Notice
from reportgen.data.numbers import is_numeral, usual_mark
from reportgen.data.readers.header import TITLE_ROWS, Header, Row, expected_header, filled, find_header, miscounted
from reportgen.data.readers.table import Cells, RawTable, Request, blank, named_columns
from reportgen.data.readers.workbook_xml import Merge, check_workbook_size, hidden_rows, open_document_layout
from reportgen.data.spelling import shown, tidy
from reportgen.errors import InputError, quoted, suggest
from reportgen.study.settings import Data

Grid = list[list[Any]]


def read_excel(path: Path, data: Data, request: Request) -> RawTable:
    check_workbook_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, grid, merges = _sheet(path, book, data, request)
            sheets = book.sheet_names
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None
    source = f'{path.name}, sheet "{sheet}"'
    header = find_header(source, _first_rows(grid, data), data, request)
    if path.suffix.lower() == ".ods":
        merges, unseen = open_document_layout(path, sheet, len(grid))
    else:
        unseen = hidden_rows(path, sheet)
    _fill_down(grid, merges)
    header = header if data.columns else _lowest_names(header, grid, merges)
    body = list(zip(*grid[header.body :], strict=True)) or [() for _ in grid[0]]
    texts = (cell for row in grid[header.body : header.body + 1000] for cell in row if isinstance(cell, str))
    decimal = data.decimal or usual_mark(islice(texts, 50_000)) or "."
    kinds = [Counter(map(type, cells)) for cells in body]
    columns = [Cells(pa.chunked_array([_column(*column, decimal)])) for column in zip(body, kinds, strict=True)]
    if data.columns:
        columns = [cells for cells in columns if len(columns) == len(data.columns) or not blank(cells.values).all()]
        if len(columns) != len(data.columns):
            raise miscounted(source, len(data.columns), len(columns))
    named, first = named_columns(f"{source}, row {header.line}", header.names, columns), header.body + 1
    rows = len(grid) - header.body
    format = "Excel workbook" + (f", sheet {sheets.index(sheet) + 1} of {len(sheets)}" if len(sheets) > 1 else "")
    hidden = [row for row in unseen if first <= row <= len(grid) and any(grid[row - 1])]
    notices = _notices(len(hidden), errors=sum(counts[CellError] for counts in kinds))
    return RawTable(source, format, named, rows, lambda row: f"{source}, row {first + row}", decimal, notices=notices)


def _notices(hidden: int, errors: int) -> tuple[Notice, ...]:
    notices = []
    if hidden:
        text = (
            f"The sheet has {hidden:,} hidden {'row, which is' if hidden == 1 else 'rows, which are'} read like the "
            "others. To leave rows out, delete them or use data.keep."
        )
        notices.append(Notice(text))
    if errors:
        cells = "cell with an error" if errors == 1 else "cells with errors"
        notices.append(Notice(f"The sheet has {errors:,} {cells}, such as #DIV/0!, read as missing."))
    return tuple(notices)


def _sheet(path: Path, book: CalamineWorkbook, data: Data, request: Request) -> tuple[str, Grid, list[Merge]]:
    """The study's sheet; else the first visible one with the expected header; else the longest visible one."""
    names = book.sheet_names
    if data.sheet is None:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible] or names
    elif isinstance(data.sheet, int) and 1 <= data.sheet <= len(names):
        names = [names[data.sheet - 1]]
    elif str(data.sheet) in names:
        names = [str(data.sheet)]
    else:
        fix = suggest(data.sheet, names) if isinstance(data.sheet, str) else f"It has {quoted(names)}."
        raise InputError(f'data.sheet: {path.name} has no sheet "{data.sheet}". {fix}')
    has_merges = path.suffix.lower() != ".ods"  # the library gives none for OpenDocument
    longest: tuple[str, Grid, list[Merge]] = (names[0], [], [])
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        merges = sheet.merged_cell_ranges if has_merges else []
        grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        if _holds_table(_first_rows(grid, data), request):
            return name, grid, merges
        longest = max(longest, (name, grid, merges), key=lambda each: len(each[1]))
    return longest


def _fill_down(grid: Grid, merges: list[Merge]) -> None:
    """A merged cell is seen on all its rows, but stored on the first."""
    for (top, left), (bottom, _) in merges:
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]


def _lowest_names(header: Header, grid: Grid, merges: list[Merge]) -> Header:
    """In a header of two rows, some names span both. The others stand in the lower row, under their group's."""
    at = header.body - 1
    spanning = [(top, bottom) for (top, _), (bottom, _) in merges if top <= at <= bottom < len(grid) and top < bottom]
    if not spanning:
        return header
    top, bottom = min(top for top, _ in spanning), max(bottom for _, bottom in spanning)
    groups, names = ([tidy(_text(cell, ".")) for cell in grid[row]] for row in (top, bottom))
    for (row, left), (_, right) in merges:
        if row == top:
            groups[left + 1 : right + 1] = groups[left : left + 1] * len(groups[left + 1 : right + 1])
    uses = Counter(names)
    names = [
        name if name and uses[name] == 1 else f"{group} {name}".strip()
        for group, name in zip(groups, names, strict=True)
    ]
    return replace(header, names=names, body=bottom + 1)


def _holds_table(rows: list[Row], request: Request) -> bool:
    """A codebook names the outcome too, but what stands below it there is the other columns' names."""
    if (at := expected_header(rows, request)) is None:
        return False
    columns = zip(*(cells for _, cells in rows[at:]), strict=True)
    below = (filled(cells) for name, *cells in columns if tidy(name) in map(tidy, request.expected))
    return any(len(set(cells)) < len(cells) or any(map(is_numeral, cells)) for cells in below)


def _first_rows(grid: Grid, data: Data) -> list[Row]:
    rows = grid[: TITLE_ROWS + (data.header_row or 0)]
    return [(i + 1, [_text(cell, ".") for cell in cells]) for i, cells in enumerate(rows)]


def _column(cells: tuple[Any, ...], kinds: Counter[type], decimal: str) -> pa.Array:
    if kinds.keys() <= {float, int, str, CellError} and kinds[str] == cells.count(""):
        return pa.array([float(cell) if isinstance(cell, float | int) else None for cell in cells], pa.float64())
    return pa.array([_text(cell, decimal) for cell in cells], pa.string())


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, CellError):
        return ""
    if isinstance(cell, float) and not cell.is_integer():
        return repr(cell).replace(".", decimal)
    return shown(cell) if isinstance(cell, float | bool) else str(cell)
