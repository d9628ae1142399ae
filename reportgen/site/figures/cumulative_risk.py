"""The cumulative risk of an event over time, for everyone or by a feature's groups."""

from __future__ import annotations

from typing import Any

from reportgen.results.report import Report, Row, Variable
from reportgen.results.times import IN_A_YEAR, unit_of_time
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table, Text
from reportgen.site.charts.chart import columns_of
from reportgen.site.charts.over_time import over_time
from reportgen.site.figures.groups import EVERYONE, by_group
from reportgen.site.findings.evidence import Evidence
from reportgen.site.findings.over_time import median, median_time_text, proportional_hazards, time_text
from reportgen.site.panels import Blocks
from reportgen.site.wording import marked, marked_count, marked_p

MOST_CURVES = 6
COMPETING = "Competing events"


def overall_curve(report: Report, outcome: Variable) -> Figure | None:
    rows = list(report.rows("survival", outcome=outcome.name, feature=None))
    if not rows:
        return None
    overall, middle = report.totals(outcome), median(report, outcome, "median_time")
    risk = marked(overall, formats.percent(overall.estimate))
    title = f"{outcome.label}: the {outcome.chance} reaches {risk} at {outcome.horizon}"
    follow_up = median(report, outcome, "median_follow_up")
    notes = formats.sentences(
        middle.estimate is not None and f"Half have had the event by {median_time_text(outcome, middle)}.",
        follow_up.estimate is not None and f"Median follow-up is {median_time_text(outcome, follow_up)}.",
    )
    return _figure(report, outcome, {EVERYONE: rows}, title, notes)


def curves_by_group(report: Report, item: Evidence) -> Blocks:
    outcome, feature = item.outcome, item.feature
    about = {"outcome": outcome.name, "feature": feature.name}
    groups = {
        name: rows
        for name, rows in by_group(report.rows("survival", **about), feature).items()
        if any(row.x and row.estimate is not None for row in rows)
    }
    check = Text(proportional_hazards(item))
    if len(groups) < 2:
        return [check]
    largest = sorted(groups, key=lambda name: -(groups[name][0].at_risk or 0))[:MOST_CURVES]
    test = report.rows("survival_log_rank", **about).first
    notes = formats.sentences(
        len(largest) < len(groups) and f"These are the {len(largest)} largest of {len(groups)} groups.",
        test.p_value is not None and f"Log-rank test of the groups’ hazards: {marked_p(test, test.p_value, 'p')}.",
    )
    title = f"Cumulative {outcome.chance} over time, by {feature.label}"
    drawn = {name: rows for name, rows in groups.items() if name in largest}
    return [_figure(report, outcome, drawn, title, notes), _medians(report, item), check]


def _medians(report: Report, item: Evidence) -> Table | None:
    rows = report.rows("survival_medians", outcome=item.outcome.name, feature=item.feature.name)
    if not rows.estimated:
        return None
    texts = [[name, median_time_text(item.outcome, row)] for name, (row, *_) in by_group(rows, item.feature).items()]
    return Table([item.feature.title, "Median time to the event (95% CI)"], texts)


def _figure(report: Report, outcome: Variable, groups: dict[str, list[Row]], title: str, notes: str) -> Figure | None:
    points = [
        (i, name, row) for i, (name, rows) in enumerate(groups.items()) for row in rows if row.estimate is not None
    ]
    if not any(row.x for *_, row in points):
        return None
    counted = [(i, row) for i, rows in enumerate(groups.values()) for row in rows if row.labelled]
    ticks = sorted({row.x for _, row in counted})
    scale, unit = _axis_unit(outcome, ticks)

    def point(series: int, name: str, row: Row, text: str) -> dict[str, Any]:
        place = {"x": row.x / scale, "y": row.estimate, "low": row.ci_low, "high": row.ci_high}
        return place | {"series": series, "tip": f"{name}\nAt {time_text(outcome, row.x)}: {text}"}

    marks = [point(i, name, row, _risk(row)) for i, name, row in points]
    others = list(report.rows("survival_competing", outcome=outcome.name).estimated) if len(groups) == 1 else []
    marks += [point(1, COMPETING, row, formats.percent(row.estimate)) for row in others]
    chart = over_time(
        columns_of(marks),
        {
            "x": [row.x / scale for _, row in counted],
            "series": [i for i, _ in counted],
            "text": [marked_count(row, "at_risk") for _, row in counted],
        },
        {"x": [report.totals(outcome).horizon / scale], "text": [outcome.horizon]},
        f"Time ({unit})" if unit else "Time",
        f"Cumulative {outcome.chance}" if others else f"{outcome.label} (cumulative {outcome.chance})",
        [tick / scale for tick in ticks],
        [outcome.label, COMPETING] if others else list(groups),
        list(groups),
    )
    inexact = any(row.status != "exact" for rows in groups.values() for row in rows)
    cut_short = report.about.min_cell > 1 and any(
        last.estimate is None and last.at_risk for *_, last in groups.values()
    )
    guide = formats.sentences(
        notes,
        "Each dot is the share who have had the event by that time, with its 95% interval. It allows for those "
        "whose follow-up ended sooner, and is least sure where few remain at risk.",
        outcome.competing and "People who had a competing event first count as never having this one.",
        "Lines and bands only join the dots: read no value from between them.",
        report.about.min_cell > 1 and "Dots are at round times, and some are skipped, so that none shows anyone’s own.",
        cut_short and "A line stops early where its later points would reveal very few people’s events.",
        inexact and "≈ marks a figure that is rounded, and a dash one that is withheld, to protect a few people.",
    )
    return Figure(title, chart, guide, _table(report, outcome, groups, others), "survival")


def _axis_unit(outcome: Variable, ticks: list[float]) -> tuple[float, str | None]:
    """Years, where every tick is a whole number of them."""
    year = IN_A_YEAR.get(unit_of_time(outcome.time_unit))
    return (year, "years") if year and not any(tick % year for tick in ticks) else (1, outcome.time_unit)


def _risk(row: Row) -> str:
    return marked(row, formats.percent_interval(row.estimate, row.ci_low, row.ci_high))


def _table(report: Report, outcome: Variable, groups: dict[str, list[Row]], others: list[Row]) -> Table:
    horizon = report.totals(outcome).horizon
    shown = [(name, row) for name, rows in groups.items() for row in rows if row.labelled or row.x == horizon]
    columns = ["Group", "Time", "At risk", f"Cumulative {outcome.chance} (95% CI)"]
    texts = [[name, time_text(outcome, row.x), marked_count(row, "at_risk"), _risk(row)] for name, row in shown]
    if competing := {row.x: marked(row, formats.percent(row.estimate, 1)) for row in others}:
        columns.append(COMPETING)
        texts = [[*text, competing.get(row.x, formats.ABSENT)] for text, (_, row) in zip(texts, shown, strict=True)]
    first = 0 if len(groups) > 1 else 1
    return Table(columns[first:], [text[first:] for text in texts])
