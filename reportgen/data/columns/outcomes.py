"""Read an outcome, and settle what counts as its event."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from reportgen.data.columns.column import NO_OPTIONS, Column, as_levels, read_column
from reportgen.data.columns.features import sentinel_notices
from reportgen.data.columns.suspects import glance
from reportgen.data.dataset import ColumnReading, Notice, Outcome
from reportgen.data.numbers import is_numeral
from reportgen.data.readers.table import RawTable, extremes
from reportgen.data.rows import rows_with
from reportgen.data.spelling import feature_table, toml_value, typed_value
from reportgen.errors import InputError, quoted
from reportgen.outcomes.binary import KIND as BINARY
from reportgen.outcomes.continuous import KIND as CONTINUOUS
from reportgen.stats.arrays import Array
from reportgen.study.settings import FeatureSpec, OutcomeSpec, Study

_NO_EVENT = re.compile(
    r"(?:0|n|no|not|non|none|nein|nee|nej|nei|nie|ne|não|nao|ei|hayır|нет|否|falsch|faux|falso|kein\w*|neg\w*|absent"
    r"|without|alive|living|surviv\w+|censored|control|healthy|normal|benign)(?:$|[ _.-])",
    re.I,
)


class UnclearEventError(InputError):
    def __init__(self, name: str, values: list[str]) -> None:
        self.cause = f'Outcome "{name}" has the values {quoted(values)}, so it is unclear which is the event.'
        self.choices = [value for value in values if not _NO_EVENT.match(value)][-2:] or values[-2:]
        """Those that could be the event. Nein and "alive" are not offered."""
        choices = " or ".join(f"event = {toml_value(typed_value(value))}" for value in self.choices)
        super().__init__(f"{self.cause} Say which under [[outcomes]], such as {choices}.")


def read_outcomes(study: Study, table: RawTable) -> tuple[list[Outcome], list[ColumnReading], list[Notice]]:
    """In a sweep, an outcome that never varies is a finding, so it is left out while another remains."""
    outcomes, readings, notices, faults = [], [], [], []
    for spec in study.outcomes:
        name = spec.column
        outcome, noticed = _outcome(study, table, spec)
        if fault := _flat(outcome, study.factorial):
            faults.append(
                f'{table.source}: outcome "{name}" {fault}, so there is nothing to explain. '
                "Check its column and event, data.keep and data.missing."
            )
            text = f'The outcome "{name}" {fault}, so it is left out. Widen the sweep, or remove it from [[outcomes]].'
            notices.append(Notice(text))
            readings.append(ColumnReading(name, "left_out", "outcome", f"It {fault}."))
            continue
        outcomes.append(outcome)
        notices += noticed
        readings.append(ColumnReading(name, "outcome", outcome.kind.read_as))
    if faults and not (study.factorial and outcomes):
        raise InputError(faults[0])
    return outcomes, readings, notices


def _flat(outcome: Outcome, factorial: bool) -> str | None:
    low, high = extremes(outcome.values)
    if low > high:
        return "has no values"
    # Whether a run reaches a time at all varies, even if the time does not.
    reached_or_not = factorial and not outcome.kind.has_events and np.isnan(outcome.values).any()
    return "has only one value" if low == high and not reached_or_not else None


def _outcome(study: Study, table: RawTable, spec: OutcomeSpec) -> tuple[Outcome, list[Notice]]:
    name = spec.column
    column = read_column(study, table, name)
    if column.kind in ("date", "text"):
        holds = "dates" if column.kind == "date" else "free text"
        raise InputError(
            f'{table.source}: outcome "{name}" holds {holds}. Choose a column of numbers, or of yes and no.'
        )
    if spec.event is not None:
        if column.levels and len(column.levels) < 2:
            return Outcome(name, BINARY, column.values), []
        is_event, texts = rows_with(column, spec.event, f'Outcome "{name}": event')
        notices = _sentinels(column) + _unknown_as_no_event(column, is_event)
        return Outcome(name, BINARY, np.where(np.isnan(column.values), np.nan, is_event), ", ".join(texts)), notices
    options = study.features.get(name, NO_OPTIONS)
    labelled = options.type == "category" or table.columns[name].value_labels
    if column.levels and all(is_numeral(level.text) for level in column.levels) and not labelled:
        column = read_column(study, table, name, "number")
    if column.kind == "number":
        values = column.values
        low, high = extremes(values)
        quantity = (study.factorial and (low, high) != (0, 1)) or options.type == "number"
        if quantity or low >= high or ((values > low) & (values < high)).any():
            return Outcome(name, CONTINUOUS, values), [] if study.factorial else _sentinels(column) + _classes(
                column, options
            )
        column = as_levels(column)
    if len(column.levels) < 2:
        return Outcome(name, BINARY, column.values), []
    truths = [level.truth for level in column.levels]
    if set(truths) != {True, False}:
        raise UnclearEventError(name, [level.text for level in column.levels])
    events = [i for i, truth in enumerate(truths) if truth]
    values = np.where(np.isnan(column.values), np.nan, np.isin(column.values, events))
    return Outcome(name, BINARY, values, ", ".join(column.levels[i].text for i in events)), _sentinels(column)


def _sentinels(column: Column) -> list[Notice]:
    if column.kind != "number":
        return [replace(notice, feature=None) for notice in column.notices]
    low, high = extremes(column.values)
    notices = sentinel_notices(column.name, column.values, low, high) if low < high else []
    return [Notice(notice.text, people=notice.people) for notice in (*column.notices, *notices)]


def _classes(column: Column, options: FeatureSpec) -> list[Notice]:
    seen = glance(column.values)
    if options.type or not 3 <= len(seen) <= 5 or (seen % 1).any():
        return []
    text = (
        f'The outcome "{column.name}" has only a few whole numbers, and is read as a quantity. If they are classes, '
        f'set event under [[outcomes]] to those that count; if not, type = "number" under {feature_table(column.name)}.'
    )
    return [Notice(text)]


def _unknown_as_no_event(column: Column, is_event: Array) -> list[Notice]:
    return [
        Notice(
            f'In the outcome "{column.name}", "{level.text}" counts as no event. '
            f'If it means "not known", add it to data.missing.',
            people=int(rows.sum()),
        )
        for i, level in enumerate(column.levels)
        if level.text.lower() in ("?", ".", "-", "unknown", "missing")
        and not is_event[rows := column.values == i].any()
    ]
