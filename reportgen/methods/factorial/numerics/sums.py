"""Sums by the levels of many factors at once, in few passes over the cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from reportgen.methods.factorial.numerics.groups import LevelGroups
from reportgen.stats.arrays import Array

BLOCK = 16_384


def margins(values: Array, shape: Sequence[int]) -> Iterator[Array]:
    """For rows that are each a flattened grid: their sums along each axis in turn, as rows x levels."""
    for size in shape:
        rest = values.reshape(len(values), size, -1)
        yield rest.sum(axis=2)
        values = rest.sum(axis=1)


def sums_by(
    rows: Sequence[Array], groups: Sequence[LevelGroups], cells: Array | slice = slice(None), crossed: bool = False
) -> Iterator[Array]:
    """For each of `groups`, (1 + rows) x groups: the count of `cells` in each group, then each row's sum.

    With `crossed`, `cells` are a full grid in sorted order, if they are as many as the groups' combinations.
    """
    sizes, count = [len(each) for each in groups], len(rows[0])
    if crossed and prod(sizes) == count:
        for size, *sums in zip(sizes, *(margins(row[None], sizes) for row in rows), strict=True):
            yield np.vstack([np.full(size, count // size), *sums])
        return
    # Several factors share each pass: sum by their joint level, then over that small table.
    for block in _blocks(groups, BLOCK // len(rows)):
        sizes, joint = [len(each) for each in block], np.zeros(count, dtype=np.intp)
        for each in block:
            joint *= len(each)
            joint += each.code[cells]
        yield from margins(np.array([np.bincount(joint, row, prod(sizes)) for row in (None, *rows)]), sizes)


def _blocks(groups: Sequence[LevelGroups], most: int) -> Iterator[list[LevelGroups]]:
    block: list[LevelGroups] = []
    for each in groups:
        if block and prod(map(len, block)) * len(each) > most:
            yield block
            block = []
        block.append(each)
    if block:
        yield block
