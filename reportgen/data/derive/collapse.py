"""One row for each id. A column keeps its cells as they were saved, where each id has only one value in it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.derive.summaries import RowsById
from reportgen.data.numbers import PADDED, numbers_among, readings
from reportgen.data.readers.table import Cells, RawTable, as_floats, encoded, is_number, is_text
from reportgen.data.spelling import MISSING_NUMBER, folded, shown, tidy
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_GLANCE = 5000


def one_cell_each(study: Study, table: RawTable, name: str, groups: RowsById) -> Cells | None:
    """None if some id has several values."""
    cells = table.columns[name]
    if table.rows > 4 * _GLANCE:  # most columns that vary show it at once
        head = RowsById(groups.codes[:_GLANCE], groups.size)
        if head.single(_comparable(study, table, name, cells.values[:_GLANCE])) is None:
            return None
    values = _comparable(study, table, name, cells.values)
    if groups.single(values) is None:
        return None
    rows = groups.one_row.copy()
    if np.isnan(values[rows]).any():
        known = np.flatnonzero(~np.isnan(values))
        rows[groups.codes[known]] = known
    return replace(cells, values=cells.values.take(rows))


def differing_row(study: Study, table: RawTable, name: str, groups: RowsById) -> int:
    values = _comparable(study, table, name, table.columns[name].values)
    return int((values > groups.lowest(values)[groups.codes]).argmax())


def _comparable(study: Study, table: RawTable, name: str, values: pa.ChunkedArray) -> Array:
    """Numbers that are equal where the cells mean the same, and NaN where they mean missing."""
    listed = {shown(level) for level in study.feature(name).levels or ()}
    missing = [] if table.columns[name].computed else study.missing_in(name)
    if is_number(values):
        numbers = as_floats(values)
        if missing:
            numbers[np.isin(numbers, numbers_among([v for v in missing if shown(v) not in listed]))] = np.nan
        return numbers
    if not is_text(values):
        return pc.dictionary_encode(values).combine_chunks().indices.to_numpy(zero_copy_only=False).astype(float)

    def meaning(text: str) -> str | float:
        number = None if PADDED.fullmatch(text) or len(text) > 15 else readings(text)[table.decimal == ","]
        return text if text in listed else folded(text) if number is None else number

    codes, texts = encoded(values)
    absent = {meaning(shown(value)) for value in missing if shown(value) not in listed}
    keys: dict[str | float, int] = {}
    lookup = np.full(len(texts), np.nan)
    used = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
    for i, text in zip(used, map(tidy, texts.take(used).to_pylist()), strict=True):
        if (text in listed or text not in MISSING_NUMBER) and (key := meaning(text)) not in absent:
            lookup[i] = keys.setdefault(key, len(keys))
    return lookup[codes]
