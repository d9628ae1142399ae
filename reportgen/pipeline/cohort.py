"""Which rows the study is about, and the gated account of how it came to them."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Notice, Outcome
from reportgen.data.tallies import outcome_tally
from reportgen.errors import InputError
from reportgen.outcomes.tally import Tally
from reportgen.privacy.cells import few, safe
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

ALIGNED = (
    "A few people have some outcomes but not others. They are left out of the outcomes that they have, because the "
    "difference between the outcomes' counts would reveal them. To keep them, give each outcome a study of its own."
)


def cohort(data: Dataset, study: Study) -> Dataset:
    """The rows to analyse. Refuses an outcome that is too rare to report at all."""
    if study.factorial:
        from reportgen.methods.factorial.numerics.design import prepare

        return prepare(data)
    data = _with_an_outcome(data, study.min_cell)
    for outcome in data.outcomes:
        everyone = _tallied(data, outcome)
        if len(everyone) == 0 or not safe(everyone, study.min_cell):
            raise InputError(
                f'{study.source}: fewer than {study.min_cell} people have, or lack, the outcome "{outcome.name}", so '
                "every number would have to be withheld. "
                "For a report that stays private, set min_cell = 1 under [privacy]."
            )
    return data


def _with_an_outcome(data: Dataset, min_cell: int) -> Dataset:
    known = [~np.isnan(outcome.values) for outcome in data.outcomes]
    aligned = _aligned(known, data, min_cell)
    kept, reading = np.logical_or.reduce(aligned), data.reading
    if not all(map(np.array_equal, known, aligned)):
        reading = replace(reading, notices=(*reading.notices, Notice(ALIGNED)))
        outcomes = zip(data.outcomes, aligned, strict=True)
        data = replace(data, outcomes=tuple(replace(o, values=np.where(has, o.values, np.nan)) for o, has in outcomes))
    if not kept.all():
        reading = replace(reading, dropped=(*reading.dropped, ("No outcome recorded", int((~kept).sum()))))
        data = data.take(np.flatnonzero(kept))
    return replace(data, reading=reading)


def _aligned(known: list[Array], data: Dataset, min_cell: int) -> list[Array]:
    """Each outcome's rows, less any few people by whom it differs from another outcome, or from their union."""
    while True:
        anyone = np.logical_or.reduce(known)
        for a, b in combinations([*known, anyone], 2):
            if (a != b).any() and max(data.people(a & ~b), data.people(b & ~a)) < min_cell:
                known = [has & (a == b) if has is a or has is b or b is anyone else has for has in known]
                break
        else:
            return known


def _tallied(data: Dataset, outcome: Outcome) -> Tally:
    without_features = replace(data, features=(), values=np.empty((len(data), 0)))
    return outcome_tally(without_features.for_outcome(outcome))


def rows_table(data: Dataset, min_cell: int) -> pd.DataFrame:
    dropped = [(reason, count) for reason, count in data.reading.dropped if count]
    hidden = any(few(count, min_cell) for _, count in dropped)
    rows = [
        ("Read", None, "Withheld: it would reveal very few rows.")
        if hidden
        else ("Read", data.reading.rows_read, None),
        *((why, None, f"Fewer than {min_cell}.") if few(n, min_cell) else (why, n, None) for why, n in dropped),
        ("Analysed", len(data), None),
    ]
    return pd.DataFrame(rows, columns=["step", "n", "note"]).astype({"n": "Int64", "note": "str"})


def outcomes_table(data: Dataset, study: Study) -> pd.DataFrame:
    specs = {spec.column: spec for spec in study.outcomes}
    from_file = {column.name: column.label for column in data.reading.columns}
    rows = []
    for outcome, in_order in zip(data.outcomes, study.outcomes, strict=True):
        spec = specs.get(outcome.name, in_order)
        everyone = _tallied(data, outcome)
        total = int(everyone.rows.sum())
        rows.append(
            {
                "outcome": outcome.name,
                "label": spec.label or from_file.get(outcome.name) or outcome.name,
                "unit": spec.unit,
                "kind": outcome.kind.name,
                "event": outcome.event,
                "n": everyone.people(),
                "rows": total,
                "events": everyone.people_with_event() if outcome.kind.has_events else None,
                "estimate": everyone.sums().mean if total >= study.min_cell else None,
            }
        )
    table = pd.DataFrame(rows).astype({"unit": "str", "event": "str", "estimate": float})
    for column in ("n", "rows", "events"):
        table[column] = table[column].astype("Int64").mask(lambda n: n.between(1, study.min_cell - 1).fillna(False))
    return table
