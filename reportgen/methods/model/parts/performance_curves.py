"""Calibration and threshold curves, from one set of gated bins, so that their differences are safe too."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context, Tables
from reportgen.methods.model.parts.curves import Block, stacked
from reportgen.methods.model.parts.losses import on_tested
from reportgen.methods.model.parts.sample import held_out_target
from reportgen.outcomes.scoring import Target
from reportgen.outcomes.tally import Tally
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array, tail_sums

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
            thresholds = [_thresholds(bins, held_out_target(context))] if risks else []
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
        if not sums.weight:  # no one in it is followed to the horizon
            continue
        counted = part.kind.averaged(part)
        x = np.average(counted.x, weights=counted.weight) if len(counted) else np.nan
        blocks.append({"x": x, "estimate": [sums.mean], "ci_low": low, "ci_high": high, "n": sums.people})
    return blocks


def _thresholds(bins: Profile, target: Target) -> Block:
    """A row is flagged if its prediction is above x. The first threshold flags everyone, and the last no one."""
    x = np.array([0, *np.clip([group.high for group in bins.groups[:-1]], 1e-12, 1 - 1e-12), 1])
    by_bin = np.array([_bin_totals(bins.tally[group.entries], target) for group in bins.groups]).T
    people, flagged, caught = (np.append(tail_sums(counts), 0) for counts in by_bin)
    rows, events, alarms = flagged[0], caught[0], flagged - caught
    harm, cleared = _ratio(x, 1 - x), rows - events - alarms
    return {
        "x": x,
        "sensitivity": _ratio(caught, events),
        "specificity": _ratio(cleared, rows - events),
        "ppv": _ratio(caught, flagged),
        "npv": _ratio(cleared, rows - flagged),
        "net_benefit": (caught - alarms * np.nan_to_num(harm)) / rows,
        "net_benefit_all": (events - (rows - events) * harm) / rows,
        "flagged": people / people[0],
        "n": bins.tally.people(),
    }


def _bin_totals(part: Tally, target: Target) -> tuple[float, float, float]:
    """What its rows weigh; the same, allowing for censoring; and the part of that with the event."""
    if part.index is None or target.weights is None:
        return part.size, part.size, part.total.sum()
    weights = target.weights[part.index]
    return part.weight.sum(), weights.sum(), weights @ target.y[part.index]


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)
