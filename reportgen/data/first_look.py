"""A first look at a table that has no study yet: its id, and the columns that its author should think about."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reportgen.data.assemble import assemble
from reportgen.data.columns import suspects
from reportgen.data.columns.column import as_levels, read_column
from reportgen.data.columns.features import COUNTER, ID_LIKE
from reportgen.data.columns.levels import find_level
from reportgen.data.columns.outcomes import UnclearEventError
from reportgen.data.columns.sentinels import possible_sentinels
from reportgen.data.dataset import Dataset
from reportgen.data.derive import offers
from reportgen.data.derive.dictionary import Dictionary, read_dictionary
from reportgen.data.derive.meanings import with_meanings, with_record_id
from reportgen.data.derive.preparing import Batches, prepare, request_for
from reportgen.data.ids import people
from reportgen.data.leaks import leaks_by_feature
from reportgen.data.readers.batches import StudyFiles
from reportgen.data.readers.files import find_files
from reportgen.data.readers.header import NoHeaderError
from reportgen.data.readers.pattern_finding import find_pattern
from reportgen.data.readers.table import RawTable, Request, extremes
from reportgen.data.roles.review import FOLLOW_UP
from reportgen.data.selection import require, spelled_as_in
from reportgen.data.spelling import typed_value
from reportgen.errors import InputError, quoted
from reportgen.outcomes.outcome import Outcome
from reportgen.study.file import validated
from reportgen.study.paths import NAME
from reportgen.study.settings import Data, FeatureSpec, OutcomeSpec, Study

_CENSORED = re.compile(r"^(0|no|none|no event)$|cens|alive|living|lost|withdr|moved|emigr|free|end of", re.IGNORECASE)
_OTHER_KINDS = (
    " If it is not a matter of yes or no, give --type count, --type classes, or for an ordered scale its --levels, "
    "lowest first."
)


@dataclass(frozen=True)
class FirstLook:
    study: Study
    dataset: Dataset
    id: str | None
    id_is_sure: bool
    """Otherwise it stays a guess, which each build makes again and puts on the overview."""
    outcomes: list[tuple[OutcomeSpec, Outcome | None]]
    unreadable: dict[str, str]
    """Columns that would stop a build, each with its message."""
    leaks: dict[str, list[str]]
    follow_up: dict[str, str]
    """By outcome, the column that looks like its follow-up time."""
    sentinels: dict[str, list[float]]
    coded: set[str]
    examples: list[tuple[str, str, str]]
    """Formulas to offer: each a name, its text, and what it gives."""
    unclear_dates: bool


def first_look(
    path: Path,
    outcomes: Sequence[str],
    events: Sequence[str],
    time: str | None,
    data_keys: Mapping[str, Any],
    outcome_keys: Mapping[str, Any],
) -> FirstLook:
    given = find_pattern(path) if data_keys.get("design") == "factorial" else path.as_posix()
    if not NAME.search(given):
        find_files(Path.cwd(), given, "init")
    data = validated(Data, {"path": given, **data_keys}, "init")
    study = Study(data=data, outcomes=[OutcomeSpec(column=name) for name in outcomes]).located("study", Path.cwd())
    study = _with_names(study)
    saved = _read(study)
    if not study.data.dictionary and (beside := offers.dictionary_beside(study, saved)):
        saved = _read(study := study.with_data(dictionary=beside))
    dictionary = read_dictionary(study)

    def understood(study: Study) -> RawTable:
        return with_meanings(study, spelled_as_in(study, replace(saved, columns=dict(saved.columns))), dictionary)

    study = with_record_id(study, dictionary, saved)
    for name in offers.beyond_limits(study, understood(study)):
        with suppress(InputError):  # it may hold other text too
            understood(limited := offers.with_feature(study, name, FeatureSpec(limits="half")))
            study = limited
    table = understood(study)
    specs = [spec.model_copy(update=outcome_keys) for spec in _with_events(study, table, events)]
    if time:
        require(table, "--time", time)
        specs = [_timed(study, table, spec, time) for spec in specs]
    study = offers.with_one_row_each(study.model_copy(update={"outcomes": specs}), table)
    others = (name for name, cells in table.columns.items() if not (name in study.reserved_columns or cells.left_out))
    unreadable = {name: fault for name in others if (fault := _fault(study, table, name))}
    study = study.with_data(exclude=list(unreadable))
    try:
        dataset = assemble(prepare(study, _rows(study, saved, dictionary), dictionary))
    except UnclearEventError as error:
        choices = " or ".join(f'--event "{choice}"' for choice in error.choices)
        kinds = _OTHER_KINDS * error.several
        raise InputError(f"{error.cause} Run init again with, for example, {choices}.{kinds}") from None
    repeating = next((column.name for column in dataset.reading.columns if column.role == "id"), None)
    id = study.data.id or repeating or (None if study.collapses else _unique_id(table, dataset))
    sure = id is not None and bool(study.data.id or not repeating or suspects.is_person_name(id))
    sentinels, coded = ({}, set()) if study.factorial else _suspects(dataset)
    read = {outcome.name: outcome for outcome in dataset.outcomes}
    leaks = {} if study.factorial else leaks_by_feature(dataset)
    follow_up = {} if study.factorial else _follow_up(dataset)
    paired = [(spec, read.get(spec.column)) for spec in specs]
    hints = list(offers.example_formulas(study, table)), offers.has_unclear_dates(study, table)
    return FirstLook(study, dataset, id, sure, paired, unreadable, leaks, follow_up, sentinels, coded, *hints)


def _timed(study: Study, table: RawTable, spec: OutcomeSpec, time: str) -> OutcomeSpec:
    """Of several values beside the event, those that do not sound like censoring are taken to compete."""
    column = as_levels(read_column(study, table, spec.column))
    events = [find_level(column.levels, value) for value in spec.event or ()]
    others = [level.text for code, level in enumerate(column.levels) if code not in events]
    censored = [typed_value(text) for text in others if _CENSORED.search(text)]
    competing = [typed_value(text) for text in others if not _CENSORED.search(text)]
    guessed = {"censored": censored, "competing": competing} if events and censored and 1 < len(others) < 10 else {}
    return spec.model_copy(update={"time": time, **guessed})


def _with_names(study: Study) -> Study:
    """In a file with no header, the outcomes are given by position, and the columns are named by theirs."""
    matches = (re.fullmatch(r"(?:column_)?([1-9][0-9]*)", spec.column) for spec in study.outcomes)
    positions = [match[1] for match in matches if match]
    if study.data.columns or len(positions) < len(study.outcomes):
        return study
    try:
        StudyFiles(study, Request(frozenset())).glance()
    except NoHeaderError as error:
        if all(int(position) <= error.width for position in positions):
            outcomes = [OutcomeSpec(column=f"column_{position}") for position in positions]
            columns = [f"column_{j + 1}" for j in range(error.width)]
            return study.with_data(columns=columns).model_copy(update={"outcomes": outcomes})
    return study


def _rows(study: Study, saved: RawTable, dictionary: Dictionary) -> RawTable | Batches:
    """`saved` is all of them, unless it was a glance at a sweep's many files."""
    files = StudyFiles(study, request_for(study, dictionary))
    if files.batched:
        return files.batches
    return files.whole() if study.factorial and len(files.files) > 1 else replace(saved, columns=dict(saved.columns))


