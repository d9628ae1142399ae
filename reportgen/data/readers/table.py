"""A table as its file holds it, before its columns are typed. Every format is read into this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.dataset import Notice
from reportgen.errors import InputError
from reportgen.stats.arrays import Array, at_rows
from reportgen.study.section import Value

ROW_NAMES = "(row names)"


@dataclass(frozen=True)
class Request:
    """What the study wants from a file."""

    expected: frozenset[str]
    """Names that its header should hold. They tell the header from the titles above it."""
    verbatim: frozenset[str] = frozenset()
    """Columns whose spelling matters, as 007 does in an id."""
    long: bool = False


@dataclass(frozen=True)
class Cells:
    values: pa.ChunkedArray
    label: str | None = None
    value_labels: dict[Value, str] = field(default_factory=dict)
    order: tuple[Value, ...] = ()
    """The levels of a column that the file marks as a category."""
    named: bool = True
    unit: str | None = None
    quantity: bool = False
    """A dictionary says that its numbers are no codes."""
    computed: bool = False
    """Its values were worked out, so none of them is a code for missing."""
    identifies: bool = False
    left_out: str | None = None
    """Why it is no feature, whatever it holds."""


@dataclass(frozen=True)
class RawTable:
    source: str
    """For messages, never published."""
    format: str
    columns: dict[str, Cells]
    rows: int
    where: Callable[[int], str]
    """A row's place, such as "stays.csv, line 12". May read the file again, so it is for messages only."""
    decimal: str | None = "."
    """The decimal mark that the file mostly uses, if one can tell."""
    from_text: bool = False
    notices: tuple[Notice, ...] = ()
    file: Array | None = None
    """The number of each row's file, where there are several."""

    def take(self, index: Array) -> RawTable:
        where, taken = self.where, pa.array(index)
        columns = {name: replace(cells, values=cells.values.take(taken)) for name, cells in self.columns.items()}
        file = at_rows(self.file, index)
        return replace(self, columns=columns, rows=len(index), file=file, where=lambda row: where(int(index[row])))


def named_columns(place: str, names: Sequence[str], columns: Sequence[Cells]) -> dict[str, Cells]:
    """Columns by name. One with neither name nor values is dropped; one with values only is named by its position."""
    by_name: dict[str, Cells] = {}
    for j, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if not name:
            if blank(cells.values).all():
                continue
            name, cells = f"(column {j + 1})" if by_name else ROW_NAMES, replace(cells, named=False)
        if name in by_name:
            raise InputError(
                f'{place}: duplicate header. Columns {names.index(name) + 1} and {j + 1} are both named "{name}". '
                "Rename or remove one."
            )
        by_name[name] = cells
    return by_name


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(values.type)


def is_number(values: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(values.type) or pa.types.is_integer(values.type)


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(values.type):  # Arrow writes large whole numbers with an exponent
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e18))
        digits = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, values.cast(pa.string()))
    return values.cast(pa.string())


def as_floats(values: pa.ChunkedArray, out: Array | None = None) -> Array:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks] or [np.empty(0)]
    return np.concatenate(chunks, out=np.empty(len(values)) if out is None else out)


def extremes(values: Array) -> tuple[float, float]:
    """The lowest and highest known value. With none, the lowest is above the highest."""
    return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)


def encoded(values: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """A code for each row, and the distinct texts. A null is the empty text."""
    if not pa.types.is_dictionary(values.type):
        values = pc.dictionary_encode(values if is_text(values) or is_number(values) else as_text(values))
    whole = values.combine_chunks()
    codes, texts = whole.indices.cast(pa.int32()), as_text(whole.dictionary)
    if codes.null_count:
        codes, texts = codes.fill_null(len(texts)), pa.concat_arrays([texts, pa.array([""])])
    return codes.to_numpy(), texts


def blank(values: pa.ChunkedArray) -> Array:
    if is_text(values):
        return pc.equal(pc.utf8_trim_whitespace(as_text(values)), "").fill_null(True).to_numpy()
    return values.is_null(nan_is_null=True).to_numpy()


def without_empty_rows(table: RawTable) -> RawTable:
    columns = [cells.values for cells in table.columns.values()]
    if any(is_number(values) and not values.null_count for values in columns):
        return table
    empty = np.arange(table.rows)
    for values in sorted(columns, key=is_text):
        empty = empty[blank(values if len(empty) == table.rows else values.take(empty))]
        if not len(empty):
            return table
    return table.take(np.delete(np.arange(table.rows), empty))
