"""Calibration and threshold curves, from one set of gated bins, so that their differences are safe too."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context, Tables
from reportgen.methods.model.parts.curves import Block, stacked
from reportgen.methods.model.parts.losses import on_tested
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array

THRESHOLD_BINS, CALIBRATION_BINS = 50, 10
ROUND_THRESHOLDS = tuple(percent / 100 for percent in (1, 2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90))
"""Clinicians decide at these, so they are edges of the bins wherever the numbers of people allow."""
CALIBRATION = dict.fromkeys(["x", "estimate", "ci_low", "ci_high", "n"], "float")
THRESHOLDS = dict.fromkeys(
    ["x", "sensitivity", "specificity", "ppv", "npv", "net_benefit", "net_benefit_all", "flagged", "n"], "float"
)


def curves(context: Context, withheld: str | None) -> Tables:
    fit, risks = context.fit, context.data.outcome.kind.scoring.gives_risks
    calibration, thresholds = [], []
    if not withheld:
        count, edges = (THRESHOLD_BINS, ROUND_THRESHOLDS) if risks else (CALIBRATION_BINS, ())
        bins = context.gate.profile_of(fit.scored, fit.tested, count, edges)
        if bins.groups:
            calibration = _calibration(bins)
            thresholds = [_thresholds(bins)] if risks else []
    tables = {"performance_calibration": stacked(calibration, CALIBRATION).assign(basis=on_tested(context, ()))}
    if risks:
        tables["performance_thresholds"] = stacked(thresholds, THRESHOLDS).assign(basis=on_tested(context))
    return tables


def _calibration(bins: Profile) -> list[Block]:
    rows = np.array([sums.rows for sums in bins.sums])
    joined = ((rows.cumsum() - rows / 2) * CALIBRATION_BINS // rows.sum()).astype(int)
    entries, blocks = np.arange(len(bins.tally)), []
    for members in (np.flatnonzero(joined == each) for each in np.unique(joined)):
        part = bins.tally[np.concatenate([entries[bins.groups[i].entries] for i in members])]
        sums = part.sums()
        low, high = part.kind.intervals([sums])[0]
        x = np.average(part.x, weights=part.rows)
        blocks.append({"x": x, "estimate": [sums.mean], "ci_low": low, "ci_high": high, "n": sums.people})
    return blocks


def _thresholds(bins: Profile) -> Block:
    """A row is flagged if its prediction is above x. The first threshold flags everyone, and the last no one."""
    x = np.array([0, *np.clip([group.high for group in bins.groups[:-1]], 1e-12, 1 - 1e-12), 1])
    by_bin = np.array([(sums.weight, sums.total) for sums in bins.sums]).T
    flagged, found = (np.append(np.cumsum(counts[::-1])[::-1], 0) for counts in by_bin)
    rows, events, alarms = flagged[0], found[0], flagged - found
    harm, cleared = _ratio(x, 1 - x), rows - events - alarms
    return {
        "x": x,
        "sensitivity": _ratio(found, events),
        "specificity": _ratio(cleared, rows - events),
        "ppv": _ratio(found, flagged),
        "npv": _ratio(cleared, rows - flagged),
        "net_benefit": (found - alarms * np.nan_to_num(harm)) / rows,
        "net_benefit_all": (events - (rows - events) * harm) / rows,
        "flagged": flagged / rows,
        "n": bins.tally.people(),
    }


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)
