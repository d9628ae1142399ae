"""Rule 6. Curves over time share one grid, and a group skips a point until k more events have accrued."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Array


def most_times(k: int) -> int:
    """On the grid. Each time makes more groups to subtract, and so more rounding."""
    return 120 if k == 1 else 36


def shown_times(events: Array, k: int, kept: int | None = None, totals: Sequence[int] = ()) -> Array:
    """Which of the grid's times a group's curve may show. `events` is how many it has had by each.

    The time at `kept`, the horizon, is shown before its neighbours, since other tables give the risk there.
    A time is also skipped where the events fall just short of one of `totals`, which would have to be rounded.
    """
    shown, last = np.zeros(len(events), dtype=bool), 0
    for i, count in enumerate(events.tolist()):
        crowds_the_horizon = kept is not None and i < kept and 0 < events[kept] - count < k
        near_a_total = i != kept and any(0 < total - count < k for total in totals)
        if not (0 < count - last < k or crowds_the_horizon or near_a_total):
            shown[i], last = True, count
    return shown


def followed(at_risk: Array, k: int) -> Array:
    """A curve ends where fewer than k people are left, since each of them would make a step of their own."""
    return at_risk >= k


def counted_times(at_risk: Array, labelled: Array, k: int) -> Array:
    """Which times get a number at risk. Each is one more count to subtract from, so they are kept few."""
    if k == 1:
        return np.ones(len(at_risk), dtype=bool)
    counted = labelled.copy()
    counted[labelled] = shown_times(at_risk[0] - at_risk[labelled], k, totals=[at_risk[0]])
    return counted
