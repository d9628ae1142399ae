"""A feature against the outcome, with equal values collapsed. Dense and sparse columns look alike from here on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.ordering import coded, rising, starts_of_runs

_ONES = np.broadcast_to(np.int32(1), 2**31 - 1)
"""A view that takes no memory."""


class Sums(NamedTuple):
    """The outcome in one set of rows."""

    rows: float
    total: float
    spread: float
    """The sum of squares about the mean."""
    people: int
    events: int
    """People with the event. 0 for a continuous outcome."""
    effective: float
    """How many independent rows would say as much about the mean."""

    @property
    def mean(self) -> float:
        return self.total / self.rows


@dataclass(frozen=True, slots=True)
class Tally:
    """One entry per distinct value, rising, with NaN last. Where ids repeat, one entry per value and person."""

    x: Array
    rows: Array
    total: Array
    """The outcome's sum, which for a binary outcome is the events."""
    spread: Array | None
    """A continuous outcome's sum of squares about the entry's own mean. None for a binary outcome."""
    person: Array | None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, entries: slice | Array) -> Tally:
        spread = None if self.spread is None else self.spread[entries]
        person = None if self.person is None else self.person[entries]
        return Tally(self.x[entries], self.rows[entries], self.total[entries], spread, person)

    @property
    def binary(self) -> bool:
        return self.spread is None

    @property
    def single(self) -> bool:
        """Whether `rows` is a single 1 that stands for every entry, as where all values differ."""
        return self.rows.strides == (0,) and len(self.rows) > 1

    @property
    def size(self) -> int:
        """How many rows."""
        return len(self.rows) if self.single else int(self.rows.sum())

    def ends(self) -> Array:
        """The running sum of the rows."""
        return np.arange(1, len(self) + 1) if self.single else self.rows.cumsum()

    def people(self, among: Array | slice | None = None) -> int:
        if self.person is None:
            return self.size if among is None else int(self.rows[among].sum())
        among = slice(None) if among is None else among
        return int(np.count_nonzero(np.bincount(self.person[among])))

    def people_with_event(self) -> int:
        if self.person is not None:
            return self.people(self.total > 0)
        return int(np.count_nonzero(self.total) if self.single else self.total.sum())

    def distinct(self) -> Array:
        """The values of a tally that holds no NaN."""
        return self.x if self.person is None else self.x[self._firsts()]

    def _firsts(self) -> Array:
        return np.arange(len(self)) if self.person is None else np.flatnonzero(np.diff(self.x, prepend=-np.inf))

    def among(self, event: bool | None) -> Tally:
        """The rows with the event, or those without it. With None, all."""
        if event is None:
            return self
        rows = self.total if event else self.rows - self.total
        kept = np.flatnonzero(rows > 0)
        person = None if self.person is None else self.person[kept]
        return Tally(self.x[kept], rows[kept], rows[kept] * event, None, person)

    def without(self, entries: Array, y: Array) -> Tally:
        """Less some rows, each given by its entry and outcome. Entries that are left empty go."""
        rows = self.rows - np.bincount(entries, minlength=len(self)).astype(np.int32)
        total, spread = self.total - np.bincount(entries, y, len(self)).astype(self.total.dtype), self.spread
        if spread is not None:
            means = self.total / self.rows
            gone = np.bincount(entries, (y - means[entries]) ** 2, len(self))
            spread = np.maximum(spread - gone - (total - rows * means) ** 2 / np.maximum(rows, 1), 0)
        left = Tally(self.x, rows, total, spread, self.person)
        return left if rows.all() else left[rows.nonzero()[0]]

    def moments(self) -> tuple[float, float]:
        """The mean and sample variance of the values."""
        weights = self.rows.astype(float)
        rows, shifted = weights.sum(), self.x - self.x[len(self) // 2]
        mean = weights @ shifted / rows
        variance = weights @ (shifted - mean) ** 2 / (rows - 1) if rows > 1 else np.nan
        return float(mean + self.x[len(self) // 2]), float(variance)

    def sums(self) -> Sums:
        rows, total = self.size, float(self.total.sum())
        if self.spread is None:
            spread = total * (1 - total / rows)
        else:
            spread = float(self.spread.sum() + ((self.total - self.rows * (total / rows)) ** 2 / self.rows).sum())
        if self.person is None:
            return Sums(rows, total, spread, rows, int(total) if self.spread is None else 0, rows)
        people = self.people()
        between = (np.bincount(self.person, self.total - self.rows * (total / rows)) ** 2).sum()
        effective = min(rows, rows * spread / between) if between > 1e-9 * spread else people
        return Sums(rows, total, spread, people, self.people_with_event() if self.binary else 0, effective)

    def coarse(self, cells: int) -> Array:
        """Where each of about `cells` runs of equally many rows starts. No value is split, and a spike is alone."""
        if len(self) <= cells:
            return self._firsts()
        ends = self.ends()
        at = np.searchsorted(ends, np.arange(1, cells) * (ends[-1] / cells))
        spikes = at[1:][self.x[at[1:]] == self.x[at[:-1]]]
        starts = np.r_[0, np.searchsorted(self.x, self.x[at], side="right"), np.searchsorted(self.x, self.x[spikes])]
        return np.unique(starts[starts < len(self)])

    def quantiles(self, shares: Array | list[float], weights: Array | None = None) -> Array:
        """As numpy.quantile of the rows, or of the `weights` rows in each entry. The tally must hold no NaN."""
        ends = self.ends() if weights is None else np.cumsum(weights)
        return self.at_ranks(np.asarray(shares) * (ends[-1] - 1), ends)

    def at_ranks(self, rank: Array, ends: Array) -> Array:
        """Values at ranks from 0, interpolated. `ends` is the running sum of the rows."""
        below = (rank + 1e-9).astype(ends.dtype)
        low = self.x[ends.searchsorted(below, side="right")]
        high = self.x[ends.searchsorted(np.minimum(below + 1, ends[-1] - 1), side="right")]
        return low + (high - low) * np.where(rank - below > 1e-9, rank - below, 0)


def tally(x: Array, y: Array, binary: bool, person: Array | None = None) -> Tally:
    if binary and person is None:
        return _binary_tally(x, y)
    values, entry = coded(x)
    if person is not None:
        stride = int(person.max()) + 1
        pairs, entry = np.unique(entry * stride + person, return_inverse=True)
        values, person = values[pairs // stride], pairs % stride
    rows, total = np.bincount(entry), np.bincount(entry, y)
    if binary:
        return Tally(values, rows.astype(np.int32), total.astype(np.int32), None, person)
    if len(values) == len(x):
        return Tally(values, _ONES[: len(x)], total, np.broadcast_to(0.0, len(x)), person)
    return Tally(values, rows.astype(np.int32), total, np.bincount(entry, (y - (total / rows)[entry]) ** 2), person)


def _binary_tally(x: Array, y: Array) -> Tally:
    order, ordered = rising(x)
    first, events = starts_of_runs(ordered), (y == 1).take(order).view(np.int8)
    if first.all():  # every value differs: the tally is kept for the whole build, so keep it small
        return Tally(ordered, _ONES[: len(x)], events, None, None)
    starts = first.nonzero()[0]
    rows = (np.append(starts[1:], len(x)) - starts).astype(np.int32)
    return Tally(ordered[starts], rows, np.add.reduceat(events, starts, dtype=np.int32), None, None)


def end_to_end(parts: Sequence[Tally]) -> Tally:
    fields = ([getattr(part, name) for part in parts] for name in Tally.__slots__)
    return Tally(*(None if each[0] is None else np.concatenate(each) for each in fields))  # type: ignore[arg-type]
