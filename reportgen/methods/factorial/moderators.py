"""Why some traces trend while others stay flat: the other factor that best explains how their shapes differ."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.factorial.numerics.cells import cells_of, factorial, publishable, ratio
from reportgen.methods.factorial.numerics.grid import MOST_PAIRED
from reportgen.methods.factorial.numerics.groups import LevelGroups, groups_of
from reportgen.methods.factorial.numerics.shapes import FALSE_ALARMS, Shapes, shapes_of, shared_shape
from reportgen.methods.factorial.numerics.sums import sums_by
from reportgen.stats.arrays import Array
from reportgen.study.section import Section

MOST_LEVELS = 30
MOSTLY = 0.9
MATERIAL = 0.01
"""A moderator is named only if it accounts for this much of all the movement along the traces."""


class Options(Section):
    flat: float = Field(default=0.01, ge=0, lt=1)
    """A trace is flat if it moves by no more than this share of the outcome's range."""


@dataclass(frozen=True)
class Split:
    """A factor's traces, grouped by the levels of one other factor."""

    traces: Array
    flat: Array
    curves: Array
    """Levels x groups: each group's mean shape."""
    squares: float
    """The differences between traces that the groups explain."""
    df: int

    @property
    def swing(self) -> Array:
        return np.fmax.reduce(self.curves) - np.fmin.reduce(self.curves)

    @property
    def still(self) -> Array:
        """The groups in which the factor does next to nothing, while it does something in another."""
        swing, most = self.swing, np.nanmax(self.swing)
        return ((self.flat >= MOSTLY) & (swing < 0.1 * most)) | ((self.flat >= 0.5) & (swing < 0.02 * most))


def run(context: Context, options: Options) -> Tables:
    cells, detailed = cells_of(context.data), publishable(context)
    design, means = cells.design, cells.on_grid()
    spread = np.nan_to_num(np.fmax.reduce(means) - np.fmin.reduce(means))
    tolerance = max(options.flat * spread, 1e-12 * np.nanmax(np.abs(cells.mean)))
    groups = {j: groups_of(design, j, MOST_LEVELS) for j in range(min(len(design.factors), MOST_PAIRED))}
    axis_of = {j: axis.factors for axis in design.grid.axes for j in axis.factors}
    names = [factor.name for factor in design.factors]

    ranking, summary, levels = [], [], []
    for j, lines in enumerate(design.lines):
        if (shapes := shapes_of(cells, lines, tolerance)) is None:
            continue
        others = {k: each for k, each in groups.items() if k not in lines.moving}
        splits = dict(_splits(shapes, others, design.crossed))
        shares, named = _shares(shapes, splits, axis_of, tolerance)
        best = max(named, key=lambda k: shares[k], default=None)
        if best is not None:
            # Of factors that move together, the one with the fewest levels gives the plainest account.
            alike = [k for k in named if k in axis_of[best] and shares[k] >= MOSTLY * shares[best]]
            best = min(alike, key=lambda k: len(groups[k]))
        ranking += [(names[j], names[k], shares[k]) for k in sorted(shares, key=lambda k: -shares[k])]
        chosen = (None, np.nan) if best is None else (names[best], shares[best])
        summary.append((names[j], *chosen, shapes.flat.mean(), len(shapes.flat)))
        if best is not None and detailed:
            levels += [(names[j], names[best], *row) for row in _levels(shapes, splits[best], groups[best])]

    def table(rows: list[Any], **columns: Any) -> pd.DataFrame:
        kinds = {"feature": "str", "moderator": "str", **columns}
        return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)

    return {
        "moderators": table(ranking, estimate=float),
        "moderators_summary": table(summary, estimate=float, flat=float, traces=int),
        "moderators_levels": table(
            levels, moderator_level="str", effect="str", estimate=float, swing=float, flat=float, traces=int
        ),
    }


