"""Find the header among the first rows of a text file or a sheet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.data.numbers import is_numeral
from reportgen.data.readers.table import Request
from reportgen.data.spelling import tidy
from reportgen.errors import InputError
from reportgen.study.settings import Data

TITLE_ROWS = 100
Row = tuple[int, list[str]]
"""A row's line number, and its cells."""


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int
    body: int
    """The position of the first row of data."""


class NoHeaderError(InputError):
    def __init__(self, source: str, first: Row) -> None:
        line, cells = first
        self.cause, self.width = f"{source}, line {line} holds numbers where the header should be.", len(cells)
        super().__init__(
            f'{self.cause} If the file has no header, name its columns with columns = ["a", "b", ...] under [data]; '
            "else set data.header_row."
        )


def filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def expected_header(rows: Sequence[Row], request: Request) -> int | None:
    """The position of the first row that holds a name that the study expects. One as wide as the table wins."""
    expected = {tidy(name) for name in request.expected}
    widest = max((len(filled(cells)) for _, cells in rows[:TITLE_ROWS]), default=0)
    narrow = None
    for i, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        width = len(filled(cells))
        if (width * 2 > widest or (narrow is None and width > 1)) and not expected.isdisjoint(map(tidy, cells)):
            if width * 2 > widest:
                return i
            narrow = i
    return narrow


def find_header(source: str, rows: Sequence[Row], data: Data, request: Request) -> Header:
    widths = [len(filled(cells)) for _, cells in rows[:TITLE_ROWS]]
    if not any(widths):
        raise InputError(f"{source} is empty. Export the table again.")
    if data.header_row:
        at = next((i for i, (line, cells) in enumerate(rows) if line == data.header_row and filled(cells)), None)
        if at is None:
            raise InputError(f"{source}, line {data.header_row} is empty. Set data.header_row to the line of names.")
    elif data.columns:
        at = next(i for i, width in enumerate(widths) if width > 1 or max(widths) == 1)
        if [tidy(cell) for cell in rows[at][1]] != data.columns:
            return Header(list(data.columns), rows[at][0], at)
    elif (at := expected_header(rows, request)) is not None:
        if sum(widths[i] >= widths[at] - 1 and _numeric(rows[i][1]) for i in range(at)) > 2:
            raise InputError(
                f"{source} has rows of data above the column names on line {rows[at][0]}. "
                f"Move the names to the top, or set header_row = {rows[at][0]} under [data] to skip those rows."
            )
    else:
        at = next(i for i, width in enumerate(widths) if width >= max(widths) - 1 and width * 2 > max(widths))
        if _numeric(rows[at][1]):
            raise NoHeaderError(source, rows[at])
    return Header(list(data.columns or map(tidy, rows[at][1])), rows[at][0], at + 1)


def miscounted(source: str, names: int, fields: int) -> InputError:
    return InputError(f"data.columns gives {names} names, but {source} has {fields} columns. Give one name for each.")


def _numeric(cells: Sequence[str]) -> bool:
    texts = filled(cells)
    return sum(map(is_numeral, texts)) * 2 > len(texts)
