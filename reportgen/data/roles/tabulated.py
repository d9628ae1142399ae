"""A table of counts, in which a row stands for many people. Read as one person each, it shows no association at all."""

from __future__ import annotations

import math
import re

import numpy as np

from reportgen.data.columns.suspects import words
from reportgen.data.readers.table import ROW_NAMES, RawTable
from reportgen.data.roles.glimpse import Seen, glimpse
from reportgen.errors import InputError
from reportgen.study.settings import Study

_MOST_COLUMNS, _MOST_ROWS, _MOST_CLASSES, _MOST_LEVELS = 10, 3000, 5, 12
_COUNT = re.compile(r"n|freq|frequency|counts?|total|number|cases|people|persons|patients")


def check_not_tabulated(study: Study, table: RawTable) -> None:
    if study.factorial or len(table.columns) > _MOST_COLUMNS or table.rows > _MOST_ROWS:
        return
    names = [name for name, cells in table.columns.items() if cells.named and name != ROW_NAMES]
    seen, outcome = glimpse(table, names), study.outcomes[0].column
    if outcome not in seen or len(seen[outcome].distinct) > _MOST_CLASSES:
        return
    for name in sorted(seen.keys() - study.reserved_columns - study.stated_features):
        if _counts_cells(seen[name], [column for column in seen.values() if column.name != name]):
            raise InputError(
                f'{table.source} has one row for each combination of its other columns, and "{name}" seems to count '
                f'the people in it. Give each person a row, by repeating each row as often as "{name}" says. '
                'If it is a feature, name it in data.features, beside "*".'
            )


def _counts_cells(column: Seen, others: list[Seen]) -> bool:
    """People's rows would repeat some combinations and miss others. A table of counts may omit its empty cells."""
    if len(others) < 2 or any(len(other.distinct) > _MOST_LEVELS for other in others):
        return False
    if column.is_text or len(column.distinct) < 3:
        return False
    if column.distinct[0] < 0 or column.distinct[-1] < 10 or (column.distinct != column.distinct.round()).any():
        return False
    rows, cells = len(column.codes), math.prod(len(other.distinct) for other in others)
    if len(np.unique(np.column_stack([other.codes for other in others]), axis=0)) < rows:
        return False
    return rows > cells / 2 if _COUNT.fullmatch(words(column.name)) else rows == cells >= 8
