"""Cox regression with Efron's ties. Rows come in order of time, with events first among ties.

Therneau TM, Grambsch PM (2000). Modeling Survival Data: Extending the Cox Model. Springer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array, tail_sums
from reportgen.stats.ordering import starts_of_runs
from reportgen.stats.regression import Fitted, NotEstimable, newton
from reportgen.stats.survival import CumulativeRisk


class Drift(NamedTuple):
    """A test that some coefficients stay the same over time."""

    chi_square: float
    p_value: float
    slopes: Array
    """Of each coefficient against time's rank. Only their signs mean much."""


class _State(NamedTuple):
    """At some coefficients."""

    hazard: Array
    """Each row's relative hazard, times its weight."""
    at_risk: Array
    """For each event, the sum of those over its risk set."""
    means: Array
    """Terms x events: the risk set's mean."""


class Cox:
    """`design` has a row per term, and no intercept."""

    def __init__(self, design: Array, time: Array, event: Array, weights: Array | None = None) -> None:
        self.design, self.time, self.event = design, time, event
        self.weights = np.ones(len(time)) if weights is None else weights
        self.events = np.flatnonzero(event)
        is_first = starts_of_runs(time[self.events])
        self.tie = np.cumsum(is_first) - 1
        sizes = np.bincount(self.tie)[self.tie]
        self.first = self.events[is_first][self.tie]
        self.past = self.first + sizes
        self.gone = (self.events - self.first) / sizes
        """The share of its tie that has left the risk set when each event comes."""
        self.event_weights = np.bincount(self.tie, self.weights[self.events])[self.tie] / sizes

    def _over_risk_sets(self, values: Array) -> Array:
        tails = np.zeros((*values.shape[:-1], len(self.time) + 1))
        tails[..., :-1] = tail_sums(values)
        return tails.take(self.first, axis=-1) * (1 - self.gone) + tails.take(self.past, axis=-1) * self.gone

    def _while_at_risk(self, state: _State, per_event: Array | float) -> Array:
        """For each row, the baseline hazard that it was exposed to, with each event's step times `per_event`."""
        steps, size = self.event_weights * per_event / state.at_risk, len(self.time) + 1
        begun = np.bincount(self.first, steps * (1 - self.gone), size) + np.bincount(self.past, steps * self.gone, size)
        return np.cumsum(begun[:-1])

    def _state(self, coef: Array) -> _State:
        eta = coef @ self.design
        hazard = self.weights * np.exp(np.maximum(eta - eta.max(), -600))
        at_risk = self._over_risk_sets(hazard)
        return _State(hazard, at_risk, self._over_risk_sets(self.design * hazard) / at_risk)

    def _score(self, state: _State, per_event: Array | float = 1.0) -> Array:
        own = self.design.take(self.events, axis=1) @ (self.weights[self.events] * per_event)
        return own - state.means @ (self.event_weights * per_event)

    def _information(self, state: _State, per_event: Array | float = 1.0) -> Array:
        squares = (self.design * (state.hazard * self._while_at_risk(state, per_event))) @ self.design.T
        return squares - (state.means * (self.event_weights * per_event)) @ state.means.T

    def slopes(self, coef: Array) -> tuple[Array, Array]:
        state = self._state(coef)
        return self._score(state), self._information(state)

    def fit(self, start: Array | None = None) -> Fitted:
        return newton(self.slopes, np.zeros(len(self.design)) if start is None else start, steps=60, partly=True)

    def baseline_gains(self, coef: Array, ends: Array) -> Array:
        """What the cumulative hazard of a row whose terms are all 0 gains up to each of the rising `ends`."""
        steps = self.event_weights / self._state(coef).at_risk * np.exp(-(coef @ self.design).max())
        return np.bincount(ends.searchsorted(self.time[self.events]), steps, len(ends) + 1)[:-1]

    def log_likelihood(self, coef: Array) -> float:
        state = self._state(coef)
        own = np.log(state.hazard[self.events] / self.weights[self.events])
        return float(self.weights[self.events] @ own - self.event_weights @ np.log(state.at_risk))

    def score_residuals(self, coef: Array, per_event: Array | float = 1.0) -> Array:
        """Terms x rows: each row's share of the score."""
        state = self._state(coef)
        residuals = np.empty_like(self.design)
        for term, (x, means) in enumerate(zip(self.design, state.means, strict=True)):
            expected = x * self._while_at_risk(state, per_event) - self._while_at_risk(state, means * per_event)
            residuals[term] = -state.hazard * expected
            tie_means = (np.bincount(self.tie, means) / np.bincount(self.tie))[self.tie]
            residuals[term, self.events] += self.weights[self.events] * per_event * (x[self.events] - tie_means)
        return residuals

    def drift(self, coef: Array, terms: Sequence[int], independent: Array | None = None) -> Drift:
        """Grambsch and Therneau's score test on the Schoenfeld residuals, with time on the Kaplan-Meier scale.

        With weights or clusters, `independent` codes the rows' independent units, and the variance is the sandwich's.
        """
        state, terms = self._state(coef), list(terms)
        when = CumulativeRisk(self.time, self.event, None, self.weights).risk[self.first]
        when -= when.mean()
        score, cross = self._score(state, when)[terms], self._information(state, when)[terms]
        explained = cross @ np.linalg.pinv(self._information(state), hermitian=True)
        information = self._information(state, when**2)[np.ix_(terms, terms)] - explained @ cross.T
        if not np.linalg.eigvalsh(information).min() > 1e-9:
            raise NotEstimable("Its events are too few, or too close in time, to tell.")
        variance = information
        if independent is not None:
            residuals = self.score_residuals(coef, when)[terms] - explained @ self.score_residuals(coef)
            by_unit = np.array([np.bincount(independent, each) for each in residuals])
            variance = by_unit @ by_unit.T
        chi_square = float(score @ np.linalg.pinv(variance, hermitian=True) @ score)
        return Drift(chi_square, special.chdtrc(len(terms), chi_square), np.linalg.solve(information, score))
