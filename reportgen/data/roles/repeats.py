"""Signs that the rows which share a value of some column belong to one person, or one thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.data.roles.glimpse import Seen
from reportgen.stats.arrays import Array

_MOST_PAIRS = 1000


@dataclass(frozen=True)
class Signs:
    constant: list[Seen]
    """Columns that keep one value within a group, and differ between groups."""
    traits: list[Seen]
    """Those of them that do not follow the column's own order. An age group follows age; a sex follows no id."""
    alike: list[Seen]
    """Columns in which a group's rows are much closer to each other than to the next group's."""
    visits: list[Seen]
    """Columns that never repeat within a group, though chance would have them do so."""
    mixed: list[Seen]
    """Columns that differ within a group about as often as by chance."""
    together: bool
    """Whether each group's rows follow each other in the file."""


class RowPairs:
    """Compares pairs of rows on all columns at once."""

    def __init__(self, columns: Sequence[Seen]) -> None:
        self.columns = [column for column in columns if len(column.distinct) > 1]
        self.ranks = np.array([column.ranks for column in self.columns], dtype=np.float32).T.copy()
        shares = [column.counts / column.counts.sum() for column in self.columns]
        self.equal_by_chance = np.array([share @ share for share in shares])

    def signs(self, group: Seen) -> Signs:
        rng = np.random.default_rng(0)
        rows = np.flatnonzero(group.codes >= 0)
        in_file = group.codes[rows]
        together = bool(np.count_nonzero(np.diff(in_file)) < 1.1 * len(group.distinct) < 0.8 * len(rows))
        if not self.columns:
            return Signs([], [], [], [], [], together)
        # In random order within each group, or a file sorted by outcome would look like one of people.
        shuffled = rng.permutation(rows)
        ordered = shuffled[np.argsort(group.codes[shuffled], kind="stable")]
        same = np.diff(group.codes[ordered]) == 0
        pairs, differ, within = self._apart(ordered[:-1][same], ordered[1:][same])
        _, _, to_next = self._apart(ordered[:-1][~same], ordered[1:][~same])
        _, _, to_anyone = self._apart(shuffled[:-1], shuffled[1:])

        expected = pairs * (1 - self.equal_by_chance)
        constant = (expected >= 10) & (differ <= 0.05 * expected)
        unordered = to_next > 0.5 * to_anyone
        alike = unordered & (expected >= 20) & (within < 0.6 * np.minimum(to_next, to_anyone))
        visits = (differ == pairs) & (pairs * self.equal_by_chance >= 5) & (self.equal_by_chance < 0.51)

        for j in np.flatnonzero(visits):  # the pairs above are only some of a group's
            codes = self.columns[j].codes[rows]
            combined = (in_file * len(self.columns[j].distinct) + codes)[codes >= 0]
            visits[j] = len(np.unique(combined)) >= 0.99 * len(combined)

        def among(chosen: Array) -> list[Seen]:
            return [self.columns[j] for j in np.flatnonzero(chosen) if self.columns[j].name != group.name]

        mixed = (expected >= 10) & (differ > 0.5 * expected)
        traits = constant & unordered
        return Signs(among(constant), among(traits), among(alike), among(visits), among(mixed), together)

    def _apart(self, a: Array, b: Array) -> tuple[Array, Array, Array]:
        """For each column: the pairs that have both values, how many of them differ, and their mean distance."""
        step = len(a) // _MOST_PAIRS + 1
        gaps = np.abs(self.ranks[a[::step]] - self.ranks[b[::step]])
        pairs = (gaps >= 0).sum(axis=0)
        return pairs, (gaps > 0).sum(axis=0), np.fmax(gaps, 0).sum(axis=0) / np.maximum(pairs, 1)
