"""Which rows the study is about, and its outcomes among them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.tallies import outcome_tally
from reportgen.outcomes.outcome import Outcome, has_any
from reportgen.outcomes.tally import Tally
from reportgen.privacy.cohort import reportable
from reportgen.privacy.people import EVERYONE, Basis, in_class, with_event
from reportgen.study.settings import Study


def cohort(data: Dataset, study: Study) -> Dataset:
    """The rows to analyse. Refuses an outcome that is too rare to report at all."""
    if study.factorial:
        from reportgen.methods.factorial.numerics.design import prepare

        return prepare(data)
    kept = has_any(data.outcomes)
    if not kept.all():
        dropped = (*data.reading.dropped, ("No outcome recorded", int((~kept).sum())))
        data = replace(data.take(np.flatnonzero(kept)), reading=replace(data.reading, dropped=dropped))
    return reportable(data, study.min_cell, study.source)


def _tallied(data: Dataset, outcome: Outcome) -> Tally:
    without_features = replace(data, features=(), values=np.empty((len(data), 0)))
    return outcome_tally(without_features.for_outcome(outcome))


def outcomes_table(data: Dataset, study: Study) -> pd.DataFrame:
    specs = {spec.column: spec for spec in study.outcomes}
    from_file = {column.name: column for column in data.reading.columns}
    rows = []
    for outcome in data.outcomes:
        spec, everyone = specs[outcome.column], _tallied(data, outcome)
        label = spec.label or from_file[spec.column].label or spec.column
        counts = {"n": EVERYONE} | ({"events": events} if (events := with_event(everyone.sample.outcome)) else {})
        risk = in_class("event"), EVERYONE
        rows.append(
            {
                "outcome": outcome.name,
                "label": f"{label}: {outcome.event}" if outcome.of else label,
                "unit": spec.unit or from_file[spec.time or spec.column].unit or _plural(outcome.time_unit),
                "kind": outcome.kind.name,
                "event": outcome.event,
                "time": spec.time,
                "horizon": outcome.horizon,
                "competing": outcome.competing is not None,
                "n": everyone.people(),
                "rows": everyone.size,
                "events": everyone.people_with_event() if outcome.kind.has_events else None,
                "estimate": everyone.sums().mean,
                "basis": Basis(counts, (EVERYONE,), recount=_risk, risk=risk, quoted=True),
            }
        )
    return pd.DataFrame(rows)


def _plural(unit: str) -> str | None:
    return f"{unit}s" if unit else None


def _risk(everyone: Tally) -> dict[str, float]:
    return {"estimate": everyone.sums().mean}
