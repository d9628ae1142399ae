"""Sorting a column while keeping track of its rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Array


def rising(x: Array) -> tuple[Array, Array]:
    """The rows in rising order of `x`, with NaN last, and their values."""
    missing = np.isnan(x)
    if missing.any():  # numpy sorts several times as fast without them
        known = np.flatnonzero(~missing)
        order = np.append(known.take(x.take(known).argsort()), np.flatnonzero(missing))
    else:
        order = x.argsort()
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


def combined(columns: Sequence[Array]) -> Array:
    """A code from 0 for each combination of the columns' codes, which may be -1. A single column stays as it is."""
    codes, *others = columns
    for column in others:
        codes = np.unique(codes.astype(np.int64) * (int(column.max(initial=0)) + 2) + column, return_inverse=True)[1]
    return codes
