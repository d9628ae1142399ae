"""A Dataset's features, tallied against its outcome."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes.tally import Tally, each_row, end_to_end, tally


def outcome_tally(data: Dataset) -> Tally:
    """All rows, as if of a feature that is always 0."""
    return tally(data.sample, np.zeros(len(data))) if data.sample.summable else each_row(data.sample)


def feature_tally(data: Dataset, j: int, everyone: Tally) -> Tally:
    """`everyone` is the outcome's tally. With it, a sparse column's zeros follow by subtraction."""
    sample = data.sample
    if (stored := data.stored(j)) is None:
        return tally(sample, data.column(j))
    rows, x = stored
    if everyone.by_row:
        zeros = each_row(sample, np.delete(np.arange(len(data)), rows))
    elif everyone.spread is None and (x == 1).all():
        events = data.outcome.values[rows].sum()
        totals = np.array([everyone.total[0] - events, events], dtype=np.int32)
        return Tally(sample, np.array([0.0, 1.0]), np.array([len(data) - len(x), len(x)], dtype=np.int32), totals)
    else:
        zeros = everyone.without(np.zeros(len(x), dtype=np.intp), data.outcome.values[rows])
    others = tally(sample, x, rows)
    below = int(others.x.searchsorted(0))
    return end_to_end([others[:below], zeros, others[below:]])
