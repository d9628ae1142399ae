"""A table's columns as formulas see them, each typed once."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.data.columns.column import read_column
from reportgen.data.dataset import Notice
from reportgen.data.derive.dates import read_dates
from reportgen.data.derive.remarks import Remark, Remarks
from reportgen.data.derive.values import Values, formula_values
from reportgen.data.readers.table import RawTable
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_MANY_ROWS = 1_000_000


class Inputs:
    def __init__(self, study: Study, table: RawTable, ids: Array | None, remarks: Remarks) -> None:
        self.study, self.table, self.ids, self.remarks = study, table, ids, remarks
        self._typed: dict[str, Values] = {}

    def __getitem__(self, name: str) -> Values:
        if name not in self._typed:
            self._typed[name] = self._read(name)
        return self._typed[name]

    def count(self, remark: Remark, rows: Array) -> None:
        if count := int(rows.sum()):
            self.remarks.count(remark, count, count if self.ids is None else len(np.unique(self.ids[rows])))

    def _read(self, name: str) -> Values:
        column = read_column(self.study, self.table, name)
        if column.kind == "date":
            return self._dates(name)
        if column.kind == "text":
            column = read_column(self.study, self.table, name, keep_text=True)
        self.remarks.note(*column.notices)
        cells = self.table.columns[name]
        values = formula_values(column, cells)
        plain = values.kind == "number" and cells.values.type == pa.float64() and not column.notices
        if plain and self.table.rows > _MANY_ROWS:  # the table shares these numbers, and its own copy is freed
            self.table.columns[name] = cells = replace(cells, values=pa.chunked_array([values.data]))
            pa.default_memory_pool().release_unused()
        # A column with no values fits any formula.
        empty = np.isnan(values.data[:100]).all() and np.isnan(values.data).all()
        return Values("unknown", values.data) if empty else values

    def _dates(self, name: str) -> Values:
        dates = read_dates(self.study, self.table, name)
        remark = Remark(f'"{name}" holds an impossible date in', "row", ". It is read as missing.", name)
        self.count(remark, dates.impossible)
        if dates.short_years:
            text = f'"{name}" has years of two digits. Each is read as the latest such year that is not in the future.'
            self.remarks.note(Notice(text, name))
        return Values("date", dates.days)
