"""The levels of a category: which spellings are one level, their order, and which a study's value names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.data.numbers import PADDED, readings
from reportgen.data.readers.table import Cells, extremes
from reportgen.data.spelling import NO, YES, folded, shown, tidy, usual_order
from reportgen.stats.arrays import Array, looked_up
from reportgen.study.section import Value


@dataclass(frozen=True)
class Level:
    text: str
    raw: Value
    """As pandas would have typed it."""
    code: Value | None = None
    """What the file stores, where that is a number or stands behind a label."""

    @property
    def truth(self) -> bool | None:
        """True for yes, true and 1; false for their opposites. A label counts before its code."""
        for word in (folded(self.text), "" if self.code is None else shown(self.code)):
            if word in YES | NO:
                return word in YES
        return None


def number_levels(values: Array, cells: Cells | None) -> tuple[Array, tuple[Level, ...]]:
    """Codes and levels for a column of numbers."""
    gaps = np.isnan(values)
    low, high = extremes(values)
    if low < high and ((is_high := values == high) | (values == low) | gaps).all():  # spares a sort
        numbers, codes = [float(low), float(high)], is_high.astype(float)
    else:
        distinct = np.unique(values[~gaps])
        numbers, codes = distinct.tolist(), np.searchsorted(distinct, values).astype(float)
    if gapped := gaps.any():
        codes[gaps] = np.nan
    if len(set(map(shown, numbers))) < len(numbers):  # 0.30000000000000004 is 0.3
        return number_levels(looked_up([float(shown(number)) for number in numbers], codes), cells)
    whole = not gapped and all(number.is_integer() for number in numbers)
    labels = [tidy(cells.value_labels.get(number, "")) if cells else "" for number in numbers]
    shared = len(set(filter(None, labels))) < sum(map(bool, labels))
    levels = []
    for number, label in zip(numbers, labels, strict=True):
        text = f"{label} ({shown(number)})" if shared and labels.count(label) > 1 and label else label or shown(number)
        levels.append(Level(text, label or (int(number) if whole else number), number))
    if cells and cells.order:
        place = {value: i for i, value in enumerate(cells.order)}
        return reordered(codes, levels, sorted(range(len(levels)), key=lambda i: place.get(numbers[i], len(place))))
    return codes, tuple(levels)


def merge_spellings(
    texts: dict[int, str], raw: list[str], counts: Array, cells: Cells, listed: Sequence[Value], typed: bool
) -> tuple[Array, tuple[Level, ...], int]:
    """Each text's code, the levels, and how many rows had a rarer spelling. Listed levels are kept apart."""
    exact = {shown(level) for level in listed}
    alias: dict[str, str] = {}
    for text in sorted(exact):
        alias.setdefault(folded(text), text)
    groups: dict[str, list[int]] = defaultdict(list)
    if not exact and {folded(text) for text in texts.values()} <= YES | NO:
        alias = dict.fromkeys(YES, "yes") | dict.fromkeys(NO, "no")
    for i, text in texts.items():
        groups[text if text in exact else alias.get(folded(text), folded(text))].append(i)
    flags = {folded(text) for text in texts.values()} <= {"true", "false"}
    lookup, levels, merged = np.full(len(raw), np.nan), [], 0
    for code, (key, members) in enumerate(groups.items()):
        lookup[members] = code
        spellings: dict[str, int] = defaultdict(int)
        for i in members:
            spellings[texts[i]] += int(counts[i])
        text = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
        if folded(text) not in YES | NO:
            merged += sum(spellings.values()) - spellings[text]
        value = raw[max(members, key=lambda i: (counts[i], raw[i]))]
        if flags:
            levels.append(Level(folded(text), value if typed else folded(text) == "true"))
        elif label := tidy(cells.value_labels.get(text, "")):
            levels.append(Level(label, label, text))
        else:
            levels.append(Level(key if key in exact else text, value))
    place = {folded(shown(value)): i for i, value in enumerate(cells.order)}
    order = usual_order([level.text for level in levels])
    order.sort(key=lambda i: place.get(folded(levels[i].text), len(place)))
    return *reordered(lookup, levels, order), merged


def reordered(codes: Array, levels: Sequence[Level], order: Sequence[int]) -> tuple[Array, tuple[Level, ...]]:
    if list(order) != list(range(len(levels))):
        codes = 1 - codes if len(levels) == 2 else looked_up(np.argsort(order), codes)
    return codes, tuple(levels[i] for i in order)


def find_level(levels: Sequence[Level], value: Value) -> int | None:
    """The level that a value in the study file names: by its text, its code, or as a way to say yes or no."""
    text = shown(value)
    number = None if PADDED.fullmatch(text) else readings(text)[0]
    truth = Level(text, value).truth
    tests = (
        lambda level: level.text == text,
        lambda level: folded(level.text) == folded(text),
        lambda level: level.code is not None and level.code in (number, text),
        lambda level: isinstance(value, int | float) and number is not None and readings(level.text)[0] == number,
        lambda level: truth is not None and level.truth == truth and all(o.truth is not None for o in levels),
    )
    return next((i for test in tests for i, level in enumerate(levels) if test(level)), None)
