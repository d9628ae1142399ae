"""Some thousand rows of a table, which are enough to see how its columns go together."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers.table import RawTable, as_floats, encoded, is_number
from reportgen.data.spelling import MISSING_NUMBER
from reportgen.stats.arrays import Array

_ROWS = 3000


@dataclass(frozen=True)
class Seen:
    """One column on the glimpsed rows."""

    name: str
    distinct: Array
    """Its numbers or texts, in order."""
    codes: Array
    """Each row's position among those, or -1 where it is missing."""

    @property
    def is_text(self) -> bool:
        return self.distinct.dtype == object

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.distinct))

    @cached_property
    def ranks(self) -> Array:
        """From 0 to 1, with NaN for missing."""
        middles = (np.cumsum(self.counts) - self.counts / 2) / max(self.counts.sum(), 1)
        return np.append(middles, np.nan)[self.codes]


def glimpsed_rows(rows: int) -> Array:
    """The first rows, which show what lies together, and others at random: enough for ids to repeat among them."""
    size = max(_ROWS, int(12 * rows**0.5))
    if rows <= size:
        return np.arange(rows)
    others = np.random.default_rng(0).choice(rows - size // 2, size // 2, replace=False)
    return np.r_[: size // 2, np.sort(others) + size // 2]


def glimpse(table: RawTable, names: Sequence[str]) -> dict[str, Seen]:
    rows = pa.array(glimpsed_rows(table.rows))
    columns = {name: table.columns[name].values for name in names}
    return {name: _seen(name, v.take(rows) if len(rows) < table.rows else v) for name, v in columns.items()}


def seen_numbers(name: str, values: Array) -> Seen:
    known = ~np.isnan(values)
    codes = np.full(len(values), -1)
    distinct, codes[known] = np.unique(values[known], return_inverse=True)
    return Seen(name, distinct, codes)


def ranks_of(values: Array) -> Array:
    return seen_numbers("", values).ranks


def _seen(name: str, values: pa.ChunkedArray) -> Seen:
    if is_number(values):
        return seen_numbers(name, as_floats(values))
    codes, texts = encoded(values)
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING_NUMBER))), None, texts)
    with suppress(pa.ArrowInvalid):
        return seen_numbers(name, texts.cast(pa.float64()).to_numpy(zero_copy_only=False)[codes])
    texts = texts.take(codes)
    distinct = pc.unique(texts).drop_null().sort()
    distinct = distinct.take(pc.sort_indices(pc.utf8_length(distinct)))  # E2 comes before E10
    codes = pc.index_in(texts, distinct).fill_null(-1).to_numpy()
    return Seen(name, distinct.to_numpy(zero_copy_only=False), codes)


def rank_correlation(a: Array, b: Array) -> float:
    """Spearman's, of two columns of ranks, on the rows that have both."""
    both = ~np.isnan(a + b)
    if both.sum() < 3 or not np.ptp(a[both]) or not np.ptp(b[both]):
        return 0.0
    return float(np.corrcoef(a[both], b[both])[0, 1])


def go_together(a: Array, b: Array) -> bool:
    """Whether two columns of ranks are correlated by over three standard errors."""
    return bool(abs(rank_correlation(a, b)) * np.count_nonzero(~np.isnan(a + b)) ** 0.5 > 3)


def is_flat(values: Array) -> bool:
    """Whether numbers are spread evenly between their ends, by the Kolmogorov-Smirnov distance."""
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < 5 or ordered[0] == ordered[-1]:
        return False
    shares = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    return bool(np.abs(shares - np.linspace(0, 1, len(ordered))).max() < 0.02 + 1.7 / len(ordered) ** 0.5)
