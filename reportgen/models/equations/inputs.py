"""How a regression or an additive model sees the features. All of it is learnt from the training rows alone.

The additive model's splines are straight between their knots, so that a reader can follow them by hand.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from reportgen.data.dataset import Dataset, Feature
from reportgen.engine.encoding import Encoding, lines
from reportgen.stats.arrays import Array

LEAST_MISSING = 10
"""With fewer rows than this, a missing value has no coefficient: it counts as the median, or the reference."""
MOST_STRETCHES, MOST_BENDS = 10, 500
ROWS_PER_STRETCH, ROWS_PER_KNOT = 25, 20
OUTER_SHARE, OUTER_ROWS = 0.005, 5
"""The outer knots leave this share of the rows beyond them, and this many at least."""


@dataclass
class EncodingBuilder:
    parts: list[Array] = field(default_factory=list)
    tables: dict[int, Array] = field(default_factory=dict)
    curves: dict[int, tuple[Array, Array]] = field(default_factory=dict)
    group: list[int] = field(default_factory=list)
    """Inputs that share a penalty. Lines and levels are group 0, and each feature's bends are another."""

    @property
    def encoding(self) -> Encoding:
        return Encoding(np.concatenate([lines(np.empty(0, np.intp)), *self.parts]), self.tables, self.curves)

    def add(self, j: int, group: int = 0, **line: float) -> int:
        self.parts.append(lines(np.array([j]), **line))
        self.group.append(group)
        return len(self.group) - 1

    def add_levels(self, j: int, feature: Feature, codes: Array, every: bool) -> None:
        """A level that these rows lack counts as the reference."""
        present = np.unique(codes).astype(int).tolist()
        reference = feature.reference if feature.reference in present else present[0]
        for code in present if len(present) > 1 else ():
            if code != reference or (every and len(present) > 2):
                table = (np.arange(len(feature.levels)) == code) - float(code == reference)
                self.tables[self.add(j, slope=0, fill=0)] = table

    def add_number(self, j: int, x: Array, knots: Array) -> None:
        median = np.median(x)
        if len(knots) < 3:
            self.add(j, centre=median, slope=1 / x.std(), fill=0)
            return
        # A bend's coefficient is a change of slope times the knots' spacing there: a second difference.
        gaps, bends = np.diff(knots), max(self.group, default=0) + 1
        shapes = [(0, knots / np.clip(x, knots[0], knots[-1]).std())]
        for knot, gap in zip(knots[1:-1], np.sqrt(gaps[:-1] * gaps[1:]), strict=True):
            shapes.append((bends, np.maximum((knots - knot) * (1 if knot >= median else -1), 0) / gap))
        for group, values in shapes:
            self.curves[self.add(j, group, slope=0, fill=0)] = knots, values - np.interp(median, knots, values)


def inputs_of(data: Dataset, rows: Array, columns: Array, smooth: bool) -> EncodingBuilder:
    inputs = EncodingBuilder()
    numbers = sum(data.features[j].numeric for j in columns)
    stretches = min(MOST_STRETCHES, max(MOST_BENDS // max(numbers, 1), 3)) if smooth else 1
    for j in columns.tolist():
        feature, x = data.features[j], data.column(j)[rows]
        known = x[~np.isnan(x)]
        if not len(known):
            continue
        if not feature.numeric:
            inputs.add_levels(j, feature, known, every=smooth)
        elif np.ptp(known):
            inputs.add_number(j, known, _knots(known, stretches))
        if len(x) - len(known) >= LEAST_MISSING:
            inputs.add(j, slope=0, fill=1)
    return inputs


def _knots(x: Array, most: int) -> Array:
    if (stretches := min(most, len(x) // ROWS_PER_STRETCH)) < 2:
        return np.empty(0)
    outer = max(OUTER_SHARE, OUTER_ROWS / len(x))
    knots = np.unique(np.quantile(x, np.linspace(outer, 1 - outer, stretches + 1), method="nearest"))
    # Among tied values, a knot can fall on one that few rows have, and would then fit those rows alone.
    while len(knots) > 2:
        ends = np.r_[-np.inf, knots, np.inf]
        near = ((x > ends[:-2, None]) & (x < ends[2:, None])).sum(axis=1)
        if near.min() >= ROWS_PER_KNOT:
            break
        knots = np.delete(knots, np.clip(near.argmin(), 1, len(knots) - 2))
    return knots
