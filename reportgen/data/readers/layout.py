"""Work out from its first lines how a text file is laid out: separator, header, decimal mark and column types."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from reportgen.data.numbers import usual_mark
from reportgen.data.readers import limits
from reportgen.data.readers.header import TITLE_ROWS, Row, expected_header, filled, find_header, miscounted
from reportgen.data.readers.streams import open_lines
from reportgen.data.readers.table import Request
from reportgen.errors import InputError
from reportgen.study.settings import Data

ALIGNED = "aligned"
"""Any run of spaces and tabs."""
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", ALIGNED: "spaces", " ": "spaces"}
_HEAD_CHARACTERS = 500_000
_HEAD_LINES = 20
_MOST_LINES = 10_000


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    """One for each field of a row; empty where the header has none."""
    header_line: int
    skip: int
    """Lines before the data."""
    sample: list[list[str]]
    decimal: str | None
    line_length: float
    regular: bool
    """Whether fields follow their separator directly, as Arrow needs."""


def records(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    """Each record, with the line on which it starts. Empty lines hold none."""
    if separator == ALIGNED:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    delimiter = " " if separator == ALIGNED else separator
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=separator != " ", strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def find_layout(path: Path, data: Data, request: Request) -> Layout:
    head = _head(path, data)
    _check_export(path, head)
    separator = _separator(head, data, request)
    rows = list(records(head, separator))
    header = find_header(path.name, rows, data, request)
    body = [cells for _, cells in rows[header.body :] if filled(cells)]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header.names)
    limits.check_shape(path.name, 0, max(width, len(header.names)))
    sample = [cells for cells in body if len(cells) == width]
    names = _fitted(header.names, width, sample, row_names=not data.columns)
    if data.columns and len(names) != width:
        raise miscounted(path.name, len(names), width)
    skip = rows[header.body][0] - 1 if header.body < len(rows) else len(head)
    if separator == ALIGNED:
        regular = all(" ".join(line.split()) == line.rstrip("\r\n") for line in head[skip:])
    else:
        regular = separator == " " or not re.search(rf'(?:^|{re.escape(separator)}) +"', "".join(head[skip:]), re.M)
    marked = (cell for cells in sample for cell in cells if "," in cell or "." in cell)
    # Semicolons come from locales in which 1.234 may be a thousand.
    decimal = data.decimal or usual_mark(islice(marked, 5000)) or (None if separator == ";" else ".")
    return Layout(separator, names, header.line, skip, sample, decimal, sum(map(len, head)) / len(head), regular)


def _head(path: Path, data: Data) -> list[str]:
    head, size = [], 0
    with open_lines(path, data.encoding) as lines:
        for line in lines:
            head.append(line)
            size += len(line)
            enough = size > _HEAD_CHARACTERS and len(head) > _HEAD_LINES + (data.header_row or 0)
            if enough or size > limits.MAX_LINE_BYTES or len(head) > _MOST_LINES + (data.header_row or 0):
                break
    return head


def _check_export(path: Path, head: list[str]) -> None:
    """Refuse text that is no table as it stands, where the usual messages would give advice that cannot work."""
    if head and head[0].lstrip('"').startswith("BehaviorSpace results"):
        first_cells = {line.partition(",")[0].strip('"') for line in head[:TITLE_ROWS]}
        if "Spreadsheet version" in head[0] or first_cells & {"[reporter]", "[initial & final values]", "[final]"}:
            raise InputError(
                f"{path.name} is in BehaviorSpace's spreadsheet layout, which has a column for each run. Run the "
                'experiment again with "Table output" (--table on the command line), and use that file.'
            )
    rows = [filled(cells) for _, cells in records(head[: TITLE_ROWS * 2], ",")]
    last = [cells for cells in rows if cells][-10:]
    quoted_whole = sum(line.startswith('"') for line in head[: TITLE_ROWS * 2]) * 2 > len(rows)
    if len(last) > 1 and quoted_whole and all(len(cells) == 1 for cells in last):
        closing = [line.rstrip().rstrip(",;") for line in head[: TITLE_ROWS * 2] if line.strip()][-10:]
        if all(re.fullmatch(r'"(?:[^"]|"")*[,;\t](?:[^"]|"")*"', line) for line in closing):
            raise InputError(
                f"{path.name}: each line is one quoted cell, as when a spreadsheet opens a file in a single column "
                "and saves it again. Use the original file, or split the column (in Excel: Data, Text to Columns) "
                "and save it again."
            )


def _separator(head: list[str], data: Data, request: Request) -> str:
    """The separator that shows the expected header; failing that, the one that splits rows most evenly."""
    if data.separator and data.separator != " ":
        if not data.separator.isascii() or data.separator in '"\r\n':
            raise InputError(f'data.separator cannot be {data.separator!r}. Use one such as "," or ";" or "\\t".')
        return data.separator

    def fit(separator: str) -> tuple[bool, bool, bool, float]:
        rows = list(records(head[: TITLE_ROWS * 2], separator))
        at = None if data.columns else expected_header(rows, request)
        widths = Counter(len(cells) for _, cells in rows[at:] if filled(cells))
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        if data.columns:
            matches = width - len(data.columns) in (0, 1)
        else:
            matches = at is not None and (width > 1 or len(rows[at][1]) > 1)
        spaces = SEPARATORS[separator] == "spaces"
        # Names and text hold spaces too, so those separate only where nothing else does.
        return matches, width > 1, not spaces, count / max(widths.total(), 1)

    present = [s for s in SEPARATORS if any((" " if s == ALIGNED else s) in line for line in head[: TITLE_ROWS * 2])]
    candidates = [ALIGNED, " "] if data.separator else present or [","]
    return candidates[0] if len(candidates) == 1 else max(candidates, key=fit)


def _fitted(names: list[str], width: int, sample: list[list[str]], row_names: bool) -> list[str]:
    """The header, stretched or cut to the rows' width where a closing separator or R's row names explain it."""
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any(filled(cells[len(names) :]) for cells in sample):
        return names + [""] * (width - len(names))
    if row_names and len(names) == width - 1 and len({cells[0] for cells in sample}) == len(sample):
        return ["", *names]
    return names
