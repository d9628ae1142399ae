"""CSV, TSV and space-separated text. Arrow parses it; Python goes through a file only where Arrow cannot."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from reportgen.data.readers.header import Row, filled
from reportgen.data.readers.layout import ALIGNED, SEPARATORS, Layout, find_layout, records
from reportgen.data.readers.streams import check_extent, is_utf8, open_bytes, open_lines
from reportgen.data.readers.table import Cells, RawTable, Request, is_text, named_columns, without_empty_rows
from reportgen.data.spelling import MISSING_NUMBER, tidy
from reportgen.errors import InputError
from reportgen.study.settings import Data

_FEW_TEXTS = pa.dictionary(pa.int32(), pa.string())
_PADDED_OR_HUGE = re.compile(r"\n *(?:0[0-9]+|[0-9]{16,}) *\n")


def read_delimited(path: Path, data: Data, request: Request) -> RawTable:
    try:
        layout = find_layout(path, data, request)
        check_extent(path, len(layout.names), layout.line_length, request.long)
        parsed = _parse(path, data.encoding, layout, _column_types(layout, request))
    except csv.Error as error:
        raise InputError(
            f'{path.name}, line {error}: a quote (") opens a value and is not closed at its end. '
            'Remove it, or close it and double the quotes inside, as in "5"" tall".'
        ) from None

    def where(row: int) -> str:
        line, _ = next(islice(_body(path, data.encoding, layout), row, None))
        return f"{path.name}, line {line}"

    place = f"{path.name}, line {layout.header_line}"
    columns = named_columns(place, layout.names, [Cells(values) for values in parsed.columns])
    return RawTable(path.name, _described(layout), columns, parsed.num_rows, where, layout.decimal, from_text=True)


def read_joined(first: Path, texts: list[bytes], data: Data, request: Request) -> tuple[RawTable, list[int]] | None:
    """Files that have the first's header and a row on each line, parsed as one, with each one's count of rows."""
    with suppress(csv.Error, pa.ArrowInvalid):
        layout = find_layout(first, data, request)
        if not (layout.regular and layout.sample and is_utf8(data.encoding)):
            return None
        parts = [text.split(b"\n", layout.skip) for text in texts]
        headers = {tuple(lines[layout.header_line - 1 : -1]) for lines in parts}
        if len(headers) > 1 or not all(len(lines) > layout.skip and lines[-1].strip() for lines in parts):
            return None
        bodies = [lines[-1].rstrip(b"\r\n") for lines in parts]
        sizes = [body.count(b"\n") + 1 for body in bodies]
        delimiter = " " if layout.separator == ALIGNED else layout.separator
        parsed = _arrow(b"\n".join(bodies), layout, _column_types(layout, request), delimiter, 0)
        columns = named_columns(first.name, layout.names, [Cells(values) for values in parsed.columns])
        table = RawTable(first.name, _described(layout), columns, parsed.num_rows, str, layout.decimal, from_text=True)
        if table.rows == sum(sizes) and without_empty_rows(table) is table:
            return table, sizes
    return None


def _described(layout: Layout) -> str:
    separated = f"separated by {SEPARATORS.get(layout.separator, repr(layout.separator))}"
    text = {",": "CSV", ";": f"CSV, {separated}"}.get(layout.separator, f"Text, {separated}")
    return text + (", with decimal commas" if layout.decimal == "," else "")


def _column_types(layout: Layout, request: Request) -> list[pa.DataType]:
    """Numbers where the first rows hold plain ones. All else stays text, to be typed later."""
    verbatim = {tidy(name) for name in request.verbatim}
    sample = list(zip(*layout.sample, strict=True))
    types = []
    for j, name in enumerate(layout.names):
        distinct = set(sample[j]) if j < len(sample) else set()
        if name not in verbatim and _plain_numbers(distinct - MISSING_NUMBER, layout.decimal):
            types.append(pa.float64())
        else:
            types.append(_FEW_TEXTS if len(distinct) * 4 < len(layout.sample) else pa.string())
    return types


def _plain_numbers(texts: set[str], decimal: str | None) -> bool:
    if not texts:
        return True
    lines = "\n" + "\n".join(texts) + "\n"
    if "_" in lines or not lines.isascii() or _PADDED_OR_HUGE.search(lines) or (decimal != "." and "." in lines):
        return False
    try:
        return bool(list(map(float, lines.replace(",", ".").split("\n")[1:-1] if decimal == "," else texts)))
    except ValueError:
        return False


def _parse(path: Path, encoding: str | None, layout: Layout, types: list[pa.DataType]) -> pa.Table:
    if layout.regular:
        with suppress(pa.ArrowInvalid):
            delimiter = " " if layout.separator == ALIGNED else layout.separator
            parsed = _arrow(_utf8(path, encoding), layout, types, delimiter, layout.skip)
            if any(map(_spans_lines, parsed.columns)):
                _check_quotes(path, encoding, layout)
            return parsed
    return _arrow(_rewritten(path, encoding, layout), layout, types, "\t", 0, multiline=True)


def _utf8(path: Path, encoding: str | None) -> Path | bytes:
    """What Arrow can read without calling back into Python from its threads."""
    if not is_utf8(encoding):
        with open_lines(path, encoding) as lines:
            return b"".join(line.encode() for line in lines)
    with open_bytes(path) as stream:
        return path if isinstance(stream, pa.NativeFile) else stream.read()


def _arrow(
    source: Path | bytes, layout: Layout, types: list[pa.DataType], delimiter: str, skip: int, multiline: bool = False
) -> pa.Table:
    names = [str(j) for j in range(len(types))]
    if not layout.sample and not source:
        return pa.table({name: pa.array([], pa.string()) for name in names})
    multiline = multiline or any("\n" in "".join(cells) for cells in layout.sample)
    # Each block costs something for each column, so a wide table gets large ones.
    block = int(min(max(1 << 20, layout.line_length * 2000), 1 << 26))

    def read(column_types: dict[str, Any]) -> pa.Table:
        return arrow_csv.read_csv(
            open_bytes(source) if isinstance(source, Path) else pa.BufferReader(source),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skip, block_size=block),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=multiline),
            arrow_csv.ConvertOptions(
                column_types=column_types,
                null_values=sorted(MISSING_NUMBER),
                true_values=[],
                false_values=[],
                decimal_point=layout.decimal or ".",
            ),
        )

    try:
        return read(dict(zip(names, types, strict=True)))
    except pa.ArrowInvalid as error:
        if "conversion error to double" not in str(error):
            raise
        return read({name: kind for name, kind in zip(names, types, strict=True) if kind != pa.float64()})


def _spans_lines(values: pa.ChunkedArray) -> bool:
    if not is_text(values):
        return False
    # Searching each chunk's bytes at once is far quicker than searching value by value.
    parts = (chunk.dictionary if values.type == _FEW_TEXTS else chunk for chunk in values.chunks)
    texts = (part.buffers()[2].to_pybytes() for part in parts if len(part))
    return any(b"\n" in text or b"\r" in text for text in texts)


def _body(path: Path, encoding: str | None, layout: Layout, strict: bool = False) -> Iterator[Row]:
    with open_lines(path, encoding) as lines:
        data_lines = ("\n" if i < layout.skip else line for i, line in enumerate(lines))
        yield from records(data_lines, layout.separator, strict)


def _check_quotes(path: Path, encoding: str | None, layout: Layout) -> None:
    """A stray quote swallows the rows below it, and only a strict parser objects."""
    for _ in _body(path, encoding, layout, strict=True):
        pass


def _rewritten(path: Path, encoding: str | None, layout: Layout) -> bytes:
    """The rows as regular tab-separated text, or the message for the first ragged one."""
    out, width, checked = io.BytesIO(), len(layout.names), False
    text = io.TextIOWrapper(out, "utf-8", newline="")
    writer = csv.writer(text, delimiter="\t")
    for line, cells in _body(path, encoding, layout):
        if not checked and "\n" in "".join(cells):
            _check_quotes(path, encoding, layout)
            checked = True
        if len(cells) != width:
            if filled(cells) and (filled(cells[width:]) or any(layout.names[len(cells) :])):
                raise _ragged(path, layout, line, len(cells))
            cells = (cells + [""] * width)[:width]
        writer.writerow(cells)
    text.flush()
    return out.getvalue()


def _ragged(path: Path, layout: Layout, line: int, fields: int) -> InputError:
    names = [name for name in layout.names if name]
    if fields < len(layout.names):
        fault = f'ends before column "{next(filter(None, layout.names[fields:]))}"'
        fix = "Add the missing values, or delete the line if it is a note"
    else:
        fault = f'runs past the last column, "{names[-1]}"'
        fix = "Put quotes around values that hold the separator, or remove the extra ones"
    return InputError(
        f"{path.name}, line {line}: this row has {fields} fields where the header has {len(layout.names)}, "
        f"so it {fault}. {fix}."
    )
