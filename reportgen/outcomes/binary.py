"""A yes/no outcome: risks, and logistic regression with Firth's fit under separation."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source
from reportgen.outcomes.risk import Risk
from reportgen.outcomes.tally import Sums, Tally
from reportgen.outcomes.words import Quantity, Score, Words
from reportgen.stats.arrays import Array
from reportgen.stats.firth import firth, firth_table
from reportgen.stats.inference import Effect, against_one, wald, wilson
from reportgen.stats.regression import LOGISTIC, Fitted, NotEstimable, Separated, glm


class Binary(Risk):
    name = "binary"
    read_as = "yes/no"
    summable = True
    interval = "Wilson interval"
    regression = "logistic regression"
    words = Words(
        kind="Yes or no",
        summary="{chance}",
        observed=Quantity("{chance}", percent=True),
        predicted=Quantity("{chance}", percent=True),
        effect="Odds ratio",
        effects_table="odds_ratios",
        compared="odds",
        ratio=True,
        score=Score(
            "auc",
            "AUC",
            chance=0.5,
            grades=(0.7, 0.8, 0.9),
            meaning="AUC is how often a model ranks a case with the outcome above one without: 0.5 is guessing.",
        ),
        loss="log loss",
        summary_meaning="the share with the outcome",
        two_groups=True,
    )
    keys: tuple[str, ...] = ("event",)

    def read(self, source: Source) -> list[Outcome]:
        return [Outcome(source.spec.column, self, *source.events())]

    def describe(self, outcome: Outcome, rows: str) -> str:
        values = outcome.values
        return f"{values.sum():,.0f} events in {rows} ({values.mean():.1%}); the event is {outcome.event}"

    def intervals(self, groups: Sequence[Sums]) -> Array:
        return wilson(*np.array([(each.mean, each.effective, each.df) for each in groups]).reshape(-1, 3).T)

    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        _require_both(rows.total.sum(), rows.size)
        if len(design) == 2 and _separates(design[1], rows):
            raise Separated
        # On one term that does not separate, the likelihood has a maximum, however far off.
        steps = 200 if len(design) == 2 else 30
        return _with_errors(design, rows, glm(LOGISTIC, design, rows.weighted_total, rows.weight, start, steps))

    def limit(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        try:
            return self.regress(design, rows, start)
        except Separated:
            fitted = glm(LOGISTIC, design, rows.weighted_total, rows.weight, steps=60, partly=True)
            return _with_errors(design, rows, fitted)

    def log_likelihood(self, design: Array, rows: Tally, fitted: Fitted) -> float:
        eta = fitted.coef @ design
        return float(rows.weighted_total @ eta - rows.weight @ np.logaddexp(0, eta))

    def _effects(
        self, design: Array, rows: Tally, wanted: Sequence[int], penalise: bool, start: Array | None
    ) -> list[Effect]:
        _require_both(rows.total.sum(), rows.size)
        if not penalise:
            try:
                return self.regress(design, rows, start).effects(wanted)
            except Separated:
                pass
        # A likelihood has no sandwich, so the rows together weigh as much as the people that they are worth.
        scale = rows.independent() / rows.weight.sum()
        return firth(design, rows.weight * scale, rows.weighted_total * scale, wanted, start)

    def level_effects(self, groups: Sequence[Tally], reference: int, penalise: bool = False) -> list[Effect]:
        if groups[0].robust:
            return super().level_effects(groups, reference, penalise)
        counts = [(events := float(group.total.sum()), group.size - events) for group in groups]
        _require_both(sum(events for events, _ in counts), sum(map(sum, counts)))
        base = counts.pop(reference)
        tables = [(*each, *base) for each in counts]
        if penalise or not all(map(all, tables)):
            return against_one([firth_table(*table) for table in tables], sum(1 / (cell + 0.5) for cell in base))
        effects = [wald(math.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d) for a, b, c, d in tables]
        return against_one(effects, 1 / base[0] + 1 / base[1])


def _with_errors(design: Array, rows: Tally, fitted: Fitted) -> Fitted:
    if not rows.robust:
        return fitted
    residuals = rows.weighted_total - rows.weight * LOGISTIC.mean(fitted.coef @ design)
    return rows.sandwich(fitted, design * residuals)


def _separates(x: Array, rows: Tally) -> bool:
    """Whether events and non-events meet at one value at most."""
    events, others = x.compress(rows.total > 0), x.compress(rows.total < rows.rows)
    return bool(events.max() <= others.min() or others.max() <= events.min())


def _require_both(events: float, rows: float) -> None:
    if events in (0, rows):
        raise NotEstimable("Everyone with a value has the same outcome.")


KIND = Binary()
