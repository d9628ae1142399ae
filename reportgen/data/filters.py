"""data.keep: which rows pass each filter, and the words for those that do not."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.columns.column import read_column
from reportgen.data.derive.dates import read_dates
from reportgen.data.ids import read_ids
from reportgen.data.numbers import numbers_among
from reportgen.data.readers.table import RawTable
from reportgen.data.rows import rows_with
from reportgen.data.spelling import shown
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.dates import spelled_date, typed_date
from reportgen.study.settings import Keep, Study

_MOST_VALUES_NAMED = 5


def kept_rows(
    study: Study, table: RawTable, naming: Collection[str]
) -> tuple[RawTable, Array | None, tuple[tuple[str, int], ...]]:
    """The table after data.keep, the positions of its rows if any were dropped, and what each filter dropped.

    The columns in `naming` identify people, so the words for their filters give no values.
    """
    kept, dropped = np.arange(table.rows) if study.data.keep else None, []
    for keep in study.data.keep:
        rows, reason = passing_rows(study, table, keep, keep.column in naming)
        passing = np.flatnonzero(rows)
        if not len(passing):
            raise InputError(f'data.keep: no row of {table.source} passes the filter on "{keep.column}". Widen it.')
        if kept is not None and len(passing) < table.rows:
            dropped.append((reason, table.rows - len(passing)))
            table, kept = table.take(passing), kept[passing]
    return table, kept if dropped else None, tuple(dropped)


def passing_rows(study: Study, table: RawTable, keep: Keep, names_people: bool = False) -> tuple[Array, str]:
    """Which rows pass, and the words for those that do not."""
    tests = [_among(study, table, keep)] if keep.values is not None else []
    if keep.min is not None or keep.max is not None:
        tests.append(_within(study, table, keep))
    verdicts = np.prod([verdicts for verdicts, _ in tests], axis=0)  # 1, 0, or NaN for a row with no value
    label = _label(study, table, keep.column)
    if keep.column == study.data.id:
        return verdicts == 1, "Outside the filter on the id"
    if names_people or table.columns[keep.column].identifies:
        return verdicts == 1, f"Outside the filter on {label}"
    words = [*(words for _, words in tests), *["not recorded"] * bool(np.isnan(verdicts).any())]
    return verdicts == 1, f"{label} {', or '.join(words)}"


def _among(study: Study, table: RawTable, keep: Keep) -> tuple[Array, str]:
    wanted = keep.values or []
    if keep.column == study.data.id:
        codes, ids = read_ids(table, keep.column)
        listed = pc.is_in(ids, pa.array([shown(value) for value in wanted], pa.string()))
        return np.append(listed.to_numpy(zero_copy_only=False), np.nan)[codes], ""
    if read_column(study, table, keep.column).kind == "date" and (days := _as_days(study, keep)):
        dates = read_dates(study, table, keep.column).days
        return np.where(np.isnan(dates), np.nan, np.isin(np.floor(dates), days)), "not on a listed date"
    column = read_column(study, table, keep.column, keep_text=True)
    rows, texts = rows_with(column, wanted, "data.keep: values")
    others = [level for level in column.levels if level.text not in texts]
    if len(others) == 1 and others[0].truth is not None and len(column.levels) == 2:
        words = f"is {others[0].text}"
    elif len(texts) > _MOST_VALUES_NAMED:
        words = "not among the listed values"
    else:
        words = f"other than {' or '.join(filter(None, [', '.join(texts[:-1]), texts[-1]]))}"
    return np.where(np.isnan(column.values), np.nan, rows), words


def _as_days(study: Study, keep: Keep) -> list[float]:
    """Empty unless all the values are dates."""
    try:
        return [typed_date(shown(value), study.data.day_first) for value in keep.values or ()]
    except ValueError:
        return []


def _within(study: Study, table: RawTable, keep: Keep) -> tuple[Array, str]:
    name, limits = keep.column, (keep.min, keep.max)
    column = read_column(study, table, name)
    spelled: Callable[[float], str]
    if column.kind == "date":
        if any(isinstance(limit, float) for limit in limits):
            raise InputError(f'data.keep: "{name}" holds dates, so min and max are dates too, such as "2020-01-31".')
        low, high = (None if limit is None else typed_date(str(limit), study.data.day_first) for limit in limits)
        values, sides, spelled, unit = read_dates(study, table, name).days, ("before", "after"), spelled_date, ""
        if all(limit is None or limit.is_integer() for limit in (low, high)):  # max takes in the whole of its day
            values = np.floor(values)
    else:
        if isinstance(keep.min, str) or isinstance(keep.max, str):
            raise InputError(
                f'data.keep: "{name}" does not hold dates, so min and max are numbers. If its numbers stand for '
                "dates, filter on a column made by date(...) under [derive]."
            )
        if column.kind != "number" and not numbers_among([level.code or level.text for level in column.levels]):
            raise InputError(f'data.keep: min and max need numbers or dates, which "{name}" does not hold. Use values.')
        values = column.values if column.kind == "number" else read_column(study, table, name, "number").values
        low, high, sides, spelled = keep.min, keep.max, ("below", "above"), shown
        unit = study.feature(name).unit or table.columns[name].unit or ""
    inside = (values >= (-np.inf if low is None else low)) & (values <= (np.inf if high is None else high))
    ends = [f"{side} {spelled(end)}" for side, end in zip(sides, (low, high), strict=True) if end is not None]
    return np.where(np.isnan(values), np.nan, inside), f"{' or '.join(ends)} {unit}".strip()


def _label(study: Study, table: RawTable, name: str) -> str:
    return study.feature(name).label or table.columns[name].label or name
