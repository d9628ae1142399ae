"""What a formula computes with: a column of any kind, held as floats."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from reportgen.data.columns.column import Column
from reportgen.data.columns.levels import Level
from reportgen.data.derive.dates import MICROSECONDS_A_DAY
from reportgen.data.numbers import numbers_among
from reportgen.data.readers.table import Cells
from reportgen.stats.arrays import Array, looked_up
from reportgen.study.formulas.language import ValueKind


@dataclass(frozen=True)
class Values:
    kind: ValueKind
    data: Array
    """NaN is missing. A condition is 0 or 1, a date counts days, and text is a key of `levels`."""
    levels: dict[float, Level] = field(default_factory=dict)
    ordered: bool = False
    """The order of the levels is meant, not alphabetical."""

    def take(self, index: Array) -> Values:
        return replace(self, data=self.data[index])

    def sized(self, size: int) -> Values:
        """A constant, repeated."""
        return replace(self, data=np.broadcast_to(self.data, size))


def formula_values(column: Column, cells: Cells) -> Values:
    """Levels that are numbers, or yes and no, count as those numbers."""
    if column.kind == "number":
        return Values("number", column.values)
    stored = [numbers_among([level.text if level.code is None else level.code]) for level in column.levels]
    truths = [level.truth for level in column.levels]
    if all(stored):
        keys = [numbers[0] for numbers in stored]
    else:
        keys = [] if None in truths else [float(bool(truth)) for truth in truths]
    coded = len(set(keys)) == len(column.levels)
    keys = keys if coded else [float(i) for i in range(len(column.levels))]
    data = looked_up(keys, column.values)
    return Values("coded" if coded else "text", data, dict(zip(keys, column.levels, strict=True)), bool(cells.order))


def as_cells(values: Values) -> Cells:
    data, missing = np.ascontiguousarray(values.data, float), np.isnan(values.data)
    if values.kind == "date":
        microseconds = np.rint(np.nan_to_num(data) * MICROSECONDS_A_DAY).astype(np.int64)
        return _computed(pa.array(microseconds, pa.timestamp("us"), mask=missing))
    if values.kind == "text":
        texts = [level.text for level in values.levels.values()]
        cells = _computed(pa.array(texts, pa.string()).take(pa.array(np.nan_to_num(data).astype(int), mask=missing)))
        return replace(cells, order=tuple(texts) if values.ordered else ())
    cells = _computed(pa.array(data + 0.0, mask=missing))  # adding 0 turns -0 into 0
    if values.kind == "truth":
        return replace(cells, value_labels={0: "no", 1: "yes"})
    labels: dict = {code: level.text for code, level in values.levels.items()}
    return replace(cells, value_labels=labels, order=tuple(labels))


def _computed(values: pa.Array) -> Cells:
    return Cells(pa.chunked_array([values]), computed=True)
