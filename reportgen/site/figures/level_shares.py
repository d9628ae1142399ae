"""Each level's share of an ordered scale, for everyone or by a feature's groups."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table
from reportgen.site.charts.chart import columns_of
from reportgen.site.charts.stacked import stacked_bars
from reportgen.site.figures.groups import by_group
from reportgen.site.wording import WITHHELD, marked


def level_shares(report: Report, outcome: Variable, feature: Variable | None = None) -> Figure | None:
    groups = by_group(report.rows("level_shares", outcome=outcome.name, feature=feature and feature.name), feature)
    drawn = {name: rows for name, rows in groups.items() if any(row.estimate is not None for row in rows)}
    if len(drawn) < (2 if feature else 1):
        return None
    levels = [row.group for row in next(iter(drawn.values()))]
    parts = []
    for i, (name, rows) in enumerate(drawn.items()):
        # What is withheld stays a gap at its place on the scale.
        hidden = sum(row.estimate is None for row in rows)
        told = sum(row.estimate or 0 for row in rows)
        gap, start = max(1 - told, 0) / max(hidden, 1), 0.0
        for level, row in enumerate(rows):
            end = start + (gap if row.estimate is None else row.estimate / (max(told, 1) if hidden else told))
            if row.estimate:
                text, tip = marked(row, formats.percent(row.estimate)), f"{name}\n{row.group}: {_cell(row)}"
                parts.append({"y": i, "series": level, "x": start, "x2": end, "text": text, "tip": tip})
            start = end
    every = [row for rows in groups.values() for row in rows]
    guide = formats.sentences(
        f"A bar holds all of one group, from the lowest level of {outcome.label} on the left to the highest.",
        not feature
        and any(row.group != formats.number(row.score, 12) for row in every)
        and f"For means, the levels count as {formats.listed([formats.number(row.score) for row in every], 30)}.",
        any(row.status != "exact" for row in every)
        and "A gap is a share that is withheld, and ≈ marks one that is rounded, to protect a few people.",
    )
    table = Table(
        [feature.title if feature else "Group", *levels], [[name, *map(_cell, rows)] for name, rows in groups.items()]
    )
    title = f"The levels of {outcome.label}" + (f", by {feature.label}" if feature else "")
    chart = stacked_bars(list(drawn), levels, columns_of(parts), "Share of the group")
    return Figure(title, chart, guide, table, "level_shares")


def _cell(row: Row) -> str:
    return (
        WITHHELD if row.estimate is None else marked(row, f"{formats.count(row.n)} ({formats.percent(row.estimate)})")
    )
