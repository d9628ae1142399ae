"""One pass over the rows, which gives a row for each id. Only the present batch of rows is ever held."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from reportgen.data.derive import sampling
from reportgen.data.derive.collapse import differing_row, one_cell_each
from reportgen.data.derive.columns import derived_cells
from reportgen.data.derive.controls import Controls
from reportgen.data.derive.dictionary import Dictionary
from reportgen.data.derive.evaluation import Derived
from reportgen.data.derive.inputs import Inputs
from reportgen.data.derive.remarks import Remark, Remarks
from reportgen.data.derive.runs import Timeline, completed, grouped, id_column, longest
from reportgen.data.derive.summaries import RowsById
from reportgen.data.derive.values import Values, as_cells
from reportgen.data.filters import passing_rows
from reportgen.data.readers.files import stacked
from reportgen.data.readers.table import Cells, RawTable
from reportgen.data.selection import require
from reportgen.data.spelling import toml_key, toml_value
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.formulas.ordered import Formula
from reportgen.study.settings import Keep, Study

VARIES = "It has several values for one id, and is not summarised."
CHANGES = "It changes within a run."


@dataclass
class Summariser:
    study: Study
    formulas: Mapping[str, Formula]
    dictionary: Dictionary
    controls: Controls
    timeline: Timeline | None = None
    outdated: bool = False
    """A longer run turned up after others had been summarised."""
    remarks: Remarks = field(default_factory=Remarks)
    rows_read: int = 0
    ids_read: int = 0
    row_filters: list[Keep] | None = None
    """Those of data.keep that pick among an id's rows. The rest pick ids."""
    criteria: list[str] = field(default_factory=list)
    """The words for the rows that those drop."""
    varying: set[str] = field(default_factory=set)
    spans: list[Array] = field(default_factory=list)
    """For each batch, its runs' first and last times."""
    samples: sampling.Samples | None = None
    parts: list[RawTable] = field(default_factory=list)

    def add(self, table: RawTable) -> None:
        inputs = Inputs(self.study, table, None, Remarks())
        groups = grouped(inputs)
        assert groups is not None
        self.remarks.add(inputs.remarks)
        self.rows_read += table.rows
        self.ids_read += groups.size
        if not (self.study.factorial and (series := self.study.data.series)):
            self._summarise(table, groups)
            return
        if inputs[series].kind == "text":
            raise InputError(f'data.series: a run\'s times are numbers or dates, which "{series}" does not hold.')
        if (timeline := longest(groups, inputs[series].kind == "date")).outlasts(self.timeline):
            self.timeline, self.outdated = timeline, self.ids_read > groups.size
        assert self.timeline is not None
        self.spans.append(np.stack([groups.lowest(groups.times), groups.highest(groups.times)], axis=1))
        for part, runs in completed(table, groups, self.timeline):
            if part is not table:
                times = as_cells(Values("date" if self.timeline.dates else "number", runs.times))
                part.columns[series] = replace(part.columns[series], values=times.values, computed=True)
            self._summarise(part, runs)

    def table(self) -> RawTable:
        """A column that varies keeps its place, with the reason in place of its values."""
        if not self.parts:
            raise InputError(
                f'data.keep: no row passes the filter on "{(self.row_filters or [])[0].column}". Widen it.'
            )
        whole = stacked(self.parts)
        nothing = pa.chunked_array([pa.nulls(whole.rows, pa.float64())])
        reason = CHANGES if self.study.factorial else VARIES
        columns = {
            name: replace(cells, values=nothing, left_out=cells.left_out or reason) if name in self.varying else cells
            for name, cells in whole.columns.items()
        }
        return replace(whole, columns=columns, format=self.parts[0].format)

    def _derived(self, table: RawTable, groups: RowsById, names: set[str] | None = None) -> Derived:
        derived = Derived(Inputs(self.study, table, groups.codes, Remarks()), groups, self.controls)
        derived.compute(formula for name, formula in self.formulas.items() if names is None or name in names)
        return derived

    def _summarise(self, table: RawTable, groups: RowsById) -> None:
        if (rows := self._kept_rows(table, groups)) is not None:
            if not len(rows):
                return
            table, groups = table.take(rows), groups.take(rows)
        self.controls.first_run = sum(part.rows for part in self.parts)
        derived = self._derived(table, groups)
        self.remarks.add(derived.inputs.remarks)
        self._sample(derived, groups)

        columns: dict[str, Cells | None] = {}
        for name, cells in table.columns.items():
            if name == id_column(self.study, table):
                columns[name] = replace(cells, values=cells.values.take(groups.one_row))
            else:
                skipped = name in self.varying or name in self.formulas
                columns[name] = None if skipped else one_cell_each(self.study, table, name, groups)
        for name, formula in self.formulas.items():
            columns[name] = None
            if name in derived.by_id:
                columns[name] = derived_cells(self.study, formula, derived.by_id[name], table.columns, self.dictionary)
        for name in (name for name, cells in columns.items() if cells is None and name not in self.varying):
            self._check_not_needed(name, table, groups)
            self.varying.add(name)

        nothing = pa.chunked_array([pa.nulls(groups.size, pa.float64())])
        filled = {
            name: cells or replace(table.columns.get(name, Cells(nothing)), values=nothing)
            for name, cells in columns.items()
        }
        self.parts.append(replace(replace(table, columns={}).take(groups.one_row), columns=filled))

    def _kept_rows(self, table: RawTable, groups: RowsById) -> Array | None:
        """Filters on what differs among an id's rows come before the summaries."""
        keeps = self.study.data.keep if self.row_filters is None else self.row_filters
        on_rows = {name: f for name, f in self.formulas.items() if not f.summaries and "baseline" not in f.functions}
        wanted = {keep.column for keep in keeps} & on_rows.keys()
        derived = self._derived(table, groups, wanted.union(*(on_rows[name].sources for name in wanted)) & set(on_rows))
        if self.row_filters is None:
            self.row_filters = [keep for keep in keeps if self._picks_rows(keep.column, derived, groups)]
        if not self.row_filters:
            return None
        made = {name: as_cells(values) for name, values in derived.by_row.items()}
        filtered = replace(table, columns=table.columns | made)
        tests = [passing_rows(self.study, filtered, keep) for keep in self.row_filters]
        kept, self.criteria = reduce(np.logical_and, (rows for rows, _ in tests)), [words for _, words in tests]
        remarks = Remarks()
        inputs = Inputs(self.study, table, groups.codes, remarks)
        inputs.count(Remark("Before the summaries, data.keep drops", "row", "."), ~kept)
        self.remarks.add(remarks)
        return np.flatnonzero(kept)

    def _picks_rows(self, name: str, derived: Derived, groups: RowsById) -> bool:
        if name in self.formulas:
            return name in derived.by_row and name not in derived.by_id
        table = derived.inputs.table
        require(table, "data.keep", name)
        return name == self.study.data.series or one_cell_each(self.study, table, name, groups) is None

    def _check_not_needed(self, name: str, table: RawTable, groups: RowsById) -> None:
        picks_ids = {keep.column for keep in self.study.data.keep if keep not in (self.row_filters or [])}
        if name not in self.study.reserved_columns | picks_ids | {self.study.data.order}:
            return
        unit = "run" if self.study.factorial else "id"
        if name in self.formulas:
            raise InputError(
                f'[derive] "{name}" has several values for one {unit}, but the study needs one. '
                "Put its formula in a summary, such as max(...), last(...) or any(...)."
            )
        column = name if name.isidentifier() else f"col({toml_value(name)})"
        example = f"{toml_key(name)} = " + toml_value(f"{'last' if self.study.data.series else 'max'}({column})")
        raise InputError(
            f'{table.where(differing_row(self.study, table, name, groups))}: "{name}" has several values for one '
            f"{unit}, but the study needs one. Say which under [derive], as in {example}."
        )

    def _sample(self, derived: Derived, groups: RowsById) -> None:
        if self.timeline is None:
            return
        if self.samples is None:
            self.samples = sampling.Samples.along(self.timeline.times)
            names = sampling.summarised(self.study, self.formulas)
            names = [name for name in names if self._series(derived, name).kind in ("number", "truth", "coded")]
            # What is constant in this batch may yet change in the next.
            names.sort(key=lambda name: groups.single(self._series(derived, name).data) is not None)
            self.samples.parts = {name: [] for name in names[: sampling.MOST_SERIES]}
        self.samples.add(groups, {name: self._series(derived, name).data for name in self.samples.parts})

    def _series(self, derived: Derived, name: str) -> Values:
        """A summary may have taken the name of the column that it summarises."""
        if name in derived.by_row or name not in derived.inputs.table.columns:
            return derived.on_rows(name)
        return derived.inputs[name]
