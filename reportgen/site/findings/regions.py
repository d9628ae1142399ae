"""Where a simulation meets a target, in a sentence."""

from __future__ import annotations

from collections.abc import Iterable

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.findings.factor_effects import setting, typed_text
from reportgen.site.findings.finding import Finding
from reportgen.site.wording import marked_count

MOSTLY = 0.5


def targets(report: Report) -> list[tuple[Variable, list[Row]]]:
    """Each target's outcome and regions. One that has none has a row with no `region`, which says why."""
    by_target: dict[tuple[str, str], list[Row]] = {}
    for row in report.rows("regions_summary"):
        by_target.setdefault((row.outcome, row.target), []).append(row)
    return [(report.outcomes[outcome], rows) for (outcome, _), rows in by_target.items()]


def target_name(outcome: Variable, target: str) -> str:
    return outcome.label if target == "yes" else f"{outcome.label} {outcome.with_unit(target)}"


def limits(report: Report, region: Row) -> Rows:
    """The most telling first."""
    return report.rows("regions", outcome=region.outcome, target=region.target, region=region.region)


def by_factor(box: Iterable[Row]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for limit in box:
        rows.setdefault(limit.feature, []).append(limit)
    return rows


def conditions(report: Report, box: Iterable[Row]) -> str:
    each = [_condition(report.features[name], rows) for name, rows in by_factor(box).items()]
    return formats.listed(each, len(each))


def _condition(factor: Variable, rows: list[Row]) -> str:
    if rows[0].level is not None:
        return f"{factor.label} is {setting(factor, [row.level for row in rows], most=len(rows))}"
    low, high = (None if end is None else typed_text(end) for end in (rows[0].x_low, rows[0].x_high))
    if low and high:
        extent = low if low == high else f"from {low} to {high}"
    else:
        extent = f"at least {low}" if low else f"at most {high}"
    return f"{factor.label} is {factor.with_unit(extent)}"


def region_findings(report: Report) -> list[Finding]:
    return [_finding(report, outcome, rows) for outcome, rows in targets(report) if rows[0].overall is not None]


def _finding(report: Report, outcome: Variable, regions: list[Row]) -> Finding:
    first, name = regions[0], target_name(outcome, regions[0].target)
    if first.overall in (0, 1):
        return Finding(f"{name} is reached in {'every' if first.overall else 'no'} run.")
    overall = formats.percent(first.overall)
    if first.region is None:
        detail = f"It is reached in {overall} of the runs, and no set of limits picks those out better than chance."
        return Finding(f"No region of the factors stands out for {name}.", detail)
    how = "is reached in most runs" if min(first.density, first.density_fitted) > MOSTLY else "is most likely"
    detail = (
        f"Of the {marked_count(first)} runs there, {formats.percent(first.density_fitted)} reach it, against "
        f"{overall} of all runs. Of new runs there, expect about {formats.percent(first.density)}. The region holds "
        f"{formats.percent(first.coverage_fitted)} of the runs that reach it ({formats.percent(first.coverage)} of "
        "held-out ones)."
    )
    if others := regions[1:]:
        more = formats.percent(sum(row.coverage_fitted for row in others))
        detail += f" {'A second region holds' if len(others) == 1 else 'Two more regions hold'} another {more}."
    headline = f"{name} {how} where {conditions(report, limits(report, first))}."
    return Finding(headline, detail, "index.html#where-the-target-is-met")
