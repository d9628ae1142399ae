"""The simulated value of every combination, for readers to slice. A large grid is thinned to a smaller one."""

from __future__ import annotations

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.factorial.numerics.cells import cells_of, design_of, publishable
from reportgen.methods.factorial.numerics.design import Design
from reportgen.methods.factorial.numerics.grid import MOST_PAIRED
from reportgen.methods.factorial.numerics.groups import held_columns
from reportgen.methods.factorial.numerics.layout import sampled
from reportgen.stats.arrays import Array
from reportgen.study.section import Section


class Options(Section):
    most: int = Field(default=8000, ge=4)
    """Past this many combinations, the explorer offers fewer levels of each factor."""


def applies(context: Context) -> bool:
    if not context.factorial:
        return False
    design = design_of(context.data)
    listed = len(design.factors) <= MOST_PAIRED and not any(sampled(design, j) for j in range(len(design.factors)))
    return listed and design.grid.regular and publishable(context)


def run(context: Context, options: Options) -> Tables:
    cells = cells_of(context.data)
    kept = _thinned(cells.design, options.most)
    n = cells.n[kept]
    numbers = {"estimate": cells.mean[kept], "n": n, "missing": cells.design.runs[kept] - n}
    return {"explorer": pd.DataFrame({"cell": kept, **held_columns(cells.design, kept), **numbers})}


def _thinned(design: Design, most: int) -> Array:
    """The cells of a coarser grid: evenly spaced levels that keep both ends, or else the middle level alone."""
    if len(design.grid.cells) <= most:
        return design.grid.cells
    grid, sizes = design.grid, np.array(design.grid.shape)
    while sizes.prod() > most:
        sizes[len(sizes) - 1 - sizes[::-1].argmax()] -= 1
    kept = np.ones(len(grid.cells), dtype=bool)
    for steps, size, count in zip(grid.steps, grid.shape, sizes, strict=True):
        offered = np.zeros(size, dtype=bool)
        offered[np.linspace(0, size - 1, count).round().astype(int) if count > 1 else size // 2] = True
        kept &= offered[steps]
    return grid.cells[kept]


METHOD = Method(
    name="explorer",
    title="Explorer",
    citation="van Wijk JJ, van Liere R (1993). HyperSlice: visualization of scalar functions of many variables. "
    "Proceedings of IEEE Visualization '93, 119-125.",
    run=run,
    tables={"explorer": "other"},
    describe=lambda options: (
        "The explorer shows simulated values, with replicates averaged and nothing interpolated. "
        f"A grid of more than {options.most:,} combinations is offered at fewer, evenly spaced levels."
    ),
    options=Options,
    applies=applies,
)
