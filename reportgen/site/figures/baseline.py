"""Features described overall and by outcome: the baseline table, and one feature's distribution."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table
from reportgen.site.wording import WEIGHTED, WITHHELD, count_text, marked, marked_or_withheld, words

SLIGHT = "One under 0.1 in size would be slight."
GROUPS = ("no event", "event")


@per_report
def _summaries(report: Report, outcome: Variable) -> dict[str, list[list[Row]]]:
    """For each feature with a page, its rows overall and then in each outcome group."""
    tables = [report.rows("summary", outcome=outcome.name)]
    tables += filter(None, (report.rows("summary_by_outcome", outcome=outcome.name, group=group) for group in GROUPS))
    summaries: dict[str, list[list[Row]]] = {}
    for i, rows in enumerate(tables):
        for row in rows.where(np.array([name in report.paged for name in rows["feature"]], dtype=bool)):
            summaries.setdefault(row.feature, [[] for _ in tables])[i].append(row)
    return summaries


def sized_heading(name: str, group: Row) -> str:
    sign = "≈" if group.status == "rounded" else "="
    return name if group.n is None else f"{name} (n\u00a0{sign}\u00a0{formats.count(group.n)})"


def _headings(report: Report, outcome: Variable, parts: int) -> list[str]:
    totals = report.totals(outcome)
    adds_up = words(outcome).two_groups and totals.n == totals.rows and totals.events is not None
    sizes = {
        "All": totals.n,
        "Without the outcome": totals.n - totals.events if adds_up else None,
        "With the outcome": totals.events if adds_up else None,
    }
    return [sized_heading(name, Row(totals, n=n)) for name, n in sizes.items()][:parts]


def _shown(row: Row, text: str) -> str:
    return WITHHELD if text == formats.ABSENT else marked(row, text)


def median_text(row: Row) -> str:
    low, middle, high = formats.numbers([row.q1, row.median, row.q3])
    if row.median is None:
        return WITHHELD
    return middle if None in (row.q1, row.q3) else f"{middle} ({low} to {high})"


def mean_text(row: Row) -> str:
    decimals = formats.decimals_for(row.sd, 2 if row.status == "rounded" or (row.sd or 0) < 1 else 3)
    mean = formats.fixed(row.estimate, decimals)
    return _shown(row, mean if None in (row.estimate, row.sd) else f"{mean} ({formats.fixed(row.sd, decimals)})")


def count_and_share(row: Row) -> str:
    share = formats.percent(row.estimate, 1)
    return _shown(row, share if None in (row.estimate, row.n) else f"{formats.count(row.n)} ({share})")


def _by_level(parts: list[list[Row]]) -> dict[str, list[str]]:
    groups = [{row.level: row for row in part} for part in parts]
    levels = [level for level in groups[0] if level is not None]
    return {level: [count_and_share(group.get(level, Row())) for group in groups] for level in levels}


def _missing(part: list[Row]) -> str:
    return count_text(part[0], "missing") if part else WITHHELD


def distribution(report: Report, outcome: Variable, feature: Variable) -> Table | None:
    parts = _summaries(report, outcome).get(feature.name)
    if not parts or all(row.estimate is None and row.median is None for row in parts[0]):
        return None
    if feature.kind == "number":
        firsts = [part[0] if part else Row() for part in parts]
        rows = [["Median (quartiles)", *map(median_text, firsts)], ["Mean (SD)", *map(mean_text, firsts)]]
    else:
        rows = [[level, *texts] for level, texts in _by_level(parts).items()]
    rows.append(["Not measured", *map(_missing, parts)])
    smd, note = report.rows("smd", outcome=outcome.name, feature=feature.name).first, ""
    if smd.estimate is not None:
        note = f"The standardized mean difference between the two groups is {_smd(smd)}. {SLIGHT}"
    elif _apart(smd):
        note = "There is no overlap between the two groups, so their standardized mean difference has no finite size."
    note = formats.sentences(report.weights and WEIGHTED, note)
    return Table([feature.unit or "Value", *_headings(report, outcome, len(parts))], rows, note=note)


def _apart(smd: Row) -> bool:
    """Releases of format 1 do not say. There, a count without an estimate is the sign of it."""
    return smd.status != "withheld" and smd.estimate is None and smd.n is not None and smd.apart is not False


def _smd(row: Row) -> str:
    return "no overlap" if _apart(row) else marked_or_withheld(row, formats.fixed(row.estimate, 2))


def baseline_table(report: Report, outcome: Variable) -> Table | None:
    summaries = _summaries(report, outcome)
    if not summaries:
        return None
    smds = {row.feature: [_smd(row)] for row in report.rows("smd", outcome=outcome.name)}
    width = len(next(iter(summaries.values())))
    rows: list[list[str | Cell]] = []
    for name, parts in summaries.items():
        feature, levels = report.features[name], _by_level(parts)
        last = [_missing(parts[0]), *smds.get(name, [""] if smds else [])]
        if feature.kind == "number":
            medians = [median_text(part[0] if part else Row()) for part in parts]
            rows.append([Cell(feature.title, report.href(name)), *medians, *last])
        elif feature.kind == "binary" and len(levels) == 2:
            level = list(levels)[1]
            rows.append([Cell(f"{feature.label}: {level}", report.href(name)), *levels[level], *last])
        else:
            rows.append([Cell(feature.label, report.href(name)), *["" if levels else WITHHELD] * width, *last])
            rows += [[Cell(level, indent=True), *texts, *[""] * len(last)] for level, texts in levels.items()]
    note = "Numbers are median (quartiles); levels are count (share of those measured)."
    if report.weights:
        note += f" {WEIGHTED}"
    if smds:
        note += " SMD is the standardized mean difference between the two groups. " + SLIGHT
    if len(report.paged) < len(report.features):
        note += f" These are the {len(report.paged):,} highest-ranked features; the table summary has them all."
    columns = ["Feature", *_headings(report, outcome, width), "Missing", *(["SMD"] if smds else [])]
    return Table(columns, rows, "Characteristics" + (f", overall and by {outcome.label}" if width > 1 else ""), note)
