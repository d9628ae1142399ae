"""Restricted cubic splines, also called natural ones: straight beyond their outer knots.

Harrell FE (2015). Regression Modeling Strategies, 2nd edition, section 2.4. Springer.
"""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Array

KNOT_QUANTILES = ((0.05, 0.35, 0.65, 0.95), (0.1, 0.5, 0.9))
FEWEST_SPLINE_VALUES = 5


def spline_knots(x: Array) -> tuple[float, ...]:
    """Harrell's four knots, or three where values are tied. None where there are too few values for a curve."""
    distinct = np.unique(x := x[~np.isnan(x)])
    if len(distinct) < FEWEST_SPLINE_VALUES:
        return ()
    for shares in KNOT_QUANTILES:
        if len(knots := np.unique(np.quantile(x, shares))) == len(shares):
            return tuple(knots.tolist())
    return tuple(np.quantile(distinct, KNOT_QUANTILES[-1]).tolist())  # most rows share one value


def spline_columns(x: Array, knots: Sequence[float] | Array) -> Array:
    """x itself, and a row for each knot but the last two, scaled as R's rms scales them."""
    at = np.array(knots)[:, None]
    cubes = (np.maximum(x - at, 0) / (at[-1] - at[0])) ** 3 * (at[-1] - at[0])
    tail = (cubes[-2] * (at[-1] - at[:-2]) - cubes[-1] * (at[-2] - at[:-2])) / (at[-1] - at[-2])
    return np.vstack([x, cubes[:-2] - tail])
