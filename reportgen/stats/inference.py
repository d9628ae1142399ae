"""Intervals, p-values and false discovery rates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array

Z = 1.959963984540054
"""Standard errors on each side of a 95% interval."""
LEVEL = 0.05
MOST_COVARIANCES = 200


class Effect(NamedTuple):
    """One coefficient, with its 95% limits."""

    coef: float
    se: float
    low: float
    high: float
    p_value: float
    firth: bool = False
    """It comes from a penalised fit."""
    covariances: tuple[float, ...] = ()
    """With each of the coefficients that were asked for beside it, itself among them. Empty if not known."""
    lacking: str | None = None
    """Why there is no estimate, where the numbers are NaN."""

    def times(self, factor: float) -> Effect:
        coef, se, low, high = (value * factor for value in self[:4])
        covariances = tuple(each * factor**2 for each in self.covariances)
        return Effect(coef, se, low, high, self.p_value, self.firth, covariances, self.lacking)


def no_effect(reason: str) -> Effect:
    return Effect(math.nan, math.nan, math.nan, math.nan, math.nan, lacking=reason)


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def critical(df: float = math.inf) -> float:
    """Standard errors on each side of a 95% interval, by Student's t."""
    return Z if df == math.inf else float(special.stdtrit(df, 1 - LEVEL / 2))


def wald(coef: float, variance: float, df: float = math.inf) -> Effect:
    se = math.sqrt(max(variance, 0))
    z = coef / se if se else math.inf if coef else 0.0
    half = critical(df) * se
    return Effect(coef, se, coef - half, coef + half, normal_p(z) if df == math.inf else 2 * special.stdtr(df, -abs(z)))


def against_one(effects: Sequence[Effect], shared: float) -> list[Effect]:
    """With their covariances, for independent groups set against one reference, whose own variance is `shared`."""
    if len(effects) > MOST_COVARIANCES:
        return list(effects)
    return [
        Effect(*each[:6], tuple(each.se**2 if j == i else shared for j in range(len(effects))))
        for i, each in enumerate(effects)
    ]


def wilson(risk: Array, n: Array, df: Array) -> Array:
    """Rows of low and high. With clusters, Student's t on `df` stands in for the normal."""
    from statsmodels.stats.proportion import proportion_confint

    alpha = 2 * special.ndtr([-critical(each) for each in df])
    low, high = proportion_confint(risk * n, n, alpha, method="wilson")
    return np.column_stack([np.where(risk > 0, low, 0), np.where(risk < 1, high, 1)])


def q_values(p: Array) -> Array:
    """Benjamini and Hochberg's, over the p-values that are not NaN."""
    from scipy.stats import false_discovery_control

    q, known = np.full(len(p), np.nan), ~np.isnan(p)
    q[known] = false_discovery_control(p[known].clip(0, 1))
    return q
