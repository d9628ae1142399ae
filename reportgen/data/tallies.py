"""A Dataset's features, tallied against its outcome."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.stats.arrays import Array
from reportgen.stats.tally import Tally, end_to_end, tally


def outcome_tally(data: Dataset) -> Tally:
    """All rows, as if of a feature that is always 0."""
    return tally(np.zeros(len(data)), data.outcome.values, data.outcome.binary, data.person)


def feature_tally(data: Dataset, j: int, everyone: Tally) -> Tally:
    """`everyone` is the outcome's tally. With it, a sparse column's zeros follow by subtraction."""
    y, binary = data.outcome.values, data.outcome.binary
    if (stored := data.stored(j)) is None:
        return tally(data.column(j), y, binary, data.person)
    rows, x = stored
    person = None if data.person is None else data.person[rows]
    if binary and person is None and (x == 1).all():
        events = y[rows].sum()
        totals = np.array([everyone.total[0] - events, events], dtype=np.int32)
        return Tally(np.array([0.0, 1.0]), np.array([len(data) - len(x), len(x)], dtype=np.int32), totals, None, None)
    entries: Array = np.zeros(len(x), dtype=np.intp)
    if person is not None and everyone.person is not None:
        entries = everyone.person.searchsorted(person)
    others = tally(x, y[rows], binary, person)
    at = int(others.x.searchsorted(0))
    return end_to_end([others[:at], everyone.without(entries, y[rows]), others[at:]])
