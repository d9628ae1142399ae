"""Learning hazards with a Poisson loss, and turning them into risks at the horizon.

With L the cumulative baseline hazard at a row's own time, the Poisson loss of event / L with weight L is the full
likelihood of proportional hazards (Breslow 1974). What a model then predicts is a relative hazard.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.outcomes.scoring import Target
from reportgen.stats.arrays import Array
from reportgen.stats.survival import cumulative_hazard

STEPS = 16
"""The stretches of time up to the horizon, within each of which two competing hazards keep their ratio."""


@dataclass(frozen=True)
class FollowUp:
    time: Array
    event: Array
    weights: Array

    @cached_property
    def _times(self) -> tuple[Array, Array]:
        return np.unique(self.time, return_inverse=True)

    def baseline(self, log_hazards: Array | float = 0.0) -> Array:
        """The cumulative hazard, at each distinct time, of a row whose log hazard is 0."""
        return cumulative_hazard(self._times[1], self.weights * self.event, self.weights * np.exp(log_hazards))

    def increments(self, ends: Array, log_hazards: Array | float = 0.0) -> Array:
        """What the baseline gains up to each of the rising `ends`."""
        cumulative = np.append(0, self.baseline(log_hazards))
        return np.diff(cumulative[self._times[0].searchsorted(ends, side="right")], prepend=0)

    def target(self, log_hazards: Array | float = 0.0) -> Target:
        """Scaled so that the usual relative hazard is 1. A row that left before any event weighs nothing."""
        exposure = self.baseline(log_hazards)[self._times[1]]
        exposure *= (self.weights @ self.event) / (self.weights @ exposure)
        return Target(
            np.divide(self.event, exposure, out=np.zeros(len(exposure)), where=exposure > 0), self.weights * exposure
        )

    def settled_target(self, held_out: Array) -> Target:
        """The target under the baseline that goes with a first model's `held_out` log hazards.

        Nelson and Aalen's baseline bends as those at high risk leave, so a first fit is too flat. Its scale and the
        baseline are refitted in turn until they are stable, which needs no further trees.
        """
        score, slope = held_out - held_out.mean(), 1.0
        for _ in range(30 if np.ptp(score) > 1e-9 else 0):
            expected = self.weights * self.baseline(slope * score)[self._times[1]] * np.exp(slope * score)
            centred = score - np.average(score, weights=expected)
            step = centred @ (self.weights * self.event - expected) / max(expected @ centred**2, 1e-12)
            before, slope = slope, float(np.clip(slope + step, 0, min(5, 20 / np.abs(score).max())))
            if abs(slope - before) < 0.005:
                break
        return self.target(slope * score)


def step_ends(time: Array, any_event: Array, horizon: float) -> Array:
    """Times up to the horizon, with about equally many events between each and the next."""
    times = time[any_event & (time <= horizon)]
    return np.append(np.unique(np.quantile(times, np.arange(1, STEPS) / STEPS)) if len(times) else [], horizon)


@dataclass(frozen=True)
class RiskAtHorizon:
    """The cumulative incidence, from log relative hazards."""

    own: Array
    competing: Array | None = None
    """Each holds its cause's baseline hazard in every stretch of time."""

    def __call__(self, log_hazards: Array, competing_log_hazards: Array | float = 0.0) -> Array:
        relative = np.exp(np.minimum(log_hazards, 50))
        if self.competing is None:
            return -np.expm1(-self.own.sum() * relative)
        risk, free, rival = np.zeros(relative.shape), np.ones(relative.shape), np.exp(competing_log_hazards)
        for own, competing in zip(self.own, self.competing, strict=True):
            both = np.maximum(own * relative + competing * rival, 1e-300)
            leaving = -free * np.expm1(-both)
            risk += leaving * (own * relative / both)
            free -= leaving
        return risk
