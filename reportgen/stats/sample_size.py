"""How many people a prediction model needs, by Riley's criteria.

Riley RD, Snell KIE, Ensor J, et al. (2019). Minimum sample size for developing a multivariable prediction model,
parts I and II. Statistics in Medicine 38, 1262-1275 and 1276-1296.
"""

from __future__ import annotations

import math
from bisect import bisect_left

SHRINKAGE, OPTIMISM, RISK_MARGIN = 0.9, 0.05, 0.05
FOR_RESIDUAL_SD = 234


def people_for_risks(parameters: int, risk: float, r2: float) -> int:
    """`r2` is Cox and Snell's. Enough for little overfitting, little optimism, and a precise overall risk."""
    most = 1 - (risk**risk * (1 - risk) ** (1 - risk)) ** 2

    def shrunk_to(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage))

    overall = (1.96 / RISK_MARGIN) ** 2 * risk * (1 - risk)
    return math.ceil(max(shrunk_to(SHRINKAGE), shrunk_to(r2 / (r2 + OPTIMISM * most)), overall))


def people_for_means(parameters: int, r2: float) -> int:
    """`r2` is adjusted. Enough for little overfitting, little optimism, and a precise residual SD."""

    def shrinkage(n: int) -> float:
        left = (1 - r2) * (n - parameters - 1) / (n - 1)
        return 1 + (parameters - 2) / (n * math.log(max(left, 1e-300)))

    low = max(FOR_RESIDUAL_SD + parameters, math.ceil(1 + parameters * (1 - r2) / OPTIMISM))
    return low + bisect_left(range(low, 10**12), SHRINKAGE, key=shrinkage)
