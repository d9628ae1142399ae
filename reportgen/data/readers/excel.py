"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from reportgen.data.numbers import is_numeral, usual_mark
from reportgen.data.readers import limits
from reportgen.data.readers.header import TITLE_ROWS, Row, expected_header, filled, find_header, miscounted
from reportgen.data.readers.table import Cells, RawTable, Request, blank, named_columns
from reportgen.data.spelling import shown, tidy
from reportgen.errors import InputError, quoted, suggest
from reportgen.study.settings import Data

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


def read_excel(path: Path, data: Data, request: Request) -> RawTable:
    _check_extent(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, grid = _sheet(path, book, data, request)
            sheets = book.sheet_names
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None
    source = f'{path.name}, sheet "{sheet}"'
    header = find_header(source, _first_rows(grid, data), data, request)
    body = list(zip(*grid[header.body :], strict=True)) or [() for _ in grid[0]]
    texts = (cell for row in grid[header.body : header.body + 1000] for cell in row if isinstance(cell, str))
    decimal = data.decimal or usual_mark(islice(texts, 50_000)) or "."
    columns = [Cells(pa.chunked_array([_column(cells, decimal)])) for cells in body]
    if data.columns:
        columns = [cells for cells in columns if len(columns) == len(data.columns) or not blank(cells.values).all()]
        if len(columns) != len(data.columns):
            raise miscounted(source, len(data.columns), len(columns))
    named, first = named_columns(f"{source}, row {header.line}", header.names, columns), header.body + 1
    rows = len(grid) - header.body
    format = "Excel workbook" + (f", sheet {sheets.index(sheet) + 1} of {len(sheets)}" if len(sheets) > 1 else "")
    return RawTable(source, format, named, rows, lambda row: f"{source}, row {first + row}", decimal)


def _sheet(path: Path, book: CalamineWorkbook, data: Data, request: Request) -> tuple[str, list[list[Any]]]:
    """The study's sheet; else the first with the expected header; else the longest."""
    names = book.sheet_names
    if data.sheet is not None:
        if isinstance(data.sheet, int) and 1 <= data.sheet <= len(names):
            names = [names[data.sheet - 1]]
        elif str(data.sheet) in names:
            names = [str(data.sheet)]
        else:
            fix = suggest(data.sheet, names) if isinstance(data.sheet, str) else f"It has {quoted(names)}."
            raise InputError(f'data.sheet: {path.name} has no sheet "{data.sheet}". {fix}')
    largest: tuple[str, list[list[Any]]] = (names[0], [])
    for name in names:
        grid = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        if _holds_table(_first_rows(grid, data), request):
            return name, grid
        largest = max(largest, (name, grid), key=lambda sheet: len(sheet[1]))
    return largest


def _holds_table(rows: list[Row], request: Request) -> bool:
    """A codebook names the outcome too, but what stands below it there is the other columns' names."""
    if (at := expected_header(rows, request)) is None:
        return False
    columns = zip(*(cells for _, cells in rows[at:]), strict=True)
    below = (filled(cells) for name, *cells in columns if tidy(name) in map(tidy, request.expected))
    return any(len(set(cells)) < len(cells) or any(map(is_numeral, cells)) for cells in below)


def _first_rows(grid: list[list[Any]], data: Data) -> list[Row]:
    rows = grid[: TITLE_ROWS + (data.header_row or 0)]
    return [(i + 1, [_text(cell, ".") for cell in cells]) for i, cells in enumerate(rows)]


def _column(cells: tuple[Any, ...], decimal: str) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([_text(cell, decimal) for cell in cells], pa.string())


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float) and not cell.is_integer():
        return repr(cell).replace(".", decimal)
    return shown(cell) if isinstance(cell, float | bool) else str(cell)


def _check_extent(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far from the table could take all memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} is over the limit of {limits.MAX_WORKBOOK_BYTES / 1e9:g} GB for a workbook, "
                "once decompressed. Save the table as CSV."
            )
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                block = sheet.read(1 << 20)
                if (claimed := _DIMENSION.findall(block)) and _area(claimed) <= limits.MAX_WORKBOOK_CELLS:
                    continue
                # Formatting alone widens the dimension that a sheet claims.
                corners = [(b"A", b"1")]
                while block:
                    corners += _FILLED_CELL.findall(block)
                    corners = [max(corners, key=lambda c: (len(c[0]), c[0])), max(corners, key=lambda c: int(c[1]))]
                    block = sheet.read(1 << 20)
                if _area(corners) > limits.MAX_WORKBOOK_CELLS:
                    raise InputError(
                        f"{path.name} has a sheet that reaches cell {(corners[0][0] + corners[1][1]).decode()}, over "
                        f"the limit of {limits.MAX_WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    columns = max(sum((c - 64) * 26**i for i, c in enumerate(reversed(letters))) for letters, _ in cells)
    return columns * max(int(row) for _, row in cells)
