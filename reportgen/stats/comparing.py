"""The error of a mean of values per row, and average precision in that form."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import stdtr

from reportgen.stats.arrays import Array, tail_sums
from reportgen.stats.inference import critical, normal_p
from reportgen.stats.metrics import mean_interval


def margin_and_df(per_row: Array, clusters: Array | None = None, classes: Array | None = None) -> tuple[float, float]:
    """Half the 95% interval of the mean, and its degrees of freedom.

    With `classes`, each has a variance of its own. For the values of an AUC, that is DeLong's error exactly.
    """
    parts = [] if classes is None or clusters is not None else [per_row[classes == side] for side in (0, 1)]
    if parts and min(map(len, parts)) > 1:
        return critical() * math.sqrt(sum(len(part) * part.var(ddof=1) for part in parts)) / len(per_row), math.inf
    mean, _, high = mean_interval(per_row, clusters)
    return high - mean, (len(per_row) if clusters is None else np.unique(clusters).size) - 1


def p_of(estimate: float, margin: float, df: float) -> float:
    """Two-sided, and under 0.05 just where the interval leaves out 0."""
    if not margin > 0:
        return 1.0 if estimate == 0 else math.nan
    t = abs(estimate) / margin * critical(df)
    return normal_p(t) if math.isinf(df) else float(2 * stdtr(df, -t))


def average_precision_per_row(y: Array, predictions: Array, weights: Array | None = None) -> Array:
    """Values whose mean is the area under the precision-recall curve, taken in steps, and whose spread is its error.

    A row moves the area by being an event itself, and by its part in the precision of every event ranked no higher.
    """
    weights = np.ones(len(y)) if weights is None else weights
    rank = np.unique(predictions, return_inverse=True)[1]
    events, everyone = np.bincount(rank, weights * y), np.bincount(rank, weights)
    if not events.any():
        return np.full(len(y), np.nan)
    flagged = np.maximum(tail_sums(everyone), 1e-300)
    precision = tail_sums(events) / flagged
    area = events @ precision / events.sum()
    in_others = y * np.cumsum(events / flagged)[rank] - np.cumsum(events * precision / flagged)[rank]
    return area + len(y) * weights * (y * (precision[rank] - area) + in_others) / events.sum()
