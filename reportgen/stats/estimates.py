"""Intervals and joint tests from a vector of estimates, or from one for each imputation by Rubin's rules.

Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. Biometrika 86, 948-955.
Li KH, Raghunathan TE, Rubin DB (1991). Journal of the American Statistical Association 86, 1065-1073.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect, wald


class Test(NamedTuple):
    name: str
    df: int
    p_value: float


@dataclass(frozen=True)
class Estimates:
    values: Array
    """Imputations x estimates. One row, where nothing was imputed."""
    covariances: Array
    df: float = math.inf
    """What one fit has."""
    clustered: bool = False
    """The covariances are estimated from `df` + 1 clusters."""

    def effect(self, contrast: Array) -> Effect:
        """Of a weighted sum of the estimates."""
        values, m = self.values @ contrast, len(self.values)
        within = float((self.covariances @ contrast @ contrast).mean())
        between = float((1 + 1 / m) * values.var(ddof=1)) if m > 1 else 0.0
        if not between:
            return wald(float(values.mean()), within, self.df)
        lost = between / (within + between)
        observed = (self.df + 1) / (self.df + 3) * self.df * max(1 - lost, 1e-4) if self.df < math.inf else math.inf
        return wald(float(values.mean()), within + between, 1 / (lost**2 / (m - 1) + 1 / observed))

    def covariance(self) -> Array:
        m = len(self.values)
        between = (1 + 1 / m) * np.cov(self.values, rowvar=False) if m > 1 else 0
        return self.covariances.mean(axis=0) + between

    def wald_test(self, contrasts: Array) -> Test:
        """That all these weighted sums, one in each row, are 0. NaN where there are too few clusters for so many."""
        count, m = len(contrasts), len(self.values)
        name = "F" if m == 1 and self.df < math.inf and not self.clustered else "Wald"
        if count == 1:
            return Test(name, 1, self.effect(contrasts[0]).p_value)
        values = self.values @ contrasts.T
        precision = np.linalg.pinv(contrasts @ self.covariances.mean(axis=0) @ contrasts.T, hermitian=True)
        statistic, df = float(values.mean(axis=0) @ precision @ values.mean(axis=0)) / count, self.df
        if self.clustered:  # Hotelling's correction, as survey statistics make it
            statistic, df = statistic * (df - count + 1) / df, df - count + 1
        if m > 1 and (rise := (1 + 1 / m) * np.trace(np.cov(values, rowvar=False) @ precision) / count) > 1e-9:
            t = count * (m - 1)
            imputed = (
                4 + (t - 4) * (1 + (1 - 2 / t) / rise) ** 2 if t > 4 else t * (1 + 1 / count) * (1 + 1 / rise) ** 2 / 2
            )
            statistic, df = statistic / (1 + rise), min(df, imputed)
        if df < 1:
            return Test(name, count, math.nan)
        p = special.chdtrc(count, statistic * count) if df == math.inf else special.fdtrc(count, df, statistic)
        return Test(name, count, float(p))

    def logarithms(self) -> Estimates:
        """By the delta method. The values must be positive."""
        scale = self.values[:, :, None] * self.values[:, None, :]
        return Estimates(np.log(self.values), self.covariances / scale, self.df, self.clustered)
