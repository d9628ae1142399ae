"""A count, with or without person-time: rates, and Poisson regression with errors that allow for overdispersion."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from reportgen.outcomes.kind import Kind
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source
from reportgen.outcomes.scoring import Estimate, Loss, Scoring, Target, Tested
from reportgen.outcomes.tally import Sums, Tally
from reportgen.outcomes.words import Quantity, Score, Words
from reportgen.results.report import Variable
from reportgen.results.times import unit_of_time
from reportgen.stats.arrays import Array
from reportgen.stats.inference import LEVEL, critical
from reportgen.stats.regression import POISSON, Fitted, NotEstimable, glm, jackknife

MANY_CLUSTERS = 200
"""With fewer, the busiest carry so much of a count's information that the sandwich's errors are too small."""
MANY_ROWS = 100
"""Likewise with fewer rows, or rows whose person-time is so uneven that they are worth fewer."""


class RateScoring(Scoring):
    """A prediction is the rate per unit of person-time, or with none the mean count."""

    loss: Loss = "poisson_deviance"
    metrics = ("deviance_explained", "poisson_deviance", "mse", "observed_expected")
    importance_metrics = ("poisson_deviance", "mse", "mae")
    usual_importance_metrics = ("poisson_deviance",)

    def target(self, outcome: Outcome, weights: Array | None) -> Target:
        if outcome.time is None:
            return Target(outcome.values, weights)
        return Target(outcome.values / outcome.time, outcome.time if weights is None else outcome.time * weights)

    def per_row(self, tested: Tested) -> dict[str, Array]:
        losses = {metric: tested.target.losses(metric, tested.predictions) for metric in ("poisson_deviance", "mse")}
        return {"deviance_explained": tested.shares_explained("poisson_deviance"), **losses}

    def scores(self, tested: Tested) -> dict[str, Estimate]:
        return {
            "deviance_explained": tested.share_explained("poisson_deviance"),
            "poisson_deviance": tested.loss("poisson_deviance", tested.target.mean),
            "mse": tested.loss("mse", tested.target.mean),
            "observed_expected": tested.observed_expected(tested.target.weights),
        }


class Count(Kind):
    name = "count"
    read_as = "count"
    scoring = RateScoring()
    keys = ("time",)
    measure = "rate"
    interval = "interval on the log scale"
    regression = "Poisson regression with robust errors"
    likelihood_holds = False  # real counts are overdispersed
    bounds = (0.0, math.inf)
    words = Words(
        kind="A count",
        summary="mean",
        observed=Quantity("{label}", unit="{unit}"),
        predicted=Quantity("{label}", unit="{unit}"),
        effect="Rate ratio",
        effects_table="rate_ratios",
        compared="counts",
        ratio=True,
        score=Score(
            "deviance_explained",
            "Deviance explained",
            chance=0.0,
            grades=(0.2, 0.5, 0.8),
            meaning="Deviance explained is the share of the counts’ variation that a model predicts: 0 is guessing.",
        ),
        loss="deviance",
    )

    def words_for(self, outcome: Variable) -> Words:
        if not outcome.timed:
            return self.words
        per = (outcome.time_unit or "unit of time").removesuffix("s").replace("{", "{{").replace("}", "}}")
        rate = Quantity("rate of {label}", unit=f"per {per}")
        meaning = "the total count divided by the total time"
        return replace(
            self.words, summary="rate", observed=rate, predicted=rate, compared="rates", summary_meaning=meaning
        )

    def read(self, source: Source) -> list[Outcome]:
        spec = source.spec
        values, time = source.numbers(spec.column), None
        known = ~np.isnan(values)
        if (wrong := known & ((values < 0) | (values % 1 != 0))).any():
            raise source.error(
                f'the count "{spec.column}" is {values[wrong][0]:g}, which is not a whole number from 0. '
                'Correct it, or list it in data.missing. If this is a measurement or a rate, remove type = "count".',
                wrong,
            )
        if spec.time is not None:
            time = np.where(known, source.numbers(spec.time), np.nan)
            if (wrong := known & ~(time > 0)).any():
                raise source.error(
                    f'the person-time "{spec.time}" is missing, 0 or negative, so "{spec.column}" has no rate. '
                    f'Correct it, or leave such rows out with keep = [{{ column = "{spec.time}", min = 1e-9 }}] '
                    "under [data].",
                    wrong,
                )
        scaled = re.search(r"\d|hundred|thousand|million", spec.time or "", re.IGNORECASE)  # such as days_1000
        unit = "" if scaled else unit_of_time(spec.time)
        return [Outcome(spec.column, self, values, time=time, time_unit=unit)]

    def describe(self, outcome: Outcome, rows: str) -> str:
        values = outcome.values
        over = "" if outcome.time is None else f", over a person-time of {outcome.time.sum():,.6g}"
        return f"a count, {values.min():,.0f} to {values.max():,.0f}, {values.sum():,.0f} in all, in {rows}{over}"

    def classes(self, outcome: Outcome) -> dict[str, Array]:
        """Where most counts are 0, a group's total nearly counts the people who have any."""
        some, none = outcome.values > 0, outcome.values == 0
        return {"event": some, "no event": none} if some.sum() < none.sum() else {}

    def strata(self, outcome: Outcome) -> Array | None:
        return outcome.classes["event"].astype(np.intp) if outcome.classes else None

    def averaged(self, rows: Tally) -> Tally:
        """Each row's rate, weighted by its person-time."""
        time = 1.0 if rows.sample.outcome.time is None else rows.time
        return replace(rows, total=rows.total / time, weights=rows.weight * time)

    def intervals(self, groups: Sequence[Sums]) -> Array:
        """Symmetric in the log of the rate, and never narrower than if the counts were Poisson."""
        limits = np.zeros((len(groups), 2))
        for each, group in zip(limits, groups, strict=True):
            if group.total:
                variance = max(group.variance / group.effective / group.mean**2, 1 / group.total)
                widening = math.exp(critical(min(group.df, max(group.people - 1, 1))) * math.sqrt(variance))
                each[:] = group.mean / widening, group.mean * widening
            else:
                each[1] = -math.log(LEVEL / 2) / (group.weight * group.effective / group.rows)
        return limits

    def information(self, rows: Tally) -> float:
        return rows.people(rows.total > 0)

    def fit_curve(self, design: Array, cells: Tally) -> Fitted:
        # With half an event spread over the range, a stretch without any has a finite fit.
        return glm(
            POISSON, design, cells.total + cells.rows / cells.rows.sum() / 2 * min(cells.total.sum(), 1), cells.rows
        )

    def inverse_link(self, eta: Array) -> Array:
        return POISSON.mean(eta)

    def variance(self, mean: Array) -> Array:
        return mean

    def informative(self, low: Array, high: Array) -> Array:
        return high - low < 8

    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        if not rows.total.any():
            raise NotEstimable("Everyone with a value has a count of 0.")
        counts, exposure = rows.weighted_total, self.averaged(rows).weight
        fitted = glm(POISSON, design, counts, exposure, start, steps=60, partly=True)
        expected = exposure * POISSON.mean(fitted.coef @ design)
        robust = rows.sandwich(fitted, design * (counts - expected))
        if rows.cluster is not None:
            few = robust.df + 1 < MANY_CLUSTERS
        else:
            few = rows.sample.weights is None and exposure.sum() ** 2 < MANY_ROWS * (exposure @ exposure)
        if not few:
            return robust
        cluster = np.arange(len(rows)) if rows.cluster is None else rows.cluster
        left_out = jackknife(fitted, design, counts - expected, expected, cluster)
        # Where a term cancels within every cluster, leaving one out moves nothing.
        return left_out if (left_out.covariance.diagonal() > 1e-6 * robust.covariance.diagonal()).all() else robust

    def as_predictors(self, rows: Tally) -> Array:
        time = np.ones(len(rows)) if rows.sample.outcome.time is None else rows.time
        return np.array([rows.total, np.log1p(rows.total), time])

    def log_likelihood(self, design: Array, rows: Tally, fitted: Fitted) -> float:
        expected = self.averaged(rows).weight * POISSON.mean(fitted.coef @ design)
        return float((special.xlogy(rows.weighted_total, expected) - expected).sum())


KIND = Count()
