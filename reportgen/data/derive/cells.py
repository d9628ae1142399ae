"""Look at, and change, the cells of one column before it is typed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers.table import Cells, encoded, is_number
from reportgen.data.spelling import tidy
from reportgen.stats.arrays import Array


def distinct_texts(cells: Cells) -> list[str]:
    values = cells.values
    distinct = pa.chunked_array([pc.unique(values)])
    codes, texts = encoded(distinct if is_number(values) else distinct.cast(pa.string()))
    return [tidy(text) for text in texts.take(codes).to_pylist()]


def rows_where(cells: Cells, holds: Callable[[str], bool]) -> Array:
    """The test is made once for each distinct text. An empty cell's is ""."""
    codes, texts = encoded(cells.values)
    return np.array([holds(tidy(text)) for text in texts.to_pylist()], bool)[codes]


def blanked(cells: Cells, rows: Array) -> Cells:
    return replace(cells, values=cells.values.take(pa.array(np.arange(len(rows)), mask=rows))) if rows.any() else cells


def respelled(cells: Cells, spelling: Callable[[str], str]) -> Cells:
    codes, texts = encoded(cells.values)
    new = pc.dictionary_encode(pa.array([spelling(tidy(text)) for text in texts.to_pylist()], pa.string()))
    return replace(cells, values=pa.chunked_array([new.take(codes)]))
