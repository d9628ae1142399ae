"""Match the names and patterns in a study to the table's columns."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import translate

from reportgen.data.columns.levels import Level, find_level
from reportgen.data.dataset import ColumnReading, Dataset, Feature
from reportgen.data.readers.table import RawTable, Request
from reportgen.data.spelling import MISSING, shown, tidy, toml_value
from reportgen.errors import InputError, suggest
from reportgen.study.section import Value
from reportgen.study.settings import Study


def main_request(study: Study) -> Request:
    ids = {name for name in (study.data.id, study.data.cluster) if name}
    coded = {name for name, spec in study.features.items() if spec.type == "category" or spec.levels}
    return Request(frozenset(study.outcome_columns | ids), frozenset(ids | coded))


def _columns_named(study: Study) -> Iterator[tuple[str, str]]:
    """Each key that must name a column of the main table, with the name."""
    yield from (("outcomes.column", outcome.column) for outcome in study.outcomes)
    yield from (("outcomes.time", outcome.time) for outcome in study.outcomes if outcome.time is not None)
    yield from (("data.keep", keep.column) for keep in study.data.keep)
    yield from _roles_named(study)


def _roles_named(study: Study) -> list[tuple[str, str]]:
    data = study.data
    names = {"data.id": data.id, "data.cluster": data.cluster, "data.order": data.order, "data.weights": data.weights}
    return [(key, name) for key, name in (names | {"validation.column": study.validation.column}).items() if name]


def spelled_as_in(study: Study, table: RawTable) -> RawTable:
    """Names that differ from the study's only in padding or in how accents are stored take the study's spelling."""
    named = [*(name for _, name in _columns_named(study)), *study.features, *study.data.features, *study.data.exclude]
    named += study.asked_about
    if spelling := {tidy(name): name for name in named if name not in table.columns and name != "*"}:
        renamed = {spelling.get(tidy(name), name): cells for name, cells in table.columns.items()}
        if len(renamed) == len(table.columns):
            return replace(table, columns=renamed)
    return table


def require(table: RawTable, key: str, name: str) -> None:
    if name not in table.columns:
        raise InputError(f'{key}: {table.source} has no column "{name}". {suggest(name, table.columns)}')


def require_feature(data: Dataset, key: str, name: str) -> None:
    if name in data.position:
        return
    reading = data.reading.column(name)
    if reading is None:
        raise InputError(f'{key}: the data have no column "{name}". {suggest(name, data.position)}')
    why = reading.reason or f"The study uses it as its {reading.role}."
    raise InputError(f'{key}: "{name}" is not a feature. {why} Make it one, or remove it here.')


def check_columns(study: Study, table: RawTable) -> None:
    for key, name in _columns_named(study):
        require(table, key, name)
    outcomes = study.outcome_columns
    for key, name in _roles_named(study):
        if name in outcomes:
            raise InputError(f'{key}: "{name}" is also an outcome. Choose another column for one of them.')


def not_chosen(study: Study, source: str, names: Sequence[str]) -> dict[str, str]:
    """Why each column that data.features and data.exclude leave out is left out."""
    known = dict.fromkeys(names)
    for name in study.features:
        if name not in known:
            raise InputError(f'[features]: {source} has no column "{name}". {suggest(name, known)}')
    included, by_name = _matches("data.features", study.data.features, source, known)
    excluded, barred = _matches("data.exclude", study.data.exclude, source, known)
    reasons = {name: "It is not in data.features." for name in names if name not in included}
    return reasons | dict.fromkeys(excluded - (by_name - barred), "It is in data.exclude.")


def _matches(key: str, entries: Sequence[str], source: str, known: Collection[str]) -> tuple[set[str], set[str]]:
    """The columns that the entries match, and those among them that are named exactly."""
    exact = {entry for entry in entries if entry in known}
    matched = set(exact)
    for pattern in (entry for entry in entries if entry not in exact):
        # Brackets in a pattern are more often part of a name, as in "weight [kg]*", than a set of characters.
        for spelling in (pattern.replace("[", "[[]"), pattern):
            if hits := set(filter(re.compile(translate(spelling)).match, known)):
                break
        else:
            what = "that matches " if "*" in pattern or "?" in pattern else ""
            raise InputError(f'{key}: {source} has no column {what}"{pattern}". {suggest(pattern, known)}')
        matched |= hits
    return matched, exact


def check_cases(study: Study, features: Sequence[Feature], readings: Sequence[ColumnReading]) -> None:
    by_name = {feature.name: feature for feature in features}
    for case in study.cases:
        for name, value in case.values.items():
            key = f'Case "{case.name}"'
            if (feature := by_name.get(name)) is None:
                is_column = any(reading.name == name for reading in readings)
                fix = "Remove it from the case." if is_column else suggest(name, by_name)
                raise InputError(f'{key}: "{name}" is not a feature. {fix}')
            if feature.numeric:
                if isinstance(value, str | bool) or math.isinf(value):
                    raise InputError(
                        f'{key}: "{name}" is a number, so it cannot be {toml_value(value)}. '
                        "Give a number without quotes, or nan if it was not measured."
                    )
            elif not (isinstance(value, float) and math.isnan(value)) and level_code(feature, value) is None:
                fix = suggest(shown(value), feature.levels)
                fix += " Write nan, without quotes, if it was not measured." if shown(value) in MISSING else ""
                raise InputError(f'{key}: {toml_value(value)} is not a level of "{name}". {fix}')


def level_code(feature: Feature, value: Value) -> int | None:
    """The code of the level that a value in the study file names."""
    return find_level([Level(text, text) for text in feature.levels], value)
