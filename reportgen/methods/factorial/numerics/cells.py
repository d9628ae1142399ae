"""One outcome over the cells of a design: replicates averaged, and how noisy each average is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context
from reportgen.methods.factorial.numerics.design import Design, Sweep
from reportgen.privacy.cohort import has_small_cell
from reportgen.stats.arrays import Array


def factorial(context: Context) -> bool:
    return context.factorial


@dataclass(frozen=True)
class CellMeans:
    design: Design
    n: Array
    """Each cell's runs that have the outcome."""
    mean: Array
    """For a yes/no outcome, the share of the replicates. NaN where no run has the outcome."""
    noise: Array | None
    """The sampling variance of each mean, from the replicates. None where there are none."""

    def on_grid(self) -> Array:
        """The means, with NaN off the grid."""
        whole = len(self.design.grid.cells) == len(self.design)
        return self.mean if whole else np.where(self.design.on_grid, self.mean, np.nan)


def design_of(data: Dataset) -> Design:
    assert isinstance(data, Sweep), "factorial data must be prepared"
    return data.design


def cells_of(data: Dataset) -> CellMeans:
    """`data` holds one outcome, and only the rows that have it."""
    design, cell, y = design_of(data), np.asarray(data.cell), data.outcome.values
    if len(y) == len(design) and design.runs.max() == 1:
        return CellMeans(design, design.runs, y, None)
    n = np.bincount(cell, minlength=len(design))
    mean = ratio(np.bincount(cell, y, len(design)), n)
    if n.max() < 2:
        return CellMeans(design, n, mean, None)
    squares, df = np.bincount(cell, (y - mean[cell]) ** 2, len(design)), np.maximum(n - 1, 0)
    # A cell with one run borrows the variance of the others.
    variance = np.where(df > 0, ratio(squares, df), squares.sum() / df.sum())
    return CellMeans(design, n, mean, ratio(variance, n))


def ratio(above: Array, below: Array) -> Array:
    """NaN where `below` is 0."""
    return np.divide(above, below, out=np.full(np.broadcast(above, below).shape, np.nan), where=below != 0)


def publishable(context: Context, group: Array | None = None) -> bool:
    """Whether counts and means may be given by `group`, a code per cell, or else by cell.

    It is all groups or none, since one that was left out would follow from the rest.
    """
    rows, design = context.all_rows, design_of(context.all_rows)
    code = np.asarray(rows.cell)
    if group is not None:
        code = np.where(design.on_grid, group.astype(np.int64) + 1, 0)[code]
    return not has_small_cell(rows, code, context.gate.min_cell)
