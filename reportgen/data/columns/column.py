"""Type one column: numbers, levels, dates or free text."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.columns.levels import Level, merge_spellings, number_levels
from reportgen.data.columns.sentinels import certain_sentinels
from reportgen.data.columns.suspects import is_id_name
from reportgen.data.dataset import Notice
from reportgen.data.date_spelling import are_dates
from reportgen.data.numbers import (
    CODE,
    PADDED,
    UnclearNumberError,
    are_codes,
    column_values,
    is_numeral,
    numbers_among,
    readings,
    without_symbol,
)
from reportgen.data.readers import limits
from reportgen.data.readers.table import Cells, RawTable, as_floats, as_text, encoded, extremes, is_number, is_text
from reportgen.data.spelling import MISSING, MISSING_NUMBER, NO, YES, feature_table, folded, shown, tidy, toml_value
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.section import Value
from reportgen.study.settings import FeatureSpec, Study

Want = Literal["number", "category"] | None
BEYOND_LIMIT = re.compile(r"^(?:[<>]=?|[≤≥]) ?(?=[-+.,\d])")
_GLANCE = 300


class BeyondLimitError(InputError):
    """A column holds results such as <5, and the study does not say how to read them."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "levels", "date", "text"]
    values: Array = field(default_factory=lambda: np.empty(0))
    """Numbers, or codes into `levels`, with NaN for missing. Dates and free text have none."""
    levels: tuple[Level, ...] = ()
    notices: tuple[Notice, ...] = ()
    quantity: bool = False
    """Its numbers are known to be no codes."""


def read_column(
    study: Study, table: RawTable, name: str, want: Want = None, keep_text: bool = False, out: Array | None = None
) -> Column:
    """With `keep_text`, dates and free text become levels too. Numbers are put in `out`, if it is given."""
    spec, cells = study.feature(name), table.columns[name]
    want = want or spec.type or ("category" if spec.levels else None)
    missing = [] if cells.computed else study.missing_in(name)
    if spec.levels:
        listed = {shown(level) for level in spec.levels}
        missing = [value for value in missing if shown(value) not in listed]
    finds_sentinels = not cells.computed and _finds_sentinels(study, name)
    reader = _Reader(table, name, cells, spec, want, missing, study.data.decimal, keep_text, finds_sentinels)
    if is_number(cells.values):
        return reader.from_numbers(as_floats(cells.values, out))
    if pa.types.is_temporal(cells.values.type) and not (keep_text or want):
        return Column(name, "date")
    return reader.from_text()


def _finds_sentinels(study: Study, name: str) -> bool:
    """Not once the study has said what is missing in this column, or that nothing is. A sweep has no such codes."""
    if study.factorial or "missing" in study.feature(name).model_fields_set:
        return False
    if "missing" in study.data.model_fields_set and not study.data.missing:
        return False
    events = (value for spec in study.outcomes if spec.column == name for value in spec.event or ())
    return all(number < 9 for number in map(abs, numbers_among(list(events))))


