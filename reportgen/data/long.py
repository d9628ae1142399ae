"""Sparse features in long form: one row for each id and feature. They are never made dense together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from reportgen.data.columns.column import NO_OPTIONS, Column, as_levels, read_column
from reportgen.data.columns.features import CONSTANT, Verdict, judge, left_out
from reportgen.data.dataset import ColumnReading, Feature
from reportgen.data.numbers import numbers_among
from reportgen.data.readers import limits
from reportgen.data.readers.files import find_files, read_files
from reportgen.data.readers.table import RawTable, Request, as_text
from reportgen.data.rows import read_ids
from reportgen.data.selection import require
from reportgen.data.spelling import natural_key, shown, tidy
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.settings import Data, Long, Study


@dataclass(frozen=True)
class LongFeatures:
    names: list[str]
    labels: dict[str, str]
    values: sparse.csc_array
    """One row for each row of the main table."""


def long_files(study: Study, long: Long) -> tuple[list[Path], list[Path]]:
    """The files of pairs, and those of labels."""
    if not study.data.id:
        raise InputError("[data.long] needs data.id, the column of the main table that its ids match. Set it.")
    if bool(long.names) != bool(long.label):
        raise InputError("[data.long] needs both names (a file) and label (its column), or neither. Add the other.")
    pairs = find_files(study.folder, long.path, "data.long.path")
    return pairs, find_files(study.folder, long.names, "data.long.names") if long.names else []


def read_long(study: Study, long: Long, main: RawTable) -> LongFeatures:
    pair_files, name_files = long_files(study, long)
    keys = {"id": long.id, "feature": long.feature} | ({"value": long.value} if long.value else {})
    pairs = _read(study, pair_files, keys, verbatim={long.id, long.feature})
    people, ids = read_ids(main, study.data.id or "")
    rows = _id_positions(pairs, long, main, ids)
    codes, distinct = _filled_ids(pairs, long.feature)
    limits.check_shape(pairs.source, 0, len(distinct) + len(main.columns))
    names = distinct.to_pylist()
    if clash := next((name for name in names if name in main.columns), None):
        raise InputError(f'{pairs.source}: feature "{clash}" is also a column of {main.source}. Rename one of them.')
    order = sorted(range(len(names)), key=lambda j: natural_key(names[j]))
    columns = np.argsort(order).astype(np.int32)[codes]
    values = read_column(study, pairs, long.value, "number").values if long.value else np.ones(len(rows))
    pairs.columns.clear()
    pa.default_memory_pool().release_unused()
    # The spare last row stays empty, for rows of the main table that have no id.
    matrix = sparse.csc_array((values, (rows, columns)), shape=(len(ids) + 1, len(names)))
    if not long.value:
        matrix.data[:] = 1
    elif matrix.nnz < len(values):
        _, first = np.unique(rows.astype(np.int64) * len(names) + columns, return_index=True)
        row = int(np.setdiff1d(np.arange(len(rows)), first)[0])
        raise InputError(
            f'{pairs.where(row)} repeats an earlier pair of "{long.id}" and "{long.feature}" '
            f'("{names[codes[row]]}"). Keep one row for each pair.'
        )
    del values, rows, columns, codes
    if np.array_equal(people, np.arange(len(ids))):
        matrix.resize((len(ids), len(names)))
    else:
        matrix = matrix[people]
    return LongFeatures([names[j] for j in order], _labels(study, long, name_files), matrix)


def _read(study: Study, paths: Sequence[Path], keys: dict[str, str], verbatim: set[str]) -> RawTable:
    data = Data(path=paths[0].name, encoding=study.data.encoding, decimal=study.data.decimal)
    table = read_files(paths, data, Request(frozenset(keys.values()), frozenset(verbatim), long=True))
    for key, name in keys.items():
        require(table, f"data.long.{key}", name)
    return table


def _filled_ids(pairs: RawTable, name: str) -> tuple[Array, pa.Array]:
    codes, ids = read_ids(pairs, name)
    if (empty := codes < 0).any():
        raise InputError(
            f'{pairs.where(int(empty.argmax()))}: column "{name}" is empty. Fill it in, or delete the row.'
        )
    return codes, ids


def _id_positions(pairs: RawTable, long: Long, main: RawTable, ids: pa.Array) -> Array:
    codes, theirs = _filled_ids(pairs, long.id)
    rows = pc.index_in(theirs, ids).fill_null(-1).to_numpy()[codes]
    if (unknown := rows < 0).any():
        row = int(unknown.argmax())
        raise InputError(
            f'{pairs.where(row)}: column "{long.id}" holds the id "{theirs[int(codes[row])].as_py()}", which '
            f"{main.source} lacks. Remove such rows, or add those people to the main table and filter with data.keep."
        )
    return rows


def _labels(study: Study, long: Long, paths: Sequence[Path]) -> dict[str, str]:
    if not long.label:
        return {}
    table = _read(study, paths, {"feature": long.feature, "label": long.label}, {long.feature, long.label})
    codes, ids = read_ids(table, long.feature)
    names, labels = ids.to_pylist(), as_text(table.columns[long.label].values).to_pylist()
    return {names[code]: tidy(label) for code, label in zip(codes, labels, strict=True) if code >= 0 and label}


def judge_long(
    study: Study, long: LongFeatures, kept: Array | None, reasons: dict[str, str]
) -> Iterator[tuple[Verdict, Array]]:
    """Each feature's verdict, whose values are the stored ones, and the rows that they are on."""
    matrix = long.values if kept is None else long.values[kept]
    matrix.eliminate_zeros()
    matrix.sort_indices()
    for j, name in enumerate(long.names):
        stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
        rows, values = matrix.indices[stored], matrix.data[stored]
        if name in reasons:
            verdict = left_out(name, "not read", reasons[name])
        elif name in study.features or len(rows) == matrix.shape[0] or np.isnan(values).any():
            verdict, rows = _judge_dense(study, name, rows, values, matrix.shape[0])
        elif not len(rows):
            verdict = left_out(name, "number", CONSTANT)
        elif (values == values[0]).all() and not study.factorial:
            value = float(values[0])
            feature = Feature(name, "binary", ("0", shown(value)), (0, int(value) if value.is_integer() else value))
            values[:] = 1
            verdict = Verdict(ColumnReading(name, "feature", "yes/no" if value == 1 else "two values"), feature, values)
        else:
            verdict = Verdict(ColumnReading(name, "feature", "number"), Feature(name, "number"), values)
        yield replace(verdict, reading=replace(verdict.reading, label=long.labels.get(name))), rows


def _judge_dense(study: Study, name: str, rows: Array, stored: Array, size: int) -> tuple[Verdict, Array]:
    spec, values = study.features.get(name, NO_OPTIONS), np.zeros(size)
    values[rows] = stored
    values[np.isin(values, numbers_among(spec.missing))] = np.nan
    column = Column(name, "number", values)
    verdict = judge(study, as_levels(column) if spec.type == "category" or spec.levels else column, forced=True)
    if verdict.values is None:
        return verdict, rows
    rows = np.flatnonzero(verdict.values).astype(np.int32)
    return replace(verdict, values=verdict.values[rows]), rows
