"""How many people must differ between two releases, for a number's bins to be as they are. A bound, not a guess."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from reportgen.results.report import Row


class Rank(NamedTuple):
    """How many people lie at or below `x`. Where people may be tied at a median, only some of those at `x` count."""

    x: float
    below: float
    tied: bool


def least_shift(old: list[Row], new: list[Row], events: bool) -> float:
    """Some range of values holds this many more people in one release. The bins must hold the measured exactly."""
    counted = events and all(row.events is not None for row in old + new)
    ranks = [(_ranks(old, who), _ranks(new, who)) for who in (("n", "events", "others") if counted else ("n",))]
    return max(_excess(before, after) + _excess(after, before) for before, after in ranks)


def _ranks(bins: list[Row], who: str) -> list[Rank]:
    ranks, below = [], 0.0
    for row in bins:
        if who == "n" and row.x_low < row.x < row.x_high:
            ranks.append(Rank(row.x, below + row.n / 2, tied=True))
        below += row.n - row.events if who == "others" else row[who]
        if row is not bins[-1]:  # the last edge stops short of the extremes
            ranks.append(Rank(row.x_high, below, tied=False))
    return ranks


def _excess(more: list[Rank], fewer: list[Rank]) -> float:
    """The most by which the people at or below some value are sure to outnumber those of the other release."""
    pairs = ((a, b) for a, b in product(more, fewer) if a.x < b.x or (a.x == b.x and not b.tied))
    return max([0, *(a.below - b.below for a, b in pairs)])
