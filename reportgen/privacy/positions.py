"""Rule 5. A place on a feature's axis is no one's own value, and has k people at or beyond it on both sides."""

from __future__ import annotations

import numpy as np

from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array

NEIGHBOURS = 0.01
"""Rounding moves a position past no more than about this share of the people."""


def positions(values: Array, known: Tally, k: int, way: int = 0) -> Array:
    """Each value as it is if k people share it, and otherwise a round number beside it that is nobody's.

    `way` is 1 to round up, and -1 to round down.
    """
    values = np.asarray(values, dtype=float)
    if k == 1 or not (moving := np.isfinite(values) & (_people_at(values, known) < k)).any():
        return values
    exact, x, reach = values[moving], known.x, max(int(NEIGHBOURS * len(known)), 1)
    below = x[np.maximum(x.searchsorted(exact) - reach, 0)]
    above = x[np.minimum(x.searchsorted(exact, side="right") + reach - 1, len(x) - 1)]
    room = np.minimum(*(np.where(gap > 0, gap, above - below) for gap in (exact - below, above - exact)))
    step = 10.0 ** np.floor(np.log10(np.where(room > 0, room, np.abs(exact) / 100 + 1e-300)) + 1e-9)
    rounded = _tidy((np.floor, np.rint, np.ceil)[way + 1](np.round(exact / step, 6)) * step)
    for shift in (0.5, 0.05, 0.005):
        people = _people_at(rounded, known)
        if not (taken := (people > 0) & (people < k)).any():
            break
        rounded = np.where(taken, _tidy(rounded + (way or 1) * shift * step), rounded)
    values = values.copy()
    values[moving] = rounded
    return values


def limits(known: Tally, k: int) -> tuple[float, float] | None:
    """The lowest and highest positions, if they leave a range between them."""
    low, high = (positions(np.array([_kth_value(known, k, way)]), known, k, way).item() for way in (1, -1))
    return (low, high) if low < high else None


def plainly_spread(known: Tally, k: int) -> bool:
    """Whether `limits` must leave a range, which is quicker to see than where they lie."""
    lower, upper = known.x[[len(known) // 4, 3 * len(known) // 4]].tolist()
    return _kth_value(known, k, 1) < lower < upper < _kth_value(known, k, -1) and len(known) >= 100


def quartiles(part: Tally, known: Tally, k: int) -> Array:
    """Of a part of `known`. Each is NaN unless k of its people lie at or beyond it on both sides."""
    values = part.quartiles()
    reached = (values >= _kth_value(part, k, 1)) & (values <= _kth_value(part, k, -1))
    return positions(np.where(reached, values, np.nan), known, k)


def _kth_value(known: Tally, k: int, way: int) -> float:
    if (person := known.person) is None:
        reached = np.flatnonzero(known.rows[::way][:k].cumsum() >= k)
    else:
        for some in (person[::way][: 100 * k], person[::way]):  # the first few nearly always do
            if len(reached := np.sort(np.unique(some, return_index=True)[1])[k - 1 :]):
                break
    return float(known.x[::way][reached[0]]) if len(reached) else np.nan


def _people_at(values: Array, known: Tally) -> Array:
    spans = zip(known.x.searchsorted(values).tolist(), known.x.searchsorted(values, "right").tolist(), strict=True)
    return np.array([known.people(slice(start, stop)) if start < stop else 0 for start, stop in spans], dtype=int)


def _tidy(values: Array) -> Array:
    """Without the stray last digits of binary arithmetic."""
    return np.array([float(f"{value:.14g}") for value in values.tolist()])
