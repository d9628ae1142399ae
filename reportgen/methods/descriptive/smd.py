"""Standardized mean differences between those with the event and those without."""

from __future__ import annotations

import math

from reportgen.methods.contract import Context, Method, NoOptions, Table, Tables, observational
from reportgen.privacy.cells import rounded
from reportgen.privacy.gate import Protection
from reportgen.privacy.profile import TOO_FEW, Profile
from reportgen.results.tidy import Row, tidy
from reportgen.stats.inference import Z

APART = "The two groups do not overlap at all, so the difference has no finite size."
NO_INTERVAL = "Over several levels the difference has no sign or interval."
TELLING_INTERVAL = "The interval is withheld, since its width would reveal a count of very few people."


def run(context: Context, options: NoOptions) -> Tables:
    rows = ({"feature": each.feature.name} | ({} if each.withheld else _row(each)) for each in context.gate.profiles())
    return {"smd": tidy(rows, "feature estimate ci_low ci_high n")}


def _row(profile: Profile) -> Row:
    known = profile.known
    if not profile.feature.numeric and any(group.withheld for group in profile.groups):
        return {"withheld": TOO_FEW}
    if not profile.feature.numeric and not known.by_row:
        n1, n0 = sum(each.events for each in profile.sums), sum(each.people - each.events for each in profile.sums)
    else:
        n1, n0 = known.among(True).people(), known.among(False).people()
    if min(n1, n0) < 1 + profile.feature.numeric:
        return {"note": "Too few people with a value are in one of the two groups."}
    smd = _of_number(profile) if profile.feature.numeric else _of_levels(profile)
    row: Row = {"n": known.people() if profile.counted else None}
    if smd is None:
        return row | {"note": APART}
    se = math.sqrt((n1 + n0) / (n1 * n0) + smd**2 / (2 * (n1 + n0)))
    if profile.solvable:
        return row | {"estimate": rounded(smd, se / 5), "approximate": True}
    row |= {"estimate": smd, "approximate": profile.rounded and not profile.feature.numeric}
    if profile.feature.kind == "category":
        return row | {"note": NO_INTERVAL}
    if not profile.events_counted:
        return row | {"note": TELLING_INTERVAL}
    return row | {"ci_low": smd - Z * se, "ci_high": smd + Z * se}


def _of_number(profile: Profile) -> float | None:
    (mean1, variance1), (mean0, variance0) = (profile.known.among(event).moments() for event in (True, False))
    return (mean1 - mean0) / math.sqrt((variance1 + variance0) / 2) if variance1 + variance0 > 0 else None


def _of_levels(profile: Profile) -> float | None:
    """Yang and Dalton's Mahalanobis distance between the groups' shares.

    With shares p and q it reduces to 2 sqrt(D / (1 - D)), where D = sum((p - q)^2 / (p + q)) / 2. That needs no matrix
    inverse, and is infinite where the groups share no level.
    """
    events, others = [each.total for each in profile.sums], [each.weight - each.total for each in profile.sums]
    n1, n0 = sum(events), sum(others)
    shares = [(a / n1, b / n0) for a, b in zip(events, others, strict=True)]
    overlap = sum(2 * p * q / (p + q) for p, q in shares)
    if overlap == 0:
        return None
    size = 2 * math.sqrt(sum((p - q) ** 2 / (p + q) for p, q in shares) / 2 / overlap)
    p, q = shares[profile.reference]
    return -size if profile.feature.kind == "binary" and p > q else size


METHOD = Method(
    name="smd",
    title="Standardized mean differences",
    citation="Yang D, Dalton JE (2012). A unified approach to measuring the effect size between two groups using SAS. "
    "SAS Global Forum, paper 335.",
    run=run,
    tables={"smd": Table(Protection("feature"), "ranking")},
    describe=lambda options: (
        "The standardized mean difference is the mean among those with the event minus the mean among the rest, "
        "divided by the root of the two groups' average variance. Categories used the form of Yang and Dalton, "
        "which has no sign."
    ),
    applies=lambda context: observational(context) and context.data.outcome.kind.splits_people,
    weights=True,
)
