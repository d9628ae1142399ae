"""The mean outcome at each level of a factor, and the share of runs that never reach the outcome."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.factorial.numerics.cells import CellMeans, cells_of, factorial, publishable, ratio
from reportgen.methods.factorial.numerics.groups import groups_of
from reportgen.methods.factorial.numerics.shapes import shapes_of
from reportgen.methods.factorial.numerics.sums import sums_by
from reportgen.privacy.profile import TOO_FEW
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Z

MOST_LEVELS = 200
NEVER = "Never reached at this level."
TOGETHER = "Includes the effects of the factors that move with this one."
BINNED = "Runs with nearby values are averaged."


def run(context: Context, options: NoOptions) -> Tables:
    cells = cells_of(context.data)
    design = cells.design
    used = design.on_grid & (cells.n > 0)
    rows = {"mean": np.where(used, cells.mean, 0), "cells": used, "n": cells.n * used}
    rows["runs"] = design.runs * design.on_grid
    origin = cells.mean[cells.n.argmax()]
    if not design.grid.regular:
        rows["squares"] = np.where(used, cells.mean - origin, 0) ** 2
    elif cells.noise is not None:
        rows["noise"] = np.where(used, cells.noise, 0)
    together = {j for axis in design.grid.axes if len(axis.factors) > 1 for j in axis.factors}
    grouped = [groups_of(design, j, MOST_LEVELS) for j in range(len(design.factors))]

    gaps = design.grid.regular and (design.grid.missing or used.sum() < len(design.grid.cells))
    # A fit knows no ceiling, such as the length of a run, so it is held to what the runs gave.
    least, most = context.data.outcome.values.min(), context.data.outcome.values.max()
    dust = 1e-13 * max(-least, most)  # what is left of 0 by rounding, as in a control measured against itself
    effects, unreached = [], []
    for j, sums in enumerate(sums_by(list(rows.values()), grouped, crossed=design.crossed)):
        factor, groups, total = design.factors[j], grouped[j], dict(zip(rows, sums[1:], strict=True))
        if not publishable(context, groups.code):
            effects.append(pd.DataFrame({"feature": [factor.name], "withheld": TOO_FEW}))
            continue
        count, n, runs = total["cells"], total["n"], total["runs"]
        mean = ratio(total["mean"], count)
        mean[np.abs(mean) < dust] = 0
        half = Z * ratio(np.sqrt(total.get("noise", np.nan)), count)
        if "squares" in total:
            # Without a grid, the other factors differ by chance from one level to the next.
            half = Z * np.sqrt(ratio(ratio(total["squares"], count) - (mean - origin) ** 2, count - 1).clip(0))
        low, high = context.data.outcome.kind.bounds
        note = " ".join([TOGETHER] * (j in together) + [BINNED] * groups.binned) or None
        where = factor.columns(groups.level)
        interval = {"ci_low": np.clip(mean - half, low, high), "ci_high": np.clip(mean + half, low, high)}
        notes = [note if reached else NEVER for reached in n > 0]
        numbers = {"estimate": mean, **interval, "n": n, "note": notes}
        if gaps and j not in together and not groups.binned:
            numbers["along_traces"] = np.clip(_along_traces(cells, j, mean, count), least, most)
        effects.append(pd.DataFrame(where | numbers)[runs > 0])
        if len(context.data) < len(context.all_rows):
            share = {"estimate": ratio(runs - n, runs), "missing": runs - n, "n": runs}
            unreached.append(pd.DataFrame(where | share)[runs > 0])

    columns = ["feature", "x", "level", "estimate", "ci_low", "ci_high", "along_traces", "n", "note", "withheld"]
    tables = {"main_effects": pd.concat(effects).reindex(columns=columns).astype({"level": "str"})}
    return tables | ({"main_effects_unreached": pd.concat(unreached)} if unreached else {})


def _along_traces(cells: CellMeans, j: int, mean: Array, count: Array) -> Array:
    """With gaps, each level's plain mean is over different settings of the others. This compares like with like."""
    from scipy.sparse.csgraph import connected_components

    shapes, reached = shapes_of(cells, cells.design.lines[j], 0), count > 0
    if shapes is None:
        return np.full(len(mean), np.nan)
    if shapes.known is not None:
        visits = shapes.known[reached].astype(np.float32)
        if connected_components(visits @ visits.T)[0] > 1:
            return np.full(len(mean), np.nan)
    height = np.average((mean - shapes.effect)[reached], weights=count[reached])
    return np.where(reached, shapes.effect + height, np.nan)


METHOD = Method(
    name="main_effects",
    title="Main effects",
    citation="Box GEP, Hunter JS, Hunter WG (2005). Statistics for Experimenters, 2nd edition. Wiley.",
    run=run,
    tables={
        "main_effects": "curve",
        "main_effects_unreached": "curve",
    },
    describe=lambda options: (
        "A factor's main effect is the mean outcome at each of its levels, with every combination of the other "
        "factors weighted equally. Its 95% interval reflects the variation between replicates or, without a grid, "
        "between runs. Runs in which an outcome was never reached were left out of its means, and their share was "
        "reported by level. Where traces had gaps, the effect shown is the least-squares fit of one shape to all."
    ),
    applies=factorial,
)
