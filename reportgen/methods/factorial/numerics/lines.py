"""Which cells make up each trace. This depends on the design alone, so all outcomes share it."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from reportgen.methods.factorial.numerics.grid import Grid, determines
from reportgen.stats.arrays import Array

MOST_POINTS = 2000
SPARSEST = 20
"""Traces that fill less than one place in this many share no levels to be compared at."""


@dataclass(frozen=True)
class Lines:
    cells: Array
    """Levels x traces: cell numbers, or -1 where there is no run."""
    anchor: Array
    """One cell of each trace, at which to look up the factors that it holds fixed."""
    moving: tuple[int, ...]
    """The factor itself, and any that follow from it and so cannot be held fixed."""

    def __len__(self) -> int:
        return len(self.anchor)

    def of(self, values: Array, traces: Array | slice = slice(None)) -> Array:
        """A value per cell, as levels x traces."""
        cells = self.cells[:, traces]
        points = values.take(cells, mode="wrap")
        return points if cells.min(initial=0) >= 0 else np.where(cells < 0, np.nan, points)


def grid_lines(shape: tuple[int, ...]) -> tuple[Lines, ...]:
    """Each factor's traces, on a full grid."""
    cells = np.arange(prod(shape), dtype=np.int32)
    return tuple(
        _lines(cells.reshape(prod(shape[:j]), size, -1).swapaxes(0, 1).reshape(size, -1), (j,))
        if 1 < size <= MOST_POINTS
        else _none(j)
        for j, size in enumerate(shape)
    )


def matched_lines(codes: Array, grid: Grid) -> tuple[Lines, ...]:
    """For each factor, every combination of the others that was run at two or more of its levels."""
    # A sum of random multiples names a combination, and gives up one factor by subtraction, however many there are.
    weights = np.random.default_rng(0).integers(2**63, size=len(codes), dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    whole = np.zeros(codes.shape[1], dtype=np.uint64)
    for column, weight in zip(codes, weights, strict=True):
        whole += column * weight
    by_factor = {}
    for axis in grid.axes:
        for j in axis.factors:
            moving = tuple(k for k in axis.factors if k == j or determines(codes[j], codes[k]))
            by_factor[j] = _matched(codes[j], whole - sum(codes[k] * weights[k] for k in moving), j, moving)
    return tuple(by_factor[j] for j in range(len(codes)))


def _matched(level: Array, held: Array, j: int, moving: tuple[int, ...]) -> Lines:
    levels = int(level.max()) + 1
    if levels > MOST_POINTS:
        return _none(j)
    trace = pd.factorize(held)[0]
    long = np.bincount(trace) > 1
    members = np.flatnonzero(long[trace])
    if not len(members) or levels * long.sum() > SPARSEST * len(members):
        return _none(j)
    cells = np.full((levels, long.sum()), -1, dtype=np.int32)
    cells[level[members], (np.cumsum(long) - 1)[trace[members]]] = members
    return _lines(cells, moving)


def _lines(cells: Array, moving: tuple[int, ...]) -> Lines:
    cells = np.ascontiguousarray(cells)
    return Lines(cells, cells.max(axis=0), moving)


def _none(j: int) -> Lines:
    return Lines(np.empty((0, 0), dtype=np.int32), np.empty(0, dtype=np.int32), (j,))
