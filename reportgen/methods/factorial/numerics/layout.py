"""A design as tables, from which `check` and the report take the same sentences."""

from __future__ import annotations

from math import prod

import numpy as np
import pandas as pd

from reportgen.methods.factorial.numerics.design import Design, Sweep
from reportgen.methods.factorial.numerics.lines import MOST_POINTS

MOST_LEVELS = 20
MOST_GAPS = 5


def sampled(design: Design, j: int) -> bool:
    """Whether a factor's values were drawn from a range, as in a Latin hypercube, and not taken from a list."""
    factor = design.factors[j]
    many = len(factor) > MOST_LEVELS or len(factor) > max(len(design) // 2, 6)
    return factor.feature.numeric and (len(factor) > MOST_POINTS or (many and not design.grid.regular))


def _gaps(design: Design) -> list[tuple[int, str, str]]:
    """The first few combinations of a grid that have no run: each one's number, with each factor and its level."""
    grid = design.grid
    if not (grid.regular and grid.missing):
        return []
    was_run = np.zeros(grid.shape, dtype=bool)
    was_run[grid.steps] = True
    return [
        (number, design.factors[j].name, design.factors[j].texts[level])
        for number, steps in enumerate(np.argwhere(~was_run)[:MOST_GAPS], 1)
        for axis, step in zip(grid.axes, steps, strict=True)
        for j, level in zip(axis.factors, axis.settings[:, step], strict=True)
    ]


def layout_tables(sweep: Sweep) -> dict[str, pd.DataFrame]:
    design, grid = sweep.design, sweep.design.grid
    runs = design.runs[grid.cells]
    whole = {
        "kind": "scattered" if not grid.regular else "incomplete" if grid.missing else "full",
        "n": len(sweep),
        "combinations": len(grid.cells),
        "possible": prod(grid.shape) if grid.regular else np.nan,
        "fewest_replicates": runs.min(),
        "most_replicates": runs.max(),
        "off_grid": len(sweep) - runs.sum(),
    }
    axis_of = {j: (number, axis) for number, axis in enumerate(grid.axes, 1) for j in axis.factors}
    factors, levels = [], []
    for j, factor in enumerate(design.factors):
        number, axis = axis_of[j]
        factors.append((factor.name, j + 1, len(factor), sampled(design, j), number, len(axis)))
        if not sampled(design, j):
            positions = np.arange(len(factor))
            on_grid = np.isin(positions, axis.settings[axis.factors.index(j)])
            counts = np.bincount(design.codes[j], design.runs)
            levels.append(
                pd.DataFrame({**factor.columns(positions), "text": factor.texts, "on_grid": on_grid, "n": counts})
            )
    no_levels = pd.DataFrame(columns=["feature", "x", "level", "text", "on_grid", "n"])
    outcomes = [(outcome.name, len(sweep), np.isnan(outcome.values).sum()) for outcome in sweep.outcomes]
    return {
        "design": pd.DataFrame([whole]),
        "design_factors": pd.DataFrame(factors, columns=["feature", "position", "levels", "sampled", "axis", "steps"]),
        "design_levels": pd.concat(levels, ignore_index=True) if levels else no_levels,
        "design_gaps": pd.DataFrame(_gaps(design), columns=["gap", "feature", "text"]),
        "design_outcomes": pd.DataFrame(outcomes, columns=["outcome", "n", "missing"]),
    }
