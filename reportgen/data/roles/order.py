"""Rows that follow each other in time. Neighbours are then alike, so blocks of time stand in for independent rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa

from reportgen.data.columns import suspects
from reportgen.data.dataset import Dataset, Notice
from reportgen.data.date_spelling import are_dates
from reportgen.data.derive.dates import read_dates
from reportgen.data.readers.table import RawTable, as_floats, as_text, encoded, is_number, is_text
from reportgen.data.roles.glimpse import go_together, rank_correlation, ranks_of
from reportgen.data.spelling import MISSING, tidy, usual_order
from reportgen.errors import InputError, quoted
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_FEWEST_BLOCKS, _MOST_BLOCKS = 10, 50
_FEWEST_TIMES = 4
_FEWEST_ROWS = 12
_MOST_COLUMNS, _GLANCE = 200, 3000
_DRIFTING = 1 / 20
"""A memory, as a share of the rows, at which even blocks are not independent."""
_CALENDAR = re.compile(
    r"\b(?:date|datetime|timestamp|time|t|period|(?:year|yr|quarter|month|week|day|hour|minute)s?)\b"
)
_PERIOD = re.compile(r"\d{4}[-_ ]?[QWMH]\d\d?", re.I)
_NOT_THE_ROW_S_TIME = re.compile(r"\b(?:age|birth|born|dob|follow|followup|survival|to|until)\b")


@dataclass(frozen=True)
class TimeBlocks:
    times: Array
    codes: Array
    notice: Notice


def time_blocks(study: Study, table: RawTable, outcomes: Sequence[Array]) -> TimeBlocks | None:
    """Along data.order; without it, along a column of times on which an outcome is serially correlated."""
    if name := study.data.order:
        times = _declared_times(study, table, name)
        return _blocks(name, times, max(_memory(outcome, times) for outcome in outcomes))
    if table.rows < 2 * _FEWEST_ROWS:
        return None
    for name, times in chain(_clocks(study, table), _counters(study, table, outcomes)):
        if any(_serially_correlated(outcome, times) for outcome in outcomes):
            return _blocks(name, times, max(_memory(outcome, times) for outcome in outcomes))
    return None


def drift_notices(data: Dataset, times: Array) -> Iterator[Notice]:
    """Two series that drift are often correlated by chance, even in blocks. Their changes are not."""
    order = np.argsort(times, kind="stable")
    numbers = [(feature.name, j) for j, feature in enumerate(data.features[:_MOST_COLUMNS]) if feature.numeric]
    for outcome in data.outcomes:
        if _memory(outcome.values, times) < _DRIFTING:
            continue
        changes, names = ranks_of(np.diff(outcome.values[order])), []
        for name, j in numbers:
            steps = np.diff(data.column(j)[order])
            linked, is_the_clock = go_together(ranks_of(steps), changes), bool((steps >= 0).all())
            if not (linked or is_the_clock) and _memory(data.column(j), times) >= _DRIFTING:
                names.append(name)
        if names:
            yield Notice(
                f'From one time to the next, changes in {quoted(names)} do not go with changes in "{outcome.name}". '
                "Any two things that drift can seem associated, so no such association is called clear.",
                headline=f"{quoted(names, most=4)} {'drifts' if len(names) == 1 else 'drift'} over time, as the "
                "outcome does.",
                drifting=tuple((outcome.name, name) for name in names),
            )


def _declared_times(study: Study, table: RawTable, name: str) -> Array:
    values = table.columns[name].values
    times = as_floats(values) if is_number(values) else _typed_times(study, table, name)
    if (gaps := np.isnan(times)).any():
        raise InputError(
            f'{table.where(int(gaps.argmax()))}: "{name}" holds no time, so the row has no place in data.order. '
            "Fill it in, or delete the row."
        )
    if len(np.unique(times)) < _FEWEST_TIMES:
        raise InputError(
            f'data.order: "{name}" has fewer than {_FEWEST_TIMES} different times, too few to form blocks. '
            "Name a finer column, or remove order."
        )
    return times


def _typed_times(study: Study, table: RawTable, name: str) -> Array:
    days = _days(study, table, name)
    return read_dates(study, table, name).days if days is None else days


def _clocks(study: Study, table: RawTable) -> Iterator[tuple[str, Array]]:
    """Columns that may give each row's time. The file's order alone never does: many are sorted by outcome."""
    reserved = study.reserved_columns - {study.data.id}
    names = [name for name in list(table.columns)[:_MOST_COLUMNS] if name not in reserved]
    names = [name for name in names if not _NOT_THE_ROW_S_TIME.search(suspects.words(name))]
    numbered = {}
    for name in names:
        values = table.columns[name].values
        if is_number(values):
            if _CALENDAR.search(suspects.words(name)) and not values.null_count:
                numbered[name] = as_floats(values)
        elif (days := _days(study, table, name)) is not None and (_in_order(days) or _regular(days)):
            yield name, days
    for name, times in numbered.items():
        distinct = np.unique(times)
        dated = suspects.are_day_numbers(name, distinct) or 9e8 < distinct[0] < distinct[-1] < 2.2e12
        years = 1500 < distinct[0] <= distinct[-1] < 2200 and len(distinct) >= 2 * _FEWEST_ROWS
        # Follow-up times are sorted and numbered too, but they have ties and gaps.
        counted = len(distinct) > 0.9 * len(times) and _regular(times)
        if counted or ((dated or years) and _in_order(times)):
            yield name, times
    for (name, coarse), (_, fine) in pairwise(numbered.items()):  # such as year and month
        rising = (np.diff(coarse) > 0) | ((np.diff(coarse) == 0) & (np.diff(fine) > 0))
        if rising.all() and len(np.unique(coarse)) < len(coarse) / 2:
            yield name, np.arange(len(coarse), dtype=float)


def _counters(study: Study, table: RawTable, outcomes: Sequence[Array]) -> Iterator[tuple[str, Array]]:
    """An even count under any name, where an outcome and a feature both wander along it. Sorting cannot do that."""
    if not any(_wanders(outcome[:_GLANCE]) for outcome in outcomes):
        return
    columns = {name: cells.values for name, cells in islice(table.columns.items(), _MOST_COLUMNS)}
    numbers = {name: v for name, v in columns.items() if is_number(v) and name not in study.reserved_columns}
    starts = {name: as_floats(values[:_GLANCE]) for name, values in numbers.items()}
    rising = [name for name, values in starts.items() if _sorted(values)]
    counters = [name for name in rising if np.diff(starts[name]).all() and _regular(starts[name])]
    # Another sorted column, such as an age, is what the rest go with.
    if counters and counters == rising and any(map(_wanders, starts.values())):
        yield from ((name, as_floats(numbers[name])) for name in counters if not numbers[name].null_count)


def _sorted(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _wanders(values: Array) -> bool:
    """Whether it goes both up and down, and yet stays near its last value."""
    steps, spread = np.diff(values), np.diff(np.random.default_rng(0).permutation(values))
    return bool(min(np.mean(steps > 0), np.mean(steps < 0)) > 0.2 and np.nansum(steps**2) < 0.3 * np.nansum(spread**2))


def _days(study: Study, table: RawTable, name: str) -> Array | None:
    """A column of dates that nearly every row has. Rows without one count with the row above."""
    values = table.columns[name].values
    if is_text(values):
        texts = {tidy(text or "") for text in as_text(values[:30]).to_pylist()} - MISSING
        if texts and all(map(_PERIOD.fullmatch, texts)):
            codes, periods = encoded(values)
            return np.argsort(usual_order(periods.to_pylist())).astype(float)[codes]
        if not are_dates(list(texts)):
            return None
    elif not (pa.types.is_date(values.type) or pa.types.is_timestamp(values.type)):
        return None
    for days in _day_readings(study, table, name):
        known = ~np.isnan(days)
        if known.mean() > 0.95:
            return days[np.maximum.accumulate(np.where(known, np.arange(len(days)), known.argmax()))]
    return None


def _day_readings(study: Study, table: RawTable, name: str) -> list[Array]:
    """Where day and month could be either way round, both readings. One that puts the rows in order comes first."""
    with suppress(InputError):
        return [read_dates(study, table, name).days]
    readings = []
    for day_first in (True, False):
        with suppress(InputError):
            readings.append(read_dates(study.with_data(day_first=day_first), table, name).days)
    return sorted(readings, key=_in_order, reverse=True)


def _in_order(times: Array) -> bool:
    """Nearly all steps go one way. A few go back where series are stacked, or a date was mistyped."""
    steps = np.diff(times)
    forward, back = int((steps > 0).sum()), int((steps < 0).sum())
    return max(forward, back) >= _FEWEST_ROWS and min(forward, back) <= 0.1 * max(forward, back)


def _regular(times: Array) -> bool:
    """Evenly spaced, as days or months are, with about as many rows at each time."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < _FEWEST_ROWS:
        return False
    gaps = np.diff(distinct)
    return bool(
        np.isclose(gaps, np.median(gaps), rtol=0.11).mean() > 0.75 and np.mean(counts == np.median(counts)) > 0.8
    )


