"""What an .xlsx or .ods file says in its XML, and the workbook library does not pass on."""

from __future__ import annotations

import re
import zipfile
from html import unescape
from pathlib import Path
from xml.parsers import expat

from reportgen.data.readers import limits
from reportgen.errors import InputError

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_BLOCK = 1 << 20
Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged cell's first and last corner."""


def open_document_layout(path: Path, sheet: str, rows: int) -> tuple[list[Merge], set[int]]:
    """An .ods sheet's merged cells, and the numbers of the hidden ones among its first `rows` rows."""
    merges: list[Merge] = []
    hidden: set[int] = set()
    inside, row, next_row, column = False, 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal inside, row, next_row, column

        def count(what: str) -> int:
            text = attributes.get(f"table:number-{what}", "1")
            return int(text) if text.isdecimal() and len(text) < 10 else 1

        if tag == "table:table":
            inside = attributes.get("table:name") == sheet
        elif inside and tag == "table:table-row":
            row, next_row, column = next_row, next_row + count("rows-repeated"), 0
            if attributes.get("table:visibility") in ("collapse", "filter"):
                hidden.update(range(row + 1, min(next_row, rows) + 1))
        elif inside and tag in ("table:table-cell", "table:covered-table-cell"):
            last = row + count("rows-spanned") - 1, column + count("columns-spanned") - 1
            if last != (row, column):
                merges.append(((row, column), last))
            column += count("columns-repeated")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as xml:
        try:
            parser.ParseFile(xml)
        except expat.ExpatError as error:
            raise zipfile.BadZipFile(error) from None
    return merges, hidden


def hidden_rows(path: Path, sheet: str) -> set[int]:
    """The numbers of the rows that the author hid, or that a filter hides. Only .xlsx gives any."""
    if not zipfile.is_zipfile(path):
        return set()
    numbers: set[int] = set()
    with zipfile.ZipFile(path) as archive:
        if (member := _member(archive, sheet)) is None:
            return numbers
        with archive.open(member) as xml:
            overlap = b""
            while block := xml.read(_BLOCK):
                block = overlap + block
                if b"hidden=" in block:
                    numbers.update(map(int, _HIDDEN_ROW.findall(block)))
                overlap = block[-1000:]
    return numbers


def _member(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The file in the archive that holds this sheet."""

    def elements(member: str, tag: str) -> list[dict[str, str]]:
        xml = archive.read(member).decode(errors="replace") if member in archive.namelist() else ""
        tags = re.findall(rf'<(?:\w+:)?{tag}((?:\s+[\w:]+="[^"]*")+)', xml)
        return [{key: unescape(value) for key, value in re.findall(r'(\w+)="([^"]*)"', each)} for each in tags]

    ids = {each.get("name"): each.get("id") for each in elements("xl/workbook.xml", "sheet")}
    targets = {each.get("Id"): each.get("Target") for each in elements("xl/_rels/workbook.xml.rels", "Relationship")}
    target = targets.get(ids.get(sheet)) or ""
    member = target[1:] if target.startswith("/") else f"xl/{target}"
    return member if target and member in archive.namelist() else None


def check_workbook_size(path: Path) -> None:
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
                block = sheet.read(_BLOCK)
                if (claimed := _DIMENSION.findall(block)) and _area(claimed) <= limits.MAX_WORKBOOK_CELLS:
                    continue
                # Formatting alone widens the dimension that a sheet claims.
                corners = [(b"A", b"1")]
                while block:
                    corners += _FILLED_CELL.findall(block)
                    corners = [max(corners, key=lambda c: (len(c[0]), c[0])), max(corners, key=lambda c: int(c[1]))]
                    block = sheet.read(_BLOCK)
                if _area(corners) > limits.MAX_WORKBOOK_CELLS:
                    raise InputError(
                        f"{path.name} has a sheet that reaches cell {(corners[0][0] + corners[1][1]).decode()}, over "
                        f"the limit of {limits.MAX_WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    columns = max(sum((c - 64) * 26**i for i, c in enumerate(reversed(letters))) for letters, _ in cells)
    return columns * max(int(row) for _, row in cells)
