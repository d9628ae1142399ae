"""A first look at a table that has no study yet: its id, and the columns that its author should think about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reportgen.data.assemble import assemble
from reportgen.data.columns import suspects
from reportgen.data.columns.column import as_levels, read_column
from reportgen.data.columns.features import COUNTER, ID_LIKE
from reportgen.data.columns.levels import find_level
from reportgen.data.columns.outcomes import UnclearEventError
from reportgen.data.dataset import Dataset, Outcome
from reportgen.data.readers.files import find_files, read_files
from reportgen.data.readers.table import RawTable, extremes
from reportgen.data.rows import people
from reportgen.data.selection import main_request, require, spelled_as_in
from reportgen.data.spelling import typed_value
from reportgen.data.tallies import feature_tally, outcome_tally
from reportgen.errors import InputError, quoted
from reportgen.outcomes.leaks import leak_score
from reportgen.study.settings import Data, OutcomeSpec, Study

_MOST_FACTOR_LEVELS = 25


@dataclass(frozen=True)
class Survey:
    dataset: Dataset
    id: str | None
    outcomes: list[tuple[OutcomeSpec, Outcome | None]]
    excluded: dict[str, str]
    """Columns that cannot or should not be features, with the reason."""
    unreadable: list[str]
    leaks: dict[str, list[str]]
    sentinels: dict[str, list[float]]
    coded: set[str]


def survey(path: Path, outcomes: Sequence[str], factorial: bool, events: Sequence[str]) -> Survey:
    data = Data(path=path.name, design="factorial" if factorial else "observational")
    study = Study(data=data, outcomes=[OutcomeSpec(column=name) for name in outcomes])
    table = spelled_as_in(study, read_files(find_files(Path.cwd(), str(path), "init"), data, main_request(study)))
    specs = _with_events(study, table, events)
    excluded = {name: fault for name in table.columns if name not in outcomes and (fault := _fault(study, table, name))}
    unreadable = list(excluded)
    study = Study(data=data.model_copy(update={"exclude": unreadable}), outcomes=specs)
    try:
        dataset = assemble(study, replace(table, columns=dict(table.columns)))
    except UnclearEventError as error:
        raise InputError(f'{error.cause} Run init again with, for example, --event "{error.values[-1]}".') from None
    ids = [column.name for column in dataset.reading.columns if column.reason in (ID_LIKE, COUNTER)]
    id = _likeliest_id(table, ids, factorial)
    why = (
        "Likely counters of runs or replicates, not factors." if factorial else "Likely ids, row numbers or free text."
    )
    excluded |= {name: why for name in ids if name != id}
    if factorial:
        excluded |= dict.fromkeys(
            _results(dataset), "Likely results, not factors. To study one, give it an [[outcomes]] table."
        )
    sentinels, coded = ({}, set()) if factorial else _suspects(dataset)
    read = {outcome.name: outcome for outcome in dataset.outcomes}
    leaks = {} if factorial else leaks_by_feature(dataset)
    paired = [(spec, read.get(spec.column)) for spec in specs]
    return Survey(dataset, id, paired, excluded, unreadable, leaks, sentinels, coded)


def leaks_by_feature(dataset: Dataset) -> dict[str, list[str]]:
    """Each likely leak, with the outcomes that it gives away."""
    leaks: dict[str, list[str]] = {}
    for outcome in dataset.outcomes:
        for name in likely_leaks(dataset.for_outcome(outcome)):
            leaks.setdefault(name, []).append(outcome.name)
    return leaks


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
        return f"Left out until it can be read; then remove it from this list. {error}"
    return None


def _likeliest_id(table: RawTable, names: Sequence[str], factorial: bool) -> str | None:
    """An id that repeats ties its rows together, so only one that is named as a person's may."""
    if not factorial and (persons := [name for name in names if suspects.is_person_name(name)]):
        return min(persons, key=lambda name: suspects.words(name) == "id")
    ranked = sorted(names, key=lambda name: not suspects.is_id_name(name))
    return next((name for name in ranked if people(table, name) is None), None)


def _suspects(dataset: Dataset) -> tuple[dict[str, list[float]], set[str]]:
    sentinels, coded = {}, set()
    for name in {notice.feature for notice in dataset.reading.notices if notice.feature}:
        if (j := dataset.position.get(name)) is None or not dataset.features[j].numeric:
            continue
        values = dataset.column(j)
        if found := suspects.sentinels(values, *extremes(values)):
            sentinels[name] = found
        if suspects.looks_coded(name, suspects.glance(values), len(values)):
            coded.add(name)
    return sentinels, coded


def _results(dataset: Dataset) -> list[str]:
    """A sweep's many-valued columns that heap up, or follow the few-valued ones. Sampled factors do neither."""
    codes = [np.unique(dataset.column(j), return_inverse=True)[1] for j in range(len(dataset.features))]
    factors = [column for column in codes if column.max() < _MOST_FACTOR_LEVELS]
    names = []
    for feature, ranks in zip(dataset.features, codes, strict=True):
        sizes = np.bincount(ranks)
        swept = sizes.min() > 1 and sizes.max() <= 2 * sizes.min()  # a factor's levels each have about as many runs
        if not feature.numeric or len(sizes) <= _MOST_FACTOR_LEVELS or swept or not factors:
            continue
        heaped = sizes.var() > 3 * sizes.mean() and 0.2 < sizes.argmax() / len(sizes) < 0.8
        if heaped or suspects.is_run_cost(feature.name) or any(_explains(factor, ranks) for factor in factors):
            names.append(feature.name)
    return names


def _explains(factor: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether the between-level sum of squares is far beyond chance, under which it is about chi-squared."""
    scores = (ranks - ranks.mean()) / ranks.std()
    between = (np.bincount(factor, scores) ** 2 / np.bincount(factor)).sum()
    return bool(between > 25 + 2 * factor.max())


def likely_leaks(data: Dataset) -> list[str]:
    """The names of the features to flag. `data` has one outcome, as from `Dataset.for_outcome`."""
    everyone = outcome_tally(data)
    tallies = (feature_tally(data, j, everyone) for j in range(len(data.features)))
    return [each.name for each, tally in zip(data.features, tallies, strict=True) if leak_score(tally, each.numeric)]
