"""Refuse a table with a totals row, which would count as one enormous person."""

from __future__ import annotations

import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers.table import RawTable, as_text, is_number, is_text
from reportgen.errors import InputError

_LABEL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt|gesamtergebnis|average|mean|overall"
    r"|mittelwert|moyenne|итого|合计|合計|总计)(?: ?[:(].*)?",
    re.I,
)
_LAST_ROWS = 4
_FIRST_ROWS = 100_000
_FIRST_COLUMNS = 50


def check_totals(table: RawTable) -> None:
    if table.rows < 4 or not table.columns:
        return
    columns = {name: cells.values for name, cells in islice(table.columns.items(), _FIRST_COLUMNS)}
    for row in (*_labelled_rows(columns), *range(max(table.rows - _LAST_ROWS, 3), table.rows)):
        cells = {name: text for name, v in columns.items() if (text := _cell(v, row))}
        numbers = [name for name in cells if is_number(columns[name])]
        sums = [name for name in numbers if _is_sum(columns[name], row)]
        labels = [name for name, text in cells.items() if _LABEL.fullmatch(text) and _once(columns[name], text)]
        # "Total" may also be a kind of hip replacement, but then its row is as full as the others.
        if labels and (sums or labels[0] == next(iter(cells)) or len(cells) == len(numbers) + 1 < len(columns) - 1):
            sign = f'column "{labels[0]}" says "{cells[labels[0]]}"'
        elif len(sums) * 2 > len(numbers) and (len(sums) > 1 or row > 20):
            sign = f'column "{sums[0]}" holds the sum of the rows above'
        else:
            continue
        raise InputError(f"{table.where(row)} is a totals row: {sign}. Delete that row, so that only data remains.")


def _labelled_rows(columns: dict[str, pa.ChunkedArray]) -> list[int]:
    """A total anywhere in a first column that names its rows."""
    first = next(iter(columns.values()))[:_FIRST_ROWS]
    if not is_text(first):
        return []
    row = pc.index(pc.match_substring_regex(as_text(first), r"(?i)^\s*(grand |sub-? ?)?totals?\s*$"), True).as_py()
    return [row] if row >= 0 and len(pc.unique(as_text(first))) * 2 > len(first) else []


def _cell(values: pa.ChunkedArray, row: int) -> str:
    value = values[row].as_py() if is_number(values) or is_text(values) else None
    return "" if value is None else str(value).strip()


def _once(values: pa.ChunkedArray, text: str) -> bool:
    return pc.sum(pc.equal(pc.utf8_trim_whitespace(as_text(values)), text)).as_py() == 1


def _is_sum(values: pa.ChunkedArray, row: int) -> bool:
    *before, last = values[max(row - 100, 0) : row + 1].to_numpy().astype(float)
    if not np.isfinite(last) or abs(last) <= np.nanmax(np.abs([0, *before])):  # spares a pass over the column
        return False
    above = values[:row].to_numpy().astype(float)
    return bool(np.count_nonzero(np.nan_to_num(above)) > 3 and abs(np.nansum(above) - last) <= 1e-4 * abs(last))
