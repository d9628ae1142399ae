"""Read an outcome, and settle what counts as its event."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.data.columns.column import Column, as_levels, read_column
from reportgen.data.columns.features import sentinel_notices
from reportgen.data.columns.levels import find_level
from reportgen.data.columns.suspects import glance
from reportgen.data.dataset import ColumnReading, Notice
from reportgen.data.numbers import is_numeral
from reportgen.data.readers.table import RawTable, extremes
from reportgen.data.rows import rows_with
from reportgen.data.spelling import feature_table, toml_value, typed_value
from reportgen.errors import InputError, quoted, suggest
from reportgen.outcomes import KINDS, implied_kind, kind_named
from reportgen.outcomes.kind import Kind
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array
from reportgen.study.section import Value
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
        self.several = len(values) > 2
        kinds = ' If it is not a matter of yes or no, set type to "ordinal", "classes" or "count".' * self.several
        super().__init__(f"{self.cause} Say which under [[outcomes]], such as {choices}.{kinds}")


def read_outcomes(study: Study, table: RawTable) -> tuple[list[Outcome], list[ColumnReading], list[Notice]]:
    """In a sweep, an outcome that never varies is a finding, so it is left out while another remains."""
    outcomes, notices, faults = list[Outcome](), list[Notice](), list[str]()
    readings = {
        spec.time: ColumnReading(spec.time, "outcome", "follow-up time") for spec in study.outcomes if spec.time
    }
    for spec in study.outcomes:
        name, source = spec.column, _Source(study, table, spec)
        kind = source.kind()
        read = kind.read(source)
        if flaw := "has no values" if np.isnan(read[0].values).all() else kind.flaw(read[0], study.factorial):
            faults.append(
                f'{table.source}: outcome "{name}" {flaw}, so there is nothing to explain. '
                "Check its column and event, data.keep and data.missing."
            )
            text = f'The outcome "{name}" {flaw}, so it is left out. Widen the sweep, or remove it from [[outcomes]].'
            notices.append(Notice(text))
            readings[name] = ColumnReading(name, "left_out", "outcome", f"It {flaw}.")
            continue
        outcomes += read
        notices += source.notices
        readings[name] = ColumnReading(name, "outcome", kind.read_as)
    if faults and not (study.factorial and outcomes):
        raise InputError(faults[0])
    return outcomes, list(readings.values()), list(dict.fromkeys(notices))


@dataclass
class _Source:
    """One outcome's columns, for its kind to read."""

    study: Study
    table: RawTable
    spec: OutcomeSpec
    notices: list[Notice] = field(default_factory=list)

    def kind(self) -> Kind:
        spec = self.spec
        if spec.type is not None and spec.type not in KINDS:
            raise InputError(f'Outcome "{spec.column}": type = "{spec.type}" is unknown. {suggest(spec.type, KINDS)}')
        timed = bool(spec.time)
        kind = kind_named(spec.type) if spec.type else implied_kind(timed, not timed and self._is_quantity())
        for key in ("time", "event", "competing", "censored", "horizon", "levels"):
            if getattr(spec, key) and key not in kind.keys:
                takers = {"levels": 'type = "ordinal"', "event": "a yes/no outcome, or a time to event"}
                raise InputError(
                    f'Outcome "{spec.column}" is read as "{kind.read_as}", and {key} is for '
                    f"{takers.get(key, 'a time to event, which has time')}. Remove {key}, or change the outcome."
                )
        if spec.time == spec.column:
            raise InputError(
                f'Outcome "{spec.column}" is also its own time. As column, name the one that holds the event.'
            )
        if self.study.factorial and not kind.summable:
            raise InputError(f'Outcome "{spec.column}": a factorial design compares means. Remove its type and time.')
        return kind

    def _is_quantity(self) -> bool:
        if self.spec.event is not None or self._bare.kind != "number":
            return False
        values, options = self._bare.values, self.study.feature(self.spec.column)
        low, high = extremes(values)
        declared = (self.study.factorial and (low, high) != (0, 1)) or options.type == "number"
        quantity = bool(declared or low >= high or ((values > low) & (values < high)).any())
        if quantity and not self.study.factorial:
            self.notices += _classes(self._bare, options)
        return quantity

    @cached_property
    def _column(self) -> Column:
        column = read_column(self.study, self.table, self.spec.column)
        if column.kind in ("date", "text"):
            holds = "dates" if column.kind == "date" else "free text"
            raise self.error(f'outcome "{column.name}" holds {holds}. Choose a column of numbers, or of yes and no.')
        self.notices += _passed_on(column)
        return column

    @cached_property
    def _bare(self) -> Column:
        """As numbers, if its levels are numerals with no labels."""
        column, name = self._column, self.spec.column
        labelled = self.study.feature(name).type == "category" or self.table.columns[name].value_labels
        if column.levels and all(is_numeral(level.text) for level in column.levels) and not labelled:
            return read_column(self.study, self.table, name, "number")
        return column

    @cached_property
    def _levelled(self) -> Column:
        return as_levels(self._bare)

    def numbers(self, column: str) -> Array:
        own = column == self.spec.column and self._bare.kind == "number"
        read = self._bare if own else read_column(self.study, self.table, column, "number")
        self.notices += _passed_on(read)
        self.notices += [] if self.study.factorial else _sentinels(read)
        return read.values

    def levels(self) -> tuple[Array, list[str]]:
        return self._levelled.values, [level.text for level in self._levelled.levels]

    def stored_levels(self) -> list[Value]:
        return [level.text if level.code is None else level.code for level in self._levelled.levels]

    def level_of(self, value: Value) -> int | None:
        return find_level(self._levelled.levels, value)

    def rows_with(self, key: str, values: Sequence[Value]) -> Array:
        return rows_with(self._column, values, f'Outcome "{self.spec.column}": {key}')[0]

    def events(self) -> tuple[Array, str | None]:
        name, column = self.spec.column, self._column
        if self.spec.event is not None and (len(column.levels) != 1 or self.spec.time):
            is_event, texts = rows_with(column, self.spec.event, f'Outcome "{name}": event')
            self.notices += _sentinels(column) + _unknown_as_no_event(column, is_event)
        else:
            levels = self._levelled.levels
            if len(levels) > 1 and {level.truth for level in levels} != {True, False}:
                raise UnclearEventError(name, [level.text for level in levels])
            events = [i for i, level in enumerate(levels) if level.truth]
            is_event, texts = np.isin(self._levelled.values, events), [levels[i].text for i in events]
        return np.where(np.isnan(column.values), np.nan, is_event), ", ".join(texts) or None

    def error(self, text: str, rows: Array | None = None) -> InputError:
        if rows is None:
            return InputError(f"{self.table.source}: {text}")
        others = int(rows.sum()) - 1
        also = f" (and {others:,} more {'rows' if others > 1 else 'row'})" if others else ""
        return InputError(f"{self.table.where(int(rows.argmax()))}{also}: {text}")


def _passed_on(column: Column) -> list[Notice]:
    return [replace(notice, feature=None) for notice in column.notices]


def _sentinels(column: Column) -> list[Notice]:
    if column.kind != "number":
        return []
    low, high = extremes(column.values)
    notices = sentinel_notices(column.name, column.values, low, high) if low < high else []
    return [Notice(notice.text, people=notice.people) for notice in notices]


def _classes(column: Column, options: FeatureSpec) -> list[Notice]:
    seen = glance(column.values)
    if options.type or not 3 <= len(seen) <= 5 or (seen % 1).any():
        return []
    text = (
        "If they are codes, its mean has no meaning. Under [[outcomes]], "
        'set type to "ordinal", "classes" or "count", or event to the values that count; '
        f'or if it is a quantity, set type = "number" under {feature_table(column.name)}.'
    )
    headline = f'The outcome "{column.name}" has only a few whole numbers, and is read as a quantity.'
    return [Notice(text, headline=headline)]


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
