"""The small-cell rule itself."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array


def few(count: float, min_cell: int) -> bool:
    """Whether a count must stay secret. Zero may be told."""
    return 0 < count < min_cell


def enough_people(part: Tally, min_cell: int) -> bool:
    return not few(part.people(), min_cell)


def safe(part: Tally, min_cell: int) -> bool:
    """Whether these people may be counted, in all and with and without the event."""
    if min_cell == 1:
        return True
    people, classes = part.people(), part.class_sizes()
    return not any(few(count, min_cell) for count in (people, *classes, *(people - size for size in classes)))


def reached_by(measured: Tally, min_cell: int) -> tuple[float, float] | None:
    """The lowest and highest values that at least `min_cell` people reach, if they leave a range between them."""
    low, high = _kth_values(measured, min_cell)
    return (low, high) if low < high else None


def _kth_values(measured: Tally, min_cell: int) -> tuple[float, float]:
    def kth(way: int) -> float:
        if measured.person is None:
            sums = accumulate(measured.rows[::way][:min_cell].tolist())
            reached = [i for i, people in enumerate(sums) if people >= min_cell]
        else:
            ordered = measured.person[::way]
            for person in (ordered[: 100 * min_cell], ordered):  # the first few nearly always do
                if reached := np.sort(np.unique(person, return_index=True)[1])[min_cell - 1 : min_cell].tolist():
                    break
        return float(measured.x[::way][reached[0]]) if reached else np.nan

    return kth(1), kth(-1)


def quartiles(measured: Tally, min_cell: int, counted: bool = True) -> Array:
    """The three quartiles, each NaN unless `min_cell` people lie at or beyond it on both sides.

    A quartile between two values tells the count modulo 4, so it is one of the values unless they may be `counted`.
    """
    ends = measured.ends()
    ranks = np.array([0.25, 0.5, 0.75]) * (ends[-1] - 1)
    found = measured.at_ranks(ranks if counted else np.round(ranks), ends)
    low, high = _kth_values(measured, min_cell)
    return np.where((found >= low) & (found <= high), found, np.nan)


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(power * times for times in (1, 2, 5, 10) if power * times >= least))


def rounded(value: float, least: float) -> float:
    """To a round step of at least `least`."""
    if not (np.isfinite(value) and 0 < least < np.inf):
        return value
    step = round_step(least)
    return float(f"{round(value / step) * step:.15g}")
