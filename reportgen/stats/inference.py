"""Intervals, p-values and false discovery rates."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array
from reportgen.stats.tally import Sums

Z = 1.959963984540054
"""Standard errors on each side of a 95% interval."""
LEVEL = 0.05


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def q_values(p: Array) -> Array:
    """Benjamini-Hochberg, over the p-values that are not NaN."""
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q


def mean_interval(sums: Sums, binary: bool) -> tuple[float, float]:
    """Wilson's interval for a risk, or Student's for a mean."""
    mean, n = sums.mean, sums.effective
    if binary:
        centre, half = mean + Z**2 / (2 * n), Z * math.sqrt(max(mean * (1 - mean), 0) / n + Z**2 / (4 * n**2))
        low, high = (centre - half) / (1 + Z**2 / n), (centre + half) / (1 + Z**2 / n)
        return (low if mean > 0 else 0.0), (high if mean < 1 else 1.0)
    if sums.people < 2:
        return np.nan, np.nan
    half = special.stdtrit(sums.people - 1, 1 - LEVEL / 2) * math.sqrt(sums.spread / (sums.rows - 1) / n)
    return mean - half, mean + half


def deviations(groups: list[Sums], binary: bool) -> Array:
    """How far each group lies from the mean of all, as about standard normal scores if they do not differ."""
    rows, total, spread, _, _, effective = np.array(groups, dtype=float).T
    means, mean = total / rows, total.sum() / rows.sum()
    if binary:  # signed roots of deviance stay near normal with rare events, where Pearson's residuals do not
        deviance = 2 * effective * (special.rel_entr(means, mean) + special.rel_entr(1 - means, 1 - mean))
        return np.sign(means - mean) * np.sqrt(np.maximum(deviance, 0))
    # The larger of a group's own variance and the overall one guards against skewed outcomes and small groups.
    overall = (spread.sum() + (rows * (means - mean) ** 2).sum()) / (rows.sum() - 1)
    if overall <= 0:
        return np.zeros(len(groups))
    return (means - mean) * np.sqrt(effective / np.maximum(overall, spread / np.maximum(rows - 1, 1)))
