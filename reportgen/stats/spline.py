"""A smooth curve of the outcome against a number, with its band."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array
from reportgen.stats.inference import Z
from reportgen.stats.regression import Fitted, NotEstimable, expit, independent_terms, linear, logistic
from reportgen.stats.tally import Tally

CELLS = 100
FEWEST_VALUES = 8


@dataclass(frozen=True)
class _Basis:
    """A natural cubic spline on a scale that is even near `centre`, and logarithmic in long tails."""

    centre: float
    width: float
    knots: Array

    def drawn_in(self, x: Array) -> Array:
        return np.arcsinh((x - self.centre) / self.width)

    def terms(self, x: Array) -> Array:
        at, knots = self.drawn_in(x), self.drawn_in(self.knots)
        cubes = np.maximum(at - knots[:, None], 0) ** 3
        slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        return np.vstack([np.ones(len(x)), at, slopes[:-1] - slopes[-1]])


def spline(inside: Tally, knots: tuple[int, int], points: int, span: tuple[float, float]) -> Array | None:
    """Rows of x, estimate, low and high, with the first of two numbers of knots that follows the data.

    A spike at either end, such as zeros, is left to its bin: a curve through it would bend the rest.
    """
    starts = inside.coarse(len(inside))
    rows = np.add.reduceat(inside.rows, starts)
    if len(rows) < FEWEST_VALUES:
        return None
    low, high = rows[[0, -1]] > max(rows.sum() / 10, 5 * rows[1:-1].max())
    inside = inside[starts[1] if low else 0 : starts[-1] if high else None]
    curves = (_curve(inside, count, points, span) for count in dict.fromkeys(knots))
    return next((curve for curve in curves if curve is not None), None)


def _basis(x: Array, knots: int) -> _Basis:
    """From quantiles of the cells, not of the rows, so that a spike takes one knot."""

    def at(shares: Array) -> Array:
        return np.interp(shares * (len(x) - 1), np.arange(len(x)), x)

    low, tenth, middle, ninth, high = at(np.array([0.02, 0.1, 0.5, 0.9, 0.98]))
    places = at(np.linspace(0.02, 0.98, knots))
    if high - middle > 2.5 * (middle - low):
        return _Basis(x[0], (tenth - x[0]) / 2, places)
    if middle - low > 2.5 * (high - middle):
        return _Basis(x[-1], (x[-1] - ninth) / 2, places)
    return _Basis(middle, 2 * (ninth - tenth), places)


def _curve(inside: Tally, knots: int, points: int, span: tuple[float, float]) -> Array | None:
    starts = inside.coarse(CELLS)
    if len(starts) < FEWEST_VALUES:
        return None
    cells = _collapsed(inside, starts)
    if cells.binary and not 0 < cells.total.sum() < cells.rows.sum():
        return None
    basis = _basis(cells.x, knots)
    design = basis.terms(cells.x)
    fitted = _fit(design, cells) if len(independent_terms(design, cells.rows)) == knots else None
    if fitted is None or not _follows(cells, fitted.coef @ design, inside.people() / cells.rows.sum()):
        return None
    if inside.person is not None:
        fitted = _fit(np.repeat(design, np.diff(starts, append=len(inside)), axis=1), inside)
    first, last = np.clip(cells.x[[0, -1]], *span)
    if fitted is None or first == last:
        return None

    start, stop = basis.drawn_in(np.array([first, last]))
    x = np.sinh(np.linspace(start, stop, points)) * basis.width + basis.centre
    x[[0, -1]] = first, last
    terms = basis.terms(x)
    centre, half = fitted.coef @ terms, Z * np.sqrt(np.maximum((fitted.covariance @ terms * terms).sum(axis=0), 0))
    curves = np.array([centre, centre - half, centre + half])
    if not inside.binary:
        return np.vstack([x, curves]).T
    # Far into a stretch without events the band opens to all risks, and says nothing.
    risk, low, high = expit(curves)
    return np.array([x, risk, low, high]).T[(half < 4) | (high - low < 0.2)]


def _collapsed(inside: Tally, starts: Array) -> Tally:
    """One entry per cell, at its median, so that an outlier weighs no more than its neighbours."""
    rows, total = np.add.reduceat(inside.rows, starts), np.add.reduceat(inside.total, starts)
    medians = inside.at_ranks(np.cumsum(rows) - (rows + 1) / 2, inside.ends())
    if inside.spread is None:
        return Tally(medians, rows, total, None, None)
    gaps = inside.total - inside.rows * np.repeat(total / rows, np.diff(starts, append=len(inside)))
    return Tally(medians, rows, total, np.add.reduceat(inside.spread + gaps**2 / inside.rows, starts), None)


def _fit(design: Array, counts: Tally) -> Fitted | None:
    try:
        if not counts.binary:
            return linear(design, counts)
        # With half a person of each outcome spread over the range, a stretch without events has a finite fit.
        extra = counts.rows / counts.rows.sum()
        return logistic(design, replace(counts, rows=counts.rows + extra, total=counts.total + extra / 2), steps=60)
    except NotEstimable:
        return None


def _follows(cells: Tally, fitted: Array, weight: float) -> bool:
    """Whether, over about ten stretches, the curve misses by no more than chance, or by little of what varies."""
    starts = cells.coarse(10)
    expected = cells.rows * (expit(fitted) if cells.binary else fitted)
    rows, total, expected = (np.add.reduceat(each, starts) for each in (cells.rows, cells.total, expected))
    missed = ((total - expected) ** 2 / rows).sum()
    varies = ((total - rows * total.sum() / rows.sum()) ** 2 / rows).sum()
    variance = (cells.sums().spread - varies) / rows.sum()
    return bool(missed <= max(variance / weight * special.chdtri(len(starts) - 1, 0.05), 0.03 * varies))
