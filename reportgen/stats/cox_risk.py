"""The mean risk by a horizon that cause-specific Cox regressions predict, with each row's influence on it.

Ozenne BMH, Scheike TH, Staerk L, Gerds TA (2020). On the estimation of average treatment effects with right-censored
time to event outcome and competing risks. Biometrical Journal 62, 751-763.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.cox import Cox

STRETCHES = 40
"""Within each stretch of time, the causes' hazards are taken to keep one proportion."""


class Cause(Cox):
    """One cause's regression, with its baseline hazard in each stretch that `ends` closes."""

    def __init__(
        self, design: Array, time: Array, event: Array, weights: Array | None, ends: Array, start: Array | None = None
    ) -> None:
        order = np.lexsort((~event, time))  # each cause wants its own events first among ties
        design, time, event = design.take(order, axis=1), time[order], event[order]
        super().__init__(design, time, event, None if weights is None else weights[order])
        self.as_given = np.argsort(order)
        self.fitted = self.fit(start)
        self.state, self.stretch = self._state(self.fitted.coef), ends.searchsorted(time[self.events])
        self.steps = self.event_weights / self.state.at_risk
        self.baseline = np.bincount(self.stretch, self.steps, len(ends) + 1)[:-1]
        self.residuals = self.score_residuals(self.fitted.coef)

    def hazards(self, design: Array) -> Array:
        """Rows x stretches."""
        eta = self.fitted.coef @ design - (self.fitted.coef @ self.design).max()
        return np.outer(np.exp(np.minimum(eta, 300)), self.baseline)

    def influence(self, design: Array, by_log_hazard: Array) -> Array:
        """Each row's, on a number that has these slopes against the logs of `hazards(design)`."""
        by_baseline = by_log_hazard.sum(axis=0) / np.where(self.baseline > 0, self.baseline, 1)
        per_event = np.append(by_baseline, 0)[self.stretch]
        by_coef = design @ by_log_hazard.sum(axis=1) - self.state.means @ (per_event * self.steps)
        influence = by_coef @ self.fitted.covariance @ self.residuals
        influence[self.events] += per_event * self.steps
        influence -= self.state.hazard * self._while_at_risk(self.state, per_event / self.state.at_risk)
        return influence[self.as_given]


def stretch_ends(event_times: Array, horizon: float) -> Array:
    early = event_times[event_times < horizon]
    inner = np.quantile(early, np.arange(1, STRETCHES) / STRETCHES, method="lower") if len(early) else []
    return np.unique(np.append(inner, horizon))


def mean_risk(causes: Sequence[Cause], design: Array) -> tuple[float, Array]:
    """Of the first cause, over rows whose terms are `design`; and each row's influence on it."""
    hazards, weights = [cause.hazards(design) for cause in causes], causes[0].weights[causes[0].as_given]
    shares = weights / weights.sum()
    total = np.maximum(np.sum(hazards, axis=0), 1e-8)
    event_free = np.exp(total - np.cumsum(total, axis=1))
    ending = -np.expm1(-total) / total
    risks = event_free * hazards[0] * ending
    later = risks.sum(axis=1, keepdims=True) - np.cumsum(risks, axis=1)
    by_any = event_free * hazards[0] * (np.exp(-total) - ending) / total - later
    slopes = [by_any + event_free * ending, by_any]
    influences = [
        cause.influence(design, slope * hazard * shares[:, None])
        for cause, slope, hazard in zip(causes, slopes, hazards, strict=False)
    ]
    return float(shares @ risks.sum(axis=1)), np.sum(influences, axis=0)
