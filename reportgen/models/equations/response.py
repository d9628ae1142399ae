"""An outcome as the left side of an equation: its link, its likelihood, and how well a score fits it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.tally import each_row
from reportgen.results.equation import Link, prediction_from
from reportgen.stats.arrays import Array, at_rows
from reportgen.stats.censored_scores import concordance_per_row
from reportgen.stats.cox import Cox
from reportgen.stats.metrics import auc_placements, row_loss
from reportgen.stats.penalised import Slopes
from reportgen.stats.regression import LOGISTIC, POISSON, Family, Fitted

LINKS: dict[str, Link] = {"mse": "identity", "log_loss": "logit", "poisson_deviance": "log"}
FAMILIES = {"identity": Family(float, np.asarray, np.ones_like), "logit": LOGISTIC, "log": POISSON}


def link_of(outcome: Outcome) -> Link:
    scoring = outcome.kind.scoring
    return "cloglog" if scoring.hazards else LINKS[scoring.loss]


@dataclass(frozen=True)
class Response:
    """A design for it has a row per term, the intercept first, and a column for each of `rows`."""

    link: Link
    rows: Array
    """Row numbers in the Dataset. With a time, in its order."""
    y: Array
    weights: Array
    time: Array | None = None

    @classmethod
    def of(cls, outcome: Outcome, weights: Array | None, rows: Array, competing: bool = False) -> Response:
        """With `competing`, the events are the competing ones."""
        link, own = link_of(outcome), outcome.take(rows)
        weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean()
        if link != "cloglog":
            target = outcome.kind.scoring.target(own, weights)
            assert target.weights is not None
            return cls(link, rows, target.y, target.weights)
        event = own.competing if competing else own.values == 1
        assert own.time is not None and event is not None
        order = np.lexsort((~event, own.time))
        return cls(link, rows[order], event[order], weights[order], own.time[order])

    def drawn(self, times: Array) -> tuple[Response, Array]:
        """With each of its rows counted so many times; and the positions of those that are left."""
        kept = np.flatnonzero(times)
        weights = self.weights[kept] * times[kept]
        return replace(self, rows=self.rows[kept], y=self.y[kept], weights=weights, time=at_rows(self.time, kept)), kept

    @property
    def mean(self) -> float:
        return float(self.weights @ self.y / self.weights.sum())

    @property
    def varies(self) -> bool:
        return bool(self.y.any() if self.time is not None else np.ptp(self.y) > 0)

    def start(self, terms: int) -> Array:
        risk = min(max(self.mean, 1e-6), 1 - 1e-6) if self.link == "logit" else self.mean
        level = 0.0 if self.time is not None else FAMILIES[self.link].link(risk or 1e-6)
        return np.append(level, np.zeros(terms - 1))

    def slopes(self, design: Array) -> Slopes:
        if self.time is not None:
            cox = Cox(design[1:], self.time, self.y, self.weights)

            def with_idle_intercept(coef: Array) -> tuple[Array, Array]:
                information = np.eye(len(coef))
                score, information[1:, 1:] = cox.slopes(coef[1:])
                return np.append(0, score), information

            return with_idle_intercept
        family = FAMILIES[self.link]

        def slopes(coef: Array) -> tuple[Array, Array]:
            mean = family.mean(coef @ design)
            scaled = design * np.sqrt(self.weights * family.variance(mean))
            return design @ (self.weights * (self.y - mean)), scaled @ scaled.T

        return slopes

    def dispersion(self, scores: Array) -> float:
        """Pearson's, for a number or a count."""
        if self.link in ("logit", "cloglog"):
            return 1.0
        mean = FAMILIES[self.link].mean(scores)
        pearson = float(np.mean(self.weights * (self.y - mean) ** 2 / FAMILIES[self.link].variance(mean)))
        return max(pearson, 1.0 if self.link == "log" else 1e-6)

    def baseline(self, scores: Array, ends: Array) -> Array:
        """What the cumulative hazard of a row whose score is 0 gains up to each of the rising `ends`."""
        assert self.time is not None
        if not self.varies:
            return np.zeros(len(ends))
        return Cox(scores[None], self.time, self.y, self.weights).baseline_gains(np.ones(1), ends)

    def quality(self, scores: Array) -> float:
        """The outcome's main score: the C-index, the AUC, or the share of the loss that is explained."""
        if self.time is not None:
            return float(concordance_per_row(self.time, self.y, scores, self.weights).mean())
        if self.link == "logit":
            return float(np.average(auc_placements(self.y, scores, self.weights), weights=self.weights))
        metric = "mse" if self.link == "identity" else "poisson_deviance"
        guesses = prediction_from(self.link, scores), np.full(len(scores), self.mean)
        left, whole = (self.weights @ row_loss(metric, self.y, each) for each in guesses)
        return float(1 - left / whole)


def regressed(data: Dataset, response: Response, design: Array) -> Fitted:
    """With errors that follow the study's weights and clusters. An ordered scale is predicted as a number."""
    kind = kind_named("continuous") if response.link == "identity" else data.outcome.kind
    return kind.regress(design, each_row(data.sample, response.rows))
