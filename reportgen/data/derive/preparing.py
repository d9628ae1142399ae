"""The rows as they were saved, into the table that the study is about."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain

import numpy as np

from reportgen.data.columns.suspects import is_run_counter
from reportgen.data.dataset import Notice, Series
from reportgen.data.derive.columns import derived_cells
from reportgen.data.derive.controls import Controls, passes_needed
from reportgen.data.derive.dictionary import Dictionary
from reportgen.data.derive.evaluation import Derived
from reportgen.data.derive.inputs import Inputs
from reportgen.data.derive.leaks import RESULT, formula_leaks
from reportgen.data.derive.meanings import with_meanings, with_record_id
from reportgen.data.derive.remarks import Remarks
from reportgen.data.derive.runs import grouped, id_column
from reportgen.data.derive.stops import check_whole_runs, stop_notices
from reportgen.data.derive.summarising import Summariser
from reportgen.data.readers.table import RawTable, Request, encoded
from reportgen.data.selection import main_request, spelled_as_in
from reportgen.data.spelling import typed_value
from reportgen.errors import InputError, quoted
from reportgen.stats.arrays import Array
from reportgen.study.formulas.ordered import Formula, parse_formulas
from reportgen.study.settings import Study

Batches = Callable[[], Iterable[RawTable]]
"""Gives the rows afresh each time it is called. No id's rows lie in two batches."""


@dataclass(frozen=True)
class Prepared:
    study: Study
    """With what is left to do: its id may have been found, and its filters on visits have been applied."""
    table: RawTable
    rows_read: int
    ids_read: int | None = None
    """Where rows were combined: how many people or runs they were of, before any filter."""
    series: tuple[Series, ...] = ()
    dropped: tuple[tuple[str, int], ...] = ()
    """The ids that a filter on their rows left with none."""


def request_for(study: Study, dictionary: Dictionary) -> Request:
    """The header may be known only by the columns that formulas name. Labelled codes are read as spelled."""
    request, formulas = main_request(study), parse_formulas(study.derive)
    named = {name for formula in formulas.values() for name in formula.root.columns} | {study.data.series or ""}
    choices = {name: entry.choices for name, entry in dictionary.entries.items()}
    choices |= {name: spec.labels for name, spec in study.features.items()}
    worded = {name for name, codes in choices.items() if not all(isinstance(typed_value(code), int) for code in codes)}
    return Request(request.expected | named - {""}, request.verbatim | worded | set(list(dictionary.entries)[:1]))


def prepare(study: Study, source: RawTable | Batches, dictionary: Dictionary) -> Prepared:
    """A table that is given is emptied, so that the data are never held twice."""
    formulas = parse_formulas(study.derive)
    batches = iter([source] if isinstance(source, RawTable) else source())
    first = next(batches)
    study = with_record_id(study, dictionary, first)

    def understood(table: RawTable) -> RawTable:
        if not table.rows:
            raise InputError(f"{table.source} has a header but no rows. Export the table again.")
        spelled = spelled_as_in(study, table)
        meant = with_meanings(study, spelled, dictionary)
        table.columns.clear()
        return meant

    first = understood(first)

    def again() -> Iterator[RawTable]:
        return iter([first]) if isinstance(source, RawTable) else map(understood, source())

    if study.collapses:
        prepared = _collapsed(study, formulas, dictionary, chain([first], map(understood, batches)), again)
        first.columns.clear()
    else:
        prepared = Prepared(study, _with_formulas(study, formulas, dictionary, first), first.rows)
    return replace(prepared, table=_without_leaks(study, formulas, prepared.table))


def _with_formulas(study: Study, formulas: Mapping[str, Formula], dictionary: Dictionary, table: RawTable) -> RawTable:
    if not formulas:
        return table
    inputs, controls, notices = Inputs(study, table, None, Remarks()), Controls(), []
    over_ids = any(formula.summaries or "baseline" in formula.functions for formula in formulas.values())
    groups = grouped(inputs) if over_ids else None
    for remaining in reversed(range(passes_needed(formulas) + 1)):
        controls.start_pass()
        derived = Derived(Inputs(study, table, None, Remarks()), groups, controls)
        derived.compute(formulas.values())
        if remaining and groups:
            runs = table.take(groups.one_row)
            notices = controls.settle(_factors(study, formulas, runs), groups.size, table.source)
    made = {
        name: derived_cells(study, formula, derived.on_rows(name), table.columns, dictionary)
        for name, formula in formulas.items()
    }
    notices += derived.inputs.remarks.notices() + controls.notices()
    columns = table.columns | made
    table.columns.clear()
    return replace(table, columns=columns, notices=tuple(dict.fromkeys([*table.notices, *notices])))


