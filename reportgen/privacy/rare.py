"""Features that only a few people have."""

from __future__ import annotations

import numpy as np

from reportgen.privacy.cells import few
from reportgen.stats.tally import Tally


def sets_few_apart(counted: Tally, min_cell: int) -> bool:
    """Whether all but a few people share one value, with being unmeasured as a value too."""
    if counted.person is None:
        return few(counted.size - int(counted.rows.max()), min_cell)
    value = np.unique(counted.x, return_inverse=True)[1]
    return few(counted.people(value != np.bincount(value, counted.rows).argmax()), min_cell)
