"""Which rows hold a value that the study names, such as the event or the mark of a test row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reportgen.data.columns.column import Column, read_column
from reportgen.data.columns.levels import find_level
from reportgen.data.numbers import numbers_among
from reportgen.data.readers.table import RawTable
from reportgen.data.spelling import shown, toml_value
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


def held_out_rows(study: Study, table: RawTable, name: str) -> Array:
    column = read_column(study, table, name, keep_text=True)
    test, _ = rows_with(column, study.validation.test, "validation.test")
    if test.all():
        raise InputError(f'validation.test marks every row of column "{name}", so none trains the models. Mark fewer.')
    return test
