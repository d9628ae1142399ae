"""Rows of a table that compares a few groups of one feature."""

from __future__ import annotations

from collections.abc import Iterable

from reportgen.results.report import Row, Variable
from reportgen.site.findings.groups import bin_names

EVERYONE = "Everyone"


def by_group(rows: Iterable[Row], feature: Variable | None) -> dict[str, list[Row]]:
    """By the group's name, in the table's order."""
    groups: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault((row.level, row.x_low, row.x_high), []).append(row)
    firsts = [group[0] for group in groups.values()]
    if feature is None:
        names = [EVERYONE] * len(firsts)
    elif feature.kind == "number":
        names = [feature.with_unit(name) for name in bin_names(firsts, whole=feature.whole)]
    else:
        names = [row.level for row in firsts]
    return dict(zip(names, groups.values(), strict=True))
