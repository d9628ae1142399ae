"""Each run's series at a few shared times, kept for the charts of trajectories."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from reportgen.data.derive.summaries import RowsById
from reportgen.stats.arrays import Array
from reportgen.study.formulas.language import SUMMARIES
from reportgen.study.formulas.ordered import Formula
from reportgen.study.settings import Study

MOST_TIMES, FEWEST_TIMES = 500, 60
MOST_VALUES = 4_000_000
"""Of one series. With more runs, fewer times are kept."""
MOST_SERIES = 3


def summarised(study: Study, formulas: Mapping[str, Formula]) -> list[str]:
    """The columns whose summaries make the outcomes, the nearest to an outcome first."""
    waiting = [formulas[spec.column] for spec in study.outcomes if spec.column in formulas]
    names: dict[str, None] = {}
    for formula in waiting:
        calls = [node for node in formula.root.walk() if node.op in SUMMARIES and node.args]
        inside = dict.fromkeys(name for node in calls for name in node.args[0].columns)
        names |= inside
        waiting += [f for name, f in formula.earlier.items() if name not in inside and f not in waiting]
    return [name for name in names if name != study.data.series]


@dataclass
class Samples:
    times: Array
    parts: dict[str, list[Array]] = field(default_factory=dict)
    """For each series, each batch's runs x times."""

    @classmethod
    def along(cls, times: Array) -> Samples:
        return cls(times[_every(-(-len(times) // MOST_TIMES), len(times))])

    def add(self, groups: RowsById, series: Mapping[str, Array]) -> None:
        runs = groups.size + sum(map(len, next(iter(self.parts.values()), [])))
        while runs * len(self.times) > MOST_VALUES and len(self.times) > FEWEST_TIMES:
            kept = _every(2, len(self.times))
            self.times = self.times[kept]
            self.parts = {name: [part[:, kept] for part in parts] for name, parts in self.parts.items()}
        rows = _rows_at(groups, self.times)
        for name, values in series.items():
            self.parts.setdefault(name, []).append(np.where(rows >= 0, values[rows], np.nan).astype(np.float32))


def _every(stride: int, size: int) -> Array:
    """Every so many positions, and the last."""
    return np.union1d(np.arange(0, size, stride), [size - 1])


def _rows_at(groups: RowsById, times: Array) -> Array:
    """Runs x times: the latest row up to each time, or -1 outside the run. The rows are in order."""
    if len(groups.codes) == groups.size * len(times) and (groups.times.reshape(groups.size, -1) == times).all():
        return np.arange(len(groups.codes)).reshape(groups.size, -1)
    slot = np.searchsorted(times, groups.times)
    latest = np.flatnonzero((np.diff(groups.codes * (len(times) + 1) + slot, append=-1) != 0) & (slot < len(times)))
    rows = np.full((groups.size, len(times)), -1)
    rows[groups.codes[latest], slot[latest]] = latest
    return np.where(times <= groups.highest(groups.times)[:, None], np.maximum.accumulate(rows, axis=1), -1)
