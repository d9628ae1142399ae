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
