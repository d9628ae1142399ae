"""Cumulative risks and the log-rank test. Rows come in order of time, with events first among ties."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Array, tail_sums
from reportgen.stats.inference import Z


def cumulative_hazard(moment: Array, events: Array, hazards: Array | None = None) -> Array:
    """Breslow's, at each distinct time. With no `hazards`, it is Nelson and Aalen's.

    Rows come in any order, and `moment` is each one's place among the distinct times.
    """
    return np.cumsum(np.bincount(moment, events) / tail_sums(np.bincount(moment, hazards)))


class CumulativeRisk:
    """Aalen and Johansen's estimator. Where no other event competes, it is one less Kaplan and Meier's.

    Tied rows are taken one at a time, which gives the same estimate.
    """

    def __init__(self, time: Array, event: Array, competing: Array | None, weights: Array | None) -> None:
        self.time, self.event = time, event
        self.ended = event if competing is None else event | competing
        self.weights = np.ones(len(time)) if weights is None else weights
        self.at_risk = tail_sums(self.weights)
        self.hazard = self.weights * self.ended / self.at_risk
        self.event_free = np.cumprod(np.append(1.0, 1 - self.hazard))
        """Before each row, and after the last."""
        self.risk = np.append(0.0, np.cumsum(self.event_free[:-1] * self.hazard * event)).clip(max=1)

    def passed(self, time: float) -> int:
        """How many rows end at or before this time."""
        return int(self.time.searchsorted(time, side="right"))

    def reaches(self, time: float) -> bool:
        """Whether someone is followed this long, or no one is left who could have the event."""
        return bool(self.time[-1] >= time or self.ended[-1])

    @cached_property
    def _influence(self) -> tuple[Array, Array]:
        """A row's influence on a risk F is `a - F * b`: the infinitesimal jackknife.

        Both arrays have the rows a and b. The first is for rows that have ended. The second is for those still
        followed when each row ends, per unit of their weight.
        """
        # A row that ends lowers the risk still to come by its share of those who stay.
        staying = self.at_risk - self.weights * self.ended
        lowers = np.divide(self.ended, staying, out=np.zeros(len(staying)), where=staying > 1e-9 * self.at_risk)
        by_ending = np.array([self.event_free[:-1] * self.event / self.at_risk + self.risk[1:] * lowers, lowers])
        by_staying = -np.cumsum(by_ending * self.hazard, axis=1)
        return (by_ending + by_staying) * self.weights, by_staying

    def influence(self, time: float) -> Array:
        """Each row's, on the risk by this time."""
        if not (passed := self.passed(time)):
            return np.zeros(len(self.time))
        ended, followed = self._influence
        mix = np.array([1, -self.risk[passed]])
        return np.append(mix @ ended[:, :passed], mix @ followed[:, passed - 1] * self.weights[passed:])

    def variances(self) -> Array:
        """Of each value of `risk`, where rows are independent. With no competing events, this is Greenwood's."""
        ((a, b), (a_followed, b_followed)), risk = self._influence, self.risk[1:]
        ended = np.cumsum(a * a) - 2 * risk * np.cumsum(a * b) + risk**2 * np.cumsum(b * b)
        followed = (a_followed - risk * b_followed) ** 2 * (tail_sums(self.weights**2) - self.weights**2)
        return np.append(0.0, np.maximum(ended + followed, 0))

    def median(self) -> float:
        """When the risk reaches a half. NaN if it never does."""
        return self._reaching_half(self.risk[1:])

    def median_limits(self) -> tuple[float, float]:
        """When the risk's 95% limits reach a half (Brookmeyer and Crowley), for independent rows."""
        risk, se = self.risk[1:].clip(1e-12, 1 - 1e-12), np.sqrt(self.variances()[1:])
        low, high = log_log_limits(risk, se, Z)
        return self._reaching_half(high * (risk > 1e-12)), self._reaching_half(low * (risk < 1 - 1e-12))

    def _reaching_half(self, risk: Array) -> float:
        """Where it stays at just a half for a while, the middle of that."""
        last_of_tie = np.append(self.time[1:] != self.time[:-1], True)
        reached, exceeded = (self.time[last_of_tie & (risk > 0.5 + margin)] for margin in (-1e-9, 1e-9))
        return float(reached[0] + (exceeded if len(exceeded) else reached)[0]) / 2 if len(reached) else np.nan


def log_log_limits(risk: Array, se: Array, critical: Array | float) -> tuple[Array, Array]:
    """An interval that is symmetric in the log of the cumulative hazard. Risks must lie between 0 and 1."""
    log_free = np.log1p(-risk)
    widening = np.exp(np.minimum(critical * se / ((1 - risk) * -log_free), 50))
    return -np.expm1(log_free / widening), -np.expm1(log_free * widening)


def log_rank(time: Array, event: Array, group: Array) -> tuple[float, int]:
    """Chi-square and its degrees of freedom. Groups are coded 0, 1, 2..."""
    times, deaths = np.unique(time[event], return_counts=True)
    members = (time[group == code] for code in range(group.max() + 1))
    at_risk = np.array([len(own) - own.searchsorted(times) for own in members])
    everyone = at_risk.sum(axis=0)
    shares = at_risk / everyone
    excess = np.bincount(group, event) - shares @ deaths
    spread = deaths * (everyone - deaths) / np.maximum(everyone - 1, 1)
    covariance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    inverse = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True)
    return float(excess @ inverse @ excess), round(np.trace(inverse @ covariance))
