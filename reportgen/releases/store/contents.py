"""Writing one release's files into a folder."""

from __future__ import annotations

import codecs
import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from reportgen.releases.store.manifest import CONTENT, MANIFEST, RUN, manifest_bytes, table_path, to_json
from reportgen.releases.store.names import stays_inside
from reportgen.results.gated import Results

Checksums = dict[str, str]

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^-\d+(\.\d+)?$"


def write_results(results: Results, folder: Path, jobs: int | None = None) -> Checksums:
    """The tables and the author's files: all that `load` needs, beside the manifest."""
    checksums = write_files(((CONTENT + path, content) for path, content in results.files.items()), folder)
    (folder / "results").mkdir(parents=True)
    with ThreadPoolExecutor(jobs or pa.cpu_count()) as pool:
        for written in pool.map(partial(_write_table, folder), results.tables, results.tables.values()):
            checksums |= written
    return checksums


def _write_table(folder: Path, name: str, frame: pd.DataFrame) -> Checksums:
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).combine_chunks()
    exact, plain, checksums = table_path(name), table_path(name, "csv"), {}
    with (folder / exact).open("wb") as file:
        pq.write_table(table, file, compression="zstd")
    with (folder / plain).open("wb") as file:
        file.write(codecs.BOM_UTF8)  # Excel reads UTF-8 only after this mark
        csv.write_csv(_for_spreadsheets(table), file)
    for path in (exact, plain):
        with (folder / path).open("rb") as written:
            checksums[path] = hashlib.file_digest(written, "sha256").hexdigest()
    return checksums


def write_files(files: Iterable[tuple[str, bytes]], folder: Path) -> Checksums:
    checksums = {}
    for path, content in files:
        if not stays_inside(path):
            raise ValueError(f"{path!r} would leave the release's folder")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        checksums[path] = hashlib.sha256(content).hexdigest()
    return checksums


def write_manifest(results: Results, checksums: Checksums, folder: Path) -> None:
    (folder / RUN).write_bytes(to_json({"timings": results.timings}))
    (folder / MANIFEST).write_bytes(manifest_bytes(results.about, list(results.tables), checksums))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    csv.write_csv(_for_spreadsheets(pa.Table.from_pandas(frame, preserve_index=False)), sink)
    return codecs.BOM_UTF8 + sink.getvalue().to_pybytes()


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    names = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
    return pa.table([_as_text(column.combine_chunks()) for column in table.columns], names=names)


def _as_text(column: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type) or _coded(column)):
        return column
    coded = column if _coded(column) else column.dictionary_encode()
    words = coded.dictionary.cast(pa.string())
    risky = pc.and_not(pc.match_substring_regex(words, _FORMULA), pc.match_substring_regex(words, _NUMBER))
    safe = pc.if_else(risky, pc.binary_join_element_wise("'", words, ""), words)
    return pa.DictionaryArray.from_arrays(coded.indices, safe)


def _coded(column: pa.Array) -> bool:
    return bool(pa.types.is_dictionary(column.type))
