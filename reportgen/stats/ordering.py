"""Sorting a column while keeping track of its rows."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from reportgen.stats.arrays import Array

FEW_ROWS = 1000
HUGE = 1e308


def rising(x: Array) -> tuple[Array, Array]:
    """The rows in rising order of `x`, with NaN last, and their values.

    numpy sorts values three times as fast as it sorts positions. So each row's number rides in its value's last bits.
    """
    if len(x) < FEW_ROWS or x.dtype != float:
        return _plainly(x)
    last_bits = (1 << len(x).bit_length()) - 1
    keys = x + 1e-300  # a processor may flush the last bits of a zero, and a sort those of a NaN
    rows = np.fmin(keys, np.finfo(float).max, out=keys).view(np.int64)
    rows &= ~last_bits
    rows |= _row_numbers(len(x))
    keys.sort()
    if math.isnan(keys[-1]) or (keys[-1] > HUGE and np.fmax.reduce(x) > HUGE):  # -inf, or values as large as NaN's key
        return _plainly(x)
    rows &= last_bits
    ordered = x.take(rows)
    if (ordered[1:] < ordered[:-1]).any():  # some differ only in those bits
        mended, ordered = _plainly(ordered)
        return rows.take(mended), ordered
    return rows, ordered


def _plainly(x: Array) -> tuple[Array, Array]:
    order = x.argsort(kind="stable")
    return order, x.take(order)


def starts_of_runs(ordered: Array) -> Array:
    """Whether each value differs from the one before. All NaN count as one value."""
    first = np.empty(len(ordered), dtype=bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    first[ordered.searchsorted(np.nan) + 1 :] = False
    return first


def coded(x: Array) -> tuple[Array, Array]:
    """As `numpy.unique` with `return_inverse`."""
    order, ordered = rising(x)
    first, codes = starts_of_runs(ordered), np.empty(len(x), dtype=np.intp)
    codes[order] = first.cumsum() - 1
    return ordered[first], codes


@lru_cache(maxsize=2)
def _row_numbers(count: int) -> Array:
    return np.arange(count)
