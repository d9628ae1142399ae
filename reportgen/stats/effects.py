"""A feature's effect on the outcome: a log odds ratio, or for a continuous outcome a slope."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from reportgen.stats.arrays import Array
from reportgen.stats.firth import Effect, firth, firth_table
from reportgen.stats.inference import LEVEL, Z, normal_p
from reportgen.stats.regression import Fitted, NotEstimable, independent_terms, linear, logistic
from reportgen.stats.simple_logistic import simple_logistic
from reportgen.stats.tally import Sums, Tally, end_to_end

EXTREME_SHARE = 0.01


def wald(coef: float, variance: float, df: float = math.inf) -> Effect:
    se = math.sqrt(max(variance, 0))
    z = coef / se if se else math.inf if coef else 0.0
    if df == math.inf:
        return Effect(coef, se, coef - Z * se, coef + Z * se, normal_p(z))
    half = special.stdtrit(df, 1 - LEVEL / 2) * se
    return Effect(coef, se, coef - half, coef + half, 2 * special.stdtr(df, -abs(z)))


def scaled(effect: Effect, times: float) -> Effect:
    return Effect(effect.coef * times, effect.se * times, effect.low * times, effect.high * times, *effect[4:])


def standardised(x: Array, rows: Array) -> tuple[Array, float]:
    """Centred and of unit spread, with the spread. A fit on values such as 1.7e9 would lose every digit."""
    weights = rows / rows.sum()
    centred = x - weights @ x
    spread = math.sqrt(weights @ (centred * centred)) if x.min() < x.max() else math.inf
    centred /= spread
    return centred, spread


def number_effect(known: Tally, penalise: bool = False) -> Effect:
    """Per unit of a number, with no other term."""
    if known.binary and not penalise:
        _require_both(known.people_with_event() if known.person is None else known.total.sum(), known.size)
        penalise = _separated(known)
    if known.binary and not penalise and known.person is None:
        x = known.x - (known.x.mean() if known.single else known.rows @ known.x / known.size)
        if quick := simple_logistic(x, known, math.sqrt((x if known.single else x * known.rows) @ x / known.size)):
            return wald(*quick)
    design = np.ones((2, len(known)))
    design[1], spread = standardised(known.x, known.rows)
    return scaled(_effects(design, known, [1], penalise, steps=200)[0], 1 / spread)


def _separated(known: Tally) -> bool:
    """Whether events and non-events overlap at one value at most."""
    events = known.total > 0
    others = ~events if known.single else known.total < known.rows
    lowest = max(known.x[flags.argmax()] for flags in (events, others))
    highest = min(known.x[flags.tobytes().rindex(1)] for flags in (events, others))
    return bool(lowest >= highest)


def is_fragile(known: Tally, effect: Effect) -> bool:
    """Whether pulling in the most extreme 1% at each end moves the coefficient by a third, and a standard error."""
    tail = max(2, int(EXTREME_SHARE * known.size))
    if known.size < 10 * tail:
        return False
    ranks = [tail, known.size - 1 - tail]
    low, high = known.x[ranks if known.single else known.ends().searchsorted(ranks, side="right")].tolist()
    if low == high or max(low - known.x[0], known.x[-1] - high) < 0.6 * (high - low):
        return False
    tamed = number_effect(replace(known, x=np.clip(known.x, low, high)), effect.firth)
    change = abs(tamed.coef - effect.coef)
    return bool(change > max(abs(tamed.coef), abs(effect.coef)) / 3 and change > max(effect.se, tamed.se))


def level_effects(sums: Sequence[Sums], reference: int, binary: bool, penalise: bool = False) -> list[Effect]:
    """Each other level against the reference, where rows are independent. These have closed forms."""
    base, others = sums[reference], [each for i, each in enumerate(sums) if i != reference]
    rows = sum(each.rows for each in sums)
    if not binary:
        if (df := rows - len(sums)) < 1:
            raise NotEstimable("There are too few rows to estimate this.")
        variance = sum(each.spread for each in sums) / df
        return [wald(each.mean - base.mean, variance * (1 / each.rows + 1 / base.rows), df) for each in others]
    _require_both(sum(each.total for each in sums), rows)
    tables = [(each.total, each.rows - each.total, base.total, base.rows - base.total) for each in others]
    if penalise or not all(map(all, tables)):
        return [firth_table(*table) for table in tables]
    return [wald(math.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d) for a, b, c, d in tables]


def clustered_level_effects(parts: Sequence[Tally], reference: int, penalise: bool = False) -> list[Effect]:
    """The same where ids repeat."""
    level = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    counts = replace(end_to_end(parts), x=level)
    design = np.array([np.ones(len(level))] + [level == i for i in range(len(parts)) if i != reference])
    return _effects(design, counts, list(range(1, len(design))), penalise)


def adjusted_effects(
    design: Array, counts: Tally, own: int, penalise: bool, start: Array | None
) -> list[Effect | None]:
    """The effects of the last `own` terms. None for one that the terms before it determine.

    `start` holds coefficients of the other terms, from which to search.
    """
    kept, terms = independent_terms(design, counts.rows), range(len(design) - own, len(design))
    wanted = [kept.index(term) for term in terms if term in kept]
    start = None if start is None else np.append(start, np.zeros(own))[kept]
    design = design if len(kept) == len(design) else design[kept]
    found = iter(_effects(design, counts, wanted, penalise, start=start) if wanted else ())
    return [next(found) if term in kept else None for term in terms]


def _effects(
    design: Array, counts: Tally, wanted: list[int], penalise: bool, steps: int = 30, start: Array | None = None
) -> list[Effect]:
    fitted: Fitted | None
    if counts.binary:
        _require_both(counts.total.sum(), counts.rows.sum())
        fitted = None if penalise else logistic(design, counts, steps, start)
    else:
        fitted = linear(design, counts)
    if fitted:
        return [wald(fitted.coef[i], fitted.covariance[i, i], fitted.df) for i in wanted]
    # A likelihood cannot be clustered, so where ids repeat, the rows together weigh as much as their people.
    weight = counts.people() / counts.rows.sum()
    return firth(design, counts.rows * weight, counts.total * weight, wanted, start)


def _require_both(events: float, rows: float) -> None:
    if events in (0, rows):
        raise NotEstimable("Everyone with a value has the same outcome.")
