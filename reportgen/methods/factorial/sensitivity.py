"""Sobol indices: the share of an outcome's variance that each factor causes alone, in pairs, and in all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Scope, Table, Tables
from reportgen.methods.factorial.numerics.anova import Indices, anova
from reportgen.methods.factorial.numerics.cells import Cells, cells_of, factorial, publishable, ratio
from reportgen.methods.factorial.numerics.design import Design
from reportgen.methods.factorial.numerics.groups import groups_of
from reportgen.methods.factorial.numerics.surrogate import explained, predicted, simulated
from reportgen.privacy.gate import Protection
from reportgen.stats.arrays import Array

SURFACES, MOST_STEPS, WEAKEST_PAIR = 3, 30, 0.001
CONSTANT = "The outcome does not vary on the grid."
UNPREDICTED = "There are no indices: the runs form no grid, and the surrogate model cannot predict them. Add more runs."


@dataclass(frozen=True)
class Reached:
    """The grid, without the levels at which the outcome is never reached."""

    steps: list[Array]
    """For each axis, the steps that remain."""
    cells: Array
    """Those that have the outcome."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.steps))

    @property
    def holes(self) -> int:
        return int(np.prod(self.shape, dtype=object)) - len(self.cells)


def _reached(cells: Cells) -> Reached:
    grid = cells.design.grid
    if (known := cells.n[grid.cells] > 0).all():
        return Reached([np.arange(size) for size in grid.shape], grid.cells)
    return Reached([np.flatnonzero(np.bincount(steps[known])) for steps in grid.steps], grid.cells[known])


def scope(context: Context) -> Scope:
    return "model" if context.factorial and _reached(cells_of(context.data)).holes else "outcome"


def run(context: Context, options: NoOptions) -> Tables:
    cells = cells_of(context.data)
    design, reached = cells.design, _reached(cells)
    source, notes = "surrogate" if reached.holes else "exact", []
    if not len(reached.cells):
        found = Indices.unknown(len(reached.shape))
    elif reached.holes and not design.grid.regular:
        r2 = explained(context.fit, context.data)
        rng = context.rng("sensitivity", context.data.outcome.name)
        found = simulated(context.fit, design, r2, rng) if r2 > 0 else Indices.unknown(len(reached.shape))
        notes.append("Estimated from the surrogate model, since the runs do not form a grid.")
    else:
        found = _on_grid(context, cells, reached)
        if reached.holes:
            notes.append("Estimated with the surrogate model, which stands in for combinations that have no value.")
        if reached.shape != design.grid.shape:
            notes.append("Leaves out the levels at which the outcome is never reached.")
    if np.isnan(found.first).all():
        notes = [UNPREDICTED if not design.grid.regular and np.ptp(context.data.outcome.values) else CONSTANT]

    names = [design.factors[axis.factors[0]].name for axis in design.grid.axes]
    n, rows = cells.n[reached.cells].sum(), {}
    n = n if publishable(context, np.zeros(len(design), dtype=int)) else np.nan
    for i, axis in enumerate(design.grid.axes):
        note = " ".join(notes + ["For this factor and those that move with it, as one."] * (len(axis.factors) > 1))
        indices = (found.first[i], found.total[i], found.uncorrected[i])
        rows[axis.factors[0]] = (names[i], names[i], *indices, source, n, note or None)
        for j in axis.factors[1:]:
            note = f'Moves with "{names[i]}", whose row holds their joint indices.'
            rows[j] = (design.factors[j].name, names[i], np.nan, np.nan, np.nan, source, n, note)
    columns = ["feature", "group", "first_order", "total", "first_order_uncorrected", "source", "n", "note"]

    ranked = sorted(found.pairs, key=lambda pair: -found.pairs[pair])
    pairs = pd.DataFrame(
        [(names[i], names[j], found.pairs[i, j], source) for i, j in ranked],
        columns=["feature", "other", "estimate", "source"],
    ).astype({"feature": "str", "other": "str", "estimate": float, "source": "str"})
    whole = {"noise": found.noise, "unexplained": found.unexplained, "source": source}
    filled = reached.holes / (reached.holes + len(reached.cells)) if reached.holes and design.grid.regular else np.nan
    tables = {
        "sensitivity": pd.DataFrame([rows[j] for j in sorted(rows)], columns=columns),
        "sensitivity_pairs": pairs,
        "sensitivity_variance": pd.DataFrame([whole | {"filled": filled, "note": " ".join(notes) or None}]),
    }
    surfaces = [_surface(context, cells, *pair) for pair in ranked[:SURFACES] if found.pairs[pair] >= WEAKEST_PAIR]
    if shown := [surface for surface in surfaces if surface is not None]:
        tables["sensitivity_surface"] = pd.concat(shown)
    return tables


