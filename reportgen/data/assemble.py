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
from reportgen.data.dataset import ColumnReading, Dataset, Reading
from reportgen.data.derive.dictionary import dictionary_files, read_dictionary
from reportgen.data.derive.future import future_notices
from reportgen.data.derive.preparing import Prepared, prepare, request_for
from reportgen.data.filters import kept_rows
from reportgen.data.long import judge_long, long_files, read_long
from reportgen.data.model_columns import RISKS, read_scores, read_sites, risk_columns
from reportgen.data.readers.batches import StudyFiles
from reportgen.data.readers.files import files_hash
from reportgen.data.readers.table import ROW_NAMES, RawTable, is_number
from reportgen.data.readers.typed import content_hash, read_frame
from reportgen.data.roles.order import drift_notices, time_blocks
from reportgen.data.roles.other_rows import on_other_rows
from reportgen.data.roles.people import Grouping, find_grouping, whole_people
from reportgen.data.roles.review import reviewed
from reportgen.data.roles.steps import check_one_row_per_run
from reportgen.data.roles.tabulated import check_not_tabulated
from reportgen.data.roles.twins import twin_groups
from reportgen.data.rows import held_out_rows
from reportgen.data.selection import check_cases, check_columns, not_chosen
from reportgen.data.weights import read_weights, undeclared_weights
from reportgen.errors import InputError
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

if TYPE_CHECKING:
    import pandas as pd

_ROWS_WORTH_THREADS = 50_000


def load(study: Study, frame: pd.DataFrame | None) -> Dataset:
    dictionary = read_dictionary(study)
    long = [path for group in long_files(study, study.data.long) for path in group] if study.data.long else []
    others = long + dictionary_files(study)
    with ThreadPoolExecutor(1) as background:
        if frame is not None:
            table = read_frame(frame)
            digest = background.submit(files_hash, others, content_hash(table))
            prepared = prepare(study, table, dictionary)
        elif (files := StudyFiles(study, request_for(study, dictionary))).batched:
            prepared = prepare(study, files.batches, dictionary)
            digest = background.submit(files.sha256, others)  # most were hashed as they were read
        else:
            digest = background.submit(files.sha256, others)
            prepared = prepare(study, files.whole(), dictionary)
        dataset = assemble(prepared)
    return replace(dataset, reading=replace(dataset.reading, sha256=digest.result()))