@dataclass(frozen=True)
class _Reader:
    table: RawTable
    name: str
    cells: Cells
    spec: FeatureSpec
    want: Want
    missing: list[Value]
    decimal: str | None
    keep_text: bool
    finds_sentinels: bool

    def from_numbers(self, values: Array) -> Column:
        labels = self.cells.value_labels
        if self.missing:
            words = {folded(shown(value)) for value in self.missing}
            listed = [code for code, label in labels.items() if folded(tidy(label)) in words]
            values = np.where(np.isin(values, numbers_among([*self.missing, *listed])), np.nan, values)
        low, high = extremes(values)
        if low == -np.inf or high == np.inf:
            infinite = np.isinf(values)
            raise InputError(
                f'{self.table.where(int(infinite.argmax()))}: column "{self.name}" holds an infinite value. Correct '
                f'it, or read such values as missing with missing = ["inf", "-inf"] under {feature_table(self.name)}.'
            )
        if self.want == "category" or (self.cells.order and not self.want):
            return Column(self.name, "levels", *number_levels(values, self.cells))
        labelled = numbers_among(list(labels)) if not self.want else []
        if labelled and (np.isin(values, labelled) | np.isnan(values)).all():
            return Column(self.name, "levels", *number_levels(values, self.cells))
        notices = []
        if self.finds_sentinels and (codes := certain_sentinels(values, low, high)):
            values = np.where(np.isin(values, codes), np.nan, values)
            text = (
                f'In "{self.name}", {" and ".join(map(shown, codes))} {"is" if len(codes) == 1 else "are"} read as '
                'missing: a usual code for "not known", far outside the other values. To keep such values, set '
                f"missing = [] under {feature_table(self.name)}."
            )
            notices.append(Notice(text, self.name, read_as_missing=tuple(map(shown, codes))))
        if labelled and (has_label := np.isin(values, labelled)).any():
            text = (
                f'The file labels only some values of "{self.name}", so it is read as a number. If those mean '
                f'"not known", list them as missing under {feature_table(self.name)}; if all are codes, set '
                'type = "category".'
            )
            notices.append(Notice(text, self.name, int(has_label.sum())))
        return Column(self.name, "number", values, (), tuple(notices), self.cells.quantity or self.cells.computed)

    def from_text(self) -> Column:
        if len(self.cells.values) > limits.MAX_LEVELS and (quick := self._at_a_glance()):
            return quick
        codes, distinct = encoded(self.cells.values)
        counts, raw = np.bincount(codes, minlength=len(distinct)), distinct.to_pylist()
        texts = {i: tidy(raw[i]) for i in np.flatnonzero(counts).tolist()}
        every_text, texts = texts, self._present(texts)
        solid = {i: text for i, text in texts.items() if text not in MISSING_NUMBER and text.upper() not in MISSING}
        if not (self.want or self.keep_text) and are_dates(list(solid.values())[:_GLANCE]):
            return Column(self.name, "date")
        bare = dict(zip(solid, without_symbol(list(solid.values())), strict=True))
        numerals = {i: text for i, text in bare.items() if is_numeral(text)}
        notices: tuple[Notice, ...] = ()
        if self.want == "category" or (self.cells.order and not self.want):
            if self._spelled_as_numbers(numerals, texts, solid):
                return self.from_numbers(self._numbers(numerals, codes, len(raw)))
        elif not self.want and are_codes(list(numerals.values())):
            text = (
                f'"{self.name}" has leading zeros or very many digits, so it is read as codes. '
                f'If it is a quantity, set type = "number" under {feature_table(self.name)}.'
            )
            notices = (Notice(text, self.name),)
        elif len(numerals) == len(solid):
            return self.from_numbers(self._numbers(numerals, codes, len(raw)))
        elif self.want == "number" and all(folded(text) in YES | NO for text in solid.values()):
            flags = {i: str(int(folded(text) in YES)) for i, text in solid.items()}
            return self.from_numbers(self._numbers(flags, codes, len(raw)))
        elif self.want == "number" or (_mostly_numbers(numerals, solid, counts) and not is_id_name(self.name)):
            raise self._stray_text({i: text for i, text in solid.items() if i not in numerals}, codes)
        if len(numerals) == len(solid) or all(folded(text) in YES | NO for text in solid.values()):
            texts = {i: text for i, text in texts.items() if i in solid or text in (self.spec.levels or ())}
        typed = is_text(self.cells.values) and not self.table.from_text
        recode, levels, merged = merge_spellings(texts, raw, counts, self.cells, self.spec.levels or (), typed)
        if merged:
            text = (
                f'In "{self.name}", spellings that differ only in case or spacing are read as one level. '
                f"If they are different levels, list them as levels under {feature_table(self.name)}."
            )
            notices += (Notice(text, self.name, merged),)
        if not self.spec.levels and (word := _level_read_as_missing(every_text, texts, levels)):
            text = (
                f'In "{self.name}", {word} is read as missing. If it is a level, list it with all the others under '
                f'{feature_table(self.name)}, as in levels = ["{word}", ...]. To confirm it, set missing = ["{word}"].'
            )
            if word not in self.missing:
                notices += (Notice(text, self.name),)
        return Column(self.name, "levels", recode[codes], levels, notices)

    def _at_a_glance(self) -> Column | None:
        """Settle a long column of mostly distinct texts without a step in Python for each."""
        values = self.cells.values
        if self.want == "category" or self.keep_text or not is_text(values) or self.cells.order:
            return None
        if pa.types.is_dictionary(values.type):
            return None
        picked = values.take(np.linspace(0, len(values) - 1, _GLANCE).astype(int)).drop_null().to_pylist()
        glance = list(self._present(dict(enumerate({tidy(text): 0 for text in picked}))).values())
        if len(glance) < _GLANCE / 10:
            return None
        if not self.want and are_dates(glance):
            return Column(self.name, "date")
        numerals = [text for text in without_symbol(glance) if is_numeral(text)]
        if not numerals and not self.want:
            return Column(self.name, "text") if len(pc.unique(values)) > 5 * limits.MAX_LEVELS else None
        if self.table.decimal == "." and not are_codes(numerals):
            words = [*MISSING_NUMBER, *(value for value in self.missing if isinstance(value, str))]
            trimmed = pc.utf8_trim_whitespace(as_text(values))
            with suppress(pa.ArrowInvalid):
                numbers = pc.if_else(pc.is_in(trimmed, pa.array(words)), None, trimmed).cast(pa.float64())
                return self.from_numbers(numbers.to_numpy())
        return None

    def _present(self, texts: dict[int, str]) -> dict[int, str]:
        listed = {shown(level) for level in self.spec.levels or ()}
        texts = {i: text for i, text in texts.items() if text not in MISSING or text in listed}
        if not self.missing:
            return texts
        words, numbers = {folded(shown(value)) for value in self.missing}, set(numbers_among(self.missing))
        side = self.table.decimal == ","

        def means_missing(text: str) -> bool:
            return folded(text) in words or (bool(numbers) and readings(text)[side] in numbers)

        return {i: text for i, text in texts.items() if text in listed or not means_missing(text)}

    def _spelled_as_numbers(self, numerals: dict[int, str], texts: dict[int, str], solid: dict[int, str]) -> bool:
        """Whether a category's codes lose nothing as numbers: 1.0 is 1, but 007 is not 7, nor 1.10 1.1."""
        kept = any(text in (self.spec.levels or ()) for i, text in texts.items() if i not in solid)
        if kept or numerals != solid or not self.table.from_text:
            return False
        if any(PADDED.fullmatch(text) or CODE.fullmatch(text) for text in numerals.values()):
            return False
        try:
            numbers = column_values(list(numerals.values()), self.decimal, self.table.decimal)
        except UnclearNumberError:
            return False
        return all(n.is_integer() for n in numbers) or len(set(numbers)) == len(set(numerals.values()))

    def _numbers(self, numerals: dict[int, str], codes: Array, size: int) -> Array:
        lookup, texts = np.full(size, np.nan), list(numerals.values())
        try:
            lookup[list(numerals)] = column_values(texts, self.decimal, self.table.decimal)
        except UnclearNumberError as error:
            text, row = texts[error.position], int((codes == list(numerals)[error.position]).argmax())
            holds = f'{self.table.where(row)}: column "{self.name}" holds "{text}"'
            if error.ambiguous:
                point, comma = (shown(number or 0.0) for number in readings(text))
                raise InputError(
                    f'{holds}, which could be read two ways. Under [data], set decimal = "." to read it as {point}, '
                    f'or decimal = "," to read it as {comma}.'
                ) from None
            raise InputError(
                f"{holds}, whose decimal mark differs from the table's. Use one mark throughout, and give it as "
                f'data.decimal; or, if these are codes, set type = "category" under {feature_table(self.name)}.'
            ) from None
        return lookup[codes]

    def _stray_text(self, strays: dict[int, str], codes: Array) -> InputError:
        row = int(np.isin(codes, list(strays)).argmax())
        text, listed = strays[int(codes[row])], list(dict.fromkeys(strays.values()))[:5]
        if self.want == "number" and are_dates(listed):
            return InputError(
                f'{self.table.where(row)}: column "{self.name}" holds the date "{text[:60]}" where a number is needed. '
                "Under [derive], turn dates into numbers with days or years; or add the column to data.exclude."
            )
        if beyond := [i for i, stray in strays.items() if BEYOND_LIMIT.match(stray)]:
            row = int(np.isin(codes, beyond).argmax())
            return BeyondLimitError(
                f'{self.table.where(row)}: column "{self.name}" holds "{strays[int(codes[row])][:60]}", which is '
                f'beyond a limit of detection. Under {feature_table(self.name)}, set limits = "half" to read <5 as '
                '2.5 and >100 as 100, or limits = "limit" to read each as its limit.'
            )
        alone = row == 0 and np.count_nonzero(codes == codes[0]) == 1
        units = " If this row holds units or labels, delete it." if alone else ""
        return InputError(
            f'{self.table.where(row)}: column "{self.name}" holds numbers, but also "{text[:60]}". Replace such values '
            f"with numbers; or, under {feature_table(self.name)}, set missing = {toml_value([t[:60] for t in listed])} "
            f'or type = "category"; or add the column to data.exclude.{units}'
        )


