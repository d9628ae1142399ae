"""A smooth curve of the outcome against a number, with its band."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array
from reportgen.stats.inference import critical
from reportgen.stats.regression import Fitted, NotEstimable, independent_terms
from reportgen.stats.splines import spline_columns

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
        return np.vstack([np.ones(len(x)), spline_columns(self.drawn_in(x), self.drawn_in(self.knots))])


def spline(inside: Tally, knots: tuple[int, int], points: int, span: tuple[float, float]) -> Array | None:
    """Rows of x, estimate, low and high, with the first of two numbers of knots that follows the data.

    A spike at either end, such as zeros, is left to its bin: a curve through it would bend the rest.
    """
    starts = inside.firsts()
    rows = np.add.reduceat(inside.rows, starts)
    if len(rows) < FEWEST_VALUES:
        return None
    low, high = rows[[0, -1]] > max(rows.sum() / 10, 5 * rows[1:-1].max())
    inside = inside[starts[1] if low else 0 : starts[-1] if high else None]
    averaged = inside.kind.averaged(inside)
    curves = (_curve(averaged, count, points, span) for count in dict.fromkeys(knots))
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
    kind, starts = inside.kind, inside.coarse(CELLS)
    if len(starts) < FEWEST_VALUES:
        return None
    # Each cell stands at its median, so that an outlier weighs no more than its neighbours.
    cells = inside.summed(starts)
    first, last = np.clip(cells.x[[0, -1]], *span)
    if first == last or cells.total.sum() / cells.rows.sum() in kind.bounds:
        return None
    basis = _basis(cells.x, knots)
    design = basis.terms(cells.x)
    if len(independent_terms(design, cells.rows)) < knots:
        return None
    try:
        fitted = kind.fit_curve(design, cells)
        means = kind.inverse_link(fitted.coef @ design)
        if not _follows(cells, means, inside.independent() / inside.size):
            return None
        if inside.robust:
            fitted = _with_sandwich(fitted, design, means, inside, starts)
    except NotEstimable:
        return None

    start, stop = basis.drawn_in(np.array([first, last]))
    x = np.sinh(np.linspace(start, stop, points)) * basis.width + basis.centre
    x[[0, -1]] = first, last
    terms = basis.terms(x)
    centre, variance = fitted.coef @ terms, (fitted.covariance @ terms * terms).sum(axis=0)
    half = critical(fitted.df if inside.robust else np.inf) * np.sqrt(np.maximum(variance, 0))
    curves = kind.inverse_link(np.array([centre, centre - half, centre + half]))
    return np.vstack([x, curves]).T[kind.informative(centre - half, centre + half)]


def _with_sandwich(fitted: Fitted, design: Array, means: Array, rows: Tally, starts: Array) -> Fitted:
    """`design` and `means` are those of the cells, which begin at `starts` among the rows."""
    sizes = np.diff(starts, append=len(rows))
    information = (design * (np.add.reduceat(rows.weight, starts) * rows.kind.variance(means))) @ design.T
    residuals = rows.weighted_total - rows.weight * np.repeat(means, sizes)
    if rows.sample.cluster is None:  # only each cell's sum of squares matters
        scores = design * np.sqrt(np.add.reduceat(residuals**2, starts))
        bread = np.linalg.pinv(information)
        return Fitted(fitted.coef, bread @ scores @ scores.T @ bread)
    scores = np.repeat(design, sizes, axis=1) * residuals
    return rows.sandwich(Fitted(fitted.coef, np.linalg.pinv(information)), scores)


def _follows(cells: Tally, means: Array, independence: float) -> bool:
    """Whether, over about ten stretches, the curve misses by no more than chance, or by little of what varies.

    `independence` is the share of the rows that count as independent.
    """
    assert cells.spread is not None
    starts, mean = cells.coarse(10), cells.total.sum() / cells.rows.sum()
    spread = cells.spread.sum() + ((cells.total - cells.rows * mean) ** 2 / cells.rows).sum()
    rows, total, expected = (np.add.reduceat(each, starts) for each in (cells.rows, cells.total, cells.rows * means))
    missed = ((total - expected) ** 2 / rows).sum()
    varies = ((total - rows * mean) ** 2 / rows).sum()
    chance = (spread - varies) / rows.sum() / independence * special.chdtri(len(starts) - 1, 0.05)
    return bool(missed <= max(chance, 0.03 * varies))
