"""The proportional odds model: the log odds of being above each level is the same sum of terms, less a threshold.

McCullagh P (1980). Regression models for ordinal data. Journal of the Royal Statistical Society B 42, 109-142.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array
from reportgen.stats.regression import Fitted, expit, newton


class ProportionalOdds:
    """`design` has a row per term, and no intercept. `level` runs from 0 with no gaps.

    Coefficients are the terms', then the thresholds.
    """

    def __init__(self, design: Array, level: Array, weight: Array) -> None:
        self.level, self.weight, self.terms = level, weight.astype(float), len(design)
        thresholds = np.arange(level.max())[:, None]
        # A row lies between two bounds on the logistic scale, and each is linear in the coefficients.
        self.upper, self.lower = (np.vstack([-design, level == thresholds + shift]) for shift in (0, 1))

    def _bounds(self, coef: Array) -> tuple[Array, Array]:
        """The chance of each row's level or a lower one, and of a lower one."""
        at_most = np.where(self.level == self.level.max(), 1.0, expit(coef @ self.upper))
        return at_most, np.where(self.level == 0, 0.0, expit(coef @ self.lower))

    def _gradients(self, at_most: Array, below: Array) -> Array:
        return (self.upper * (at_most * (1 - at_most)) - self.lower * (below * (1 - below))) / (at_most - below)

    def fit(self) -> Fitted:
        def slopes(coef: Array) -> tuple[Array, Array]:
            at_most, below = self._bounds(coef)
            if not (at_most > below).all():
                return np.full(len(coef), np.nan), np.empty(0)
            gradients = self._gradients(at_most, below)
            information = (gradients * self.weight) @ gradients.T
            for sign, bound, chance in ((-1, self.upper, at_most), (1, self.lower, below)):
                bend = chance * (1 - chance) * (1 - 2 * chance)
                information += sign * (bound * (self.weight * bend / (at_most - below))) @ bound.T
            return gradients @ self.weight, information

        shares = np.cumsum(np.bincount(self.level, self.weight))[:-1] / self.weight.sum()
        return newton(slopes, np.append(np.zeros(self.terms), special.logit(shares)), steps=60, partly=True)

    def log_likelihood(self, coef: Array) -> float:
        return float(self.weight @ np.log(np.subtract(*self._bounds(coef))))

    def score_residuals(self, coef: Array) -> Array:
        return self._gradients(*self._bounds(coef)) * self.weight