def _level_read_as_missing(every: dict[int, str], kept: dict[int, str], levels: tuple[Level, ...]) -> str | None:
    """NA may be North America or noradrenaline: beside other short codes, beside empty cells, or beside one level."""
    dropped = {text for i, text in every.items() if i not in kept}
    word = next((word for word in ("NA", "na", "NULL", "null", "Null", "NAN") if word in dropped), None)
    if word is None or not levels or any(level.truth is not None for level in levels):
        return None
    like_the_rest = all(
        2 <= len(level.text) <= len(word) + 2 and level.text.isalpha() and level.text.isupper() == word.isupper()
        for level in levels
    )
    return word if like_the_rest or len(levels) == 1 or "" in dropped else None


def _mostly_numbers(numerals: dict[int, str], texts: dict[int, str], counts: Array) -> bool:
    if all(folded(text) in YES | NO for text in texts.values()):
        return False
    most_rows = counts[list(numerals)].sum() >= 0.75 * counts[list(texts)].sum()
    measured = len(numerals) >= 5 or not all(text.isdigit() for text in numerals.values())
    nearly = sum(is_numeral(text.strip("<>=≤≥~()+-* ")) for text in texts.values())
    return bool(most_rows) or (measured and nearly * 2 > len(texts))


def as_levels(column: Column) -> Column:
    """A column of numbers, with each distinct one as a level."""
    if column.kind != "number":
        return column
    values, levels = number_levels(column.values, None)
    return replace(column, kind="levels", values=values, levels=levels)