def _read(study: Study) -> RawTable:
    try:
        files = StudyFiles(study, request_for(study, read_dictionary(study)))
        return files.glance() if study.factorial else files.whole()
    except NoHeaderError as error:
        raise InputError(
            f"{error.cause} If the file has no header, give the outcome's position, as in --outcome {error.width}, "
            f"or name all {error.width} columns, as in --columns age,sex,... Otherwise give --header-row."
        ) from None


def _with_events(study: Study, table: RawTable, events: Sequence[str]) -> list[OutcomeSpec]:
    """Among several outcomes, an event goes to those that need one and hold it."""
    for spec in study.outcomes:
        require(table, "--outcome", spec.column)
    if not events:
        return study.outcomes
    values = [typed_value(event) for event in events]
    if len(study.outcomes) == 1:
        return [OutcomeSpec(column=study.outcomes[0].column, event=values)]
    specs = []
    for spec in study.outcomes:
        column = read_column(study, table, spec.column)
        levels = as_levels(column).levels
        needs_one = (column.kind == "levels" or len(levels) == 2) and any(level.truth is None for level in levels)
        own = [value for value in values if needs_one and find_level(levels, value) is not None]
        specs.append(OutcomeSpec(column=spec.column, event=own or None))
    if unused := [value for value in values if all(value not in (spec.event or ()) for spec in specs)]:
        raise InputError(f"--event {quoted(unused)} is not a value of any outcome that needs an event. Check it.")
    return specs


def _fault(study: Study, table: RawTable, name: str) -> str | None:
    try:
        read_column(study, table, name)
    except InputError as error:
        return str(error)
    return None


def _unique_id(table: RawTable, dataset: Dataset) -> str | None:
    names = [column.name for column in dataset.reading.columns if column.reason in (ID_LIKE, COUNTER)]
    for name in sorted(names, key=lambda name: (not suspects.is_person_name(name), not suspects.is_id_name(name))):
        with suppress(InputError):
            if people(table, name) is None:
                return name
    return None


def _follow_up(dataset: Dataset) -> dict[str, str]:
    """The time to offer for each yes/no outcome. One that was left out is likelier than one that is in doubt."""
    names = [column.name for column in dataset.reading.columns if column.reason == FOLLOW_UP]
    for name in (notice.feature for notice in dataset.reading.notices if notice.doubt == "follow_up"):
        if name and name in dataset.position:
            low, high = extremes(dataset.column(dataset.position[name]))
            names += [name] if low < high / 2 else []  # a date that is stored as a number never comes near 0
    untimed = (outcome for outcome in dataset.outcomes if outcome.kind.has_events and outcome.time is None)
    return {outcome.name: name for outcome in untimed for name in names[:1]}


def _suspects(dataset: Dataset) -> tuple[dict[str, list[float]], set[str]]:
    sentinels, coded = {}, set()
    for name in {notice.feature for notice in dataset.reading.notices if notice.feature}:
        if (j := dataset.position.get(name)) is None or not dataset.features[j].numeric:
            continue
        values = dataset.column(j)
        if codes := possible_sentinels(values, *extremes(values)):
            sentinels[name] = codes
        if suspects.looks_coded(name, suspects.glance(values), len(values)):
            coded.add(name)
    return sentinels, coded
