"""A regression's design: features as columns of numbers, with a column per level and restricted cubic splines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from reportgen.data.dataset import Dataset, Feature
from reportgen.stats.arrays import Array
from reportgen.stats.splines import spline_columns, spline_knots


@dataclass(frozen=True)
class Term:
    """One feature's columns."""

    j: int
    feature: Feature
    levels: tuple[tuple[int, ...], ...] = ()
    """For each column of a category, the codes that it marks. The reference has no column."""
    knots: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return max(len(self.knots) - 1, 1) if self.feature.numeric else len(self.levels)

    def columns(self, x: Array) -> Array:
        """A row for each column, in the user's units. `x` holds no NaN."""
        if self.feature.numeric:
            return spline_columns(x, self.knots) if self.knots else x[None]
        return np.array([np.isin(x, codes) for codes in self.levels], dtype=float).reshape(self.width, len(x))


def term_of(data: Dataset, name: str, spline: bool = False, rows: Array | slice = slice(None)) -> Term:
    """With the knots, or the levels, of these rows. If none of them is at the reference, the first level stands in."""
    j = data.position[name]
    feature, x = data.features[j], data.column(j)[rows]
    if feature.numeric:
        return Term(j, feature, knots=spline_knots(x) if spline else ())
    codes = np.unique(x[~np.isnan(x)]).astype(int).tolist()
    others = [code for code in codes if code != feature.reference] if feature.reference in codes else codes[1:]
    return Term(j, feature, tuple((code,) for code in others))


def values_of(data: Dataset, terms: Sequence[Term]) -> Array:
    """Terms x rows, with NaN for missing."""
    return np.array([data.column(term.j) for term in terms]).reshape(len(terms), len(data))


@dataclass(frozen=True, eq=False)
class Design:
    """Numbers are centred and scaled, as `Kind.regress` wants them. Levels stay 0 or 1."""

    terms: tuple[Term, ...]
    centre: Array
    spread: Array
    """One of each for every column, the intercept first."""

    @classmethod
    def of(cls, terms: Sequence[Term], values: Array) -> Design:
        """`values` are terms x rows, with no NaN."""
        centre, spread = [0.0], [1.0]
        for term, x in zip(terms, values, strict=True):
            for column in term.columns(x):
                scaled = term.feature.numeric and len(column) > 0
                centre.append(column.mean() if scaled else 0.0)
                spread.append(column.std() if scaled and np.ptp(column) else 1.0)
        return cls(tuple(terms), np.array(centre), np.array(spread))

    @cached_property
    def spans(self) -> list[range]:
        """Each term's columns."""
        return [range(*ends) for ends in pairwise(accumulate((term.width for term in self.terms), initial=1))]

    def columns(self, i: int, x: Array) -> Array:
        """Those of term `i`, at these values."""
        span = self.spans[i]
        return (self.terms[i].columns(x) - self.centre[span, None]) / self.spread[span, None]

    def matrix(self, values: Array) -> Array:
        """Columns x rows, with the intercept first."""
        return np.vstack([np.ones(values.shape[1]), *(self.columns(i, x) for i, x in enumerate(values))])
