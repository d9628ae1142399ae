"""Features that only a few people have."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes.tally import Tally
from reportgen.privacy.small_cells import few
from reportgen.stats.arrays import Array

GLANCE = 200


def plainly_common(data: Dataset, min_cell: int) -> Array:
    """For all features at once: whether a glance at one row per person shows that `sets_few_apart` cannot hold."""
    rows = np.arange(len(data)) if data.person is None else np.unique(data.person, return_index=True)[1]
    if not isinstance(data.values, np.ndarray):
        others = (data.values if data.person is None else data.values[rows]).count_nonzero(axis=0)
        return (others >= min_cell) & (len(rows) - others >= min_cell)
    seen = np.sort(data.values[rows[:: len(rows) // GLANCE + 1]], axis=0)
    if len(seen) < 2 * min_cell:
        return np.zeros(len(data.features), dtype=bool)
    # A value that all but a few share is the median.
    median = seen[len(seen) // 2]
    return np.where(np.isnan(median), ~np.isnan(seen), seen != median).sum(axis=0) >= min_cell


def sets_few_apart(counted: Tally, min_cell: int) -> bool:
    """Whether all but a few people share one value, with being unmeasured as a value too."""
    if not counted.by_row:
        return few(counted.size - int(counted.rows.max()), min_cell)
    value = np.unique(counted.x, return_inverse=True)[1]
    return few(counted.people(value != np.bincount(value, counted.rows).argmax()), min_cell)
