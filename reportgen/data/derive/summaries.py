"""One value from each id's rows. Missing values are skipped, and the order of the rows never matters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Steps:
    """Each id's distinct times, in order."""

    of_row: Array
    """A row that has no time is given the number after the last step."""
    group: Array
    time: Array


@dataclass(frozen=True)
class Groups:
    """Rows by id."""

    codes: Array
    size: int
    time: Array | None = None

    @property
    def times(self) -> Array:
        """Without a time column, all rows are at the same time."""
        return np.broadcast_to(0.0, len(self.codes)) if self.time is None else self.time

    @cached_property
    def in_order(self) -> bool:
        """Whether the rows go by id, and within it by a time that always rises."""
        codes, time = self.codes, self.times
        rising = (codes[1:] > codes[:-1]) | ((codes[1:] == codes[:-1]) & (time[1:] > time[:-1]))
        return bool(rising.all()) and not np.isnan(time).any()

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
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def take(self, rows: Array) -> Groups:
        """These rows, with the ids that remain numbered afresh."""
        codes = self.codes[rows]
        remains = np.bincount(codes, minlength=self.size) > 0
        return Groups((remains.cumsum() - 1)[codes], int(remains.sum()), None if self.time is None else self.time[rows])

    def lowest(self, x: Array) -> Array:
        return _reduced(np.fmin, self.codes, x, self.size)

    def highest(self, x: Array) -> Array:
        return _reduced(np.fmax, self.codes, x, self.size)

    def count(self, x: Array) -> Array:
        return np.bincount(self.codes, ~np.isnan(x), self.size).astype(float)

    def sum(self, x: Array) -> Array:
        return _sums(self.codes, x, self.size)[0]

    def mean(self, x: Array) -> Array:
        return np.divide(*_sums(self.codes, x, self.size))

    def at_end(self, x: Array, last: bool) -> tuple[Array, Array]:
        """The lowest and highest value at the first, or last, time that has one. Undated rows are the last resort."""
        distance = np.fmin(-self.times if last else self.times, np.inf)
        distance[np.isnan(x)] = np.nan
        rows = np.flatnonzero(distance == self.lowest(distance)[self.codes])
        codes, values = self.codes[rows], x[rows]
        return _reduced(np.fmin, codes, values, self.size), _reduced(np.fmax, codes, values, self.size)

    def first_time(self, holds: Array) -> Array:
        return self.lowest(np.where(holds == 1, self.times, np.nan))

    def last_time(self, holds: Array) -> Array:
        return self.highest(np.where(holds == 1, self.times, np.nan))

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


def _reduced(pick: np.ufunc, codes: Array, x: Array, size: int) -> Array:
    result = np.full(size, np.nan)
    pick.at(result, codes, x)
    return result


def _sums(codes: Array, x: Array, size: int) -> tuple[Array, Array]:
    """The sum and the number of the known values. The sum of none is missing."""
    if (missing := np.isnan(x)).any():
        counts, sums = np.bincount(codes, ~missing, size), np.bincount(codes, np.where(missing, 0, x), size)
    else:
        counts, sums = np.bincount(codes, minlength=size), np.bincount(codes, x, size)
    return np.where(counts > 0, sums, np.nan), counts


def _ranks(values: Array) -> tuple[Array, int]:
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), len(distinct)