def assemble(prepared: Prepared) -> Dataset:
    """Type the table's columns. It gives them up one by one, so that the data is never held twice."""
    study, named = prepared.study, prepared.table
    check_columns(study, named)
    long = read_long(study, study.data.long, named) if study.data.long else None
    known = {name: (cells.label, cells.unit) for name, cells in named.columns.items()}
    reasons = not_chosen(study, named.source, [*known, *(long.names if long else ())])
    reasons = {name: cells.left_out for name, cells in named.columns.items() if cells.left_out} | reasons
    naming = _filters_on_ids(study, named) | {name for name, cells in named.columns.items() if cells.identifies}
    table, kept, dropped = kept_rows(study, named, naming)
    if named.columns is not table.columns:
        named.columns.clear()

    outcomes, roles, notices = read_outcomes(study, table)
    grouping = _grouping(study, table, outcomes)
    person, test, sites = grouping.person, None, None
    notices += grouping.notices
    roles += [ColumnReading(name, "id", "id") for name in {study.data.id, grouping.id} if name]
    if grouping.cluster_column and grouping.cluster_column not in {*study.stated_features, grouping.id}:
        roles.append(ColumnReading(grouping.cluster_column, "cluster", "id"))
    if name := study.validation.column:
        sites = read_sites(study, table, name)
        test = None if sites else held_out_rows(study, table, name)
        roles.append(ColumnReading(name, "split", "category"))
    weights = read_weights(study, table, outcomes)
    roles += [ColumnReading(study.data.weights, "weights", "number")] if study.data.weights else []
    settled = {reading.name: Verdict(reading) for reading in roles}
    if person is not None:
        settled = on_other_rows(table, outcomes, {*settled, *reasons}) | settled
    settled = {name: left_out(name, "not read", reason) for name, reason in reasons.items()} | settled
    scores = read_scores(study, table)
    settled |= {name: left_out(name, "number", RISKS) for name in risk_columns(study, table.columns.keys() - settled)}

    verdicts, dense = _judge_columns(study, table, settled, outcomes)
    values: Array | sparse.csc_array = dense
    if long:
        more, values = _with_long(dense, judge_long(study, long, kept, reasons))
        verdicts += more
    pa.default_memory_pool().release_unused()

    features = tuple(verdict.feature for verdict in verdicts if verdict.feature)
    readings = [replace(v.reading, read_as="id") if v.reading.name in naming else v.reading for v in verdicts]
    readings = [_described(r, *known[r.name]) if any(known.get(r.name, ())) else r for r in readings]
    if not features:
        why = " ".join([f'"{r.name}": {r.reason}' for r in readings if r.reason][:3])
        raise InputError(
            f"{table.source} has no column left to use as a feature. {why} Add a column, or name one in data.features."
        )
    check_cases(study, features, readings)
    notices += [*named.notices, *undeclared_weights(study, features, dense)]
    notices += [notice for verdict in verdicts for notice in verdict.notices]
    if person is not None:
        # These counted rows. They stand for at least this many people.
        most = int(np.bincount(person).max())
        notices = [replace(n, people=math.ceil(n.people / most)) if n.people else n for n in notices]
    format = table.format + (", with features in long form" if long else "")
    notices += future_notices(study, [feature.name for feature in features], outcomes)
    unique = tuple(dict.fromkeys(notices))
    reading = Reading(
        "", format, prepared.rows_read, prepared.dropped + dropped, tuple(readings), unique, prepared.ids_read
    )
    series = prepared.series if kept is None else tuple(each.take(kept) for each in prepared.series)
    data = Dataset(
        features,
        values,
        tuple(outcomes),
        person=person,
        test=test,
        reading=reading,
        cluster=grouping.cluster,
        weights=weights,
        series=series,
        sites=sites,
        scores=scores,
    )
    drifting = () if grouping.times is None else tuple(drift_notices(data, grouping.times))
    return replace(data, reading=replace(reading, notices=reading.notices + drifting))


def _described(reading: ColumnReading, label: str | None, unit: str | None) -> ColumnReading:
    return replace(reading, label=label, unit=unit)


def _grouping(study: Study, table: RawTable, outcomes: list[Outcome]) -> Grouping:
    """The rows' people and clusters. Blocks of time are clusters where nothing else ties rows together."""
    if study.factorial and not study.collapses:
        check_one_row_per_run(study, table)
    check_not_tabulated(study, table)
    grouping = find_grouping(study, table)
    independent = grouping.person is None and grouping.cluster is None and not study.factorial
    in_time = study.data.order or (study.data.order is None and independent)
    if in_time and (blocks := time_blocks(study, table, [outcome.values for outcome in outcomes])):
        cluster, notices = whole_people(blocks.codes, grouping.person)
        return replace(
            grouping, cluster=cluster, times=blocks.times, notices=(*grouping.notices, blocks.notice, *notices)
        )
    if independent and study.data.id is None and not study.data.long and (twins := twin_groups(study, table)):
        return replace(grouping, cluster=twins[0], notices=(*grouping.notices, twins[1]))
    return grouping


def _filters_on_ids(study: Study, table: RawTable) -> set[str]:
    """Columns in data.keep that look like ids. They are judged on all rows, and even if the study excludes them."""
    names = {keep.column for keep in study.data.keep} - {study.data.id, *(spec.column for spec in study.outcomes)}
    verdicts = (judge(study, read_column(study, table, name), name in study.data.features) for name in sorted(names))
    return {v.reading.name for v in verdicts if v.reading.read_as == "id" or not table.columns[v.reading.name].named}


def _judge_columns(
    study: Study, table: RawTable, settled: dict[str, Verdict], outcomes: list[Outcome]
) -> tuple[list[Verdict], Array]:
    """Each column's verdict, and the features' values. Columns are typed straight into their place in the matrix."""
    names, derived = list(table.columns), (name for name in study.derive if is_number(table.columns[name].values))
    forced = {*study.data.features, *derived}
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
