"""The absolute effect: everyone is predicted at each level of the exposure, and the means are compared."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from reportgen.methods.contract import Row
from reportgen.methods.question.regression import Cohort, Regression, compared
from reportgen.methods.question.solving import Fits, Solution
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect
from reportgen.stats.regression import NotEstimable


def standardised(solution: Solution, span: range) -> tuple[Array, Array] | None:
    """The mean prediction at the reference and at each level that has a column, with their covariance."""
    if solution.fitted is None:
        return None

    def settings() -> Iterator[Array]:
        for column in (None, *span):
            matrix = solution.matrix.copy()
            matrix[span] = [[each == column] for each in span]
            yield matrix[solution.kept]

    try:
        return solution.rows.kind.standardised(
            solution.matrix[solution.kept], solution.rows, solution.fitted, settings()
        )
    except NotEstimable:
        return None


def contrast_rows(
    regression: Regression, cohort: Cohort, fits: Fits, i: int, means: list[tuple[Array, Array]]
) -> Iterator[Row]:
    profile, span, kind = regression.profile(i), regression.design.spans[i], fits.solution.rows.kind
    groups, estimates = [profile.groups[profile.reference], *compared(profile)], fits.estimates(means)
    usable = [place for place, column in enumerate(span, 1) if column not in fits.lacking]
    one = np.eye(len(groups))

    def row(place: int, metric: str, effect: Effect, *others: int) -> Row:
        basis = regression.basis({}, [groups[each].people & cohort.people for each in (place, *others)])
        columns = {"estimate": effect.coef, "ci_low": effect.low, "ci_high": effect.high, "basis": basis}
        against = {"reference": groups[0].level, "p_value": effect.p_value} if others else {}
        return {"level": groups[place].level, "metric": metric} | columns | against

    for place in [0, *usable] if usable else ():
        mean = estimates.effect(one[place])
        low, high = np.clip([mean.low, mean.high], *kind.bounds).tolist()
        yield row(place, kind.measure, mean._replace(low=low, high=high))
    for place in usable:
        change = one[place] - one[0]
        yield row(place, f"{kind.measure}_difference", estimates.effect(change), 0)
        if kind.bounds[0] == 0 and (estimates.values > 0).all():
            log = estimates.logarithms().effect(change)
            coef, low, high = (math.exp(min(value, 700)) for value in (log.coef, log.low, log.high))
            yield row(place, f"{kind.measure}_ratio", log._replace(coef=coef, low=low, high=high), 0)
