"""One value from each id's rows. Missing values are skipped, and the order of the rows never matters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Array, at_rows

_BLOCK = 65_536


@dataclass(frozen=True)
class Steps:
    """Each id's distinct times, in order."""

    of_row: Array
    """A row that has no time is given the number after the last step."""
    group: Array
    time: Array


@dataclass(frozen=True)
class RowsById:
    """Rows by id."""

    codes: Array
    size: int
    time: Array | None = None

    @property
    def times(self) -> Array:
        """Without a time column, all rows are at the same time."""
        return np.broadcast_to(0.0, len(self.codes)) if self.time is None else self.time

    @cached_property
    def _has_undated(self) -> bool:
        return bool(np.isnan(self.times).any())

    @cached_property
    def in_order(self) -> bool:
        """Whether the rows go by id, and within it by a time that always rises."""
        codes, time = self.codes, self.times
        rising = (codes[1:] > codes[:-1]) | ((codes[1:] == codes[:-1]) & (time[1:] > time[:-1]))
        return bool(rising.all()) and not self._has_undated

    @cached_property
    def steps(self) -> Steps:
        if self.in_order:
            return Steps(np.arange(len(self.codes)), self.codes, self.times)
        timed = np.flatnonzero(~np.isnan(self.times))
        rank, distinct = _ranks(self.times[timed])
        keys = self.codes[timed].astype(np.int64) * distinct + rank
        order = np.argsort(keys)
        rows, starts = timed[order], np.diff(keys[order], prepend=-1) > 0
        of_row = np.full(len(self.codes), starts.sum())
        of_row[rows] = starts.cumsum() - 1
        return Steps(of_row, self.codes[rows[starts]], self.times[rows[starts]])

    @cached_property
    def one_row(self) -> Array:
        """One of each id's rows."""
        rows = np.zeros(self.size, np.intp)
        for start in range(0, len(self.codes), _BLOCK):
            block = self.codes[start : start + _BLOCK]
            rows[block] = np.arange(start, start + len(block))
        return rows

    def take(self, rows: Array) -> RowsById:
        """These rows, with the ids that remain numbered afresh."""
        codes = self.codes[rows]
        remains = np.bincount(codes, minlength=self.size) > 0
        return RowsById((remains.cumsum() - 1)[codes], int(remains.sum()), at_rows(self.time, rows))

    def lowest(self, x: Array) -> Array:
        return _reduced(np.fmin, self.codes, x, self.size)

    def highest(self, x: Array) -> Array:
        return _reduced(np.fmax, self.codes, x, self.size)

    def count(self, x: Array) -> Array:
        counts = np.zeros(self.size)
        for codes, values in _blocks(self.codes, x):
            np.add.at(counts, codes, 1.0 - np.isnan(values))
        return counts

    def sum(self, x: Array) -> Array:
        return _sums(self.codes, x, self.size)[0]

    def mean(self, x: Array) -> Array:
        return np.divide(*_sums(self.codes, x, self.size))

    def at_end(self, x: Array, last: bool) -> tuple[Array, Array]:
        """The lowest and highest value at the first, or last, time that has one. Undated rows are the last resort."""
        times = np.nan_to_num(self.times, nan=-np.inf if last else np.inf) if self._has_undated else self.times
        ends, low, high = np.full((3, self.size), np.nan)
        for codes, values, time in _blocks(self.codes, x, times):
            (np.fmax if last else np.fmin).at(ends, codes, time + 0 * values)  # NaN where the value is
        for codes, values, time in _blocks(self.codes, x, times):
            rows = np.flatnonzero(time == ends.take(codes))
            np.fmin.at(low, codes[rows], values[rows])
            np.fmax.at(high, codes[rows], values[rows])
        return low, high

    def first_time(self, holds: Array) -> Array:
        rows = np.flatnonzero(holds == 1)
        return _reduced(np.fmin, self.codes[rows], self.times[rows], self.size)

    def last_time(self, holds: Array) -> Array:
        rows = np.flatnonzero(holds == 1)
        return _reduced(np.fmax, self.codes[rows], self.times[rows], self.size)

    def duration(self, holds: Array) -> Array:
        """Each step lasts until the next, and the last as long as the one before."""
        steps = self.steps
        ends = np.diff(steps.group, append=-1) != 0
        gaps = np.where(ends, 0, np.diff(steps.time, append=0))
        lengths = np.where(ends, np.roll(gaps, 1), gaps)
        at_step = _reduced(np.fmax, steps.of_row, holds, len(lengths) + 1)[:-1]
        return _sums(steps.group, at_step * lengths, self.size)[0]

    def area(self, x: Array) -> Array:
        """By trapezoids, from the first known value to the last. Values at the same time are averaged."""
        steps = self.steps
        heights = np.divide(*_sums(steps.of_row, x, len(steps.time) + 1))[:-1]
        known = ~np.isnan(heights)
        group, time, heights = steps.group[known], steps.time[known], heights[known]
        strips = np.diff(time, prepend=0) * (heights + np.roll(heights, 1)) / 2
        return _sums(group, np.where(np.diff(group, prepend=-1) == 0, strips, 0), self.size)[0]

    def single(self, x: Array) -> Array | None:
        """Each id's one value, or None if some id has several."""
        low = self.lowest(x)
        return None if (low < self.highest(x)).any() else low


def _blocks(*columns: Array) -> Iterator[tuple[Array, ...]]:
    """Work on a block stays in the processor's cache, and asks for no fresh memory."""
    for start in range(0, len(columns[0]), _BLOCK):
        yield tuple(column[start : start + _BLOCK] for column in columns)


def _reduced(pick: np.ufunc, codes: Array, x: Array, size: int) -> Array:
    result = np.full(size, np.nan)
    pick.at(result, codes, x)
    return result


def _sums(codes: Array, x: Array, size: int) -> tuple[Array, Array]:
    """The sum and the number of the known values. The sum of none is missing."""
    sums, counts = np.zeros((2, size))
    for block, values in _blocks(codes, x):
        known = ~np.isnan(values)
        np.add.at(sums, block, values if known.all() else np.where(known, values, 0))
        np.add.at(counts, block, known.astype(float))
    return np.where(counts > 0, sums, np.nan), counts


def _ranks(values: Array) -> tuple[Array, int]:
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), len(distinct)
