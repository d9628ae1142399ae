"""The horizontal axis that all of a feature's curves share, with its histogram."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.results.report import Report, Variable, per_report
from reportgen.site.charts.axes import span
from reportgen.site.charts.chart import Columns

SKEWED = 5
"""How many times longer than the lower half the upper half must be to call for a log axis."""


@dataclass(frozen=True)
class FeatureAxis:
    title: str
    log: bool
    domain: list[float] | None
    strip: Columns

    @property
    def settings(self) -> dict[str, Any]:
        return {"x_title": self.title, "log": self.log, "x_domain": self.domain}


@per_report
def feature_axis(report: Report, outcome: Variable, feature: Variable) -> FeatureAxis:
    bins = report.rows("risk_curves", outcome=outcome.name, feature=feature.name)
    bins = bins.where(~np.isnan(bins["x"]))
    asked = report.settings(feature.name).get("scale")
    if len(bins) < 2:
        return FeatureAxis(feature.title, False, None, {})
    x, low, high, n = bins["x"], bins["x_low"].copy(), bins["x_high"].copy(), bins["n"]
    middle = np.median(x)
    skewed = high[-1] - middle > SKEWED * (middle - low[0]) and high[-1] > 10 * low[0]
    log = bool(low[0] > 0 and (skewed if asked is None else asked == "log"))
    scale, unscale = (np.log, np.exp) if log else (np.asarray, np.asarray)
    x, low, high = scale(x), scale(low), scale(high)
    # A long thin tail would squash the rest, so the axis stops a little beyond the outer bins' medians.
    reach = 0.35 * (x[-1] - x[0])
    ends = max(low[0], x[0] - reach), min(high[-1], x[-1] + reach)

    if np.array_equal(x[:-1], high[:-1]):  # whole numbers, each a bin of its own
        half = 0.3 * np.diff(x).min()
        low, high, height = x - half, x + half, n
    else:
        spike = high - low <= 0
        low[spike] -= 0.01 * (ends[1] - ends[0])
        density = n / (high - low)
        height = np.minimum(density, np.nanmax(density[~spike], initial=0) * (1.5 if spike.any() else 1))
    # An outer bin that is one value has a bar on both sides of it.
    bars = [edge for edge, centre, end in ((low[0], x[0], ends[0]), (high[-1], x[-1], ends[1])) if centre == end]
    domain = unscale(span([*ends, *bars], pad=0.02, cross_zero=True))
    shown = ~np.isnan(height)
    tallest = np.nanmax(height, initial=0) or 1
    strip = {"x": unscale(low[shown]), "x2": unscale(high[shown]), "height": height[shown] / tallest}
    return FeatureAxis(f"{feature.title}, log scale" if log else feature.title, log, domain.tolist(), strip)
