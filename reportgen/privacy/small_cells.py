"""Rule 1. No count of 1 to k-1 people, events or non-events appears. Neighbours merge until that holds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array

UNANIMOUS = 4
"""In a group of under this many times k, none or all having the event counts as small too."""


def few(count: float, k: int) -> bool:
    return 0 < count < k


def small_counts(counts: Array, k: int) -> Array:
    """Which counts are small. Each row is a group's size, and then its people in each class of the outcome."""
    small = (counts > 0) & (counts < k)
    size = counts[:, :1]
    small[:, 1:] |= (counts[:, 1:] == 0) & (size > 0) & (size < UNANIMOUS * k) & (k > 1) & (counts.shape[1] == 3)
    return small


def is_small(part: Tally, k: int) -> bool:
    """Whether these people's outcomes must not be told."""
    if k == 1:
        return False
    counts = [part.people(), *part.class_sizes()]
    return min(counts) < k and bool(small_counts(np.array([counts]), k).any())


def merged_cuts(cuts: list[int], kept: set[int], tally: Tally, k: int) -> list[int]:
    """Remove cuts between entries until no part is small, or one part is left. Those in `kept` go last.

    Parts merge by people first and by events after, so that every outcome's parts are unions of the same ones.
    """
    ends = np.append(0, tally.ends())

    def size(start: int, stop: int) -> int:
        return int(ends[stop] - ends[start])

    checks: list[Callable[[int, int], bool]] = [
        lambda start, stop: few(tally.people(slice(start, stop)), k),
        lambda start, stop: is_small(tally[start:stop], k),
    ]
    for fails in map(cache, checks if k > 1 else []):
        while len(cuts) > 2 and (failing := [i for i, span in enumerate(pairwise(cuts)) if fails(*span)]):
            worst = min(failing, key=lambda i: size(cuts[i], cuts[i + 1]))
            sides = [i for i in (worst, worst + 1) if 0 < i < len(cuts) - 1]
            gone = min(sides, key=lambda i: (cuts[i] in kept, size(cuts[i - 1], cuts[i + 1])))
            cuts = cuts[:gone] + cuts[gone + 1 :]
    return cuts
