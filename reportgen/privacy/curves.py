"""Rule 6. Curves over time share one grid, and a group skips a point until k more events have accrued."""

from __future__ import annotations

import numpy as np

from reportgen.stats.arrays import Array


def shown_times(events: Array, k: int, kept: int | None = None) -> Array:
    """Which of the grid's times a group's curve may show. `events` is how many it has had by each.

    The time at `kept`, the horizon, is shown before its neighbours, since other tables give the risk there.
    """
    shown, last = np.zeros(len(events), dtype=bool), 0
    for i, count in enumerate(events.tolist()):
        crowds_the_horizon = kept is not None and i < kept and 0 < events[kept] - count < k
        if not (0 < count - last < k or crowds_the_horizon):
            shown[i], last = True, count
    return shown
