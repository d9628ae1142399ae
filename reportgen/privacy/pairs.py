"""What may be told of two features together."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.privacy.cells import few
from reportgen.privacy.profile import TOO_FEW
from reportgen.results.tidy import Row
from reportgen.stats.arrays import Array
from reportgen.stats.spearman import Ranked

FEW_VALUES = 5


def varies_enough(data: Dataset, column: Ranked, min_cell: int) -> bool:
    """Whether at least `min_cell` people differ from the commonest value."""
    if len(column.counts) < 2:
        return False
    if data.person is None:
        return column.measured - int(column.counts.max()) >= min_cell
    codes = column.all_codes()
    return _people(data, (codes < len(column.counts)) & (codes != column.counts.argmax())) >= min_cell


def told_of_pair(data: Dataset, a: Ranked, b: Ranked, rho: float, rows: int, min_cell: int) -> Row:
    """The `estimate` and `n` of a correlation on `rows` shared rows, as far as they may be published."""
    people, counted = _shared_people(data, a, b, rows, min_cell)
    if few(people, min_cell):
        return {"withheld": TOO_FEW}
    row: Row = {"estimate": rho, "n": people if counted else None}
    if min_cell == 1 or np.isnan(rho) or max(len(a.counts), len(b.counts)) > FEW_VALUES:
        return row
    if len(a.counts) == len(b.counts) == 2:
        cells, sizes = _two_by_two(data, a, b, rho)
        small = (sizes > 0) & (sizes < min_cell)
        if small.any():
            return row | _without_small_cell(cells, small, min_cell)
    # With few values, an exact rho can be solved for a hidden number of rows.
    return row if counted or abs(rho) == 1 else {"estimate": round(rho, 1 if people < 1000 else 2), "approximate": True}


def _people(data: Dataset, rows: Array) -> int:
    """As `Dataset.people`, without sorting: this is asked for every pair."""
    return int(np.count_nonzero(rows if data.person is None else np.bincount(data.person.compress(rows))))


def _shared_people(data: Dataset, a: Ranked, b: Ranked, rows: int, min_cell: int) -> tuple[int, bool]:
    """And whether that number leaves no small one when set against those measured for each, and everyone."""
    if data.person is None:
        both, first, second, everyone = rows, a.measured, b.measured, a.size
    else:
        x, y = a.all_codes() < len(a.counts), b.all_codes() < len(b.counts)
        if a.complete and b.complete:
            return _people(data, x), True
        both, first, second, everyone = (_people(data, each) for each in (x & y, x, y, np.ones_like(x)))
    cells = (first - both, second - both, everyone - first - second + both)
    return both, not any(few(cell, min_cell) for cell in cells)


def _two_by_two(data: Dataset, a: Ranked, b: Ranked, rho: float) -> tuple[Array, Array]:
    """Rows, and people, with neither, the second, the first and both."""
    if a.complete and b.complete and data.person is None:
        n, first, second = a.size, float(a.counts[1]), float(b.counts[1])
        both = round((rho * np.sqrt(first * (n - first) * second * (n - second)) + first * second) / n)
        cells = np.array([n - first - second + both, second - both, first - both, both])
        return cells, cells
    x, y = a.all_codes(), b.all_codes()
    members = [(x == i) & (y == j) for i in (0, 1) for j in (0, 1)]
    return np.array([each.sum() for each in members], dtype=float), np.array([_people(data, each) for each in members])


def _without_small_cell(cells: Array, small: Array, min_cell: int) -> Row:
    """Rho as if the smallest cell held half of `min_cell`: that depends on the margins alone."""
    diagonal = np.array([True, False, False, True])
    if small[diagonal].any() and small[~diagonal].any():
        return {"withheld": TOO_FEW}
    side = diagonal if small[diagonal].any() else ~diagonal
    a, b, c, d = cells + np.where(side, 1, -1) * (min_cell / 2 - cells[side].min())
    rho = (a * d - b * c) / np.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return {"estimate": float(np.clip(round(rho, 2), -1, 1)), "approximate": True}
