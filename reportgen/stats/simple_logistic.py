"""Logistic regression on one number and independent rows. It is the commonest fit by far, so it makes few passes."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import mul

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.tally import Tally

MANY_VALUES = 3000
SLIGHT = 0.3
"""While no one's log odds move by more than this, ten moments give the sums to seven digits or more."""

Sums = Callable[[float, float], list[float] | None]
"""For an intercept and slope: the sums of risk and risk * x, then of w, w * x and w * x², with w = risk * (1 - risk).

None where they cannot be computed in this way.
"""


def simple_logistic(x: Array, counts: Tally, spread: float) -> tuple[float, float] | None:
    """The slope and its variance, for centred values. None where plain steps do not settle."""
    observed = float(counts.people_with_event()), float(counts.total.astype(float) @ x)
    share = observed[0] / counts.size
    slope = observed[1] / (observed[0] * (1 - share) * spread**2)
    start = math.log(share / (1 - share)) - (0.5 - share) * (slope * spread) ** 2, slope
    found, reach = None, float(max(-x[0], x[-1]))
    if len(x) > MANY_VALUES and 1e-9 < spread < 1e9:
        if abs(slope) * reach < SLIGHT:
            found = _newton(_from_moments(x, counts, reach), observed, start, spread, 5e-7)
        else:  # single precision is several times quicker, and so close that one exact pass usually ends the search
            start = (_newton(_from_rows(x.astype(np.float32), counts, reach), observed, start, spread, 3e-4) or start)[
                :2
            ]
    found = found or _newton(_from_rows(x, counts, reach), observed, start, spread, 5e-7)
    return found and found[1:]


def _newton(
    sums: Sums, observed: tuple[float, float], start: tuple[float, float], spread: float, close: float
) -> tuple[float, float, float] | None:
    """The intercept, the slope and its variance."""
    intercept, slope = start
    for _ in range(8):
        if (found := sums(intercept, slope)) is None:
            return None
        score_a, score_b, (aa, ab, bb) = observed[0] - found[0], observed[1] - found[1], found[2:]
        if (determinant := aa * bb - ab * ab) <= 1e-9 * aa * bb:
            return None
        step_a, step_b = (bb * score_a - ab * score_b) / determinant, (aa * score_b - ab * score_a) / determinant
        intercept, slope = intercept + step_a, slope + step_b
        if abs(step_a) + abs(step_b) * spread < close:
            return intercept, slope, aa / determinant
    return None


def _from_rows(x: Array, counts: Tally, reach: float) -> Sums:
    """In the precision of `x`."""
    rows = None if counts.single else counts.rows.astype(x.dtype)
    overflow, squares, room = 700 if x.dtype == float else 80, x * x, np.empty((2, len(x)), x.dtype)

    def sums(intercept: float, slope: float) -> list[float] | None:
        if abs(intercept) + abs(slope) * reach > overflow:
            return None
        risk, weight = np.multiply(x, -slope, out=room[0]), room[1]
        risk -= intercept
        np.exp(risk, out=weight)
        np.divide(1, np.add(weight, 1, out=risk), out=risk)
        weight *= risk
        if rows is not None:
            risk *= rows
        weight *= risk
        return [float(each) for each in (risk.sum(), risk @ x, weight.sum(), weight @ x, weight @ squares)]

    return sums


def _from_moments(x: Array, counts: Tally, reach: float) -> Sums:
    """Through the logistic curve's Taylor series, which needs no exponential per row."""
    moments, power = [float(counts.size), 0.0], x if counts.single else x * np.sqrt(counts.rows)
    moments.append(float(power @ power))
    for _ in range(4):
        higher = power * x
        moments += [float(higher @ power), float(higher @ higher)]
        power = higher

    def sums(intercept: float, slope: float) -> list[float] | None:
        if abs(slope) * reach > SLIGHT:
            return None
        terms = [1 / (1 + math.exp(-intercept))]
        for k in range(9):  # the curve's derivative is itself less its square
            terms.append((terms[k] - sum(map(mul, terms, reversed(terms)))) / (k + 1))
        risk = [term * slope**k for k, term in enumerate(terms)]
        weight = [(k + 1) * term * slope**k for k, term in enumerate(terms[1:])]
        wanted = (risk, 0), (risk, 1), (weight, 0), (weight, 1), (weight, 2)
        return [sum(map(mul, series, moments[times:])) for series, times in wanted]

    return sums
