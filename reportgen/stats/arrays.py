"""Dense and sparse matrices, and their columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

Array: TypeAlias = np.ndarray
Matrix: TypeAlias = np.ndarray | sparse.csr_array
"""Rows x features, coded like `Dataset.values`."""


def column_of(matrix: Array | sparse.sparray, j: int) -> Array:
    """One column as a dense vector."""
    if isinstance(matrix, np.ndarray):
        return matrix[:, j]
    if matrix.format != "csc":
        return matrix[:, j : j + 1].toarray().ravel()
    column, stored = np.zeros(matrix.shape[0]), slice(*matrix.indptr[j : j + 2])
    column[matrix.indices[stored]] = matrix.data[stored]
    return column


def columns_of(matrix: Array | sparse.csc_array, columns: Sequence[int]) -> Array:
    """A few columns, side by side."""
    return np.array([column_of(matrix, j) for j in columns]).T


def looked_up(table: Sequence[float] | Array, codes: Array) -> Array:
    """The table's number at each code. A missing code gives a missing number."""
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def at_rows(values: Array | None, rows: Array | slice) -> Array | None:
    """For what a study may lack, such as weights or clusters."""
    return None if values is None else values[rows]


def evenly_spaced(count: int, most: int) -> slice:
    """At most `most` of `count` positions, from all through them."""
    return slice(None, None, count // most + 1)


def tail_sums(values: Array) -> Array:
    """The sum from each position to the end, along the last axis."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
