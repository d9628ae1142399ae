"""A column of dates, as days since the start of 1970. Where day and month could be swapped, nothing is guessed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers.table import RawTable, encoded
from reportgen.data.spelling import MISSING_NUMBER, feature_table, shown, tidy, toml_value
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.dates import MOMENT, YEARS, day_number, day_readings, has_short_year, part_of_day
from reportgen.study.settings import Study

MICROSECONDS_A_DAY = 86_400e6
_EARLIEST, _TOO_LATE = day_number(YEARS[0], 1, 1), day_number(YEARS[-1], 12, 31) + 1
_SPREADSHEET_EPOCH = day_number(1899, 12, 30)


@dataclass(frozen=True)
class Dates:
    days: Array
    impossible: Array
    """True where the cell holds a date that does not exist. It is missing."""
    short_years: bool = False


def read_dates(study: Study, table: RawTable, name: str) -> Dates:
    values = table.columns[name].values
    blanks = MISSING_NUMBER | {shown(value) for value in study.missing_in(name)}
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        dates = _plausible(_days(values))
    else:
        codes, texts = encoded(values)
        texts = pc.utf8_trim_whitespace(texts)
        texts = pc.if_else(pc.is_in(texts, pa.array(sorted(blanks))), None, texts)
        distinct = _standard(texts) or _TypedDates(study, table, name, codes, texts).read()
        dates = Dates(distinct.days[codes], distinct.impossible[codes], distinct.short_years)
    if placeholders := [both[0] for text in blanks if (both := day_readings(text)) and both[0] == both[1]]:
        dates.days[np.isin(dates.days, placeholders)] = np.nan
    return dates


def from_parts(year: Array, month: Array, day: Array) -> Array:
    """NaN where there is no such date."""
    valid = (year >= YEARS[0]) & (year <= YEARS[-1]) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (year % 1 == 0) & (month % 1 == 0) & (day % 1 == 0)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = ((months + ahead).astype("datetime64[M]").astype("datetime64[D]").astype(float) for ahead in (0, 1))
    return np.where(valid & (day <= end - start), start + day - 1, np.nan)


def from_numbers(numbers: Array) -> Array:
    """Dates written as 20200131, or counted in days as a spreadsheet counts them."""
    written = from_parts(numbers // 10_000, numbers // 100 % 100, numbers % 100)
    counted = np.where(numbers > 0, numbers + _SPREADSHEET_EPOCH, np.nan)
    return _plausible(np.where(numbers >= 1e7, written, counted)).days


def _days(moments: pa.Array | pa.ChunkedArray) -> Array:
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return microseconds.to_numpy(zero_copy_only=False) / MICROSECONDS_A_DAY


def _plausible(days: Array) -> Dates:
    impossible = (days < _EARLIEST) | (days >= _TOO_LATE)
    return Dates(np.where(impossible, np.nan, days), impossible)


def _standard(texts: pa.Array) -> Dates | None:
    with suppress(pa.ArrowInvalid):
        return _plausible(_days(texts.cast(pa.timestamp("us"))))
    return None


@dataclass(frozen=True)
class _TypedDates:
    """Days and times of day are read apart: each has few distinct values, however many rows there are."""

    study: Study
    table: RawTable
    name: str
    codes: Array
    texts: pa.Array

    def read(self) -> Dates:
        parts = pc.extract_regex(pc.replace_substring_regex(self.texts.fill_null(""), r"[\s\pZ]+", " "), MOMENT)
        day_codes, day_texts = encoded(pa.chunked_array([parts.field("day")]))
        clock_codes, clocks = encoded(pa.chunked_array([parts.field("clock")]))
        of_row = day_codes[self.codes]
        used = np.bincount(of_row, minlength=len(day_texts)) > 0
        typed = [tidy(text) if use else "" for text, use in zip(day_texts.to_pylist(), used, strict=True)]
        readings = [day_readings(text) if text else (np.nan, np.nan) for text in typed]
        if strays := [i for i, both in enumerate(readings) if both is None]:
            listed = toml_value([typed[i][:60] for i in strays[:5]])
            raise InputError(
                f"{self._holds(np.isin(of_row, strays))}, which is not a date. Correct it, or read it as missing "
                f"with missing = {listed} under {feature_table(self.name)}."
            )
        day_first, month_first = np.array(readings, float).reshape(-1, 2).T
        days = day_first if self._has_day_first(day_first, month_first, of_row) else month_first
        days = days[day_codes] + np.array([part_of_day(clock) for clock in clocks.to_pylist()])[clock_codes]
        filled = np.array([bool(text) for text in typed])[day_codes]
        return Dates(days, filled & np.isnan(days), any(has_short_year(text) for text in typed if text))

    def _has_day_first(self, day_first: Array, month_first: Array, of_row: Array) -> bool:
        only_day = ~np.isnan(day_first) & np.isnan(month_first)
        only_month = np.isnan(day_first) & ~np.isnan(month_first)
        either = np.abs(day_first - month_first) > 0
        # Three in five dates show their order. A lone one among many that do not may be a slip.
        enough = max(either.sum() / 10, 1)
        if only_day.sum() >= enough and not only_month.any():
            return True
        if only_month.sum() >= enough and not only_day.any():
            return False
        if self.study.data.day_first is not None or not (either | only_day | only_month).any():
            return bool(self.study.data.day_first)
        fix = "Under [data], set day_first = true if 01/02 is 1 February, or day_first = false if it is 2 January."
        if only_day.any() and only_month.any():
            raise InputError(
                f"{self._holds(only_day[of_row])}, with the day first; but {self._holds(only_month[of_row])}, with "
                f"the month first. Correct one, or settle it and have the other read as missing. {fix}"
            )
        raise InputError(f"{self._holds(either[of_row])}, which could have its day or its month first. {fix}")

    def _holds(self, rows: Array) -> str:
        row = int(rows.argmax())
        return f'{self.table.where(row)}: column "{self.name}" holds "{self.texts[int(self.codes[row])].as_py()[:60]}"'
