"""A model's scores within each subgroup, and at each site that was left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Row, Tables
from reportgen.methods.model.parts.losses import tested_people
from reportgen.methods.subgroups import Subgroup, sites_of, subgroups_of
from reportgen.outcomes.scoring import Estimate, Ranks, Tested
from reportgen.privacy.people import Basis, in_class
from reportgen.stats.arrays import Array

UNDEFINED = "Not defined: the predictions or the outcomes do not vary enough within this group."


def within_groups(context: Context, tested: Tested, names: Iterable[str]) -> Tables:
    groups = {name: subgroups_of(context.gate, name) for name in names}
    if context.data.sites:
        groups[context.data.sites.column] = sites_of(context.gate)
    if not any(groups.values()):
        return {}
    # A fold may hold only one or two of a subgroup's events, so the folds are joined, each on a scale of its own ranks.
    # Sites differ in their risk, and so stay apart.
    ranks = Ranks(*(_percentiles(values, tested.ranked_within) for values in tested.order))
    joined = replace(tested, ranks=ranks, fold=np.zeros_like(tested.fold))
    rows = [
        {"subgroup": name, "subgroup_level": group.level} | row
        for name, levels in groups.items()
        for group in levels
        for row in _scores(context, joined, group)
    ]
    return {"performance_subgroups": pd.DataFrame(rows)}


def _percentiles(values: Array, within: Array) -> Array:
    by_fold = pd.Series(values).groupby(within)
    return ((by_fold.rank() - 0.5) / by_fold.transform("size")).to_numpy()


def _scores(context: Context, everyone: Tested, group: Subgroup) -> Iterator[Row]:
    data, scoring = context.data, context.data.outcome.kind.scoring
    positions = np.flatnonzero(group.rows[context.fit.tested])
    if not len(positions):
        return
    rows, people = context.fit.tested[positions], group.people & tested_people(context)
    counts, counted = {"n": data.people(rows)}, {"n": people}
    if (events := data.outcome.classes.get("event")) is not None and data.outcome.kind.has_events:
        counts["events"], counted["events"] = data.people(rows[events[rows]]), people & in_class("event")
    tested = everyone.take(positions)
    known = len(positions) > 1 and (tested.target.weights is None or tested.target.weights.any())
    scores, basis = scoring.scores(tested) if known else {}, Basis(counted, outcomes_of=(people,))
    for metric in scoring.metrics:
        estimate, low, high, _ = scores.get(metric, Estimate())
        note = UNDEFINED if np.isnan(estimate) else None
        yield counts | {
            "metric": metric,
            "estimate": estimate,
            "ci_low": low,
            "ci_high": high,
            "note": note,
            "basis": basis,
        }
