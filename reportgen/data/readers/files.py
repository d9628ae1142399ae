"""Find a study's files, read each by its format, and stack them."""

from __future__ import annotations

import glob
import hashlib
import lzma
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers import limits
from reportgen.data.readers.delimited import read_delimited
from reportgen.data.readers.streams import COMPRESSED
from reportgen.data.readers.table import Cells, RawTable, Request, as_text, is_number, without_empty_rows
from reportgen.data.readers.totals import check_totals, without_notes
from reportgen.data.readers.typed import LABELLED, read_labelled, read_parquet
from reportgen.data.spelling import natural_key
from reportgen.errors import InputError, locale_fix, quoted, suggest
from reportgen.study.settings import Data

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_OTHER = {".rds", ".rdata", ".rda", ".json", ".jsonl", ".feather", ".pkl", ".pickle", ".h5", ".mat", ".tar", ".numbers"}
_OTHER |= {".toml", ".docx", ".pdf"}
_NOT_TEXT = {*_WORKBOOKS, *_PARQUET, *_OTHER, *LABELLED}


def find_files(folder: Path, given: str, key: str) -> list[Path]:
    path = folder / given
    if path.is_file():
        return [path]
    if path.is_dir():
        raise InputError(f'{key}: "{given}" is a folder. Name a file, or several with a pattern such as "data/*.csv".')
    names = sorted(glob.glob(given, root_dir=folder, recursive=True), key=natural_key)  # noqa: PTH207 (may be absolute)
    # Excel leaves a ~$ file beside a workbook that is open.
    if paths := [folder / name for name in names if (folder / name).is_file() and Path(name).name[:2] != "~$"]:
        return paths
    beside = sorted(file.name for file in path.parent.glob("*") if file.is_file() and file.suffix != ".toml")
    fix = locale_fix(given) or (suggest(path.name, beside) if beside else "Paths are relative to the study file.")
    raise InputError(f'{key}: there is no file "{given}" in {folder}. {fix}')


def files_hash(paths: Sequence[Path], *others: str) -> str:
    """One file's SHA-256, or the SHA-256 of several hashes."""
    digests = list(others)
    for path in paths:
        limits.check_size(path.name, path.stat().st_size)
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def read_files(paths: Sequence[Path], data: Data, request: Request) -> RawTable:
    tables, rows = [], 0
    for path in paths:
        tables.append(table := without_empty_rows(without_notes(_read_file(path, data, request))))
        rows += table.rows
        limits.check_shape(path.name if len(tables) == 1 else data.path, rows, len(table.columns), request.long)
        if not request.long:
            check_totals(table)
    return stacked(tables)


def _read_file(path: Path, data: Data, request: Request) -> RawTable:
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower() if suffix in COMPRESSED else ""
    if suffix in _OTHER or inner in _OTHER:
        raise InputError(f"{path.name} is in a format that is not read. Save the table as CSV or Parquet.")
    if inner in (*_WORKBOOKS, *_PARQUET, *LABELLED):
        raise InputError(f"{path.name}: only text files are read while compressed. Decompress it first.")
    try:
        limits.check_size(path.name, path.stat().st_size)
        if suffix in _WORKBOOKS:
            from reportgen.data.readers.excel import read_excel

            return read_excel(path, data, request)
        read = read_parquet if suffix in _PARQUET else read_labelled if suffix in LABELLED else read_delimited
        return read(path, data, request)
    except PermissionError:
        raise InputError(f"{path.name} cannot be opened. Check its permissions, and close it elsewhere.") from None
    except (OSError, EOFError, pa.ArrowInvalid, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"{path.name} cannot be read ({error}). It is damaged, or not what its name says. Export it again."
        ) from None


def is_delimited(name: str) -> bool:
    """Whether a file of this name is read as text."""
    return _NOT_TEXT.isdisjoint(f".{suffix}" for suffix in name.lower().rsplit(".", 2)[1:])


def check_same_columns(first: str, its_names: Collection[str], other: str, names: Collection[str]) -> None:
    if odd := sorted(set(its_names) ^ set(names)):
        raise InputError(
            f"{first} and {other} differ in their columns: only one has {quoted(odd)}. "
            "Give the files the same columns, or narrow the pattern."
        )


def stacked(tables: list[RawTable]) -> RawTable:
    first = tables[0]
    if len(tables) == 1:
        return first
    for table in tables[1:]:
        check_same_columns(first.source, first.columns, table.source, table.columns)
    marks = [table.decimal for table in tables if table.decimal]
    decimal = marks[0] if len(set(marks)) == 1 else None
    starts, places = [0, *accumulate(table.rows for table in tables)], [table.where for table in tables]

    def where(row: int) -> str:
        i = bisect_right(starts, row) - 1
        return places[i](row - starts[i])

    columns = {name: _joined(name, tables, decimal) for name in first.columns}
    format = f"{first.format}, in several files"
    notices = tuple(dict.fromkeys(notice for table in tables for notice in table.notices))
    joined = replace(first, columns=columns, rows=starts[-1], where=where, file=None)
    return replace(joined, notices=notices, format=format, decimal=decimal)


def _joined(name: str, tables: list[RawTable], decimal: str | None) -> Cells:
    labels: dict = {}
    for table in tables:
        for code, label in table.columns[name].value_labels.items():
            if labels.setdefault(code, label) != label:
                raise InputError(
                    f'{table.source}: column "{name}" labels a code "{label}" that an earlier file labels '
                    f'"{labels[code]}". Give the files the same codes.'
                )
    parts = [table.columns[name].values for table in tables]
    if len({part.type for part in parts}) > 1 or pa.types.is_dictionary(parts[0].type):
        if all(map(is_number, parts)):
            parts = [part.cast(pa.float64(), safe=False) for part in parts]
        else:
            mark = decimal or "."
            parts = [pc.replace_substring(as_text(p), ".", mark) if is_number(p) else as_text(p) for p in parts]
    values = pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
    return replace(tables[0].columns[name], values=values, value_labels=labels)
