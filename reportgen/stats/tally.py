"""A feature against the outcome, with equal values collapsed. Dense and sparse columns look alike from here on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reportgen.dataset import Array, Dataset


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

    def people(self, among: Array | slice = slice(None)) -> int:
        return int(self.rows[among].sum()) if self.person is None else np.unique(self.person[among]).size

    def people_with_event(self) -> int:
        return int(self.total.sum()) if self.person is None else self.people(self.total > 0)

    def quantiles(self, shares: Array | list[float], weights: Array | None = None) -> Array:
        """As numpy.quantile of the rows, or of the `weights` rows in each entry. The tally must hold no NaN."""
        ends = np.cumsum(self.rows if weights is None else weights)
        rank = np.asarray(shares) * (ends[-1] - 1)
        below = np.floor(rank + 1e-9)
        low = self.x[np.searchsorted(ends, below, side="right")]
        high = self.x[np.searchsorted(ends, np.minimum(below + 1, ends[-1] - 1), side="right")]
        return low + (high - low) * np.where(rank - below > 1e-9, rank - below, 0)


def tally(x: Array, y: Array, binary: bool, person: Array | None = None) -> Tally:
    values, entry = np.unique(x, return_inverse=True)
    if person is not None:
        stride = int(person.max()) + 1
        pairs, entry = np.unique(entry * stride + person, return_inverse=True)
        values, person = values[pairs // stride], pairs % stride
    rows, total = np.bincount(entry), np.bincount(entry, y)
    if binary:
        return Tally(values, rows.astype(np.int32), total.astype(np.int32), None, person)
    return Tally(values, rows.astype(np.int32), total, np.bincount(entry, (y - (total / rows)[entry]) ** 2), person)


def outcome_tally(data: Dataset) -> Tally:
    """All rows, as if of a feature that is always 0."""
    return tally(np.zeros(len(data)), data.outcome.values, data.outcome.binary, data.person)


def feature_tally(data: Dataset, j: int, everyone: Tally) -> Tally:
    """`everyone` is the outcome's tally. With it, a sparse column costs only its stored values."""
    y, binary = data.outcome.values, data.outcome.binary
    if isinstance(data.values, np.ndarray) or data.person is not None:
        return tally(data.column(j), y, binary, data.person)
    span = slice(*data.values.indptr[j : j + 2])
    x, stored = data.values.data[span], data.values.indices[span]
    x, y = x[x != 0], y[stored[x != 0]]
    zeros = len(data) - len(x)
    if zeros < len(x):
        return tally(data.column(j), data.outcome.values, binary)

    # One row holds the zeros' place; their sums then follow by subtraction.
    total = everyone.total[0] - y.sum()
    found = tally(np.append(x, 0.0), np.append(y, 0.0), binary)
    at = np.searchsorted(found.x, 0.0)
    found.rows[at], found.total[at] = zeros, total
    if found.spread is None or everyone.spread is None:
        return found
    mean, spread = everyone.total[0] / len(data), found.spread.copy()
    spread[at] = max(everyone.spread[0] - ((y - mean) ** 2).sum() - zeros * (total / zeros - mean) ** 2, 0.0)
    return replace(found, spread=spread)
