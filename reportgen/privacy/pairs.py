"""What may be told of two features together. There are too many pairs to hold each against the whole release."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.privacy.profile import TOO_FEW
from reportgen.privacy.rounding import nearest, rounded
from reportgen.privacy.small_cells import few
from reportgen.stats.arrays import Array
from reportgen.stats.spearman import Ranked

FEW_VALUES = 5


def varies_enough(data: Dataset, column: Ranked, k: int) -> bool:
    """Whether at least k people differ from the commonest value."""
    if len(column.counts) < 2 or data.person is None:
        return column.measured - int(column.counts.max(initial=0)) >= k
    codes = column.all_codes()
    return _people(data, (codes < len(column.counts)) & (codes != column.counts.argmax())) >= k


def told_of_pair(data: Dataset, a: Ranked, b: Ranked, rho: float, rows: int, k: int) -> dict[str, Any]:
    """The `estimate` and `n` of a correlation on `rows` shared rows, as far as they may be published."""
    people = rows
    if data.person is not None:
        people = _people(data, (a.all_codes() < len(a.counts)) & (b.all_codes() < len(b.counts)))
    if few(people, k):
        return {"withheld": TOO_FEW}
    row: dict[str, Any] = {"estimate": rho, "n": people}
    if k > 1 and not (a.complete and b.complete):
        row |= {"n": nearest(people, 2 * k) or k, "status": "rounded"}
    if k > 1 and min(len(a.counts), len(b.counts)) <= FEW_VALUES and abs(rho) < 1:
        row |= {"estimate": rounded(rho, _step(a, b, rho, people, k)), "status": "rounded"}
    return row


def _step(a: Ranked, b: Ranked, rho: float, people: int, k: int) -> float:
    """Two decimals, as all digits would give each value's count. Fewer where two yes/no features share a small cell."""
    if max(len(a.counts), len(b.counts)) > 2:
        return 0.01
    p, q = (column.counts[1] / column.measured for column in (a, b))
    spread = math.sqrt(p * (1 - p) * q * (1 - q))
    both = p * q + rho * spread
    smallest = people * min(both, p - both, q - both, 1 - p - q + both)
    return 0.01 if smallest > k - 0.5 else min(2 * k / (people * spread), 0.5)


def _people(data: Dataset, rows: Array) -> int:
    """As `Dataset.people`, without sorting: this is asked for every pair."""
    assert data.person is not None
    return int(np.count_nonzero(np.bincount(data.person.compress(rows))))
