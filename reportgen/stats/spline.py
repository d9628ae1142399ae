"""A smooth curve of the outcome against a number, with its band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from reportgen.dataset import Array
from reportgen.stats.inference import Z
from reportgen.stats.regression import NotEstimable, expit, independent_terms, linear, logistic
from reportgen.stats.tally import Tally

CELLS = 100
FEWEST_VALUES = 8


def spline(inside: Tally, knots: int, points: int, span: tuple[float, float]) -> Array | None:
    """Rows of x, estimate, low and high from a natural cubic spline, or None where there are too few values."""
    starts = inside.coarse(CELLS)
    if len(starts) < FEWEST_VALUES:
        return None
    rows = np.add.reduceat(inside.rows, starts)
    centres = inside.at_ranks(np.cumsum(rows) - (rows + 1) / 2, np.cumsum(inside.rows))

    # Quantiles of the cells, not the rows, so that a spike takes one knot; asinh draws long tails in.
    first, low, middle, high, last = np.quantile(centres, [0, 0.25, 0.5, 0.75, 1])

    def drawn_in(x: Array) -> Array:
        return np.arcsinh((x - middle) / (high - low))

    at = drawn_in(np.quantile(centres, np.linspace(0.04, 0.96, knots)))
    design = _basis(drawn_in(centres), at)
    if len(independent_terms(design, rows)) < len(design):
        return None
    if inside.person is None:
        counts = Tally(centres, rows, np.add.reduceat(inside.total, starts), None, None)
        if inside.spread is not None:
            gaps = inside.total - inside.rows * np.repeat(counts.total / rows, np.diff(starts, append=len(inside)))
            counts = replace(counts, spread=np.add.reduceat(inside.spread + gaps**2 / inside.rows, starts))
    else:
        counts, design = inside, np.repeat(design, np.diff(starts, append=len(inside)), axis=1)
    try:
        fitted = logistic(design, _softened(counts, knots), steps=60) if inside.binary else linear(design, counts)
    except NotEstimable:
        return None
    if fitted is None:
        return None

    first, last = np.clip([first, last], *span)
    if first == last:
        return None
    x = np.sinh(np.linspace(*drawn_in(np.array([first, last])), points)) * (high - low) + middle
    x[[0, -1]] = first, last
    terms = _basis(drawn_in(x), at)
    centre, half = fitted.coef @ terms, Z * np.sqrt(np.maximum((fitted.covariance @ terms * terms).sum(axis=0), 0))
    curves = np.array([centre, centre - half, centre + half])
    return np.vstack([x, expit(curves) if inside.binary else curves]).T


def _softened(counts: Tally, people: int) -> Tally:
    """With a few imagined people of average risk spread over the range, a stretch without events has a finite fit."""
    extra = counts.rows * (people / 4 / counts.rows.sum())
    return replace(
        counts, rows=counts.rows + extra, total=counts.total + extra * counts.total.sum() / counts.rows.sum()
    )


def _basis(x: Array, knots: Array) -> Array:
    """Cubic between the knots, and straight beyond the outer ones."""
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.vstack([np.ones(len(x)), x, slopes[:-1] - slopes[-1]])
