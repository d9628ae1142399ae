"""Which rows hold a value, whose they are, and which of them test the models."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.columns.column import Column, read_column
from reportgen.data.columns.levels import find_level
from reportgen.data.numbers import numbers_among
from reportgen.data.readers.table import RawTable, encoded
from reportgen.data.spelling import MISSING_NUMBER, shown, toml_value
from reportgen.errors import InputError, suggest
from reportgen.stats.arrays import Array
from reportgen.study.section import Value
from reportgen.study.settings import Study


def rows_with(column: Column, wanted: Sequence[Value], key: str) -> tuple[Array, list[str]]:
    """The rows that hold any of these values, and the values as shown.

    A word that never occurs is a misspelling. A number may be a grade that nobody here has, so long as one occurs.
    """
    rows, texts = np.zeros(len(column.values), bool), []
    for value in wanted:
        if column.kind == "number":
            truth = {"true": [1.0], "yes": [1.0], "false": [0.0], "no": [0.0]}.get(shown(value).lower())
            matching = np.isin(column.values, truth or numbers_among([value]))
            texts.append(shown(value))
        else:
            level = find_level(column.levels, value)
            matching = column.values == (-1 if level is None else level)
            texts.append(shown(value) if level is None else column.levels[level].text)
        if not matching.any() and not numbers_among([value]):
            raise _never_occurs(column, value, key)
        rows |= matching
    if not rows.any():
        raise _never_occurs(column, wanted[0] if len(wanted) == 1 else wanted, key)
    return rows, texts


def _never_occurs(column: Column, value: Value | Sequence[Value], key: str) -> InputError:
    known = [level.text for level in column.levels] or [shown(v) for v in np.unique(column.values)[:50] if v == v]
    fix = suggest(value if isinstance(value, str) else "", known) if known else "That column has no values."
    if isinstance(value, str) and value.startswith(("<", ">")) and column.kind == "number":
        fix = 'List the values themselves; for a threshold, make a column under [derive], as in high = "x > 5".'
    return InputError(f'{key} = {toml_value(value)} never occurs in column "{column.name}". {fix}')


def read_ids(table: RawTable, name: str) -> tuple[Array, pa.Array]:
    """A code for each row, -1 where the id is missing, and the distinct ids as text. 7.0 is 7, but 007 is not."""
    codes, texts = encoded(table.columns[name].values)
    texts = pc.utf8_trim_whitespace(texts)
    if pc.any(pc.ends_with(texts, ".0")).as_py() or pc.any(pc.ends_with(texts, ",0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d+)[.,]0$", r"\1")
    if pc.any(pc.match_substring(texts, "+")).as_py():
        texts = pa.array([_without_exponent(text) for text in texts.to_pylist()], pa.string())
    merged = pc.dictionary_encode(pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING_NUMBER))), None, texts))
    return merged.indices.fill_null(-1).to_numpy()[codes], merged.dictionary


def _without_exponent(text: str) -> str:
    """R writes 100000 as 1e+05."""
    return f"{float(text):.0f}" if re.fullmatch(r"\d(?:\.\d+)?e\+(?:0\d|1[0-5])", text) else text


def people(table: RawTable, name: str) -> Array | None:
    """A code for each row's person, or None if no id repeats. A row with no id is a person of its own."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # whole numbers are told apart without hashing text
        numbers = table.columns[name].values.cast(pa.int64()).drop_null().to_numpy()
        if np.diff(np.sort(numbers)).all():
            return None
    codes, ids = read_ids(table, name)
    codes = np.where(codes < 0, len(ids) + np.arange(len(codes)), codes)
    repeated = np.bincount(codes)[codes] > 1
    if not repeated.any():
        return None
    rounded = pc.match_substring_regex(ids, r"^\d[.,]\d{1,5}E\+\d\d$").to_numpy(zero_copy_only=False)
    if (lost := repeated & np.isin(codes, np.flatnonzero(rounded))).any():
        raise InputError(
            f'{table.where(int(lost.argmax()))}: a spreadsheet has rounded the ids in "{name}", as in 1.23457E+11, so '
            "different people share one. Export the table again, with that column as text."
        )
    return np.unique(codes, return_inverse=True)[1]


def held_out_rows(study: Study, table: RawTable, name: str) -> Array:
    column = read_column(study, table, name, keep_text=True)
    test, _ = rows_with(column, study.validation.test, "validation.test")
    if test.all():
        raise InputError(f'validation.test marks every row of column "{name}", so none trains the models. Mark fewer.')
    return test