def _splits(shapes: Shapes, groups: dict[int, LevelGroups], crossed: bool) -> Iterator[tuple[int, Split]]:
    levels = len(shapes.residual)
    rows = [shapes.flat.astype(float), *shapes.residual, *(() if shapes.known is None else shapes.known)]
    for k, sums in zip(groups, sums_by(rows, list(groups.values()), shapes.anchor, crossed), strict=True):
        traces, flat, residual = sums[0], sums[1], sums[2 : 2 + levels]
        points = np.broadcast_to(traces, residual.shape) if shapes.known is None else sums[2 + levels :]
        if np.count_nonzero(traces) > 1:
            mean = ratio(residual, points)
            df = np.count_nonzero(points) - np.count_nonzero(traces) - np.count_nonzero(points.any(axis=1)) + 1
            curves = shapes.effect[:, None] + mean
            yield k, Split(traces, ratio(flat, traces), curves, np.nansum(mean * residual), max(int(df), 1))


def _shares(
    shapes: Shapes, splits: dict[int, Split], axis_of: dict[int, tuple[int, ...]], tolerance: float
) -> tuple[dict[int, float], list[int]]:
    """Each other factor's share of the differences between traces, and those whose share is worth naming."""
    from scipy.special import fdtrc

    differences = float(np.vdot(shapes.residual, shapes.residual))
    movement = differences + len(shapes.anchor) * shapes.effect.var() * len(shapes.effect)
    if differences <= 1e-18 * max(movement, shapes.residual.size * tolerance**2):
        return dict.fromkeys(splits, 0.0), []
    error, error_df = shapes.noise, shapes.noise_df
    if not error_df:
        # Without replicates, what no single factor explains is the yardstick for chance.
        leading = {axis_of[k]: splits[k] for k in sorted(splits, key=lambda k: splits[k].squares)}.values()
        error_df = shapes.df - sum(split.df for split in leading)
        error = max(differences - sum(split.squares for split in leading), 0) / error_df if error_df > 0 else 0

    shares, named = {}, []
    for k, split in splits.items():
        chance = error > 0 and fdtrc(split.df, error_df, split.squares / split.df / error) > FALSE_ALARMS / len(splits)
        explained = 0 if chance and shapes.noise else max(split.squares - split.df * shapes.noise, 0)
        shares[k] = min(explained / differences, 1.0)
        evident = not chance or (not shapes.noise and split.still.any() and split.traces[split.still].sum() > 1)
        if evident and explained >= MATERIAL * movement and np.nanmax(split.swing) > tolerance:
            named.append(k)
    return shares, named


def _levels(shapes: Shapes, split: Split, groups: LevelGroups) -> Iterator[tuple[object, ...]]:
    if shapes.known is not None:
        curves, group = split.curves.copy(), groups.code[shapes.anchor]
        for g in np.flatnonzero(split.traces):
            own = shared_shape(shapes.residual.compress(group == g, axis=1), shapes.known.compress(group == g, axis=1))
            curves[:, g] = np.where(np.isnan(curves[:, g]), np.nan, shapes.effect + own)
        split = replace(split, curves=curves)
    swing, still, noise = split.swing, split.still, np.zeros(len(groups))
    if shapes.variance is not None:
        noise = ratio(np.bincount(groups.code[shapes.anchor], shapes.variance, len(groups)), split.traces)
    for g in np.flatnonzero(split.traces):
        curve = split.curves[:, g][~np.isnan(split.curves[:, g])]
        nothing = swing[g] <= max(1e-9 * np.nanmax(swing), 5 * np.sqrt(noise[g] / split.traces[g]))
        effect = "some" if not still[g] else "none" if nothing else "slight"
        yield groups.texts[g], effect, curve[-1] - curve[0], swing[g], split.flat[g], split.traces[g]


METHOD = Method(
    name="moderators",
    title="Moderators",
    citation="Baron RM, Kenny DA (1986). The moderator-mediator variable distinction in social psychological research. "
    "Journal of Personality and Social Psychology 51, 1173-1182.",
    run=run,
    tables={
        "moderators": "other",
        "moderators_summary": "other",
        "moderators_levels": "other",
    },
    describe=lambda options: (
        f"A trace was called flat if it moved by no more than {100 * options.flat:g}% of the outcome's range, or by no "
        "more than its replicates' noise (F test at the 1% level). Traces were centred, and each other factor was "
        "ranked by the share of the differences between them that its levels explained, net of noise. The first "
        "was named as the moderator where its share exceeded chance."
    ),
    options=Options,
    applies=factorial,
)
