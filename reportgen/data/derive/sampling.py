"""Each run's series at a few shared times, kept for the charts of trajectories."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from reportgen.data.derive.summaries import Groups
from reportgen.stats.arrays import Array
from reportgen.study.formulas.language import SUMMARIES
from reportgen.study.formulas.ordered import Formula
from reportgen.study.settings import Study

MOST_TIMES = 100
MOST_SERIES = 3


def summarised(study: Study, formulas: Mapping[str, Formula]) -> list[str]:
    """The columns whose summaries make the outcomes, the nearest to an outcome first."""
    waiting, names = [formulas[spec.column] for spec in study.outcomes if spec.column in formulas], {}
    for formula in waiting:
        calls = [node for node in formula.root.walk() if node.op in SUMMARIES and node.args]
        inside = dict.fromkeys(name for node in calls for name in node.args[0].columns)
        names |= inside
        waiting += [f for name, f in formula.earlier.items() if name not in inside and f not in waiting]
    return [name for name in names if name != study.data.series]


def shown_times(times: Array) -> Array:
    """Every so many steps, and the last."""
    return np.union1d(times[:: -(-len(times) // MOST_TIMES)], times[-1:])


def at_times(groups: Groups, values: Array, times: Array) -> Array:
    """Runs x times: the latest value up to each time. The rows are in order."""
    slot = np.searchsorted(times, groups.times)
    latest = np.flatnonzero((np.diff(groups.codes * (len(times) + 1) + slot, append=-1) != 0) & (slot < len(times)))
    rows = np.full((groups.size, len(times)), -1)
    rows[groups.codes[latest], slot[latest]] = latest
    rows = np.maximum.accumulate(rows, axis=1)
    recorded = (rows >= 0) & (times <= groups.highest(groups.times)[:, None])
    return np.where(recorded, values[rows], np.nan).astype(np.float32)
