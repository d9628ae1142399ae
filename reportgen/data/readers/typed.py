"""Tables that bring their own types: DataFrames, Parquet, Stata, SPSS and SAS."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from reportgen.data.readers import limits
from reportgen.data.readers.date_formats import as_moments
from reportgen.data.readers.streams import open_bytes
from reportgen.data.readers.table import Cells, RawTable, Request, is_number, is_text, named_columns
from reportgen.data.spelling import shown, tidy
from reportgen.errors import InputError
from reportgen.study.settings import Data

if TYPE_CHECKING:
    import pandas as pd

LABELLED = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
}


def read_frame(frame: pd.DataFrame) -> RawTable:
    """A named index is read as columns, as it would be from a file."""
    source = "the DataFrame"
    limits.check_shape(source, *frame.shape)
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    named = [(level.name, level.to_series()) for level in levels if level.name not in (None, *frame.columns)]
    named += frame.items()
    cells = [_cells(_from_pandas(series)) for _, series in named]
    columns = named_columns(source, [str(name) for name, _ in named], cells)
    return RawTable(source, "DataFrame", columns, len(frame), lambda row: f"{source}, index {frame.index[row]}")


def content_hash(table: RawTable) -> str:
    """Depends on names and values alone, not on how they lie in memory."""
    digest = hashlib.sha256()
    for name, cells in table.columns.items():
        digest.update(repr((name, table.rows, cells.order)).encode())
        if is_number(cells.values):
            digest.update(cells.values.to_numpy().astype("<f8").tobytes())
        else:
            digest.update(repr(cells.values.to_pylist()).encode())
    return digest.hexdigest()


def read_parquet(path: Path, data: Data, request: Request) -> RawTable:
    from pyarrow import parquet

    with open_bytes(path) as stream, parquet.ParquetFile(stream) as file:
        about = file.metadata
        limits.check_shape(path.name, about.num_rows, about.num_columns, request.long)
        limits.check_size(path.name, sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        parsed = file.read()
    names = ["" if name.startswith("__index_level_") else name for name in parsed.column_names]
    return _table(path, "Parquet", names, [_cells(_as_written(values)) for values in parsed.columns])


def read_labelled(path: Path, data: Data, request: Request) -> RawTable:
    import pyreadstat

    package, reader = LABELLED[path.suffix.lower()]
    options = {"output_format": "dict", "disable_datetime_conversion": True}
    options |= {"encoding": data.encoding} if data.encoding else {}
    try:
        _, about = getattr(pyreadstat, reader)(str(path), metadataonly=True, **options)
        limits.check_shape(path.name, about.number_rows or 0, about.number_columns, request.long)
        values, about = getattr(pyreadstat, reader)(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path.name} cannot be read as a {package} file ({error}). Export it again, "
            "or set data.encoding if its text is in an old encoding."
        ) from None
    columns = []
    for name in about.column_names:
        single = about.readstat_variable_types[name] == "float" and not about.variable_value_labels.get(name)
        column = _from_pandas(values.pop(name))
        column = _as_written(column.cast(pa.float32())) if single and is_number(column) else column
        if is_number(column):
            column = as_moments(column, package, about.original_variable_types.get(name) or "") or column
        label = tidy(about.column_names_to_labels.get(name) or "") or None
        columns.append(replace(_cells(column), label=label, value_labels=about.variable_value_labels.get(name, {})))
    return _table(path, f"{package} file", about.column_names, columns)


def _table(path: Path, format: str, names: Sequence[str], columns: list[Cells]) -> RawTable:
    named = named_columns(path.name, [tidy(name) for name in names], columns)
    rows = len(columns[0].values) if columns else 0
    return RawTable(path.name, format, named, rows, lambda row: f"{path.name}, row {row + 1}")


def _from_pandas(values: Any) -> pa.ChunkedArray:
    try:
        array = pa.array(values, from_pandas=True)
        if isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            raise TypeError("intervals and periods are shown as pandas spells them")
    except (pa.ArrowException, TypeError, OverflowError):
        import pandas as pd

        series = pd.Series(values)
        if isinstance(series.dtype, pd.CategoricalDtype):
            return _from_pandas(series.cat.rename_categories(str))
        array = pa.array(series.astype(object).map(shown, na_action="ignore"), pa.string(), from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _as_written(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Single precision holds 0.1 as 0.10000000149, which would fall above a cutoff of 0.1."""
    return values.cast(pa.string()).cast(pa.float64()) if values.type == pa.float32() else values


def _cells(values: pa.ChunkedArray) -> Cells:
    """In one of a few types: numbers, text, moments, or booleans."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        levels = values.combine_chunks().dictionary
        if levels.type not in (pa.string(), pa.large_string()):
            values = _cells(values.cast(levels.type)).values
        return Cells(values, order=tuple(levels.to_pylist()) if is_text(values) or is_number(values) else ())
    if pa.types.is_decimal(kind):
        return Cells(values.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Cells(values.cast(pa.float64()))
    if is_number(values) or is_text(values) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind):
        return Cells(values)
    texts = [None if value is None else str(value) for value in values.to_pylist()]
    return Cells(pa.chunked_array([pa.array(texts, pa.string())]))
