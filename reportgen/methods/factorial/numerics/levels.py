"""The levels of a factor, and keys for combinations of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from reportgen.data.dataset import Feature
from reportgen.stats.arrays import Array

BLANK = "missing"
MOST_SNAPPED = 2000
"""A column with more values was sampled, not typed, and its near neighbours are real."""


@dataclass(frozen=True)
class Factor:
    feature: Feature
    values: Array
    """Each level as the Dataset codes it, rising. Where some runs leave the factor blank, NaN is the last level."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        return self.feature.name

    @cached_property
    def texts(self) -> Array:
        """Each level as text, all distinct."""
        return np.array([self._text(value) for value in self.values.tolist()], dtype=object)

    @cached_property
    def _column(self) -> ExtensionArray:
        return pd.array(self.texts, dtype="str")

    def _text(self, value: float) -> str:
        if isnan(value):
            return f"({BLANK})" if BLANK in self.feature.levels else BLANK
        return typed(value) if self.feature.numeric else self.feature.levels[int(value)]

    def text_column(self, positions: Array) -> ExtensionArray:
        """These levels as text. A position of -1 gives null."""
        positions = positions.astype(np.intp)
        if len(self) <= MOST_SNAPPED:
            return self._column.take(positions, allow_fill=True)
        return pd.array([None if i < 0 else self._text(float(self.values[i])) for i in positions], dtype="str")

    def columns(self, positions: Array) -> dict[str, object]:
        """The `feature`, `x` and `level` columns of a tidy table, for these levels."""
        x = self.values[positions] if self.feature.numeric else np.full(len(positions), np.nan)
        return {
            "feature": self.name,
            "x": x,
            "level": self.text_column(np.where(np.isnan(x), positions.astype(np.intp), -1)),
        }


def typed(value: float) -> str:
    """A number as one would type it, and no other."""
    return repr(value).removesuffix(".0")


def factor_of(feature: Feature, column: Array) -> tuple[Factor, Array]:
    """The factor, and each row's position among its levels."""
    codes, seen = pd.factorize(column, use_na_sentinel=False)
    values, position = np.unique(snapped(seen), return_inverse=True)
    return Factor(feature, values), position.astype(np.min_scalar_type(len(values)))[codes]


def snapped(values: Array) -> Array:
    """Distinct values, with the slips of floating-point arithmetic mended: 0.30000000000000004 is 0.3."""
    known = np.flatnonzero(~np.isnan(values))
    if not 0 < len(known) <= MOST_SNAPPED:
        return values + 0.0
    known = known[np.argsort(values[known])]
    exact = values[known]
    short = np.array([float(f"{value:.12g}") for value in exact])
    slipped = (np.abs(short - exact) <= 1e-14 * np.abs(exact)) & (exact != np.round(exact))
    mended = np.where(slipped, short, exact)
    # What is left of 0.1 + 0.2 - 0.3 has many digits, whereas a typed 1e-18 has few.
    mended[(np.abs(exact) < 1e-15 * np.abs(exact).max()) & (short != mended)] = 0

    # Levels that passed through single precision differ from their twins in the eighth digit.
    gaps = np.diff(mended)
    same = (gaps <= 1.2e-7 * np.abs(mended[1:])) & (gaps <= 1e-5 * gaps.max(initial=0))
    for twins in np.split(mended, np.flatnonzero(~same) + 1):
        twins[:] = min(twins.tolist(), key=lambda value: len(repr(value)))
    result = values.copy()
    result[known] = mended + 0.0
    return result


def combination_key(codes: Iterable[Array], rows: int) -> Array:
    """A number for each row that sorts as its codes do, the first factor changing slowest."""
    key, size = np.zeros(rows, dtype=np.int64), 1
    for column in codes:
        levels = int(column.max(initial=0)) + 1
        if size * levels >= 2**62:
            distinct, key = np.unique(key, return_inverse=True)
            if (size := len(distinct)) == rows:
                break
        key *= levels
        key += column
        size *= levels
    return key


def combinations(codes: Array) -> tuple[Array, Array]:
    """For factors x rows: the first row of each distinct combination, and each row's combination."""
    _, first, inverse = np.unique(combination_key(codes, codes.shape[1]), return_index=True, return_inverse=True)
    return first, inverse
