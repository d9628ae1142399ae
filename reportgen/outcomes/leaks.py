"""Features that alone predict the outcome almost perfectly, as one recorded after the outcome would."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array

LEAK_AUC = 0.985
LEAK_R2 = 0.95
FEWEST_ROWS = 10
"""With fewer events, non-events or rows in a cell than this, chance alone can predict perfectly."""
MOST_CELLS = 100


def leak_metric(tally: Tally) -> str:
    return "auc" if tally.kind.has_events else "r2"


def leak_score(tally: Tally, numeric: bool) -> float | None:
    """The AUC or R2 of the feature alone, with being unmeasured as one more value, if it is high enough to flag."""
    tally = replace(tally, weights=None)
    people, measured = tally.people(), int(tally.x.searchsorted(np.nan))
    if tally.kind.has_events:
        people = 2 * min(tally.people_with_event(), tally.people(tally.total < tally.rows))
    if people < 2 * FEWEST_ROWS or measured == 0:
        return None
    known = tally[:measured]
    starts = known.coarse(min(MOST_CELLS, people // FEWEST_ROWS) if numeric else measured)
    starts = np.append(starts, measured) if measured < len(tally) else starts
    rows, total = np.add.reduceat(tally.rows, starts), np.add.reduceat(tally.total, starts, dtype=float)
    if not numeric and (rare := rows < FEWEST_ROWS).any():
        rows, total = (np.append(sums[~rare], sums[rare].sum()) for sums in (rows, total))
    if tally.kind.has_events:
        order = np.argsort(total / rows)
        score = _auc(rows[order], total[order])
        if numeric and score > 0.8 and measured == len(tally):  # cells blur a sharp threshold that falls inside one
            score = max(score, ranked := _auc(*_by_value(known)), 1 - ranked)
        return score if score >= LEAK_AUC else None
    everyone = tally.plain_sums()
    if everyone.spread <= 0 or everyone.rows <= len(rows):
        return None
    unexplained = 1 - (rows * (total / rows - everyone.mean) ** 2).sum() / everyone.spread
    score = 1 - unexplained * (everyone.rows - 1) / (everyone.rows - len(rows))
    if numeric and score > 0.2 and measured == len(tally):  # cells blur a copy of an outcome with a long tail
        score = max(score, _line_r2(known, everyone.spread), _neighbours_r2(known, everyone.spread))
    return min(float(score), 1.0) if score >= LEAK_R2 else None


def _line_r2(known: Tally, spread: float) -> float:
    mean, variance = known.moments()
    return float(((known.x - mean) @ known.total) ** 2 / (variance * (known.size - 1) * spread))


def _neighbours_r2(known: Tally, spread: float) -> float:
    """Two rows that are next to each other in the feature differ by twice the variance that it leaves unexplained."""
    # Neighbours may be one person, follow each other in time, or lie far apart.
    if known.sample.cluster is not None or 2 * len(known.firsts()) < known.size:
        return 0.0
    values = known.summed(known.firsts())
    assert values.spread is not None
    return float(1 - (values.spread.sum() + (np.diff(values.total / values.rows) ** 2).sum() / 2) / spread)


def _by_value(known: Tally) -> tuple[Array, Array]:
    starts = known.firsts()
    return np.add.reduceat(known.rows, starts), np.add.reduceat(known.total, starts, dtype=float)


def _auc(rows: Array, events: Array) -> float:
    """For cells in rising order of the score."""
    others = rows - events
    return float(events @ (np.cumsum(others) - others / 2) / events.sum() / others.sum())
