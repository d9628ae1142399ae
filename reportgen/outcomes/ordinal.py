"""An ordered scale: the mean level, each level's share, and proportional odds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from reportgen.errors import quoted
from reportgen.outcomes.continuous import Continuous
from reportgen.outcomes.kind import Kind
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source
from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array, looked_up
from reportgen.stats.proportional_odds import ProportionalOdds
from reportgen.stats.regression import Fitted, NotEstimable, expit
from reportgen.study.section import Value

MOST_LEVELS = 30


class Ordinal(Kind):
    """Levels that are rising numbers keep their values. Any others count as 1, 2, 3..."""

    name = "ordinal"
    read_as = "ordered scale"
    keys = ("levels",)
    regression = "proportional odds regression"
    words = replace(
        Continuous.words,
        kind="An ordered scale",
        effect="Odds ratio",
        effects_table="odds_ratios",
        compared="odds of being further up the scale",
        ratio=True,
    )

    def read(self, source: Source) -> list[Outcome]:
        spec, (codes, texts) = source.spec, source.levels()
        if len(texts) > MOST_LEVELS:
            raise source.error(
                f'the scale "{spec.column}" has {len(texts):,} levels, and at most {MOST_LEVELS} are supported. '
                'Group them into fewer, or remove type = "ordinal" to treat it as a number.'
            )
        order = [source.level_of(value) for value in spec.levels] if spec.levels else list(range(len(texts)))
        if unlisted := [code for code in range(len(texts)) if order.count(code) != 1]:
            raise source.error(
                f'"{spec.column}" has the value "{texts[unlisted[0]]}", which levels must list exactly once. '
                "Put it in its place there, or add it to data.missing.",
                codes == unlisted[0],
            )
        scores = _rising_numbers(spec.levels or source.stored_levels())
        if scores is None and not spec.levels:
            raise source.error(
                f'the order of the scale "{spec.column}" is not known. Under [[outcomes]], list its levels from '
                f"lowest to highest, as in levels = [{quoted(texts, MOST_LEVELS)}]."
            )
        scores = scores or [float(place) for place in range(1, len(order) + 1)]
        present = {code: score for code, score in zip(order, scores, strict=True) if code is not None}
        values = looked_up([present[code] for code in range(len(texts))], codes)
        return [
            Outcome(spec.column, self, values, levels=tuple((texts[code], score) for code, score in present.items()))
        ]

    def describe(self, outcome: Outcome, rows: str) -> str:
        return f"an ordered scale, {' < '.join(text for text, _ in outcome.levels)}, in {rows}"

    def strata(self, outcome: Outcome) -> Array | None:
        return np.unique(outcome.values, return_inverse=True)[1]

    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        """The thresholds follow the design's own terms among the coefficients."""
        model = _model(design, rows)
        fitted = model.fit()
        return (
            rows.sandwich(fitted, model.score_residuals(fitted.coef)) if rows.robust else fitted
        ).with_idle_intercept()

    def standardised(
        self, design: Array, rows: Tally, fitted: Fitted, settings: Iterable[Array]
    ) -> tuple[Array, Array]:
        """The mean level: the lowest, and each step up times the chance of passing it."""
        scores, (coef, thresholds) = np.unique(rows.total), np.split(fitted.coef, [len(design)])
        shares, means, slopes = rows.weight / rows.weight.sum(), [], []
        for setting in settings:
            above = expit(coef @ setting - thresholds[:, None])
            means.append(scores[0] + np.diff(scores) @ above @ shares)
            rise = np.diff(scores)[:, None] * above * (1 - above) * shares
            slopes.append(np.append(setting @ rise.sum(axis=0), -rise.sum(axis=1)))
        return np.array(means), np.array(slopes) @ fitted.covariance @ np.transpose(slopes)

    def log_likelihood(self, design: Array, rows: Tally, fitted: Fitted) -> float:
        return _model(design, rows).log_likelihood(fitted.coef[1:])


def _model(design: Array, rows: Tally) -> ProportionalOdds:
    scores, level = np.unique(rows.total, return_inverse=True)
    if len(scores) < 2:
        raise NotEstimable("Everyone with a value is at the same level.")
    return ProportionalOdds(design[1:], level, rows.weight)


def _rising_numbers(levels: list[Value]) -> list[float] | None:
    try:
        numbers = [float(level) for level in levels]
    except ValueError:
        return None
    return numbers if (np.diff(numbers) > 0).all() else None


KIND = Ordinal()
