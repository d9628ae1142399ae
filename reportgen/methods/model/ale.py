"""Accumulated local effects: small steps in a feature, each taken only by rows that lie there, summed up."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import tee

import numpy as np

from reportgen.engine.model import Change
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.curves import CURVE, CurveOptions, grids_of, located, stacked
from reportgen.methods.model.parts.reliance import curve_features, ranking_for_curves
from reportgen.methods.model.parts.sample import SAMPLED, HeldOut, affordable_rows, held_out_sample
from reportgen.privacy.gate import Gate
from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Moves:
    """Step s goes from `points[s]` to `points[s + 1]`."""

    j: int
    points: Array
    taken: Array
    """(rows, 1 or 2): the consecutive steps that each row takes, or -1."""
    values: Array
    """(rows, 2 or 3): the points at their ends."""


def run(context: Context, options: CurveOptions) -> Tables:
    gate = context.gate
    grids = grids_of(gate, curve_features(context), options.points)
    answers = 2 * int(context.fit.used[list(grids)].sum())
    sample = held_out_sample(context, "ale", options.rows or affordable_rows(context.fit, answers))

    def planned(j: int, grid: Array) -> Moves:
        return (_intervals if context.data.features[j].numeric else _levels)(sample, j, grid, gate)

    asked, kept = tee(steps for j, grid in grids.items() if len((steps := planned(j, grid)).points) > 1)
    changes, blocks = (Change((steps.j,), steps.values[:, :, None]) for steps in asked), []
    for steps, predictions in zip(kept, sample.what_if(changes), strict=True):
        taking, feature = steps.taken >= 0, context.data.features[steps.j]
        weights = np.broadcast_to(1.0 if sample.weights is None else sample.weights[:, None], taking.shape)[taking]
        taken = steps.taken[taking]
        effects = np.bincount(taken, weights * np.diff(predictions)[taking]) / np.bincount(taken, weights)
        order = np.argsort(steps.points)
        points, curve = steps.points[order], np.append(0, effects.cumsum())[order]
        estimate = curve - _centre(sample, steps.j, points, curve, gate)
        blocks.append(located(feature, points) | {"estimate": estimate, "n": sample.people})
    return {"ale": stacked(blocks, CURVE)}


def _intervals(sample: HeldOut, j: int, grid: Array, gate: Gate) -> Moves:
    """Intervals are closed on the right, and joined until each holds enough people. The outer ones take the tails."""
    x = sample.column(j)
    measured = ~np.isnan(x)
    interval = np.where(measured, np.searchsorted(grid[1:-1], x), np.nan)
    points = grid[gate.joined(interval, sample.index, len(grid) - 1)]
    step = np.searchsorted(points[1:-1], x)[:, None]
    values = np.where(measured[:, None], points.take(step + np.arange(2), mode="clip"), np.nan)
    return Moves(j, points, np.where(measured[:, None], step, -1), values)


def _levels(sample: HeldOut, j: int, grid: Array, gate: Gate) -> Moves:
    """Levels line up by their rows' mean prediction, and each row steps to the levels on either side of its own."""
    x, count = sample.column(j), len(sample.data.features[j].levels)
    code = np.nan_to_num(x, nan=-1).astype(int)
    codes = np.intersect1d(grid, gate.common(x, sample.index)).astype(int)
    total, rows = (np.bincount(code + 1, weights, count + 1)[codes + 1] for weights in (sample.predictions, None))
    codes = codes[np.argsort(total / rows, kind="stable")]
    place = np.full(count + 1, -2)
    place[codes] = np.arange(len(codes))
    around = place[code][:, None] + np.arange(-1, 2)
    exists = (around >= 0) & (around < len(codes))
    values = np.where(exists, np.append(codes, 0).take(around, mode="clip"), x[:, None])
    return Moves(j, codes.astype(float), np.where(exists[:, :-1] & exists[:, 1:], around[:, :-1], -1), values)


def _centre(sample: HeldOut, j: int, points: Array, curve: Array, gate: Gate) -> float:
    """The curve's mean over the rows, rounded: with few values, the exact mean could be solved for their counts."""
    x = sample.column(j)
    on_curve = ~np.isnan(x) if sample.data.features[j].numeric else np.isin(x, points)
    weights = None if sample.weights is None else sample.weights[on_curve]
    centre = float(np.average(np.interp(x[on_curve], points, curve), weights=weights))
    return gate.coarse(centre, np.ptp(curve) / sample.data.people(sample.index[on_curve]))


METHOD = Method(
    name="ale",
    title="Accumulated local effects",
    citation=(
        "Apley DW, Zhu J (2020). Visualizing the effects of predictor variables in black box supervised learning "
        "models. Journal of the Royal Statistical Society B 82, 1059–1086."
    ),
    run=run,
    tables={"ale": "curve"},
    describe=lambda options: (
        f"Each number was cut at up to {options.points} quantiles. Held-out rows were moved from the lower to the "
        "upper end of their own interval, and the mean changes in prediction were accumulated and centred on zero. "
        "Levels were ordered by their mean prediction, and rows were moved to the neighbouring levels. No row goes far "
        f"from its own value, so the curve stays sound where features are correlated. {SAMPLED}"
    ),
    scope="model",
    weights=True,
    options=CurveOptions,
    uses=ranking_for_curves,
)
