"""The series that outcomes are derived from, over time, for each level of each factor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.factorial.numerics.design import prepare
from reportgen.methods.factorial.numerics.levels import Factor
from reportgen.stats.arrays import Array

BAND = (0.1, 0.9)
MOST_LEVELS, BINS = 30, 4
MOST_FACTORS = 50


def run(context: Context, options: NoOptions) -> Tables:
    sweep = prepare(context.all_rows)
    design, parts = sweep.design, []
    for factor, codes in list(zip(design.factors, design.codes, strict=True))[:MOST_FACTORS]:
        for level, runs in _levels(factor, codes[np.asarray(sweep.cell)]):
            for series in sweep.series:
                keys = {"series": series.name, "feature": factor.name, "level": level, "x": series.times}
                parts.append(pd.DataFrame(keys | _over_time(series.values[runs])).query("n > 0"))
    return {"trajectories": pd.concat(parts, ignore_index=True)} if parts else {}


def _levels(factor: Factor, codes: Array) -> Iterator[tuple[str, Array]]:
    """Each level's runs. A number that was sampled, or has many levels, is cut into quarters."""
    if (
        not factor.feature.numeric
        or (len(factor) <= MOST_LEVELS and len(codes) >= 2 * len(factor))
        or len(factor) <= BINS
    ):
        yield from ((factor.texts[code], codes == code) for code in range(min(len(factor), MOST_LEVELS)))
        return
    values = factor.values[codes]
    quarter = np.searchsorted(np.nanquantile(values, np.arange(1, BINS) / BINS), values)
    for runs in ((quarter == each) & ~np.isnan(values) for each in range(BINS)):
        if runs.any():
            yield " to ".join(dict.fromkeys(f"{end:.4g}" for end in (values[runs].min(), values[runs].max()))), runs


def _over_time(values: Array) -> dict[str, Array]:
    """`values` is runs x times."""
    ordered, n = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    times = np.arange(values.shape[1])

    def quantile(share: float) -> Array:
        place = share * np.maximum(n - 1, 0)
        below, above = ordered[np.floor(place).astype(int), times], ordered[np.ceil(place).astype(int), times]
        return below + place % 1 * (above - below)

    mean = np.nansum(ordered, axis=0, dtype=float) / np.maximum(n, 1)
    return {"estimate": mean, "y_low": quantile(BAND[0]), "y_high": quantile(BAND[1]), "n": n}


METHOD = Method(
    name="trajectories",
    title="Trajectories",
    citation="Ramsay JO, Silverman BW (2005). Functional Data Analysis, 2nd edition. Springer.",
    run=run,
    tables={"trajectories": "other"},
    describe=lambda options: (
        "Each series that an outcome was derived from was averaged at each time, over the runs at each level of each "
        "factor. The spread of those runs is given by their 10th and 90th percentiles."
    ),
    scope="study",
    # The edge of a band is one run's value.
    applies=lambda context: bool(context.all_rows.series) and context.gate.is_off,
)