def _collapsed(
    study: Study,
    formulas: Mapping[str, Formula],
    dictionary: Dictionary,
    batches: Iterable[RawTable],
    again: Callable[[], Iterable[RawTable]],
) -> Prepared:
    """Usually in one pass. Another follows where the longest run came late, and where controls must be known."""
    controls, timeline, notices, remaining = Controls(), None, [], passes_needed(formulas)
    while True:
        controls.start_pass()
        summaries = Summariser(study, formulas, dictionary, controls, timeline)
        for table in batches:
            summaries.add(table)
        table, timeline = summaries.table(), summaries.timeline
        if not summaries.outdated:
            if not remaining:
                break
            notices = controls.settle(_factors(study, formulas, table), table.rows, study.data.path)
            remaining -= 1
        batches = again()

    notices += summaries.remarks.notices() + controls.notices() + _unsummarised(study, formulas, summaries, table)
    series: tuple[Series, ...] = ()
    if timeline is not None:
        spans = np.concatenate(summaries.spans)
        check_whole_runs(study, table, spans)
        notices += stop_notices(study, table, spans, timeline)
        series = _series(summaries, timeline.dates)
        if timeline.dates and (name := study.data.series):
            table.columns[name] = replace(table.columns[name], label="Day", unit="from the first")
    table = replace(table, notices=tuple(dict.fromkeys([*table.notices, *notices])))
    lost = summaries.ids_read - table.rows
    dropped = ((f"On every row: {'; or '.join(summaries.criteria)}", lost),) if lost else ()
    study = study.with_data(keep=[keep for keep in study.data.keep if keep not in (summaries.row_filters or [])])
    if study.factorial and (name := id_column(study, table)):  # replicates may share a number
        table.columns[name] = replace(table.columns[name], identifies=True, left_out="It numbers the runs.")
        study = study.with_data(id=False)
    return Prepared(study, table, summaries.rows_read, summaries.ids_read, series, dropped)


def _series(summaries: Summariser, dates: bool) -> tuple[Series, ...]:
    """Those that change within a run. Dates become days from the first."""
    assert summaries.samples is not None
    times, parts = summaries.samples.times, summaries.samples.parts
    series = (Series(name, times - times[0] * dates, np.concatenate(parts.pop(name))) for name in list(parts))
    return tuple(each for each in series if (np.fmin.reduce(each.values, 1) < np.fmax.reduce(each.values, 1)).any())


def _wanted(study: Study, name: str) -> bool:
    """Whether the study asks for this column as a feature."""

    def matches(patterns: list[str]) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)

    return name in study.data.features or (matches(study.data.features) and not matches(study.data.exclude))


def _factors(study: Study, formulas: Mapping[str, Formula], runs: RawTable) -> dict[str, Array]:
    """A code for each run's level of each factor, as far as they can be told before the columns are judged."""
    results = {*formula_leaks(study, formulas), *study.reserved_columns, id_column(study, runs)}
    factors = {}
    for name, cells in runs.columns.items():
        if _wanted(study, name) and name not in results and not cells.left_out:
            codes, levels = encoded(cells.values)
            if name in study.data.features or not (is_run_counter(name) or len(levels) * 2 > runs.rows):
                factors[name] = codes
    return factors


def _unsummarised(
    study: Study, formulas: Mapping[str, Formula], summaries: Summariser, table: RawTable
) -> list[Notice]:
    used = {study.data.series, *(name for formula in formulas.values() for name in formula.sources)}
    lost = [name for name in table.columns if name in summaries.varying and _wanted(study, name)]
    lost = [name for name in lost if not name.startswith("redcap_") and not table.columns[name].identifies]
    lost = [name for name in lost if name in study.data.features or not (name in used or study.factorial)]
    if not lost:
        return []
    example = f'{lost[0]}_max = "max({lost[0]})"' if lost[0].isidentifier() else 'worst = "max(lactate)"'
    text = (
        f"Left out, since they have several values for one {'run' if study.factorial else 'id'}: {quoted(lost, 8)}. "
        f"To use one, summarise it under [derive], as in {example}."
    )
    return [Notice(text)]


def _without_leaks(study: Study, formulas: Mapping[str, Formula], table: RawTable) -> RawTable:
    leaks = formula_leaks(study, formulas)
    leaks = {name: why for name, why in leaks.items() if not table.columns[name].left_out}
    table.columns.update({name: replace(table.columns[name], left_out=why) for name, why in leaks.items()})
    if not (lost := [name for name in table.columns if leaks.get(name, RESULT) != RESULT and _wanted(study, name)]):
        return table
    text = (
        f"Left out, since an outcome is made from them, or they from it: {quoted(lost, 8)}. "
        'To study one all the same, name it in data.features, beside "*".'
    )
    return replace(table, notices=(*table.notices, Notice(text)))
