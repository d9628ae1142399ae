"""Spearman's correlation between any two columns, on the rows where both are measured."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.ordering import coded

BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, slots=True)
class Ranked:
    """A column as positions among its distinct values, which is all that ranks depend on."""

    rows: Array | None
    """The rows that `codes` are for, where a sparse column leaves out its zeros. None means all."""
    codes: Array
    """The unmeasured have the code `len(counts)`."""
    counts: Array
    """Rows at each distinct value."""
    zero: int
    """The code of the rows left out."""
    size: int
    measured: int

    @property
    def complete(self) -> bool:
        return self.measured == self.size

    def all_codes(self) -> Array:
        if self.rows is None:
            return self.codes
        codes = np.full(self.size, self.zero, dtype=self.codes.dtype)
        codes[self.rows] = self.codes
        return codes

    def scores(self) -> Array:
        """By code: centred ranks, scaled so that the column has length 1. The unmeasured score 0."""
        return np.append(_unit_ranks(self.counts), 0.0)

    def fingerprint(self) -> bytes:
        """Equal for columns that rank the rows alike."""
        return hashlib.sha1(self.codes.tobytes() + (b"" if self.rows is None else self.rows.tobytes())).digest()


def ranked(size: int, rows: Array | None, x: Array) -> Ranked:
    """A column of `size` values. A sparse one gives only the `rows` where it is not 0."""
    if rows is None:
        values, codes = coded(x)
        counts, zero = np.bincount(codes), 0
    elif (x == 1).all():
        return Ranked(rows, np.ones(len(x), dtype=np.uint8), np.array([size - len(x), len(x)]), 0, size, size)
    else:
        values, codes, counts = np.unique(np.append(x, 0.0), return_inverse=True, return_counts=True)
        codes, zero = codes[:-1], int(codes[-1])
        counts[zero] = size - len(x)
    counts = counts[~np.isnan(values)]
    counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return Ranked(rows, codes.astype(np.min_scalar_type(len(counts))), counts, zero, size, int(counts.sum()))


def spearman(a: Ranked, b: Ranked) -> tuple[float, int]:
    """Rho, NaN where either is constant on the shared rows; and how many rows they share."""
    if a.complete and b.complete and a.rows is not None and b.rows is not None:
        # Scores sum to zero, so shifting one column's zeros to 0 changes nothing, and leaves only its stored rows.
        scores = a.scores()
        rho = (scores - scores[a.zero])[a.codes] @ b.scores()[b.all_codes()[a.rows]]
        return _tidied(rho), a.size
    x, y = a.all_codes(), b.all_codes()
    if not (a.complete and b.complete):
        both = np.flatnonzero((x < len(a.counts)) & (y < len(b.counts)))
        x, y = x.take(both), y.take(both)
    x, y = x.astype(np.intp), y.astype(np.intp)
    first, second = (
        _unit_ranks(each.counts if len(x) == each.measured else np.bincount(codes)) for each, codes in ((a, x), (b, y))
    )
    return (_tidied(first.take(x) @ second.take(y)) if first.any() and second.any() else np.nan), len(x)


def complete_spearman(columns: list[Ranked]) -> Array:
    """All pairs of columns that have no missing value, a block of rows at a time."""
    products, codes = np.zeros((len(columns),) * 2), [each.all_codes() for each in columns]
    # Twice a centred rank is a whole number, which halves the memory of a million distinct values.
    doubled = [
        (2 * np.cumsum(each.counts, dtype=np.int64) - each.counts - each.size).astype(np.int32) for each in columns
    ]
    step = BLOCK_CELLS // max(len(columns), 1)
    for start in range(0, columns[0].size if columns else 0, step):
        block = np.array([ranks[at[start : start + step]] for ranks, at in zip(doubled, codes, strict=True)], float)
        products += block @ block.T
    lengths = np.sqrt(products.diagonal())
    return np.clip(np.round(products / np.outer(lengths, lengths), 14), -1, 1)


def _unit_ranks(counts: Array) -> Array:
    counts = counts.astype(float)
    ends = np.cumsum(counts)
    ranks = ends - (counts + ends[-1:]) / 2
    length = np.sqrt(counts @ (ranks * ranks))
    return ranks / length if length else ranks * 0


def _tidied(rho: float) -> float:
    return max(-1.0, min(1.0, round(float(rho), 14)))
