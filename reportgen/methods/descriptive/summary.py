"""The baseline table: each feature among everyone, and among those with and without the event."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from reportgen.methods.contract import Context, Method, NoOptions, Table, Tables, observational
from reportgen.outcomes.tally import Tally
from reportgen.privacy.cells import quartiles, rounded
from reportgen.privacy.gate import Protection
from reportgen.privacy.profile import TOO_FEW, Profile
from reportgen.results.tidy import Row, tidy

COLUMNS = "estimate sd q1 median q3 n missing"
NO_QUARTILE = "A quartile is withheld where very few people lie beyond it."


def run(context: Context, options: NoOptions) -> Tables:
    splits, overall, split = context.data.outcome.kind.splits_people, list[Row](), list[Row]()
    for profile in context.gate.profiles():
        overall += _rows(profile, None)
        split += [*_rows(profile, True), *_rows(profile, False)] if splits else []
    tables = {"summary": tidy(overall, f"feature level {COLUMNS}")}
    if splits:
        tables["summary_by_outcome"] = tidy(split, f"feature level group {COLUMNS}")
    return tables


def _rows(profile: Profile, event: bool | None) -> Iterator[Row]:
    """Among everyone if `event` is None."""
    about: Row = {"feature": profile.feature.name, "group": "event" if event else "no event"}
    if profile.withheld:
        yield about
        return
    exact = profile.counted if event is None else profile.events_counted
    if exact:
        about["missing"] = profile.part(profile.unmeasured).among(event).people() if profile.unmeasured else 0
    if profile.feature.numeric:
        yield about | _number(profile, event, exact)
        return
    parts = [profile.part(group).among(event) for group in profile.groups]
    sizes = [float(part.weight.sum()) for part in parts]
    total = sum(sizes)
    for i, group in enumerate(profile.groups):
        yield about | {
            "level": group.level,
            "estimate": sizes[i] / total if total else None,
            "n": parts[i].people(),
            "approximate": not exact,
            "withheld": TOO_FEW if not exact and any(each.withheld for each in profile.groups) else None,
        }


def _number(profile: Profile, event: bool | None, exact: bool) -> Row:
    known = profile.known.among(event)
    if len(known) == 0:
        return {"n": 0, "note": "No one in this group has a value."}
    mean, variance = known.moments()
    q1, median, q3 = quartiles(known, profile.min_cell, exact)
    row: Row = {"estimate": mean, "sd": np.sqrt(variance), "q1": q1, "median": median, "q3": q3}
    row["note"] = NO_QUARTILE if np.isnan([q1, median, q3]).any() else None
    if exact and not profile.solvable:
        return row | {"n": known.people()}
    # Exact means would give away the count: as a denominator, or by how the groups' means average to everyone's.
    least = profile.min_cell * _scale(profile.known) / known.people()
    row |= {"estimate": rounded(mean, least), "sd": rounded(row["sd"], least)}
    return row | {"n": profile.people if event is None else known.people() if exact else None, "approximate": True}


def _scale(known: Tally) -> float:
    """How far one person typically moves a sum: the spread, or the smallest gap between values if that is more."""
    return max(np.sqrt(known.moments()[1]), np.diff(known.distinct()).min())


METHOD = Method(
    name="summary",
    title="Baseline characteristics",
    citation="von Elm E, Altman DG, Egger M, et al. (2007). The Strengthening the Reporting of Observational Studies "
    "in Epidemiology (STROBE) statement. Lancet 370, 1453-1457.",
    run=run,
    tables={
        "summary": Table(Protection("feature", ("missing",))),
        "summary_by_outcome": Table(Protection("feature", ("missing",), keys=("group",))),
    },
    describe=lambda options: (
        "Numbers were summarised by their mean, standard deviation and quartiles, and categories by the share of each "
        "level, among the rows where the feature was measured."
    ),
    applies=observational,
    weights=True,
)
