"""Cumulative risks and the log-rank test. Rows come in order of time, with events first among ties."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.stats.arrays import Array


def tail_sums(values: Array) -> Array:
    """The sum from each position to the end, along the last axis."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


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

    def at(self, times: Sequence[float]) -> Iterator[tuple[float, Array]]:
        """The risk by each time, and each row's influence on it: the infinitesimal jackknife."""
        # A row that ends lowers the risk still to come by its share of those who stay.
        staying = self.at_risk - self.weights * self.ended
        lowers = np.divide(self.ended, staying, out=np.zeros(len(staying)), where=staying > 1e-9 * self.at_risk)
        # The influence on the risk F is `fixed - F * varying`, from a row's own end less its time at risk.
        fixed, varying = self.event_free[:-1] * self.event / self.at_risk + self.risk[1:] * lowers, lowers
        fixed_so_far, varying_so_far = np.cumsum(fixed * self.hazard), np.cumsum(varying * self.hazard)
        fixed, varying = (fixed - fixed_so_far) * self.weights, (varying - varying_so_far) * self.weights
        for time in times:
            passed = self.passed(time)
            risk = float(self.risk[passed])
            still_followed = risk * varying_so_far[passed - 1] - fixed_so_far[passed - 1] if passed else 0.0
            yield risk, np.append(fixed[:passed] - risk * varying[:passed], still_followed * self.weights[passed:])

    def median(self, risk: Array | None = None) -> float:
        """When the risk, or a limit of it given like `self.risk`, reaches a half. NaN if it never does."""
        after = (self.risk if risk is None else risk)[1:]
        reached, exceeded = np.flatnonzero(after >= 0.5 - 1e-9), np.flatnonzero(after > 0.5 + 1e-9)
        if not len(reached):
            return np.nan
        return float(self.time[reached[0]] + self.time[exceeded[0] if len(exceeded) else reached[0]]) / 2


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
