"""Which features move together: a heat map, and the groups of near-duplicates."""

from __future__ import annotations

from itertools import chain

import numpy as np

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.surface import surface
from reportgen.site.findings.evidence import evidence

MOST_CORRELATED = 18
MOST_GROUPS = 50


def correlations(report: Report) -> Figure | None:
    if not report.rows("correlations").estimated:
        return None
    items = evidence(report, report.first_outcome)
    ordinal = [each for each in items.values() if each.feature.kind != "category"]
    by_group: dict[object, list[str]] = {}
    groups = {row.feature: row.group for row in report.rows("correlations_groups")}
    for each in sorted(ordinal, key=lambda each: -each.strength)[:MOST_CORRELATED]:
        by_group.setdefault(groups.get(each.feature.name, each.feature.name), []).append(each.feature.name)
    names = list(chain(*by_group.values()))
    place, labels = {name: i for i, name in enumerate(names)}, [items[name].signed_label for name in names]
    pairs = {}
    for name in names:
        rows = report.rows("correlations", feature=name).estimated
        for other, rho in zip(rows["other"], rows["estimate"].tolist(), strict=True):
            if other in place and other != name:
                pairs[max(place[name], place[other]), min(place[name], place[other])] = rho
    if not pairs:
        return None
    ordered = sorted(pairs, key=lambda pair: -abs(pairs[pair]))
    cells = [[labels[x], labels[y], formats.fixed(pairs[y, x], 2)] for y, x in ordered]
    data: Columns = {
        "x": [x for _, x in ordered],
        "y": [y - 1 for y, _ in ordered],
        "value": np.array([pairs[pair] for pair in ordered]),
        "tip": [f"{a}\n{b}\n{rho}" for a, b, rho in cells],
    }
    among = f" among the {len(names)} leading features" if len(names) < len(ordinal) else ""
    return Figure(
        f"{cells[0][0]} and {cells[0][1]} are the most correlated{among}",
        surface(labels[:-1], labels[1:], data, "", "", "Spearman’s correlation", diverging=1, triangle=True),
        formats.sentences(
            "Orange pairs rise together, blue pairs move in opposite directions, and grey pairs are unrelated.",
            "Strong pairs are hard to tell apart. Each pair is shown once.",
            len(pairs) < len(names) * (len(names) - 1) / 2
            and "A cross is not zero: that pair’s correlation is withheld or was not computed.",
        ),
        Table(["Feature", "Other feature", "Correlation"], cells, text=[1]),
        "correlations",
    )


def near_duplicates(report: Report) -> Table:
    members: dict[float, list[str]] = {}
    for row in report.rows("correlations_groups"):
        members.setdefault(row.group, []).append(row.feature)
    rows: list[list[str | Cell]] = [
        [Cell(report.label(first), report.href(first)), formats.listed([report.label(name) for name in rest], 8)]
        for first, *rest in list(members.values())[:MOST_GROUPS]
    ]
    note = f"The first {MOST_GROUPS} of {len(members):,} groups." if len(members) > MOST_GROUPS else ""
    return Table(
        ["Feature", "Near-duplicates"], rows, "Groups of features that carry much the same information", note, [1]
    )
