"""Cox regression on one term, with no weights. A study fits one for each feature, so its sums are compiled."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from numba import njit

from reportgen.stats.arrays import Array
from reportgen.stats.regression import Fitted, newton


def cox_one_term(x: Array, time: Array, event: Array) -> Fitted:
    """Rows come in order of time, with events first among ties."""
    ends, hazard = (x.min(), x.max()), np.empty(len(x))

    def slopes(coef: Array) -> tuple[Array, Array]:
        np.multiply(x, coef[0], out=hazard)
        np.subtract(hazard, max(coef[0] * end for end in ends), out=hazard)
        score, information = _slopes(x, np.exp(hazard, out=hazard), time, event)
        return np.array([score]), np.array([[information]])

    return newton(slopes, np.zeros(1), steps=60, partly=True)


@njit(nogil=True, error_model="numpy")
def _slopes(x: Array, hazard: Array, time: Array, event: Array) -> tuple[float, float]:
    """One pass from the last row to the first, keeping sums of the hazard times 1, x and x squared."""
    score = information = sum0 = sum1 = sum2 = tied0 = tied1 = tied2 = 0.0
    tied = 0
    for i in range(len(x) - 1, -1, -1):
        own1 = hazard[i] * x[i]
        own2 = own1 * x[i]
        sum0, sum1, sum2 = sum0 + hazard[i], sum1 + own1, sum2 + own2
        flag = np.float64(event[i])  # multiplying by it is quicker than a branch that cannot be foreseen
        tied0, tied1, tied2 = tied0 + flag * hazard[i], tied1 + flag * own1, tied2 + flag * own2
        tied += event[i]
        score += flag * x[i]
        if i == 0 or time[i - 1] != time[i]:
            for k in range(tied):
                gone = k / tied
                share = 1 / (sum0 - gone * tied0)
                mean = (sum1 - gone * tied1) * share
                score -= mean
                information += (sum2 - gone * tied2) * share - mean * mean
            tied, tied0, tied1, tied2 = 0, 0.0, 0.0, 0.0
    return score, information


with suppress(RuntimeError):  # no folder can be written
    _slopes.enable_caching()
