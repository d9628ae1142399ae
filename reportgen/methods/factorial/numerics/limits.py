"""A factor in bins with round edges, and the limit that some of those bins amount to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.methods.factorial.numerics.levels import Factor
from reportgen.stats.arrays import Array

MOST_BINS, FINE_BINS = 60, 240


@dataclass(frozen=True)
class Binned:
    factor: Factor
    ordered: bool
    edges: Array | None
    """Between the bins of a number with many values. Otherwise each level is a bin."""

    @classmethod
    def of(cls, factor: Factor, column: Array) -> Binned:
        if not factor.feature.numeric or len(factor) <= MOST_BINS:
            return cls(factor, factor.feature.numeric and not np.isnan(factor.values[-1]), None)
        return cls(factor, True, _edges(column, MOST_BINS))

    def finer(self, column: Array) -> tuple[Binned, Array]:
        """With each bin cut into several, and the bin that each of those lies in."""
        if self.edges is None:
            return self, np.arange(self.size)
        edges = np.union1d(self.edges, _edges(column, FINE_BINS))
        return replace(self, edges=edges), self.bins(np.append(edges, np.inf))

    @property
    def size(self) -> int:
        return len(self.factor) if self.edges is None else len(self.edges) + 1

    def bins(self, column: Array) -> Array:
        return np.searchsorted(self.factor.values if self.edges is None else self.edges, column)

    def point(self, value: float) -> tuple[float, str | None]:
        """As the columns `x` and `level`. A level's `x` is its position."""
        if self.ordered:
            return value, None
        position = int(np.searchsorted(self.factor.values, value))
        return position, self.factor.texts[position]

    def limit(self, column: int, allowed: Array) -> Limit:
        bins = np.flatnonzero(allowed)
        if not self.ordered:
            return Limit(self.factor, column, levels=bins)
        lows, highs = (self.factor.values,) * 2 if self.edges is None else (np.r_[np.nan, self.edges], self.edges)
        return Limit(
            self.factor, column, None if allowed[0] else lows[bins[0]], None if allowed[-1] else highs[bins[-1]]
        )


@dataclass(frozen=True)
class Limit:
    """From `low` to `high`, both included, or at the levels in these positions."""

    factor: Factor
    column: int
    low: float | None = None
    high: float | None = None
    levels: Array | None = None

    def admits(self, x: Array) -> Array:
        if self.levels is not None:
            return np.isin(np.searchsorted(self.factor.values, x), self.levels)
        return (x >= (-np.inf if self.low is None else self.low)) & (x <= (np.inf if self.high is None else self.high))

    def rows(self) -> Iterator[dict[str, Any]]:
        if self.levels is None:
            yield {"feature": self.factor.name, "x_low": self.low, "x_high": self.high}
        else:
            yield from ({"feature": self.factor.name, "level": text} for text in self.factor.texts[self.levels])


def _edges(column: Array, bins: int) -> Array:
    steps = np.unique(np.nanquantile(column, np.linspace(0.5 / bins, 1 - 0.5 / bins, bins)))
    return np.array([roundest(low, high) for low, high in pairwise(steps.tolist())])


def roundest(low: float, high: float) -> float:
    """The number of fewest digits above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    candidates = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
    return next((value for value in candidates if low < value <= high), high)
