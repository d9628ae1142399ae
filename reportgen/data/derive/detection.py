"""Laboratory results beyond a limit of detection, such as <5 and >100."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.data.columns.column import BEYOND_LIMIT, read_column
from reportgen.data.dataset import Notice
from reportgen.data.derive.cells import respelled, rows_where
from reportgen.data.readers.table import Cells, RawTable, is_text
from reportgen.study.settings import Study


def within_limits(study: Study, table: RawTable, name: str, halve: bool) -> tuple[Cells, list[Notice]]:
    cells = table.columns[name]
    if (
        not is_text(cells.values)
        or not (beyond := rows_where(cells, lambda text: bool(BEYOND_LIMIT.match(text)))).any()
    ):
        return cells, []
    bare = respelled(cells, lambda text: BEYOND_LIMIT.sub("", text))
    # >999 is a result, even where 999 means "not known".
    signed = replace(table, columns={name: replace(bare, computed=True)}).take(np.flatnonzero(beyond))
    limits = read_column(study, signed, name, "number").values
    if halve:
        below = rows_where(cells, lambda text: text.startswith(("<", "≤")))[beyond]
        limits = np.where(below & (limits > 0), limits / 2, limits)
    measured = respelled(cells, lambda text: "" if BEYOND_LIMIT.match(text) else text)
    column = read_column(study, replace(table, columns={name: measured}), name, "number")
    values = column.values.copy()
    values[beyond] = limits
    how = "half its limit, and one above a limit as that limit" if halve else "that limit, and so is one above a limit"
    notice = Notice(f'In "{name}", a result below a limit of detection is read as {how}.', name)
    numbers = pa.chunked_array([pa.array(values, from_pandas=True)])
    return replace(cells, values=numbers, computed=True), [*column.notices, notice]
