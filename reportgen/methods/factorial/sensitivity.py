"""Sobol indices: the share of an outcome's variance that each factor causes alone, in pairs, and in all."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Scope, Tables
from reportgen.methods.factorial.numerics.anova import anova, with_intervals
from reportgen.methods.factorial.numerics.cells import CellMeans, cells_of, factorial, publishable, ratio
from reportgen.methods.factorial.numerics.design import Design
from reportgen.methods.factorial.numerics.emulated import emulated_indices
from reportgen.methods.factorial.numerics.emulator import best_emulator
from reportgen.methods.factorial.numerics.groups import groups_of
from reportgen.methods.factorial.numerics.indices import Indices
from reportgen.methods.factorial.numerics.saltelli import saltelli_blocks, saltelli_indices
from reportgen.methods.factorial.numerics.surrogate import predicted, squared_error
from reportgen.stats.arrays import Array

SURFACES, MOST_STEPS, WEAKEST_PAIR = 3, 30, 0.001
FEWEST_EMULATED = 10
CONSTANT = "The outcome does not vary on the grid."
UNPREDICTED = "There are no indices: the runs form no grid, and a surrogate model cannot predict them. Add more runs."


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


def _reached(cells: CellMeans) -> Reached:
    grid = cells.design.grid
    if (known := cells.n[grid.cells] > 0).all():
        return Reached([np.arange(size) for size in grid.shape], grid.cells)
    return Reached([np.flatnonzero(np.bincount(steps[known])) for steps in grid.steps], grid.cells[known])


@dataclass(frozen=True)
class Sensitivity:
    indices: Indices
    source: str
    """exact, saltelli or surrogate."""
    note: str = ""
    surrogate: str | None = None
    r2: float = np.nan
    filled: float = np.nan


def scope(context: Context) -> Scope:
    """Only the gaps in a grid need the study's own models."""
    if not context.factorial:
        return "outcome"
    cells = cells_of(context.data)
    return "model" if cells.design.grid.regular and _reached(cells).holes else "outcome"


def run(context: Context, options: NoOptions) -> Tables:
    cells = cells_of(context.data)
    design, reached = cells.design, _reached(cells)
    rng = context.rng("sensitivity", context.data.outcome.name)
    if not len(reached.cells) or not np.ptp(context.data.outcome.values):
        estimate = Sensitivity(Indices.unknown(len(reached.shape)), "exact", CONSTANT)
    elif reached.holes and not design.grid.regular:
        estimate = _off_the_grid(cells, reached, rng)
    else:
        estimate = _on_grid(context, cells, reached, rng)

    indices, source = estimate.indices, estimate.source
    n = cells.n[reached.cells].sum() if publishable(context, np.zeros(len(design), dtype=int)) else np.nan
    names = [design.factors[axis.factors[0]].name for axis in design.grid.axes]
    ranked = np.argsort(-indices.paired.estimate, kind="stable")
    pairs = pd.DataFrame(
        {
            "feature": pd.array([names[indices.pairs[k][0]] for k in ranked], dtype="str"),
            "other": pd.array([names[indices.pairs[k][1]] for k in ranked], dtype="str"),
            **{
                name: values[ranked]
                for name, values in zip(("estimate", "ci_low", "ci_high"), indices.paired, strict=True)
            },
            "source": source,
        }
    )
    whole = {"noise": indices.noise, "unexplained": indices.unexplained, "filled": estimate.filled, "r2": estimate.r2}
    whole_keys = {"source": source, "surrogate": estimate.surrogate, "note": estimate.note or None}
    tables = {
        "sensitivity": _factors_table(design, estimate, names).assign(n=n),
        "sensitivity_pairs": pairs,
        "sensitivity_variance": pd.DataFrame([whole | whole_keys]),
    }
    supported = [
        k for k in ranked[:SURFACES] if indices.paired.low[k] > 0 and indices.paired.estimate[k] >= WEAKEST_PAIR
    ]
    surfaces = [_surface(context, cells, *indices.pairs[k]) for k in supported]
    if shown := [surface for surface in surfaces if surface is not None]:
        tables["sensitivity_surface"] = pd.concat(shown)
    return tables


def _factors_table(design: Design, estimate: Sensitivity, names: list[str]) -> pd.DataFrame:
    indices, rows = estimate.indices, {}
    columns = {
        "first_order_uncorrected": np.full(len(names), np.nan) if indices.uncorrected is None else indices.uncorrected
    }
    for name, shares in (("first_order", indices.first), ("total", indices.total)):
        columns |= {name: shares.estimate, f"{name}_low": shares.low, f"{name}_high": shares.high}
    for i, axis in enumerate(design.grid.axes):
        about = {"group": names[i], "source": estimate.source}
        together = " For this factor and those that move with it, as one." if len(axis.factors) > 1 else ""
        numbers = {name: values[i] for name, values in columns.items()}
        rows[axis.factors[0]] = {
            "feature": names[i],
            **about,
            **numbers,
            "note": (estimate.note + together).strip() or None,
        }
        for j in axis.factors[1:]:
            note = f'Moves with "{names[i]}", whose row holds their joint indices.'
            rows[j] = {"feature": design.factors[j].name, **about, "note": note}
    return pd.DataFrame([rows[j] for j in sorted(rows)])


def _within(cells: CellMeans, reached: Reached) -> float:
    """The variance of the runs about their own combination's mean."""
    return 0.0 if cells.noise is None else float(np.mean(cells.noise[reached.cells] * (cells.n[reached.cells] - 1)))


