"""What the kinds share whose groups are summarised by a risk."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from reportgen.outcomes.kind import Kind
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.scoring import RiskScoring
from reportgen.outcomes.tally import Sums, Tally, sizes_if_alike
from reportgen.stats.arrays import Array
from reportgen.stats.regression import LOGISTIC, Fitted, glm


class Risk(Kind):
    has_events = True
    measure = "risk"
    bounds = (0.0, 1.0)
    scoring = RiskScoring()

    def classes(self, outcome: Outcome) -> dict[str, Array]:
        return {"event": outcome.values == 1, "no event": outcome.values == 0}

    def strata(self, outcome: Outcome) -> Array | None:
        return outcome.values.astype(np.intp)

    def deviations(self, groups: Sequence[Sums]) -> Array:
        """Signed roots of deviance, which stay near normal with rare events, where Pearson's residuals do not."""
        weight, risks = np.array([(each.weight, each.mean) for each in groups]).T
        effective = sizes_if_alike(groups)
        risk = min(weight @ risks / weight.sum(), 1.0)
        deviance = 2 * effective * (special.rel_entr(risks, risk) + special.rel_entr(1 - risks, 1 - risk))
        return np.sign(risks - risk) * np.sqrt(np.maximum(deviance, 0))

    def stabilised(self, groups: Sequence[Sums]) -> tuple[Array, Array]:
        """Anscombe's transform, on which every risk is equally noisy."""
        rows, risks, effective = np.array([(each.rows, each.mean, each.effective) for each in groups]).T
        return 2 * np.arcsin(np.sqrt((rows * risks + 3 / 8) / (rows + 3 / 4))), effective

    def information(self, rows: Tally) -> float:
        events = float(rows.total.sum())
        return min(events, rows.size - events)

    def fit_curve(self, design: Array, cells: Tally) -> Fitted:
        # With half a person of each outcome spread over the range, a stretch without events has a finite fit.
        extra = cells.rows / cells.rows.sum()
        return glm(LOGISTIC, design, cells.total + extra / 2, cells.rows + extra, steps=60)

    def inverse_link(self, eta: Array) -> Array:
        return LOGISTIC.mean(eta)

    def variance(self, mean: Array) -> Array:
        return LOGISTIC.variance(mean)

    def informative(self, low: Array, high: Array) -> Array:
        """Far into a stretch without events, the band opens to all risks."""
        return (high - low < 8) | (LOGISTIC.mean(high) - LOGISTIC.mean(low) < 0.2)
