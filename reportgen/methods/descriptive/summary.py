"""The baseline table: each feature among everyone, and among those with and without the event."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables, observational
from reportgen.outcomes.tally import Tally
from reportgen.privacy.people import EVERYONE, Basis, People, in_class
from reportgen.privacy.profile import Profile

NO_QUARTILE = "A quartile is withheld where very few people lie beyond it."
SIDES = {"event": True, "no event": False}


def run(context: Context, options: NoOptions) -> Tables:
    splits, overall, split = context.data.outcome.kind.splits_people, list[Row](), list[Row]()
    for profile in context.gate.profiles():
        overall += _rows(profile, None, EVERYONE)
        for group, event in SIDES.items() if splits else ():
            split += [row | {"group": group} for row in _rows(profile, event, in_class(group))]
    return {"summary": pd.DataFrame(overall)} | ({"summary_by_outcome": pd.DataFrame(split)} if splits else {})


def _rows(profile: Profile, event: bool | None, side: People) -> Iterator[Row]:
    """Among everyone if `event` is None."""
    about: Row = {"feature": profile.feature.name, "missing": 0}
    if profile.withheld:
        yield about | {"withheld": profile.withheld}
        return
    counts, measured = {}, profile.measured & side
    if profile.unmeasured:
        about["missing"] = profile.part(profile.unmeasured).among(event).people()
        counts["missing"] = profile.unmeasured.people & side
    if profile.feature.numeric:
        yield (
            about
            | number_columns(profile, profile.known.among(event))
            | {"basis": profile.basis_of_means(counts | {"n": measured}, side)}
        )
        return
    parts = [profile.part(group).among(event) for group in profile.groups]
    total = sum(float(part.weight.sum()) for part in parts)
    for group, part in zip(profile.groups, parts, strict=True):
        people = group.people & side
        basis = Basis(counts | {"n": people}, sizes_of=(people, measured), recount=share)
        yield (
            about | share(float(part.weight.sum()), total) | {"level": group.level, "n": part.people(), "basis": basis}
        )


def share(part: float, total: float) -> Row:
    return {"estimate": min(part / total, 1.0) if total else None}


def number_columns(profile: Profile, known: Tally) -> Row:
    if len(known) == 0:
        return {"n": 0, "note": "No one in this group has a value."}
    mean, variance = known.moments()
    q1, median, q3 = profile.quartiles(known)
    row: Row = {"estimate": mean, "sd": np.sqrt(variance), "q1": q1, "median": median, "q3": q3, "n": known.people()}
    return row | {"note": NO_QUARTILE if np.isnan([q1, median, q3]).any() else None}


METHOD = Method(
    name="summary",
    title="Baseline characteristics",
    citation="von Elm E, Altman DG, Egger M, et al. (2007). The Strengthening the Reporting of Observational Studies "
    "in Epidemiology (STROBE) statement. Lancet 370, 1453-1457.",
    run=run,
    tables={
        "summary": "other",
        "summary_by_outcome": "other",
    },
    describe=lambda options: (
        "Numbers were summarised by their mean, standard deviation and quartiles, and categories by the share of each "
        "level, among the rows where the feature was measured."
    ),
    applies=observational,
    weights=True,
)
