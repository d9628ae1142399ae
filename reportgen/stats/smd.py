"""Standardized mean differences between groups, without their sign."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np


def smd_of_means(moments: list[tuple[float, float]]) -> float:
    """From each group's mean and variance. With several groups it is the mean over their pairs."""
    pairs = [(abs(a - b), math.sqrt((u + v) / 2)) for (a, u), (b, v) in combinations(moments, 2)]
    return float(np.mean([gap / spread if spread > 0 else math.nan for gap, spread in pairs]))


def smd_of_shares(table: Sequence[Sequence[float]]) -> float:
    """Yang and Dalton's Mahalanobis distance, from groups x levels. NaN where two groups share no level.

    With shares p and q it reduces to 2 sqrt(D / (1 - D)), where D = sum((p - q)^2 / (p + q)) / 2.
    """
    shares = [[count / total for count in group] for group, total in zip(table, map(sum, table), strict=True)]
    sizes = []
    for one, other in combinations(shares, 2):
        pairs = [(p, q) for p, q in zip(one, other, strict=True) if p + q > 0]
        distance = sum((p - q) ** 2 / (p + q) for p, q in pairs) / 2
        overlap = sum(2 * p * q / (p + q) for p, q in pairs)  # 1 - D, with all its digits
        sizes.append(2 * math.sqrt(distance / overlap) if overlap >= 1e-12 else math.nan)
    return sum(sizes) / len(sizes)
