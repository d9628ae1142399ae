"""Features that only a few people have."""

from __future__ import annotations

import numpy as np

from reportgen.dataset import Dataset
from reportgen.privacy.cells import few
from reportgen.stats.tally import Tally


def sets_few_apart(counted: Tally, min_cell: int) -> bool:
    """Whether all but a few people share one value, with being unmeasured as a value too."""
    if counted.person is None:
        return few(counted.size - int(counted.rows.max()), min_cell)
    value = np.unique(counted.x, return_inverse=True)[1]
    return few(counted.people(value != np.bincount(value, counted.rows).argmax()), min_cell)


def unnamed_features(data: Dataset, min_cell: int) -> frozenset[str]:
    """Long-form features that few people have. Like a level's, such a name comes from those people's own rows."""
    if isinstance(data.values, np.ndarray) or min_cell == 1:
        return frozenset()
    starts, rows = data.values.indptr, data.values.indices
    most_rows = 1 if data.person is None else int(np.bincount(data.person).max())
    short = np.flatnonzero(np.diff(starts) <= (min_cell - 1) * most_rows).tolist()
    if data.person is not None:
        short = [j for j in short if len(np.unique(data.person[rows[starts[j] : starts[j + 1]]])) < min_cell]
    return frozenset(data.features[j].name for j in short)
