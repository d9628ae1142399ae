"""Marginal-effect traces: one factor varies, all others are held fixed, and the simulated values are joined."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.factorial.numerics.cells import cells_of, factorial, publishable
from reportgen.methods.factorial.numerics.groups import held_columns
from reportgen.methods.factorial.numerics.levels import Factor
from reportgen.privacy.profile import TOO_FEW
from reportgen.stats.arrays import Array
from reportgen.study.section import Section

DENSITY_BINS = 32
MOST_POINTS = 100_000
CROWDED = 1000
"""Past this many points a page may not draw them all, and so needs their density."""
NO_TRACES = "No two runs differ in this factor alone."


class Options(Section):
    most: int = Field(default=2000, ge=1)
    """Past this many traces of a factor, a seeded sample is kept, with the density of all."""


def run(context: Context, options: Options) -> Tables:
    cells, allowed = cells_of(context.data), publishable(context)
    design, reached = cells.design, cells.n > 0
    edges = np.histogram_bin_edges([np.nanmin(cells.mean), np.nanmax(cells.mean)], DENSITY_BINS)
    height = ((np.where(reached, cells.mean, edges[0]) - edges[0]) * (DENSITY_BINS / np.ptp(edges))).astype(np.uint8)
    band = np.where(reached, np.minimum(height, DENSITY_BINS - 1), np.uint8(DENSITY_BINS))
    # The place after the last cell is where a trace's gaps, at -1, point.
    exists, everywhere = np.append(reached, False), reached.all()

    parts = defaultdict(list)
    counts: list[tuple[str, int, int, str | None, str | None]] = []
    for factor, codes, lines in zip(design.factors, design.codes, design.lines, strict=True):
        traces = np.arange(len(lines)) if everywhere else np.flatnonzero(exists.take(lines.cells).any(axis=0))
        if not (allowed and len(traces)):
            note, withheld = (None, TOO_FEW) if len(traces) else (NO_TRACES, None)
            counts.append((factor.name, len(traces), 0, note, withheld))
            continue
        kept, most = traces, min(options.most, MOST_POINTS // len(factor))
        if len(traces) > most:
            kept = np.sort(context.rng("traces", factor.name).choice(traces, most, replace=False))
        if len(traces) > most or len(traces) * len(factor) > CROWDED:
            parts["traces_density"].append(_density(factor, codes, band, edges))
        counts.append((factor.name, len(traces), len(kept), None, None))

        trace, level = np.nonzero(exists[lines.cells[:, kept].T])
        cell = lines.cells[level, kept[trace]]
        points = {"trace": kept[trace], "estimate": cells.mean[cell], "n": cells.n[cell]}
        parts["traces"].append(pd.DataFrame(factor.columns(level) | points))
        held = held_columns(design, lines.anchor[kept], lines.moving)
        parts["traces_held"].append(pd.DataFrame({"feature": factor.name, "trace": kept, **held}))

    empty = pd.DataFrame({**design.factors[0].columns(np.arange(0)), "trace": 0, "estimate": 0.0, "n": 0})
    return {
        "traces": empty,
        "traces_counts": pd.DataFrame(counts, columns=["feature", "traces", "kept", "note", "withheld"]),
        **{name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()},
    }


def _density(factor: Factor, codes: Array, bands: Array, edges: Array) -> pd.DataFrame:
    """At each level, the share of all combinations that lie in each band of the outcome."""
    places = codes.astype(np.uint16) * np.uint16(DENSITY_BINS + 1) + bands
    counts = np.bincount(places, minlength=len(factor) * (DENSITY_BINS + 1)).reshape(len(factor), -1)[:, :-1]
    level, band = np.nonzero(counts)
    total = counts.sum(axis=1)[level]
    shares = {"y_low": edges[band], "y_high": edges[band + 1], "estimate": counts[level, band] / total}
    return pd.DataFrame(factor.columns(level) | shares)


METHOD = Method(
    name="traces",
    title="Marginal-effect traces",
    citation="Goldstein A, Kapelner A, Bleich J, Pitkin E (2015). Peeking inside the black box: visualizing statistical"
    " learning with plots of individual conditional expectation. Journal of Computational and Graphical "
    "Statistics 24, 44–65.",
    run=run,
    tables={
        "traces": "other",
        "traces_held": "other",
        "traces_counts": "other",
        "traces_density": "other",
    },
    describe=lambda options: (
        "For each factor and outcome, every combination of the other factors gave one trace: the simulated values "
        "across that factor's levels, with replicates averaged and no model in between. A yes/no outcome was read as "
        f"its share of the replicates. Where a factor had more than {options.most:,} traces, a seeded sample was "
        "drawn over the density of all; statistics used every trace."
    ),
    options=Options,
    applies=factorial,
)
