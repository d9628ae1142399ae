"""Multiple imputation by chained equations, with predictive mean matching on drawn coefficients.

van Buuren S (2018). Flexible Imputation of Missing Data, 2nd edition, algorithms 3.3 and 4.3. CRC Press.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from reportgen.stats.arrays import Array
from reportgen.stats.regression import NotEstimable

ROUNDS = 10
DONORS = 5
RIDGE = 1e-5
NO_DONOR = "A term has no value at all in one group, so it cannot be imputed there."


class Imputed(NamedTuple):
    values: Array
    """NaN is missing."""
    columns: Callable[[Array], Array]
    """Its values as predictors of the others: a row for each column, of about unit size."""
    unordered: bool = False
    """Its values are the codes of levels."""


class Imputer:
    """`known` has a row for each further predictor that no one lacks, such as the outcome."""

    def __init__(self, variables: Sequence[Imputed], known: Array) -> None:
        self.variables = variables
        self.missing = [np.flatnonzero(np.isnan(each.values)) for each in variables]
        self.observed = [np.flatnonzero(~np.isnan(each.values)) for each in variables]
        if not all(map(len, self.observed)):
            raise NotEstimable(NO_DONOR)
        self.incomplete = [i for i, rows in enumerate(self.missing) if len(rows)]
        self.filled = np.array([each.values for each in variables])
        for i in self.incomplete:
            self.filled[i, self.missing[i]] = self.filled[i, self.observed[i][0]]
        blocks = [each.columns(x) for each, x in zip(variables, self.filled, strict=True)]
        self.spans = [slice(*ends) for ends in pairwise(accumulate(map(len, blocks), initial=0))]
        varying = known[np.ptp(known, axis=1) > 0]
        scaled = (varying - varying.mean(axis=1, keepdims=True)) / varying.std(axis=1, keepdims=True)
        self.design = np.ascontiguousarray(np.vstack([*blocks, scaled, np.ones(known.shape[1])]).T)
        """Rows x columns, since it is rows that are gathered."""

    def draw(self, rng: np.random.Generator) -> Array:
        """One completed table, as variables x rows."""
        for i in self.incomplete:
            self._fill(i, rng.choice(self.observed[i], len(self.missing[i])))
        gram = self.design.T @ self.design
        for _ in range(ROUNDS if len(self.incomplete) > 1 else 1):
            for i in self.incomplete:
                # Only the missing rows change, so the cross-products are kept up to date from those alone.
                before = self.design.take(self.missing[i], axis=0)
                gram -= before.T @ before
                self._fill(i, self._donors(i, gram, before, rng))
                after = self.design.take(self.missing[i], axis=0)
                gram += after.T @ after
        return self.filled.copy()

    def _fill(self, i: int, donors: Array) -> None:
        self.filled[i, self.missing[i]] = self.filled[i].take(donors)
        self.design[self.missing[i], self.spans[i]] = self.design[donors, self.spans[i]]

    def _donors(self, i: int, gram: Array, recipients: Array, rng: np.random.Generator) -> Array:
        """For each missing row, the observed row whose value it takes. `gram` is of the observed rows."""
        span, observed = self.spans[i], self.observed[i]
        others = np.r_[: span.start, span.stop : len(gram)]
        if span.stop == span.start:
            return rng.choice(observed, len(recipients))
        if not self.variables[i].unordered or span.stop - span.start == 1:
            sums = gram[others, span.start], gram[span.start, span.start]
            fitted, drawn = _coefficients(gram, others, *sums, len(observed), rng)
            return observed[_matches((self.design @ fitted).take(observed), recipients @ drawn, rng)]

        # Levels have no order, so each in turn is matched against all that remain.
        donors, waiting, codes = np.empty(len(recipients), dtype=np.intp), np.arange(len(recipients)), self.filled[i]
        for code in np.unique(codes[observed]):
            has_it = codes[observed] == code
            own = self.design.take(observed[has_it], axis=0)
            fitted, drawn = _coefficients(gram, others, own.sum(axis=0)[others], len(own), len(observed), rng)
            matched = _matches((self.design @ fitted).take(observed), recipients[waiting] @ drawn, rng)
            donors[waiting] = observed[matched]
            waiting, observed, gram = waiting[~has_it[matched]], observed[~has_it], gram - own.T @ own
            if not len(waiting):
                break
        return donors


def _coefficients(
    gram: Array, predictors: Array, cross: Array, squares: float, rows: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Least squares, and a draw from their posterior. Both are 0 outside `predictors`."""
    inner = gram.take(predictors, axis=0).take(predictors, axis=1)
    inner.flat[:: len(inner) + 1] += RIDGE * rows
    root = np.linalg.cholesky(inner)
    half = lapack.dtrtrs(root, cross, lower=1)[0]
    sigma = np.sqrt(max(squares - half @ half, 0) / rng.chisquare(max(rows - len(predictors), 1)))
    fitted, drawn = np.zeros((2, len(gram)))
    fitted[predictors] = lapack.dtrtrs(root, half, lower=1, trans=1)[0]
    drawn[predictors] = lapack.dtrtrs(root, half + sigma * rng.standard_normal(len(half)), lower=1, trans=1)[0]
    return fitted, drawn


def _matches(donors: Array, recipients: Array, rng: np.random.Generator) -> Array:
    """For each recipient's prediction, one of the nearest few donors'."""
    order, few = donors.argsort(), min(DONORS, len(donors))
    ordered = donors.take(order)
    # The nearest few lie side by side, and that window moves on at these midpoints.
    first = ((ordered[:-few] + ordered[few:]) / 2).searchsorted(recipients)
    chosen = first + rng.integers(few, size=len(recipients))
    if (tied := ordered[1:] - ordered[:-1] < 1e-12).any():
        # Tied donors are all as near. They are resampled first, or their mean would be taken as known.
        starts = np.flatnonzero(np.append(True, ~tied))
        sizes = np.diff(starts, append=len(ordered))
        low, size = np.repeat(starts, sizes), np.repeat(sizes, sizes)
        resampled = low + (rng.random(len(low)) * size).astype(np.intp)
        chosen = resampled[low[chosen] + (rng.random(len(chosen)) * size[chosen]).astype(np.intp)]
    return order.take(chosen)
