"""The outcome in each of a feature's bins or levels."""

from __future__ import annotations

import math
from dataclasses import dataclass

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.verdicts import error
from reportgen.site.wording import marked, marked_count, outcome_text, subject


def risk_rows(report: Report, outcome: Variable, feature: Variable) -> tuple[list[Row], Row | None]:
    """A feature's bins or levels, and its unmeasured."""
    rows = list(report.rows("risk_curves", outcome=outcome.name, feature=feature.name))
    groups = [row for row in rows if not row.unmeasured and (row.level is not None or row.x is not None)]
    return groups, next((row for row in rows if row.unmeasured), None)


def observed(outcome: Variable, group: Row) -> str:
    return marked(group, outcome_text(outcome, group.estimate))


def bin_names(bins: list[Row], limited: bool = False, whole: bool = False) -> list[str]:
    """Such as "≤ 1.1", "> 1.1 to 2" and "> 2". The outer bins are open unless the author `limited` the range.

    Where the values are `whole` numbers, a bin that has room for only one is named by it.
    """
    edges = formats.numbers([edge for each in bins for edge in (each.x_low, each.x_high)])
    names = [f"> {low} to {high}" for low, high in zip(edges[::2], edges[1::2], strict=True)]
    for i, each in enumerate(bins if whole else ()):
        if None not in (each.x_low, each.x_high) and math.floor(each.x_high) - math.floor(each.x_low) == 1:
            names[i] = formats.numbers([math.floor(each.x_high)])[0]
    if not limited and len(names) == 1:
        return ["All"]
    if names and not limited:
        names[0], names[-1] = f"≤ {edges[1]}", f"> {edges[-2]}"
    elif names:
        names[0] = f"{edges[0]} to {edges[1]}"
    if edges[:2] == ["0", "0"]:  # a count or a dose that is mostly zero
        names[0] = "0"
    return names


def bin_in_words(name: str, feature: Variable) -> str:
    values = feature.with_unit(name.lstrip("≤> "))
    if " to " in name:
        return f"between {values.replace(' to ', ' and ', 1)}"
    return {"≤": f"at {values} or less", ">": f"above {values}"}.get(name[0], f"at {values}")


@dataclass(frozen=True)
class Gap:
    """How those without a value differ from the rest."""

    z: float
    q: float
    """Its p-value, times the number of features with such a group (Bonferroni)."""
    sentence: str


@per_report
def unmeasured_gaps(report: Report, outcome: Variable) -> dict[str, Gap]:
    everyone, gaps = report.totals(outcome), {}
    unmeasured = report.rows("risk_curves", outcome=outcome.name, unmeasured=True).estimated
    for group in unmeasured if everyone.n == everyone.rows else ():
        rows = report.rows("risk_curves", outcome=outcome.name, feature=group.feature).estimated
        people, share = rows["n"], (group.n or everyone.n) / everyone.n
        if share >= 1 or not 0 < error(group) < math.inf:
            continue
        # A small group's own interval can be narrow by chance, so the spread within all groups is a floor to it.
        variance = float(((rows["ci_high"] - rows["ci_low"]) ** 2 * people**2).sum() / people.sum()) / 3.92**2
        z = abs(group.estimate - everyone.estimate) / max(error(group), math.sqrt(variance / group.n))
        z /= math.sqrt(1 - share)
        q = min(math.erfc(z / math.sqrt(2)) * len(unmeasured), 1)
        against = f"against {outcome_text(outcome, everyone.estimate)} overall"
        # With weights or censoring, groups do not add up by head count.
        by_heads = rows["estimate"] @ people / everyone.n
        if not report.weights and math.isclose(by_heads, everyone.estimate, rel_tol=0.005):
            rest = (everyone.estimate - share * group.estimate) / (1 - share)
            against = f"and {outcome_text(outcome, rest)} in the rest"
        who = marked_count(group) if report.weights else formats.percent(share)
        sentence = f"{subject(outcome)} is {observed(outcome, group)} in the {who} without a value"
        gaps[group.feature] = Gap(z, q, f"{sentence}, {against} ({formats.p_value(q, 'q')}).")
    return gaps
