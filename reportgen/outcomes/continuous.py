"""A continuous outcome: means, and least squares."""

from __future__ import annotations

from collections.abc import Sequence

from reportgen.outcomes.kind import Kind
from reportgen.outcomes.tally import Tally
from reportgen.outcomes.words import Quantity, Score, Words
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect, against_one, wald
from reportgen.stats.regression import TOO_FEW_ROWS, Fitted, NotEstimable, linear, weighted_least_squares


class Continuous(Kind):
    name = "continuous"
    read_as = "number"
    summable = True
    words = Words(
        kind="A number",
        summary="mean",
        observed=Quantity("{label}", unit="{unit}"),
        predicted=Quantity("{label}", unit="{unit}"),
        effect="Difference",
        effects_table="slopes",
        compared="{label}",
        ratio=False,
        score=Score(
            "r2",
            "R²",
            chance=0.0,
            grades=(0.2, 0.5, 0.8),
            meaning="R² is the share of the outcome’s variation that a model predicts: 0 is guessing.",
        ),
        loss="squared error",
    )

    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        if not rows.robust:
            return linear(design, rows.total, rows.rows, 0.0 if rows.spread is None else rows.spread.sum())
        fitted = weighted_least_squares(design, rows.weighted_total, rows.weight)
        return rows.sandwich(fitted, design * (rows.weighted_total - rows.weight * (fitted.coef @ design)))

    def level_effects(self, groups: Sequence[Tally], reference: int, penalise: bool = False) -> list[Effect]:
        if groups[0].robust:
            return super().level_effects(groups, reference)
        sums = [group.sums() for group in groups]
        if (df := sum(each.rows for each in sums) - len(sums)) < 1:
            raise NotEstimable(TOO_FEW_ROWS)
        variance, base = sum(each.spread for each in sums) / df, sums.pop(reference)
        effects = [wald(each.mean - base.mean, variance * (1 / each.rows + 1 / base.rows), df) for each in sums]
        return against_one(effects, variance / base.rows)


KIND = Continuous()
