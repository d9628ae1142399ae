"""A typed column into a Feature, or the reason to leave it out."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.columns.column import Column, as_levels
from reportgen.data.columns.levels import find_level, reordered
from reportgen.data.columns.personal import are_personal, may_be_surnames
from reportgen.data.columns.sentinels import possible_sentinels
from reportgen.data.dataset import ColumnReading, Feature, Notice
from reportgen.data.readers import limits
from reportgen.data.readers.table import extremes
from reportgen.data.spelling import feature_table, folded, shown, toml_value
from reportgen.errors import InputError, quoted, suggest
from reportgen.stats.arrays import Array
from reportgen.study.settings import FeatureSpec, Study

ID_LIKE = "It looks like an id, a row number or free text."
CONSTANT = "It has only one value."
EMPTY = "It has no values."
_DATE = "It holds dates or times."
COUNTER = "It counts runs or replicates."
_PERSONAL = "It holds people's names or contact details."
_UNKNOWN = {"?", ".", "-", "--"}


@dataclass(frozen=True)
class Verdict:
    """What became of one column."""

    reading: ColumnReading
    feature: Feature | None = None
    values: Array | None = None
    notices: tuple[Notice, ...] = ()


def left_out(name: str, read_as: str, reason: str, *notices: Notice) -> Verdict:
    return Verdict(ColumnReading(name, "left_out", read_as, reason), notices=notices)


def _constant(name: str, read_as: str, value: str, values: Array, *notices: Notice) -> Verdict:
    only = None if np.isnan(values).any() else value
    return Verdict(ColumnReading(name, "left_out", read_as, CONSTANT, only=only), notices=notices)


def id_like(name: str, *notices: Notice) -> Verdict:
    """Read as an id, so that a filter on it is not published either."""
    return left_out(name, "id", ID_LIKE, *notices)


def id_as_numbers(name: str) -> Verdict:
    return id_like(name, _id_notice(name))


def dates_as_numbers(name: str) -> Verdict:
    text = (
        f'"{name}" looks like dates stored as numbers, so it is left out. '
        f'If it is a quantity, set type = "number" under {feature_table(name)}.'
    )
    return left_out(name, "date", _DATE, Notice(text, name))


def judge(study: Study, column: Column, forced: bool) -> Verdict:
    """`forced` columns stay however much they look like an id or a counter."""
    name, spec = column.name, study.feature(column.name)
    forced = forced or bool(spec.type or spec.levels)
    if spec.absent and not study.data.long:
        raise InputError(f"{feature_table(name)}: absent is for features in long form, under [data.long]. Remove it.")
    if column.kind == "date":
        return left_out(name, "date", _DATE)
    if column.kind == "text":
        return id_like(name)
    if study.factorial and not forced and suspects.is_run_counter(name):
        return left_out(name, "number" if column.kind == "number" else "text", COUNTER)
    if column.kind == "levels":
        return _category(study, column, spec, forced)
    values = column.values
    low, high = extremes(values)
    if low >= high:
        return _constant(name, "number", shown(low), values) if low == high else left_out(name, "empty", EMPTY)
    seen = suspects.glance(values)
    may_be_binary = len(seen) <= 2 and spec.type != "number" and not study.factorial
    if may_be_binary and not ((values > low) & (values < high)).any():
        return _category(study, as_levels(column), spec, forced=True)
    notices = list(column.notices)
    if not forced and len(seen):
        if suspects.are_day_numbers(name, seen) and not study.factorial:
            return dates_as_numbers(name)
        whole = low.is_integer() and high.is_integer() and not (seen % 1).any()
        likeness = suspects.id_likeness(name, values, seen, study.factorial) if whole else None
        if likeness == "id":
            return id_as_numbers(name)
        if likeness:
            text = (
                f'"{name}" has a different whole number on every row, as an id or a row number would. If it is one, '
                f'set data.id or add it to data.exclude; if not, set type = "number" under {feature_table(name)}.'
            )
            notices.append(Notice(text, name, doubt="id"))
    if not study.factorial:
        notices += [] if name in study.derive else sentinel_notices(name, values, low, high)
        if not (spec.type or column.quantity) and suspects.looks_coded(name, seen, len(values)):
            text = (
                f'"{name}" holds whole numbers that may be codes, and is read as a quantity. If they are codes, '
                f'set type = "category" under {feature_table(name)}; if not, type = "number".'
            )
            notices.append(Notice(text, name, doubt="codes"))
    if spec.reference is not None or spec.levels:
        key = "levels" if spec.levels else "reference"
        raise InputError(
            f'{feature_table(name)}: {key} is for categories, but "{name}" is read as a number. '
            f'Set type = "category", or remove {key}.'
        )
    feature = Feature(
        name, "number", per=spec.per or 1.0, step=spec.per, cutoffs=tuple(sorted(set(spec.cutoffs))), range=spec.range
    )
    return Verdict(ColumnReading(name, "feature", "number"), feature, values, tuple(notices))


def sentinel_notices(name: str, values: Array, low: float, high: float) -> list[Notice]:
    return [
        Notice(
            f'"{name}" holds {shown(value)}, which lies apart from its other values and often means "not known". '
            f"If so, set missing = [{shown(value)}] under {feature_table(name)}.",
            name,
            int((values == value).sum()),
        )
        for value in possible_sentinels(values, low, high)
    ]


def _id_notice(name: str) -> Notice:
    return Notice(
        f'"{name}" looks like an id or a row number, so it is left out. If it identifies people, set '
        f'id = {toml_value(name)} under [data]; if it is a feature, name it in data.features, beside "*".',
        name,
    )


def _surnames_notice(name: str) -> Notice:
    text = f'If it holds no names, set type = "category" under {feature_table(name)} to study it.'
    return Notice(text, name, headline=f'"{name}" is left out, since it may hold people\'s names.')


def _filled_once(codes: Array, levels: int) -> bool:
    """Whether each value stands once, at the top of a block of empty cells."""
    if np.isnan(codes[0]) or not np.isnan(codes[1:2]).all():
        return False
    rows = np.flatnonzero(~np.isnan(codes))
    blocks = np.diff(rows, append=len(codes))
    return len(rows) == levels and len(codes) >= 20 and blocks.min() >= max(2, blocks.mean() / 5)


def _merged_notice(name: str) -> Notice:
    return Notice(
        f'"{name}" has each value once, above empty cells, as when merged cells are saved as text. Fill in every '
        "row, or use the .xlsx file itself.",
        name,
        headline=f'"{name}" is left out, since most of its cells are empty.',
    )


def _category(study: Study, column: Column, spec: FeatureSpec, forced: bool) -> Verdict:
    name, codes, levels = column.name, column.values, column.levels
    if len(levels) < 2:
        if not levels:
            return left_out(name, "empty", EMPTY)
        return _constant(name, "text", levels[0].text, codes, *column.notices)
    if not (forced or study.factorial):
        if are_personal(name, [level.text for level in levels]):
            return left_out(name, "id", _PERSONAL)
        if _filled_once(codes, len(levels)):
            return left_out(name, "text", "It is filled in only where its value changes.", _merged_notice(name))
    if len(levels) > 2 and not forced:
        rows = int(np.count_nonzero(~np.isnan(codes)))
        if suspects.id_like_levels(name, len(levels), rows, study.factorial):
            # Ids that repeat change the intervals, so they are worth a word.
            repeats = len(levels) < rows and suspects.is_id_name(name)
            return id_like(name, *([_id_notice(name)] if repeats else []))
        if not study.factorial and may_be_surnames(name, [level.text for level in levels], rows):
            return left_out(name, "id", "It may hold people's names.", _surnames_notice(name))
        if len(levels) > limits.MAX_LEVELS:
            return left_out(name, "text", "It has too many levels for a category.")
    if misfits := [key for key in ("range", "cutoffs", "per", "scale") if getattr(spec, key)]:
        numeric = all(isinstance(level.code, float) for level in levels)
        raise InputError(
            f'{feature_table(name)}: {misfits[0]} is for numbers, but "{name}" is read as a category. '
            + (f'Set type = "number", or remove {misfits[0]}.' if numeric else f"Remove {misfits[0]}.")
        )
    if spec.levels:
        order = list(dict.fromkeys(i for value in spec.levels if (i := find_level(levels, value)) is not None))
        if unlisted := [level.text for i, level in enumerate(levels) if i not in order]:
            raise InputError(
                f'{feature_table(name)}: levels lacks {quoted(unlisted)}, which column "{name}" holds. '
                "List every level, or list those that mean missing as missing."
            )
        codes, levels = reordered(codes, levels, order)
    column = replace(column, values=codes, levels=levels)
    reference = _reference(column, spec)
    if len(levels) == 2 and reference:
        (codes, levels), reference = reordered(codes, levels, [1, 0]), 0
    notices = list(column.notices)
    for i, level in enumerate(levels):
        if level.text in _UNKNOWN and not spec.levels:
            text = (
                f'"{name}" has the level "{level.text}". If that means "not known", '
                f'set missing = ["{level.text}"] under {feature_table(name)}.'
            )
            notices.append(Notice(text, name, int((codes == i).sum())))
    texts, raw = tuple(level.text for level in levels), tuple(level.raw for level in levels)
    stored = tuple(level.raw if level.code is None or level.raw == level.code else level.code for level in levels)
    feature = Feature(name, "binary" if len(levels) == 2 else "category", texts, raw, reference, stored_codes=stored)
    feature = replace(feature, ordered=bool(spec.levels) and len(levels) > 2)
    two_values = "yes/no" if all(level.truth is not None for level in levels) else "two values"
    reading = ColumnReading(name, "feature", two_values if len(levels) == 2 else "category")
    return Verdict(reading, feature, codes, tuple(notices))


def _reference(column: Column, spec: FeatureSpec) -> int:
    levels = column.levels
    if spec.reference is not None:
        if (chosen := find_level(levels, spec.reference)) is None:
            raise InputError(
                f"{feature_table(column.name)}: reference = {toml_value(spec.reference)} is not a level of "
                f'"{column.name}". {suggest(shown(spec.reference), (level.text for level in levels))}'
            )
        return chosen
    keys = [folded(level.text) for level in levels]
    if sorted(keys) == ["n", "y"]:
        return keys.index("n")
    if noes := [i for i, level in enumerate(levels) if level.truth is False]:
        return min(noes, key=lambda i: keys[i] not in ("no", "false"))
    if len(levels) <= 8:  # quicker than converting the codes
        return int(np.argmax([np.count_nonzero(column.values == i) for i in range(len(levels))]))
    return int(np.bincount(column.values[~np.isnan(column.values)].astype(np.intp)).argmax())
