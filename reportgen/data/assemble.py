"""From a study's files to its Dataset, stage by stage."""

from __future__ import annotations

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import sparse

from reportgen.data.columns.column import read_column
from reportgen.data.columns.features import Verdict, judge, left_out
from reportgen.data.columns.outcomes import read_outcomes
from reportgen.data.dataset import ColumnReading, Dataset, Outcome, Reading
from reportgen.data.long import judge_long, long_files, read_long
from reportgen.data.readers.files import files_hash, find_files, read_files
from reportgen.data.readers.table import ROW_NAMES, RawTable
from reportgen.data.readers.typed import content_hash, read_frame
from reportgen.data.roles.order import time_blocks
from reportgen.data.roles.people import Units, find_units, whole_people
from reportgen.data.roles.review import reviewed
from reportgen.data.roles.steps import check_one_row_per_run
from reportgen.data.rows import held_out_rows, kept_rows
from reportgen.data.selection import check_cases, check_columns, main_request, not_chosen, spelled_as_in
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

if TYPE_CHECKING:
    import pandas as pd

_ROWS_WORTH_THREADS = 50_000


def load(study: Study, frame: pd.DataFrame | None) -> Dataset:
    paths = find_files(study.folder, study.data.path, "data.path") if frame is None else []
    long = [path for group in long_files(study, study.data.long) for path in group] if study.data.long else []
    with ThreadPoolExecutor(1) as background:
        if frame is None:
            digest = background.submit(files_hash, paths + long)
            table = read_files(paths, study.data, main_request(study))
        else:
            table = read_frame(frame)
            digest = background.submit(files_hash, long, content_hash(table))
        dataset = assemble(study, table)
    return replace(dataset, reading=replace(dataset.reading, sha256=digest.result()))


def assemble(study: Study, whole: RawTable) -> Dataset:
    """Type the table's columns. It gives them up one by one, so that the data is never held twice."""
    named = spelled_as_in(study, whole)
    check_columns(study, named)
    long = read_long(study, study.data.long, named) if study.data.long else None
    labels = {name: cells.label for name, cells in named.columns.items()}
    reasons = not_chosen(study, named.source, [*labels, *(long.names if long else ())])
    naming = _filters_on_ids(study, named)
    table, kept, dropped = kept_rows(study, named)
    for earlier in (whole, named):
        if earlier.columns is not table.columns:
            earlier.columns.clear()

    outcomes, roles, notices = read_outcomes(study, table)
    units = _units(study, table, outcomes)
    person, test = units.person, None
    notices += units.notices
    roles += [ColumnReading(name, "id", "id") for name in {study.data.id, units.id} if name]
    if units.cluster_column and units.cluster_column not in {*study.stated_features, units.id}:
        roles.append(ColumnReading(units.cluster_column, "cluster", "id"))
    if name := study.validation.column:
        test = held_out_rows(study, table, name)
        roles.append(ColumnReading(name, "split", "category"))
    settled = {reading.name: Verdict(reading) for reading in roles}
    settled = {name: left_out(name, "not read", reason) for name, reason in reasons.items()} | settled

    verdicts, dense = _judge_columns(study, table, settled, outcomes)
    values: Array | sparse.csc_array = dense
    if long:
        more, values = _with_long(dense, judge_long(study, long, kept, reasons))
        verdicts += more
    pa.default_memory_pool().release_unused()

    features = tuple(verdict.feature for verdict in verdicts if verdict.feature)
    readings = [replace(v.reading, read_as="id") if v.reading.name in naming else v.reading for v in verdicts]
    readings = [replace(r, label=labels[r.name]) if labels.get(r.name) else r for r in readings]
    if not features:
        why = " ".join(f'"{r.name}": {r.reason}' for r in [r for r in readings if r.reason][:3])
        raise InputError(
            f"{table.source} has no column left to use as a feature. {why} Add a column, or name one in data.features."
        )
    check_cases(study, features, readings)
    notices += whole.notices
    notices += [notice for verdict in verdicts for notice in verdict.notices]
    if person is not None:
        # These counted rows. They stand for at least this many people.
        most = int(np.bincount(person).max())
        notices = [replace(n, people=math.ceil(n.people / most)) if n.people else n for n in notices]
    format = table.format + (", with features in long form" if long else "")
    reading = Reading("", format, whole.rows, dropped, tuple(readings), tuple(notices))
    return Dataset(features, values, tuple(outcomes), person, None, test, reading, cluster=units.cluster)


