"""All of a release's tables as one Excel workbook."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from reportgen.results.gated import Results

SHEET_ROWS = 1_048_575
SHEET_NAME = 31


def write_workbook(results: Results, file: BinaryIO) -> None:
    about = results.about
    book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
    book.set_properties({"title": about.name, "created": datetime(2000, 1, 1)})  # a fixed date keeps the bytes equal
    sheets = list(_sheets(results.tables))
    titles = {table: method.title for method in about.methods for table in method.tables}
    contents = pd.DataFrame(
        [(sheet, table, titles.get(table), len(part)) for sheet, table, part in sheets],
        columns=["sheet", "table", "method", "rows"],
    ).assign(study=about.name, release=about.release, date=about.date)
    bold = book.add_format({"bold": True})
    for sheet, _, part in [("Contents", "", contents), *sheets]:
        _fill(book.add_worksheet(sheet), part, bold)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _sheets(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A table too long for one sheet runs on to the next."""
    taken = {"contents", "history"}  # Excel keeps the second for itself
    for name, table in tables.items():
        for start in range(0, max(len(table), 1), SHEET_ROWS):
            sheet, count = name[:SHEET_NAME], 1
            while sheet.lower() in taken:
                count += 1
                sheet = f"{name[: SHEET_NAME - 1 - len(str(count))]} {count}"
            taken.add(sheet.lower())
            yield sheet, name, table.iloc[start : start + SHEET_ROWS]


def _fill(sheet: Any, table: pd.DataFrame, bold: Any) -> None:
    def text(row: int, column: int, value: Any, style: Any = None) -> None:
        value = str(value)
        if value.startswith("<r>"):  # XlsxWriter would take this for its own XML
            sheet.write_rich_string(row, column, value[:1], value[1:2], value[2:])
        else:
            sheet.write_string(row, column, value, style)

    def number(row: int, column: int, value: float) -> None:
        (sheet.write_number if math.isfinite(value) else text)(row, column, value)

    writers = []
    for j, (name, values) in enumerate(table.items()):
        write = {"b": sheet.write_boolean, "i": sheet.write_number, "f": number}.get(values.dtype.kind, text)
        longest = values.head(500).astype("str").str.len().fillna(0).to_numpy().max(initial=0) if write is text else 10
        sheet.set_column(j, j, min(max(longest, len(str(name)) + 2), 50) + 2)
        text(0, j, name, bold)
        writers.append(write)
    sheet.freeze_panes(1, 0)
    if table.size:
        sheet.autofilter(0, 0, len(table), len(writers) - 1)
    columns = [values.to_numpy(dtype=object, na_value=None) for _, values in table.items()]
    for i, row in enumerate(zip(*columns, strict=True), 1):
        for j, value in enumerate(row):
            if value is not None:
                writers[j](i, j, value)
