"""Customary codes for "not known", such as 999, among a column's numbers."""

from __future__ import annotations

import numpy as np

from reportgen.stats.arrays import Array

_LOW = frozenset({-1, -7, -8, -9, -77, -88, -97, -98, -99, -100, -200, -777, -888, -999, -9999, -99999, -99.9, -999.9})
_HIGH = frozenset({9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999, 999999, 99.9, 999.9})
_OFTEN_REAL = frozenset({-100, -200})
_FEWEST_OTHERS = 10


def certain_sentinels(values: Array, low: float, high: float) -> list[float]:
    """Codes so far outside the other values that they cannot be measurements."""
    if low not in _LOW and (high not in _HIGH or _near_the_rest(high, values[:1000])):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    lows = next((i for i, value in enumerate(distinct) if value not in _LOW), len(distinct))
    highs = next((i for i, value in enumerate(distinct[::-1]) if value not in _HIGH), len(distinct))
    # 99 may be a real value below a 999, so the longest run of codes at an end is tried first, then shorter ones.
    trials = [(first, len(distinct) - last) for first in range(lows, -1, -1) for last in range(highs, -1, -1)]
    for first, end in trials:
        rest, size = distinct[first:end], counts[first:end].sum()
        if len(rest) < 2 or size < _FEWEST_OTHERS:
            continue
        below = not first or _far_below(distinct[first - 1], rest)
        above = end == len(distinct) or _far_above(distinct[end], rest, counts[end:].sum() / size)
        if below and above:
            return [*distinct[:first].tolist(), *distinct[end:].tolist()]
    return []


def _near_the_rest(high: float, some: Array) -> bool:
    """A few rows can show that the highest value is not far off, which spares sorting them all."""
    real = some[~np.isin(some, list(_HIGH)) & ~np.isnan(some)]
    return bool(len(real)) and high - real.max() <= np.ptp(real)


def _far_below(code: float, rest: Array) -> bool:
    gap, spread = rest[0] - code, rest[-1] - rest[0]
    if code in _OFTEN_REAL:  # a change of -100% is one
        return bool(gap > 3 * spread)
    if code == -1:  # -1, 0, 1 is a scale, and scores of 0 and up may dip under 0
        return bool(len(rest) > 5 and rest[0] > 1 and gap > 10 * np.median(np.diff(rest)) and gap > spread / 4)
    return bool(gap > spread or (rest[0] >= 0 and gap > 5 * np.median(np.diff(rest))))  # no other value is negative


def _far_above(code: float, rest: Array, share: float) -> bool:
    gap, spread = code - rest[-1], rest[-1] - rest[0]
    if code == 9:  # only beside codes such as 0 and 1: doses of 1, 3 and 9 are real
        return bool(gap > 2 * spread and rest[0] in (0, 1) and (np.diff(rest) == 1).all() and share < 1 / 3)
    if code < 100:
        return bool(gap > 1.5 * spread and share < 1 / 3)
    return bool(gap > spread)


def possible_sentinels(values: Array, low: float, high: float) -> list[float]:
    """Codes that stand apart from the other values, but could be real."""
    codes = []
    for end in (low, high):
        if end not in _LOW | _HIGH or end == 9:
            continue
        rest = values[(values != end) & ~np.isnan(values)]
        least, most = rest.min(), rest.max()
        if end == low < 0:
            apart = (least >= 0 and most > 1) or least - end > most - least > 0
        else:
            apart = end == high > 0 and end - most > (most - least) / 2 > 0
        if apart:
            codes.append(float(end))
    return codes