def _on_grid(context: Context, cells: Cells, reached: Reached) -> Indices:
    design, grid, means = cells.design, cells.design.grid, cells.mean[reached.cells]
    # Sorted cells are already in the grid's order, unless some are missing or factors count as one.
    if reached.holes or len(grid.axes) < len(design.factors):
        known, place = cells.n[grid.cells] > 0, np.zeros(len(means), dtype=np.intp)
        for kept, steps in zip(reached.steps, grid.steps, strict=True):
            place = place * len(kept) + np.searchsorted(kept, steps[known])
        whole = np.full(len(means) + reached.holes, np.nan)
        whole[place], means = means, whole
    if reached.holes:
        holes = np.flatnonzero(np.isnan(means))
        strides = len(means) // np.cumprod(reached.shape)
        at = [kept[holes // stride % len(kept)] for kept, stride in zip(reached.steps, strides, strict=True)]
        means[holes] = predicted(context.fit, design, at)
    if cells.noise is None:
        return anova(means, reached.shape)
    noise, n = cells.noise[reached.cells], cells.n[reached.cells]
    return anova(means, reached.shape, noise.sum() / len(means), float(np.mean(noise * (n - 1))))


def _steps(design: Design, axis: int) -> tuple[Array, list[str]]:
    """Each on-grid cell's row or column in a heat map, and their names."""
    found = design.grid.axes[axis]
    if len(found.factors) > 1 and len(found) <= MOST_STEPS:
        texts = [design.factors[j].texts[row] for j, row in zip(found.factors, found.settings, strict=True)]
        telling = next(([each] for each in texts[:1] if len(set(each)) == len(found)), texts)
        return design.grid.steps[axis], [" / ".join(levels) for levels in zip(*telling, strict=True)]
    groups = groups_of(design, found.factors[0], MOST_STEPS)
    return groups.code[design.grid.cells], groups.texts


def _surface(context: Context, cells: Cells, i: int, j: int) -> pd.DataFrame | None:
    """The mean of the runs themselves, at each pair of levels that has any."""
    design, on_grid = cells.design, cells.design.grid.cells
    (across, across_texts), (down, down_texts) = _steps(design, i), _steps(design, j)
    square = np.zeros(len(design), dtype=np.intp)
    square[on_grid] = across.astype(np.intp) * len(down_texts) + down
    if not publishable(context, square):
        return None
    known = design.on_grid & (cells.n > 0)
    n = np.bincount(square, cells.n * known)
    mean = ratio(np.bincount(square, np.where(known, cells.mean, 0)), np.bincount(square, known))
    rows = [(*divmod(k, len(down_texts)), mean[k], n[k]) for k in np.flatnonzero(n).tolist()]
    feature, other = (design.factors[design.grid.axes[axis].factors[0]].name for axis in (i, j))
    return pd.DataFrame(
        [(feature, other, across_texts[a], down_texts[b], a, b, *numbers) for a, b, *numbers in rows],
        columns=["feature", "other", "feature_level", "other_level", "feature_step", "other_step", "estimate", "n"],
    )


METHOD = Method(
    name="sensitivity",
    title="Sobol indices",
    citation=(
        "Sobol IM. Global sensitivity indices for nonlinear mathematical models and their Monte Carlo estimates. "
        "Math Comput Simul. 2001;55(1-3):271-280."
    ),
    run=run,
    tables={
        "sensitivity": Table(Protection("whole", keys=("group", "source"))),
        "sensitivity_pairs": Table(Protection("whole", keys=("other", "source"))),
        "sensitivity_variance": Table(Protection("whole", keys=("source",))),
        "sensitivity_surface": Table(Protection("runs", keys=("other", "feature_level", "other_level"))),
    },
    describe=lambda options: (
        "First-order, pairwise and total Sobol indices are shares of the variance of all runs, with levels weighted "
        "equally. On a full grid they were computed exactly, by functional analysis of variance. With replicates, "
        "the simulation noise expected from each term's degrees of freedom was subtracted, the result floored at "
        "zero, and noise reported as its own share. Where a grid had gaps, the surrogate model filled them for this "
        "purpose only; where the runs formed no grid, the indices are the surrogate's, scaled by its held-out R²."
    ),
    scope=scope,
    applies=factorial,
)
