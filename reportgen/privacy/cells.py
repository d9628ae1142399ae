"""The small-cell rule itself."""

from __future__ import annotations

import numpy as np

from reportgen.stats.tally import Tally


def few(count: float, min_cell: int) -> bool:
    """Whether a count must stay secret. Zero may be told."""
    return 0 < count < min_cell


def enough_people(part: Tally, min_cell: int) -> bool:
    return not few(part.people(), min_cell)


def safe(part: Tally, min_cell: int) -> bool:
    """Whether these people may be counted, in all and with and without the event."""
    if min_cell == 1:
        return True
    cells = [people := part.people()]
    if part.binary:
        cells += [events := part.people_with_event(), people - events]
        if part.person is not None:
            cells.append(part.people(part.total < part.rows))
    return not any(few(cell, min_cell) for cell in cells)


def reached_by(measured: Tally, min_cell: int) -> tuple[float, float] | None:
    """The lowest and highest values that at least `min_cell` people reach, if they leave a range between them."""

    def kth(ordered: Tally) -> float:
        if ordered.person is None:
            return float(ordered.x[np.searchsorted(np.cumsum(ordered.rows[:min_cell]), min_cell)])
        first_seen = np.unique(ordered.person, return_index=True)[1]
        return float(ordered.x[np.sort(first_seen)[min_cell - 1]])

    if measured.people() < min_cell:
        return None
    low, high = kth(measured), kth(measured[::-1])
    return (low, high) if low < high else None
