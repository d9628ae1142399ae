"""The design of a sweep, worked out once after reading. A cell is one combination of levels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.factorial.numerics.grid import Grid, find_grid
from reportgen.methods.factorial.numerics.levels import Factor, combination_key, factor_of
from reportgen.methods.factorial.numerics.lines import Lines, grid_lines, matched_lines
from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Design:
    factors: tuple[Factor, ...]
    codes: Array
    """Factors x cells: the position of each cell's level. Cells are sorted by it."""
    runs: Array
    """The replicates of each cell."""
    grid: Grid

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def crossed(self) -> bool:
        """Whether the cells are every combination of every factor's levels, and no more."""
        return self.grid.missing == 0 and len(self.grid.cells) == len(self) and len(self.grid.axes) == len(self.factors)

    @cached_property
    def lines(self) -> tuple[Lines, ...]:
        """Each factor's traces."""
        return grid_lines(self.grid.shape) if self.crossed else matched_lines(self.codes, self.grid)

    @cached_property
    def on_grid(self) -> Array:
        marked = np.zeros(len(self), dtype=bool)
        marked[self.grid.cells] = True
        return marked


@dataclass(frozen=True, kw_only=True)
class Sweep(Dataset):
    """A Dataset whose `cell` codes refer to `design`, which stays whole when rows are taken."""

    design: Design


def prepare(data: Dataset) -> Sweep:
    """Snap the levels, number the cells, and put the rows in an order that does not depend on the file's."""
    if isinstance(data, Sweep):
        return data
    factors, codes = zip(*(factor_of(feature, data.column(j)) for j, feature in enumerate(data.features)), strict=True)
    key = combination_key(codes, len(data))
    order = np.argsort(key)
    starts = np.r_[True, np.diff(key[order]) != 0]
    cell = np.cumsum(starts) - 1
    if not starts.all():
        order = _replicates_sorted(data, order, cell)

    by_cell = np.stack(codes).take(order[starts], axis=1)
    design = Design(factors, by_cell, np.bincount(cell), find_grid(by_cell))
    values = np.empty((len(data), len(factors)), order="F")
    for j, factor in enumerate(factors):
        factor.values.take(by_cell[j] if starts.all() else by_cell[j][cell], out=values[:, j], mode="clip")
    return Sweep(
        data.features,
        values,
        tuple(outcome.take(order) for outcome in data.outcomes),
        None if data.person is None else pd.factorize(data.person[order])[0],
        cell,
        None if data.test is None else data.test[order],
        data.reading,
        None if data.cluster is None else data.cluster[order],
        None if data.weights is None else data.weights[order],
        series=tuple(series.take(order) for series in data.series),
        design=design,
    )


def _replicates_sorted(data: Dataset, order: Array, cell: Array) -> Array:
    """Within a cell, rows go by a hash of their outcomes: one sort, and the first replicate is not the lowest."""
    mixed = np.zeros(len(order), dtype=np.uint64)
    for column in [outcome.values for outcome in data.outcomes] + ([] if data.test is None else [data.test]):
        mixed = pd.util.hash_array(mixed ^ np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
    bits = np.uint64(int(cell[-1]).bit_length() + 1)
    return order[np.argsort(cell.astype(np.uint64) << (np.uint64(64) - bits) | mixed[order] >> bits)]