def _off_the_grid(cells: CellMeans, reached: Reached, rng: np.random.Generator) -> Sensitivity:
    design, means, within = cells.design, cells.mean[reached.cells], _within(cells, reached)
    if (blocks := saltelli_blocks(design.codes)) and (indices := saltelli_indices(blocks, cells.mean, within, rng)):
        return Sensitivity(
            indices, "saltelli", "The runs are a Saltelli sample, so the indices come from the runs alone."
        )
    unknown = Sensitivity(Indices.unknown(len(reached.shape)), "surrogate", UNPREDICTED)
    if len(means) < FEWEST_EMULATED or not np.ptp(means):
        return unknown
    emulator = best_emulator(design, reached.cells, means, rng)
    unknown = replace(unknown, surrogate=emulator.name, r2=emulator.r2)
    if emulator.r2 <= 0:
        return unknown
    indices = emulated_indices(emulator, design, within / means.var(), rng)
    if cells.noise is not None:
        in_means = cells.noise[reached.cells].mean() / (means.var() + within)
        noise = within / (means.var() + within) + in_means
        indices = replace(indices, noise=noise, unexplained=max(indices.unexplained - in_means, 0))
    note = f"The runs form no grid, so the indices come from the best of three surrogates: {emulator.name}."
    return replace(unknown, indices=indices, note=note)


def _on_grid(context: Context, cells: CellMeans, reached: Reached, rng: np.random.Generator) -> Sensitivity:
    design, notes = cells.design, []
    means = _laid_out(cells, reached, cells.mean)
    errors = np.zeros(len(means)) if cells.noise is None else _laid_out(cells, reached, cells.noise)
    noise, within = np.nansum(errors) / len(means), _within(cells, reached)
    if reached.holes:
        holes = np.flatnonzero(np.isnan(means))
        strides = len(means) // np.cumprod(reached.shape)
        at = [kept[holes // stride % len(kept)] for kept, stride in zip(reached.steps, strides, strict=True)]
        means[holes], errors[holes] = predicted(context.fit, design, at), squared_error(context.fit, context.data)
        notes.append("Estimated with the surrogate model, which stands in for combinations that have no value.")
    if reached.shape != design.grid.shape:
        notes.append("Leaves out the levels at which the outcome is never reached.")
    indices = anova(means, reached.shape, noise, within)
    if np.isnan(indices.first.estimate).all():
        notes = [CONSTANT]
    df = int(cells.n[reached.cells].sum()) - len(reached.cells)
    indices = with_intervals(indices, means, reached.shape, errors, within, df, rng)
    if reached.holes:
        return Sensitivity(indices, "surrogate", " ".join(notes), filled=reached.holes / len(means))
    return Sensitivity(indices, "exact", " ".join(notes))


def _laid_out(cells: CellMeans, reached: Reached, values: Array) -> Array:
    """A value for each cell, in the order of the flattened grid, with NaN in its gaps."""
    grid = cells.design.grid
    # Sorted cells are already in the grid's order, unless some are missing or factors count as one.
    if not reached.holes and len(grid.axes) == len(cells.design.factors):
        return values[reached.cells]
    known, place = cells.n[grid.cells] > 0, np.zeros(len(reached.cells), dtype=np.intp)
    for kept, steps in zip(reached.steps, grid.steps, strict=True):
        place = place * len(kept) + np.searchsorted(kept, steps[known])
    whole = np.full(len(place) + reached.holes, np.nan)
    whole[place] = values[reached.cells]
    return whole


def _steps(design: Design, axis: int) -> tuple[Array, list[str]]:
    """Each on-grid cell's row or column in a heat map, and their names."""
    along = design.grid.axes[axis]
    if len(along.factors) > 1 and len(along) <= MOST_STEPS:
        texts = [design.factors[j].texts[row] for j, row in zip(along.factors, along.settings, strict=True)]
        telling = next(([each] for each in texts[:1] if len(set(each)) == len(along)), texts)
        return design.grid.steps[axis], [" / ".join(levels) for levels in zip(*telling, strict=True)]
    groups = groups_of(design, along.factors[0], MOST_STEPS)
    return groups.code[design.grid.cells], groups.texts


def _surface(context: Context, cells: CellMeans, i: int, j: int) -> pd.DataFrame | None:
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
    citation="Sobol IM (2001). Global sensitivity indices for nonlinear mathematical models and their Monte Carlo "
    "estimates. Mathematics and Computers in Simulation 55, 271-280.",
    run=run,
    tables={
        "sensitivity": "other",
        "sensitivity_pairs": "other",
        "sensitivity_variance": "other",
        "sensitivity_surface": "other",
    },
    describe=lambda options: (
        "First-order, pairwise and total Sobol indices are shares of the variance of all runs, with levels weighted "
        "equally. On a full grid they were computed exactly, by functional analysis of variance. With replicates, "
        "the simulation noise expected from each term's degrees of freedom was subtracted, the result floored at "
        "zero, and noise reported as its own share. Where a grid had gaps, the surrogate model filled them for this "
        "purpose only. The 95% intervals on a grid came from a parametric bootstrap of the noise and of the filled "
        "gaps. A Saltelli sample got Saltelli's and Jansen's estimators, with a bootstrap over its blocks. For other "
        "runs that formed no grid, a Gaussian process, gradient boosting and a random forest were cross-validated; the "
        "indices are those of the best, corrected by its held-out errors, and their intervals allow for those errors."
    ),
    scope=scope,
    applies=factorial,
)
