"""Which rows are one person's or one run's, and when each was recorded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.columns.levels import find_level
from reportgen.data.derive.inputs import Inputs
from reportgen.data.derive.remarks import Remark
from reportgen.data.derive.summaries import RowsById
from reportgen.data.ids import read_ids
from reportgen.data.readers import limits
from reportgen.data.readers.table import RawTable
from reportgen.data.selection import require
from reportgen.data.spelling import feature_table, toml_value
from reportgen.errors import InputError, quoted
from reportgen.stats.arrays import Array, looked_up
from reportgen.stats.ordering import combined
from reportgen.study.settings import Study

ROWS_AT_ONCE = 2_000_000
RUN_NUMBER = "[run number]"
"""BehaviorSpace's."""


@dataclass(frozen=True)
class Timeline:
    """The steps of the longest run."""

    times: Array
    dates: bool

    def outlasts(self, other: Timeline | None) -> bool:
        return other is None or (self.times[-1], len(self.times)) > (other.times[-1], len(other.times))


def id_column(study: Study, table: RawTable) -> str | None:
    if study.data.id:
        return study.data.id
    return RUN_NUMBER if study.factorial and study.collapses and RUN_NUMBER in table.columns else None


def grouped(inputs: Inputs) -> RowsById | None:
    """Ids are numbered in their own order, not that of the rows."""
    study, table = inputs.study, inputs.table
    name, time = id_column(study, table), _time(inputs)
    keys = [_sorted_ids(table, name, study.collapses)] if name else []
    if table.file is not None and study.collapses and (study.factorial or not name):
        keys.insert(0, table.file - table.file.min())
    if not study.collapses:
        if study.factorial and not keys:  # each row is a run
            keys = [np.arange(table.rows)]
        return _groups(keys, None) if keys else None
    if study.factorial and (not keys or (time is not None and _repeated_row(_groups(keys, time)) is not None)):
        keys += _factor_codes(inputs)  # replicates may be numbered afresh for each setting of the factors
    if not keys:
        key, unit = "series" if study.data.series else "collapse", "run" if study.factorial else "person"
        raise InputError(
            f"data.{key} makes one row for each {unit}, but nothing says whose each row of {table.source} is. "
            f'Under [data], set id = "..." to the column that identifies a {unit}.'
        )
    groups = _groups(keys, time)
    if study.factorial and time is not None and (row := _repeated_row(groups)) is not None:
        raise InputError(
            f'{table.where(row)} repeats a time that its run already has in "{study.data.series}". A run has one row '
            "for each time. If the file holds several runs, set data.id to the column that numbers them, and name "
            "the factors in data.features. If it holds several patches or groups, add them up first."
        )
    return groups


def _groups(keys: list[Array], time: Array | None) -> RowsById:
    codes = combined(keys)
    return RowsById(codes.astype(np.intp, copy=False), int(codes.max()) + 1, time)


def _sorted_ids(table: RawTable, name: str, required: bool) -> Array:
    require(table, "data.id", name)
    if (numbers := _counted_ids(table.columns[name].values)) is not None:
        occurs = np.zeros(numbers.max() + 1, bool)
        occurs[numbers] = True
        return (occurs.cumsum() - 1).take(numbers)
    codes, ids = read_ids(table, name)
    if (lacking := codes < 0).any() and required:
        raise InputError(
            f'{table.where(int(lacking.argmax()))}: "{name}" is empty, so it is unclear whose row this is. '
            "Fill it in, or delete the row."
        )
    occurs = np.zeros(len(ids) + 1, bool)
    occurs[codes] = True
    used = np.flatnonzero(occurs[:-1])
    texts = pa.table({"length": pc.utf8_length(ids.take(used)), "text": ids.take(used)})
    rank = np.zeros(len(ids) + 1, np.intp)
    rank[used[pc.sort_indices(texts, [("length", "ascending"), ("text", "ascending")])]] = np.arange(len(used))
    ranked = rank[codes]
    if lacking.any():
        ranked[lacking] = len(used) + np.arange(lacking.sum())
    return ranked


