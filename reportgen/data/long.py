"""Sparse features in long form: one row for each id and feature. They are never made dense together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from reportgen.data.columns.column import Column, read_column
from reportgen.data.columns.features import CONSTANT, Verdict, judge, left_out
from reportgen.data.columns.levels import number_levels
from reportgen.data.dataset import ColumnReading, Feature, Notice
from reportgen.data.ids import read_ids
from reportgen.data.numbers import numbers_among
from reportgen.data.readers import limits
from reportgen.data.readers.files import find_files, read_files
from reportgen.data.readers.table import Cells, RawTable, Request, as_text
from reportgen.data.selection import require
from reportgen.data.spelling import feature_table, natural_key, shown, tidy
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.section import Value
from reportgen.study.settings import Data, Long, Study

_MOST_NOTICES = 20


@dataclass(frozen=True)
class LongFeatures:
    names: list[str]
    labels: dict[str, str]
    values: sparse.csc_array
    """One row for each row of the main table."""
    person: Array | None
    """Each of those rows' id, as a code, where ids repeat."""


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
    person = people if np.bincount(people[people >= 0]).max(initial=0) > 1 else None
    return LongFeatures([names[j] for j in order], _labels(study, long, name_files), matrix, person)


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
    matrix.sort_indices()
    person = long.person if kept is None or long.person is None else long.person[kept]
    unmeasured = _missing_where_absent(study, long.names, matrix, reasons)
    guessed = [name for name, guess in unmeasured.items() if guess]
    for j, name in enumerate(long.names):
        stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
        rows, values = matrix.indices[stored], matrix.data[stored]
        if name not in unmeasured and not values.all():
            rows, values = rows[values != 0], values[values != 0]
        people = len(rows if person is None else np.unique(person[rows]))
        if name in reasons:
            verdict = left_out(name, "not read", reasons[name])
        elif name in unmeasured:
            notices = _absent_notices(name, len(rows), name == guessed[0]) if name in guessed[:_MOST_NOTICES] else ()
            verdict, rows = _judge_dense(study, name, rows, values, matrix.shape[0], absent=np.nan)
            verdict = replace(verdict, notices=notices + verdict.notices)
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
        yield replace(verdict, reading=replace(verdict.reading, label=long.labels.get(name), people=people)), rows


def _missing_where_absent(
    study: Study, names: list[str], matrix: sparse.csc_array, reasons: dict[str, str]
) -> dict[str, bool]:
    """The features for which an absent pair is not 0, each with whether that is a guess."""
    assert study.data.long is not None
    unmeasured = {}
    for j, name in enumerate(names):
        values = matrix.data[matrix.indptr[j] : matrix.indptr[j + 1]]
        if name in reasons or len(values) == matrix.shape[0]:
            continue
        stated = study.feature(name).absent or study.data.long.absent
        if stated == "missing" or (stated is None and _never_near_zero(values)):
            unmeasured[name] = stated is None
    if len(unmeasured) * matrix.shape[0] > limits.MAX_CELLS:
        raise InputError(
            f"{len(unmeasured):,} features in long form are missing where absent, which is over the limit of "
            f'{limits.MAX_CELLS:,} stored cells. Exclude some, or set absent = "zero" under [data.long].'
        )
    return unmeasured


def _never_near_zero(values: Array) -> bool:
    """True of haemoglobin. Counts start at 1, costs come close to 0, and doses and flags take few values."""
    if len(values) < 3 or not (low := np.fmin.reduce(values)) > 0 or low == np.fmax.reduce(values):
        return False
    distinct = np.unique(values[~np.isnan(values)])
    whole = not (distinct % 1).any()
    if (whole and low <= 2) or len(distinct) < min(8, len(values) * 0.75):
        return False
    lowest, middle = np.nanquantile(values, [0.01, 0.5])
    return bool(lowest > 0.15 * middle)


def _absent_notices(name: str, rows: int, first: bool) -> tuple[Notice, ...]:
    own = Notice(
        f'"{name}" is never near 0, so it is missing for those who have no row of it. Under {feature_table(name)}, '
        'absent = "missing" confirms this, and absent = "zero" makes it 0.',
        name,
        rows,
    )
    general = Notice(
        "This holds for features in long form that are never near 0. For the others, an absent row is 0. The key "
        "absent settles it, for one feature or under [data.long] for all.",
        headline="A measurement that someone has no row of is taken as not measured.",
    )
    return (general, own) if first else (own,)


def _judge_dense(
    study: Study, name: str, rows: Array, stored: Array, size: int, absent: float = 0.0
) -> tuple[Verdict, Array]:
    spec, values = study.feature(name), np.full(size, absent)
    values[rows] = stored
    values[np.isin(values, numbers_among(spec.missing))] = np.nan
    column = Column(name, "number", values)
    if spec.type == "category" or spec.levels or spec.labels:
        labels: dict[Value, str] = {
            code: label for text, label in spec.labels.items() for code in numbers_among([text])
        }
        cells = Cells(pa.chunked_array([[0.0]]), value_labels=labels, order=tuple(labels))
        column = Column(name, "levels", *number_levels(values, cells))
    verdict = judge(study, column, forced=True)
    if verdict.values is None:
        return verdict, rows
    rows = np.flatnonzero(verdict.values).astype(np.int32)
    return replace(verdict, values=verdict.values[rows]), rows