def _units(study: Study, table: RawTable, outcomes: list[Outcome]) -> Units:
    """The rows' people and clusters. Blocks of time are clusters where nothing else ties rows together."""
    if study.factorial:
        check_one_row_per_run(study, table)
    units = find_units(study, table)
    independent = units.person is None and units.cluster is None and not study.factorial
    if not (study.data.order or (study.data.order is None and independent)):
        return units
    if (blocks := time_blocks(study, table, [outcome.values for outcome in outcomes])) is None:
        return units
    cluster, notices = whole_people(blocks.codes, units.person)
    return replace(units, cluster=cluster, notices=(*units.notices, blocks.notice, *notices))


def _filters_on_ids(study: Study, table: RawTable) -> set[str]:
    """Columns in data.keep that look like ids. They are judged on all rows, and even if the study excludes them."""
    names = {keep.column for keep in study.data.keep} - {study.data.id, *(spec.column for spec in study.outcomes)}
    verdicts = (judge(study, read_column(study, table, name), name in study.data.features) for name in sorted(names))
    return {v.reading.name for v in verdicts if v.reading.read_as == "id" or not table.columns[v.reading.name].named}


def _judge_columns(
    study: Study, table: RawTable, settled: dict[str, Verdict], outcomes: list[Outcome]
) -> tuple[list[Verdict], Array]:
    """Each column's verdict, and the features' values. Columns are typed straight into their place in the matrix."""
    forced, names = set(study.data.features), list(table.columns)
    unnamed = {name for name in names if not table.columns[name].named} - forced
    why = {name: "It holds row names." if name == ROW_NAMES else "It has no name." for name in unnamed}
    settled = {name: left_out(name, "not read", reason) for name, reason in why.items()} | settled
    candidates = [name for name in names if name not in settled]
    matrix = np.empty((table.rows, len(candidates)), order="F")

    def fill(name: str, place: Array) -> Verdict:
        verdict = judge(study, read_column(study, table, name, out=place), name in forced)
        if verdict.feature and verdict.values is not place:
            place[:] = verdict.values
        del table.columns[name]
        return Verdict(verdict.reading, verdict.feature, None, verdict.notices)

    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        judged = list((pool.map if table.rows >= _ROWS_WORTH_THREADS else map)(fill, candidates, matrix.T))
    judged = reviewed(study, judged, matrix, outcomes)
    used = [j for j, verdict in enumerate(judged) if verdict.feature]
    for to, j in enumerate(used):
        if to != j:
            matrix[:, to] = matrix[:, j]
    verdicts = settled | dict(zip(candidates, judged, strict=True))
    return [verdicts[name] for name in names], matrix[:, : len(used)]


def _with_long(dense: Array, long: Iterable[tuple[Verdict, Array]]) -> tuple[list[Verdict], sparse.csc_array]:
    rows = [np.flatnonzero(column).astype(np.int32) for column in dense.T]
    values = [column[stored] for column, stored in zip(dense.T, rows, strict=True)]
    verdicts = []
    for verdict, stored in long:
        verdicts.append(verdict)
        if verdict.values is not None:
            rows.append(stored)
            values.append(verdict.values)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = np.concatenate([np.empty(0), *values]), np.concatenate([np.empty(0, np.int32), *rows]), starts
    return verdicts, sparse.csc_array(parts, shape=(len(dense), len(rows)))