def _counted_ids(ids: pa.ChunkedArray) -> Array | None:
    """Plain whole numbers that lie close together, less the lowest. These are ranked without hashing their text."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        numbers = ids.cast(pa.int32())
        if not (numbers.null_count or pc.any(pc.starts_with(ids, "0")).as_py()):  # 007 is not 7
            low, high = pc.min_max(numbers).as_py().values()
            return numbers.to_numpy() - low if low > 0 and high - low < len(ids) else None
    return None


def _factor_codes(inputs: Inputs) -> list[Array]:
    names = [name for name in inputs.study.data.features if name in inputs.table.columns]
    return [np.unique(inputs[name].data, return_inverse=True)[1] for name in names if name != inputs.study.data.series]


def _repeated_row(groups: RowsById) -> int | None:
    if groups.in_order or len(groups.steps.time) == len(groups.codes):
        return None
    _, firsts = np.unique(groups.steps.of_row, return_index=True)
    return int(np.setdiff1d(np.arange(len(groups.codes)), firsts)[0])


def _time(inputs: Inputs) -> Array | None:
    study, table = inputs.study, inputs.table
    if not (name := study.data.series):
        return None
    if name in study.derive and name not in table.columns:
        raise InputError(
            f'data.series: "{name}" is made by a formula. Name the column of the table that it comes from.'
        )
    require(table, "data.series", name)
    values = inputs[name]
    time = _in_listed_order(inputs, name) if values.kind == "text" else values.data
    untimed = np.isnan(time)
    if untimed.all() or (study.factorial and untimed.any()):
        raise InputError(
            f'{table.where(int(untimed.argmax()))}: "{name}" holds no time. Fill it in, or delete the row.'
        )
    after = ". Such rows count in first and last only where no dated row has a value, and not in durations or areas."
    inputs.count(Remark(f'"{name}" holds no time in', "row", after), untimed)
    return time


def _in_listed_order(inputs: Inputs, name: str) -> Array:
    """Visits that have names go in the order of their levels."""
    values, spec = inputs[name], inputs.study.feature(name)
    levels = list(values.levels.values())
    listed = [find_level(levels, value) for value in spec.levels or ()]
    if values.ordered and not listed:
        return values.data
    if unlisted := [level.text for i, level in enumerate(levels) if i not in listed]:
        raise InputError(
            f'data.series: "{name}" holds names, such as {quoted(unlisted, 3)}, whose place in time is not known. '
            f"List them all in order under {feature_table(name)}, as in levels = "
            f"{toml_value([level.text for level in levels[:6]])}."
        )
    return looked_up([listed.index(i) for i in range(len(levels))], values.data)


def longest(groups: RowsById, dates: bool) -> Timeline:
    ends, steps = groups.highest(groups.times), np.bincount(groups.codes)
    run = np.lexsort((steps, ends))[-1]
    return Timeline(np.sort(groups.times[groups.codes == run]), dates)


def completed(table: RawTable, groups: RowsById, timeline: Timeline) -> Iterator[tuple[RawTable, RowsById]]:
    """The runs, some at a time, each in time order. One that stops early keeps its last row to the end."""
    steps = np.bincount(groups.codes)
    ends = groups.highest(groups.times)
    resumes = np.searchsorted(timeline.times, ends, side="right")
    sizes = steps + len(timeline.times) - resumes
    if groups.in_order and sizes.sum() == table.rows:
        yield table, groups
        return
    if sizes.sum() > limits.MAX_CELLS:
        raise InputError(
            f"{table.source}: with each run carried on to the end of the longest, the series would be over the limit "
            f"of {limits.MAX_CELLS:,} rows. Save fewer steps, or remove the runs that are far longer than the rest."
        )
    order, first_rows = np.argsort(groups.steps.of_row), np.cumsum(steps) - steps
    bounds = np.flatnonzero(np.diff(np.cumsum(sizes) // ROWS_AT_ONCE)) + 1
    for runs in np.split(np.arange(groups.size), bounds):
        run = np.repeat(runs, sizes[runs])
        step = np.arange(len(run)) - np.repeat(np.cumsum(sizes[runs]) - sizes[runs], sizes[runs])
        beyond = step - steps[run]
        rows = order[first_rows[run] + np.minimum(step, steps[run] - 1)]
        time = np.where(beyond < 0, groups.times[rows], timeline.times[(resumes[run] + beyond).clip(min=0)])
        yield table.take(rows), replace(groups, codes=run - runs[0], size=len(runs), time=time)
