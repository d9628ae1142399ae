"""Standardized mean differences between those with the event and those without."""

from __future__ import annotations

import math
from functools import partial

import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables, observational
from reportgen.outcomes.tally import Tally
from reportgen.privacy.people import Basis, in_class
from reportgen.privacy.profile import Profile
from reportgen.stats.inference import Z
from reportgen.stats.smd import smd_of_shares

APART = "The two groups do not overlap at all, so the difference has no finite size."
NO_INTERVAL = "Over several levels the difference has no sign or interval."
SIDES = in_class("event"), in_class("no event")


def run(context: Context, options: NoOptions) -> Tables:
    return {"smd": pd.DataFrame({"feature": each.feature.name} | _row(each) for each in context.gate.profiles())}


def _row(profile: Profile) -> Row:
    if profile.withheld:
        return {"withheld": profile.withheld}
    known, feature, counts = profile.known, profile.feature, {"n": profile.measured}
    n1, n0 = known.class_sizes()
    if feature.numeric:
        basis = profile.basis_of_means(counts, *SIDES)
    else:
        signed_from = profile.reference if feature.kind == "binary" else None
        basis = Basis(counts, tuple(group.people for group in profile.groups), recount=partial(_of_levels, signed_from))
    row: Row = {"n": known.people(), "basis": basis}
    if min(n1, n0) < 1 + feature.numeric:
        return row | {"apart": False, "note": "Too few people with a value are in one of the two groups."}
    sizes = (
        (n1, n0)
        if known.weights is None
        else (_effective_people(known.among(True)), _effective_people(known.among(False)))
    )
    if feature.numeric:
        return row | _with_interval(_of_number(profile), *sizes)
    return row | _of_levels(signed_from, *map(profile.part, profile.groups), sizes=sizes)


def _effective_people(side: Tally) -> float:
    """How many people of equal weight would give the feature's mean as surely, by the sandwich's error."""
    mean, variance = side.moments()
    return side.effective(side.weight * (side.x - mean) / side.weight.sum(), variance if variance > 0 else 0)[0]


def _with_interval(smd: float | None, n1: float, n0: float) -> Row:
    if smd is None:
        return {"estimate": None, "ci_low": None, "ci_high": None, "apart": True, "note": APART}
    se = math.sqrt((n1 + n0) / (n1 * n0) + smd**2 / (2 * (n1 + n0)))
    return {"estimate": smd, "ci_low": smd - Z * se, "ci_high": smd + Z * se}


def _of_number(profile: Profile) -> float | None:
    (mean1, variance1), (mean0, variance0) = (profile.known.among(event).moments() for event in (True, False))
    return (mean1 - mean0) / math.sqrt((variance1 + variance0) / 2) if variance1 + variance0 > 0 else None


def _of_levels(signed_from: int | None, *levels: Tally, sizes: tuple[float, float] | None = None) -> Row:
    events = [float(each.weighted_total.sum()) for each in levels]
    others = [float(each.weight.sum()) - count for each, count in zip(levels, events, strict=True)]
    n1, n0 = sum(events), sum(others)
    if math.isnan(size := smd_of_shares([events, others])):
        return _with_interval(None, n1, n0)
    if signed_from is None:
        return {"estimate": size, "note": NO_INTERVAL}
    more_at_reference = events[signed_from] / n1 > others[signed_from] / n0
    return _with_interval(-size if more_at_reference else size, *(sizes or (n1, n0)))


METHOD = Method(
    name="smd",
    title="Standardized mean differences",
    citation="Yang D, Dalton JE (2012). A unified approach to measuring the effect size between two groups using SAS. "
    "SAS Global Forum, paper 335.",
    run=run,
    tables={"smd": "ranking"},
    describe=lambda options: (
        "The standardized mean difference is the mean among those with the event minus the mean among the rest, "
        "divided by the root of the two groups' average variance. Categories used the form of Yang and Dalton, "
        "which has no sign."
    ),
    applies=observational,
    kinds=("binary",),
    weights=True,
)
