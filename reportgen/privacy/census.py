"""The groups that a release speaks of, for one outcome: who is in each, and how far each count may be told."""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.privacy.people import Condition, People
from reportgen.stats.arrays import Array

SKETCH_WORDS = 4
KEPT_BYTES = 4_000_000
ALL, SIZE = 0, 0
"""The group of everyone; and a group's first count, which its classes follow."""
Count = tuple[int, int]
"""A group, and SIZE or one of its classes."""
Family = frozenset[int | str]
"""The columns that describe some groups. A reader knows how those groups add up."""


class State(IntEnum):
    EXACT = 0
    ROUNDED = 1
    COARSE = 2
    """Rounded to 2k, since even its rounding to k would fix a small count."""
    BLANK = 3
    """So would that."""
    SMALL = 4


class Census:
    """Groups of the same rows are one group, however they were described. Bit sets are made when needed."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.classes = {name: c for c, name in enumerate(data.outcome.classes, 1)}
        self.everyone = packed(np.ones(len(data), dtype=bool))
        self._class_rows = np.array([self.everyone, *map(packed, data.outcome.classes.values())])
        self.kept = max(KEPT_BYTES // self.everyone.nbytes, 128)
        """How many bit sets a cache may hold."""
        self._passing = lru_cache(self.kept)(self._rows_passing)
        self._parts = lru_cache(8)(self._partition)
        self.by_description: dict[tuple[Condition, ...], int] = {}
        self._by_content: dict[int, int] = {}
        self.descriptions: list[tuple[Condition, ...]] = []
        self.sizes: list[list[int]] = []
        """Each group's counts of people."""
        self.sketches: list[Array] = []
        """Each count's bit set, folded short. Two sketches differ in no more bits than their sets do."""
        self.first_words: list[np.uint64] = []
        """Which of the first 64 people each group holds."""
        self.families: dict[Family, dict[int, tuple[Condition, ...]]] = defaultdict(dict)
        self.group(())

    def count(self, people: People) -> Count:
        return self.group(people.conditions), self.classes[people.outcome_class] if people.outcome_class else SIZE

    def group(self, conditions: tuple[Condition, ...]) -> int:
        if (group := self.by_description.get(conditions)) is None:
            rows = self.rows(conditions)
            group = self._by_content.setdefault(hash(rows.tobytes()), len(self.sizes))
            if group == len(self.sizes):
                members = self.members(rows)
                self.descriptions.append(conditions)
                self.sizes.append(size_of(members).tolist())
                self.first_words.append(members[SIZE, 0])
                self.sketches.append(np.bitwise_xor.reduce(members.reshape(len(members), SKETCH_WORDS, -1), axis=2))
            self.by_description[conditions] = group
            self.families[frozenset(each.column for each in conditions)][group] = conditions
        return group

    def rows(self, conditions: tuple[Condition, ...], c: int = SIZE) -> Array:
        rows = self._class_rows[c]
        for column, test, holds in conditions:
            rows = rows & (self._passing(column, test) if holds else ~self._passing(column, test))
        return rows

    def members(self, rows: Array) -> Array:
        """The people who have any of these rows: in all, and in each class."""
        by_class, person = rows & self._class_rows, self.data.person
        if person is None:
            return by_class
        return np.array([packed(np.bincount(person[self.mask(each)], minlength=len(person)) > 0) for each in by_class])

    def is_partition(self, groups: list[int]) -> bool:
        """Whether everyone is in just one of these groups, so that no subtraction gives a part of one."""
        if sum(self.sizes[group][SIZE] for group in groups) != self.sizes[ALL][SIZE]:
            return False
        return not np.bitwise_xor.reduce([self.sketches[group] for group in (ALL, *groups)]).any()

    def cells(self, descriptions: list[tuple[Condition, ...]]) -> tuple[Array, Array]:
        """The sets of rows that these groups all treat alike: which of them each group holds, and their counts."""
        tests: dict[int | str, dict[Any, None]] = defaultdict(dict)
        for column, test, _ in (each for conditions in descriptions for each in conditions):
            tests[column][test] = None
        cells = self.everyone[None]
        for column, own in tests.items():
            cells = (cells[:, None] & self._parts(column, tuple(own))).reshape(-1, len(self.everyone))
            cells = cells[cells.any(axis=1)]
        word = (cells != 0).argmax(axis=1)  # one word of a cell shows whether a group holds it
        within = np.array([self.rows(each)[word] & cells[np.arange(len(cells)), word] != 0 for each in descriptions])
        within, cell = np.unique(within, axis=1, return_inverse=True)
        counts = np.zeros((within.shape[1], len(self._class_rows)), dtype=int)
        np.add.at(counts, cell.ravel(), [size_of(self.members(each)) for each in cells])
        return within, counts

    def _partition(self, column: int | str, tests: tuple[Any, ...]) -> Array:
        parts = self.everyone[None]
        for test in tests:
            passing = parts & self._passing(column, test)
            parts = np.vstack([passing, parts ^ passing])
            parts = parts[parts.any(axis=1)]
        return parts

    def mask(self, rows: Array, first: int | None = None) -> Array:
        """A bit set as booleans: all of them, or the `first` so many."""
        return np.unpackbits(rows.view(np.uint8), count=min(first or len(self.data), len(self.data))).view(bool)

    def _rows_passing(self, column: int | str, test: float | tuple[int, ...] | bytes) -> Array:
        if isinstance(test, bytes):
            return np.frombuffer(test.ljust(self.everyone.nbytes, b"\0"), np.uint64)

        def passes(x: Array) -> Array:
            if not isinstance(test, tuple):
                return x > test
            return x == test[0] if len(test) == 1 else np.isin(x, test)

        if (stored := self.data.stored(int(column))) is None:
            return packed(passes(self.data.column(int(column))))
        mask = np.full(len(self.data), passes(np.zeros(1))[0])
        mask[stored[0]] = passes(stored[1])
        return packed(mask)


def packed(mask: Array) -> Array:
    bits = np.packbits(mask).tobytes()
    return np.frombuffer(bits + bytes(-len(bits) % (8 * SKETCH_WORDS)), np.uint64)


def size_of(bits: Array) -> Array:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