def _along(outcome: Array, times: Array) -> Array:
    """The outcome's ranks in time order. Rows of one time are shuffled, since their order in the file means nothing."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(outcome)))
    return ranks_of(outcome[shuffled[np.argsort(times[shuffled], kind="stable")]])


def _serially_correlated(outcome: Array, times: Array) -> bool:
    ranks = _along(outcome, times)
    correlation = rank_correlation(ranks[:-1], ranks[1:])
    return correlation > 0.15 and correlation * len(ranks) ** 0.5 > 3.2


def _memory(outcome: Array, times: Array) -> float:
    """The integrated autocorrelation time, as a share of the rows. The sum stops at the first negative lag."""
    ranks = _along(outcome, times)
    spectrum = np.abs(np.fft.rfft(ranks - ranks.mean(), 2 * len(ranks))) ** 2
    covariances = np.fft.irfft(spectrum)[: len(ranks)]
    if covariances[0] <= 0:
        return 0.0
    return float(2 * covariances[: np.argmax(covariances < 0)].sum() / covariances[0] - 1) / len(ranks)


def _blocks(name: str, times: Array, memory: float) -> TimeBlocks:
    """Blocks of about equal size, each ten times the outcome's memory if there is room. One time is never split."""
    count = int(np.clip(1 / (10 * max(memory, 1 / len(times))), _FEWEST_BLOCKS, _MOST_BLOCKS))
    earlier = np.searchsorted(np.sort(times), times)
    codes = np.unique(earlier * count // len(times), return_inverse=True)[1]
    text = (
        f'Along "{name}", a row may be much like its neighbours, so intervals and folds rest on {codes.max() + 1} '
        "blocks of time, not on single rows. To turn this off, set order = false under [data]."
    )
    return TimeBlocks(times, codes, Notice(text, headline="The rows are a time series."))
