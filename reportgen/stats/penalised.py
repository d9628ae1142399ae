"""Maximum likelihood under ridge penalties, with each group of terms' penalty chosen from the data.

Wood SN, Fasiolo M (2017). A generalized Fellner-Schall method for smoothing parameter optimization with application
to Tweedie location, scale and shape models. Biometrics 73, 1071-1081.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.regression import Fitted, newton

Slopes = Callable[[Array], tuple[Array, Array]]
"""The score and information of a log likelihood, at some coefficients."""
WEAK = 1 / 2.5**2
"""A penalty that only keeps coefficients finite, as a normal prior with an SD of 2.5 would."""
STRONG, FIRST = 1e6, 30.0
ROUNDS, SETTLED = 25, 0.02


def ridge(slopes: Slopes, penalties: Array, start: Array) -> Fitted:
    def penalised(coef: Array) -> tuple[Array, Array]:
        score, information = slopes(coef)
        return score - penalties * coef, information + np.diag(penalties)

    return newton(penalised, start, steps=200)


def smoothed(slopes: Slopes, group: Array, start: Array, dispersion: Callable[[Array], float]) -> Array:
    """The coefficients, with penalties by restricted maximum likelihood. The first term, the intercept, has none.

    `group` numbers the other terms from 0. The penalties settle on the likelihood's quadratic form at a first fit,
    which takes no further pass over the rows.
    """
    sizes = np.bincount(group)
    by_group = np.where(np.arange(len(sizes)) == 0, 1.0, FIRST)
    coef = ridge(slopes, np.append(0, by_group[group]), start).coef
    (score, information), scale = slopes(coef), dispersion(coef)
    pull, freedom = score + information @ coef, np.zeros(len(sizes))
    for _ in range(ROUNDS):
        covariance = np.linalg.inv(information + np.diag(np.append(0, by_group[group])))
        before, freedom = freedom, sizes - by_group * np.bincount(group, covariance.diagonal()[1:])
        if np.abs(freedom - before).max() < SETTLED:
            break
        squares = np.bincount(group, (covariance @ pull)[1:] ** 2)
        by_group = np.clip(scale * freedom / np.maximum(squares, 1e-12), WEAK * scale, STRONG)
    return ridge(slopes, np.append(0, by_group[group]), coef).coef
