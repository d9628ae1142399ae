"""Rows that are not data: totals and averages, which would count as a person, and notes under the table."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.dataset import Notice
from reportgen.data.numbers import is_numeral, readings
from reportgen.data.readers.table import RawTable, as_text, is_number, is_text
from reportgen.data.spelling import MISSING_NUMBER
from reportgen.errors import InputError
from reportgen.stats.arrays import Array

_LABEL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt|gesamtergebnis|average|mean|overall"
    r"|avg|median|minimum|maximum|st\.? ?dev|standard deviation"
    r"|mittelwert|moyenne|итого|合计|合計|总计)(?: ?[:(].*)?",
    re.I,
)
_LAST_ROWS = 8
_MOST_NOTES = 20
_FIRST_ROWS = 100_000
_FIRST_SUBTOTAL = 10_000
_FIRST_COLUMNS = 50


def without_notes(table: RawTable) -> RawTable:
    """Drop closing lines of words that stand alone on their row, or nearly alone below an empty row."""
    columns = [cells.values for cells in islice(table.columns.values(), _FIRST_COLUMNS)]
    if len(columns) < 2 or not any(map(is_text, columns)):
        return table
    end, alone = table.rows, True
    for row in range(table.rows - 1, max(table.rows - _MOST_NOTES, 3), -1):
        cells = [text for values in columns if (text := _cell(values, row))]
        wordy = bool(cells) and bool(re.search(r"[^\W\d]{2}.* |:$|^[*†#]", cells[0]))
        if cells and (len(cells) > min(2, len(columns) - 1) or is_numeral(cells[0])):
            break
        alone = alone and (not cells or (wordy and len(cells) == 1 and len(columns) > 2))
        if alone or not cells:
            end = row
    if not any(_cell(values, row) for values in columns for row in range(end, table.rows)):
        return table
    notice = Notice("The notes under the table are not read as rows.")
    return replace(table.take(np.arange(end)), notices=(*table.notices, notice))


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
    _check_subtotals(table, columns)
    if table.rows <= _FIRST_ROWS:
        _check_summaries(table, columns)


def _check_subtotals(table: RawTable, columns: dict[str, pa.ChunkedArray]) -> None:
    """The first of several, such as "Ward A Total", sums all the rows above it."""
    for label, values in islice(columns.items(), 3):
        if not is_text(values):
            continue
        says_total = pc.match_substring_regex(as_text(values[:_FIRST_SUBTOTAL]), "(?i)total|summe|ergebnis")
        if (row := pc.index(says_total, True).as_py()) < 0:
            continue
        if sums := [name for name, numbers in columns.items() if is_number(numbers) and _is_sum(numbers, row)]:
            raise InputError(
                f'{table.where(row)} is a subtotal: column "{label}" says "{_cell(values, row)}", and "{sums[0]}" '
                "holds the sum of the rows above. Delete that row and any like it, so that only data remains."
            )


def _check_summaries(table: RawTable, columns: dict[str, pa.ChunkedArray]) -> None:
    """Unlabelled averages and the like: every number on the row sums up its column, beyond coincidence."""
    numbers = {name: values for name, cells in columns.items() if (values := _numbers(cells, table)) is not None}
    for row in range(max(table.rows - _LAST_ROWS, 5), table.rows):
        if sum(bool(_cell(values, row)) for name, values in columns.items() if name not in numbers) > 1:
            continue
        matches: dict[str, tuple[str, float]] = {}
        for name, values in numbers.items():
            if np.isfinite(values[row]):
                if (match := _summary(values[:row], float(values[row]))) is None:
                    break
                matches[name] = match
        else:
            if matches and np.prod([chance for _, chance in matches.values()]) < 1e-5:
                name = min(matches, key=lambda name: matches[name][1])
                raise InputError(
                    f'{table.where(row)} is a summary row: column "{name}" holds the {matches[name][0]} of the rows '
                    "above. Delete that row and any like it, so that only data remains."
                )


def _numbers(values: pa.ChunkedArray, table: RawTable) -> Array | None:
    """A column's numbers. A note that stood under them may have left them as text."""
    if is_number(values):
        return values.to_numpy().astype(float)
    if not (table.notices and is_text(values)):
        return None
    texts = [text or "" for text in as_text(values).to_pylist()]
    if not all(is_numeral(text) or text in MISSING_NUMBER for text in texts):
        return None
    return np.array([readings(text)[table.decimal == ","] for text in texts], dtype=float)


def _summary(above: Array, value: float) -> tuple[str, float] | None:
    """The statistic that a value rounds from, and about how likely a row of data is to come that close."""
    above = above[np.isfinite(above)]
    if len(above) < 5 or np.abs(above).max() > 1e100:
        return None
    decimals = next((d for d in range(9) if round(value, d) == value), 9)
    tolerance, spread = 0.5001 * 10.0**-decimals, above.std(ddof=1)
    statistics = {"average": above.mean(), "sum": above.sum(), "standard deviation": spread, "count": len(above)}
    name = next((name for name, statistic in statistics.items() if abs(value - statistic) <= tolerance), None)
    if name is None or (name == "count" and value == above[-1] + 1):  # rows that are numbered from 0
        return None
    centre_point = np.isclose(value, (above.min() + above.max()) / 2, rtol=1e-9)
    if not spread or centre_point or (above == value).any():  # or a mean that stands in for missing values
        return name, 1.0
    finer_than_data = decimals > 0 and (above.round(decimals - 1) == above).all()
    return name, min(1.0, 2 * tolerance / spread) * (0.01 if finer_than_data or name == "count" else 1)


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
