"""Rows that share their values with no id to say so: visits whose id was removed, or records that were copied."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reportgen.data.dataset import Notice
from reportgen.data.ids import read_ids
from reportgen.data.readers.table import RawTable
from reportgen.data.roles.glimpse import Seen, glimpse, rank_correlation
from reportgen.errors import quoted
from reportgen.stats.arrays import Array
from reportgen.stats.ordering import combined
from reportgen.study.settings import Study

_MOST_COLUMNS = 80
_FEWEST_GROUPS, _USUAL_VISITS = 20, 15
_TWINNED = 0.25
"""The share of rows with a twin from which a model would be flattered."""


def twin_groups(study: Study, table: RawTable) -> tuple[Array, Notice] | None:
    """A code for each row that its twins share. They agree on all columns, or on those that stay from row to row."""
    names = [name for name in list(table.columns)[:_MOST_COLUMNS] if name not in study.reserved_columns]
    columns = [column for column in glimpse(table, names).values() if len(column.distinct) > 1]
    for key in ([column for column in columns if _stays(column)], columns):
        if _are_twinned(key):
            shared = [column.name for column in key]
            text = (
                f"Rows that agree on {quoted(shared, 4)} are far commoner than chance allows, so intervals and folds "
                "keep them together. If they are one person's, the count of people is too high and small groups are "
                "not protected: add an id column, or delete the copies. If not, set id = false under [data]."
            )
            codes = combined([read_ids(table, name)[0] for name in shared])
            return codes, Notice(text, headline="Many rows seem to repeat the same person or place.")
    return None


def _stays(column: Seen) -> bool:
    """Whether it differs from the row above much less often than from any other row."""
    return bool(np.mean(np.diff(column.codes) != 0) < 0.7 * (1 - _equal_pairs(column.codes + 1)))


def _are_twinned(key: Sequence[Seen]) -> bool:
    # Scales on which most people score alike agree by nature.
    varied = [column for column in key if _equal_pairs(column.codes + 1) < 0.1]
    if len(varied) < 2:
        return False
    sizes = np.bincount(combined([column.codes for column in key]))
    twinned = sizes[sizes > 1]
    if len(twinned) < _FEWEST_GROUPS or np.median(twinned) > _USUAL_VISITS or twinned.sum() < _TWINNED * sizes.sum():
        return False
    return any(_agree_together(one, other) for one, other in combinations(varied[:10], 2))


def _agree_together(one: Seen, other: Seen) -> bool:
    """Whether rows that are equal in one column are equal in an unrelated one, far more often than by chance."""
    known = (one.codes >= 0) & (other.codes >= 0)
    if known.mean() < 0.5 or abs(rank_correlation(one.ranks, other.ranks)) > 0.7:
        return False
    a, b = one.codes[known], other.codes[known]
    return _equal_pairs(combined([a, b])) > 3 * _equal_pairs(a) * _equal_pairs(b)


def _equal_pairs(codes: Array) -> float:
    """The share of all pairs of rows that have the same code."""
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1) / (len(codes) * (len(codes) - 1)))
