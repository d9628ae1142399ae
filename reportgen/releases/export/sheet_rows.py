"""A long table as the rows of an Excel sheet.

XlsxWriter makes Python calls for each cell, which took half a minute for a wide study. Arrow works by the column.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BATCH = 20_000
LONGEST_TEXT = 32_767
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def rows_xml(table: pd.DataFrame) -> Iterator[bytes]:
    """From the sheet's second row. A cell with no address follows the one before, so a null is an empty cell."""
    for start in range(0, len(table), BATCH):
        part = table.iloc[start : start + BATCH]
        numbers = pa.array(range(start + 2, start + 2 + len(part))).cast(pa.string())
        cells = [_cells(values).fill_null("<c/>") for _, values in part.items()]
        yield "".join(_joined('<row r="', numbers, '">', *cells, "</row>").to_pylist()).encode()


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _cells(values: pd.Series) -> pa.Array:
    if values.dtype.kind not in "bif":
        codes, distinct = values.factorize()
        return pa.array([_text(str(each)) for each in distinct], pa.string()).take(pa.array(codes, mask=codes < 0))
    column = pa.array(values, from_pandas=True)
    if values.dtype.kind == "b":
        return pc.if_else(column, '<c t="b"><v>1</v></c>', '<c t="b"><v>0</v></c>')
    digits = column.cast(pa.string())
    endless = _joined('<c t="inlineStr"><is><t>', digits, "</t></is></c>")
    return pc.if_else(pc.is_finite(column), _joined("<c><v>", digits, "</v></c>"), endless)


def _text(text: str) -> str:
    """Never a formula, whatever it starts with."""
    coded = _NEEDS_CODE.sub(lambda match: f"_x{ord(match[0]):04X}_", text[:LONGEST_TEXT])
    return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(coded)}</t></is></c>'
