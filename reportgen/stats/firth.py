"""Firth's penalised logistic regression, with intervals and tests from the profile of the penalised likelihood."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect, Z, normal_p
from reportgen.stats.regression import NotEstimable


class _Point(NamedTuple):
    coef: Array
    likelihood: float
    score: Array
    information: Array


def firth(design: Array, rows: Array, events: Array, wanted: Sequence[int], start: Array | None = None) -> list[Effect]:
    """The effects of the `wanted` terms."""

    def at(coef: Array) -> _Point:
        eta = coef @ design
        odds = np.exp(-np.minimum(np.abs(eta), 700))  # of the less likely outcome, so that no digits are lost
        likelihood = events @ eta - rows @ (np.maximum(eta, 0) + np.log1p(odds))
        likelier = 1 / (1 + odds)
        risk, variance = np.where(eta > 0, likelier, odds * likelier), odds * likelier**2
        information = (design * (rows * variance)) @ design.T
        sign, log_determinant = np.linalg.slogdet(information)
        if sign <= 0:
            return _Point(coef, -np.inf, coef, information)
        leverage = rows * variance * np.einsum("ij,ij->j", np.linalg.inv(information) @ design, design)
        score = design @ (events - rows * risk + leverage * (0.5 - risk))
        return _Point(
            coef, likelihood + log_determinant / 2, score, (design * ((rows + leverage) * variance)) @ design.T
        )

    def climb(point: _Point, free: Array) -> _Point:
        for _ in range(200):
            if not np.isfinite(point.likelihood):
                break
            step = np.zeros(len(design))
            step[free] = np.linalg.lstsq(point.information[np.ix_(free, free)], point.score[free])[0]
            if point.score @ step < 1e-15:
                break
            step *= min(1, 5 / np.abs(step).max())
            while (ahead := at(point.coef + step)).likelihood < point.likelihood - 1e-9:
                step /= 2
            point = ahead
        return point

    terms = np.arange(len(design))
    best = climb(at(np.zeros(len(design)) if start is None else start), terms)
    if not np.isfinite(best.likelihood):
        raise NotEstimable("The regression has no solution for this feature.")
    covariance = np.linalg.pinv(best.information, hermitian=True)

    def effect(term: int) -> Effect:
        solved = [best.coef]

        def profile(value: float) -> tuple[float, float]:
            nearest = min(solved, key=lambda coef: abs(coef[term] - value))
            # The other terms either stay, follow their covariance with this one, or shrink with it.
            starts = [nearest.copy(), nearest + covariance[term] / covariance[term, term] * (value - nearest[term])]
            starts.append(nearest * (value / nearest[term] if nearest[term] else 0))
            for start in starts:
                start[term] = value
            point = climb(max(map(at, starts), key=lambda point: point.likelihood), terms[terms != term])
            solved.append(point.coef)
            return best.likelihood - point.likelihood, point.score[term]

        profiled = _profiled(best.coef[term], math.sqrt(covariance[term, term]), profile)
        return profiled._replace(covariances=tuple(covariance[term, list(wanted)].tolist()))

    return [effect(term) for term in wanted]


@lru_cache(maxsize=4096)
def firth_table(a: float, b: float, c: float, d: float) -> Effect:
    """For events and non-events a, b against c, d. Here the penalty equals half a person more in each cell."""
    a, b, c, d = a + 0.5, b + 0.5, c + 0.5, d + 0.5

    def profile(value: float) -> tuple[float, float]:
        # The table with the same margins and this odds ratio has `moved` more in a and d: a root of a quadratic.
        ratio = math.exp(value)
        linear, constant = a + d + ratio * (b + c), a * d - ratio * b * c
        moved = -2 * constant / (linear + math.sqrt(linear**2 - 4 * (1 - ratio) * constant))
        cells = ((a, moved), (b, -moved), (c, -moved), (d, moved))
        return -sum(cell * math.log1p(max(change / cell, 1e-15 - 1)) for cell, change in cells), -moved

    return _profiled(math.log(a * d / (b * c)), math.sqrt(1 / a + 1 / b + 1 / c + 1 / d), profile)


def _profiled(coef: float, se: float, profile: Callable[[float], tuple[float, float]]) -> Effect:
    """`profile` gives the fall in log likelihood with the coefficient fixed at a value, and the likelihood's slope."""

    def limit(side: int) -> float:
        near, far, distance = 0.0, math.inf, Z * se
        for _ in range(60):
            fall, slope = profile(coef + side * distance)
            root = math.sqrt(2 * max(fall, 0))
            if abs(root - Z) < 1e-7:
                break
            near, far = (distance, far) if root < Z else (near, distance)
            # Newton's step on the root of the deviance, which is nearly straight; bisection where it strays.
            guess = distance + (Z - root) * root / max(-side * slope, 1e-12) if math.isfinite(root) else near
            distance = guess if near < guess < min(far, 3 * distance) else min((near + far) / 2, 3 * distance)
        return coef + side * distance

    low, high = limit(-1), limit(1)
    return Effect(coef, se, low, high, normal_p(math.sqrt(2 * max(profile(0.0)[0], 0))), firth=True)
