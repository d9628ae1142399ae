"""The performance, estimates and ranks that changed between two releases."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.forest import effect_domain
from reportgen.site.findings.evidence import (
    FALSE_DISCOVERY_RATE,
    contrast,
    effect_name,
    effect_rows,
    effect_text,
    per_iqr,
)
from reportgen.site.findings.models import metric_name, ranking_name

MOST_DRAWN = 12
MOST_LISTED = 2000
LEADING = 10
MOST_MOVES = 15
Places = dict[str, float]


def _paired(old: Rows, new: Rows, *keys: str) -> Iterator[tuple[Row, Row, Row]]:
    """Each row before and now, either of which may be empty, and one of the two that is not."""
    before, now = ({tuple(row.get(key) for key in keys): row for row in rows} for rows in (old, new))
    for key, row in (before | now).items():
        yield before.get(key, Row()), now.get(key, Row()), row


def _where(report: Report, row: Row, model: bool = True) -> str | None:
    outcome = report.outcomes.get(row.outcome) if len(report.outcomes) > 1 else None
    parts = [outcome and outcome.label, row.site, model and row.model and report.model_label(row.model)]
    return ", ".join(part for part in parts if part) or None


def performance(old: Report, new: Report) -> Table:
    rows = []
    for *both, row in _paired(old.rows("performance"), new.rows("performance"), "outcome", "site", "model", "metric"):
        texts = [formats.interval(each.estimate, each.ci_low, each.ci_high) for each in both]
        if texts[0] != texts[1]:
            rows.append([Cell(metric_name(row.metric), note=_where(new, row)), *map(stacked, texts)])
    return Table(["Measure", "Before (95% CI)", "Now (95% CI)"], rows)


def estimates(old: Report, new: Report) -> list[Figure | Table | None]:
    shared = [
        each for name, each in new.outcomes.items() if name in old.outcomes and old.outcomes[name].kind == each.kind
    ]
    return [*(block for outcome in shared for block in _effects(old, new, outcome)), _sensitivity(old, new)]


def _clear(row: Row) -> bool:
    return row.q_value is not None and row.q_value < FALSE_DISCOVERY_RATE


def _change(before: Row, now: Row) -> tuple[int, float, str]:
    """How much it matters, the shift in standard errors, and the change in words."""
    if before.coef is None or now.coef is None:
        return 1, 0, "Newly given" if before.coef is None else "No longer given"
    if (before.per, before.reference) != (now.per, now.reference):
        return 1, 0, "A different comparison"
    shift = abs(now.coef - before.coef) / max(now.se or 0, before.se or 0, 1e-300)
    if _clear(before) != _clear(now):
        return 2, shift, "Now clear" if _clear(now) else "No longer clear"
    if _clear(now) and before.coef * now.coef < 0:
        return 3, shift, "Reversed"
    return 0, shift, "Much the same" if shift < 0.5 else "Stronger" if abs(now.coef) > abs(before.coef) else "Weaker"


def _effects(old: Report, new: Report, outcome: Variable) -> list[Figure | Table | None]:
    keys = ("feature", "level", "adjusted", "site")
    changed = [
        (_change(before, now), before, now, row)
        for before, now, row in _paired(effect_rows(old, outcome), effect_rows(new, outcome), *keys)
        if row.site is None and effect_text(before, outcome) != effect_text(now, outcome)
    ]
    changed.sort(key=lambda each: each[0], reverse=True)
    rows, drawn = [], []
    for (_, shift, words), before, now, row in changed[:MOST_LISTED]:
        feature = new.features.get(row.feature) or old.features[row.feature]
        adjusted = ", adjusted" if row.adjusted else ""
        steps = dict.fromkeys(contrast(each, feature) for each in (before, now) if each.coef is not None)
        name = Cell(feature.label, note="; now ".join(steps) + adjusted)
        rows.append([name, *(stacked(effect_text(each, outcome)) for each in (before, now)), Cell(words)])
        if shift:
            label = feature.label if row.level is None else f"{feature.label}: {contrast(row, feature)}"
            drawn.append((label + adjusted, Row(before, iqr=now.iqr) if before else before, now))
    about = f"{effect_name(outcome)}s for {outcome.label}"
    note = "Clear means a q-value under 0.05. Much the same means a shift of less than half a standard error."
    note += f" These are the first {MOST_LISTED:,} of {len(changed):,}." if len(changed) > MOST_LISTED else ""
    columns = ["Feature", "Before (95% CI)", "Now (95% CI)", "Change"]
    table = Table(columns, rows, f"{about} that changed, the most telling first", note, [3], len(rows) > MOST_DRAWN)
    return [_figure(outcome, drawn[:MOST_DRAWN], about), table]


def _figure(outcome: Variable, drawn: list[tuple[str, Row, Row]], about: str) -> Figure | None:
    if not drawn:
        return None
    series = ["Before", "Now"]
    rows = [[label, *(effect_text(row, outcome, by_iqr=True) for row in both)] for label, *both in drawn]
    marks = [
        Mark(i, *per_iqr(row, outcome), tip=f"{label}\n{series[j]}: {rows[i][j + 1]}", series=j)
        for i, (label, before, now) in enumerate(drawn)
        for j, row in enumerate((before, now))
    ]
    chart = ranking(
        [row[0] for row in rows],
        marks,
        "Odds ratio (log scale)" if outcome.binary else f"Difference in {outcome.title}",
        log=outcome.binary,
        reference=int(outcome.binary),
        series=series,
        domain=effect_domain(marks, outcome.binary),
    )
    guide = "Bars are 95% intervals. Numbers are compared over their interquartile range, as it is now."
    return Figure(f"{about} that changed most", chart, guide, Table(["Feature", *series], rows), "changes")


def _sensitivity(old: Report, new: Report) -> Table:
    rows: list[tuple[float, list[Cell | str]]] = []
    for before, now, row in _paired(old.rows("sensitivity"), new.rows("sensitivity"), "outcome", "feature"):
        texts = [formats.percent(each.get(key), 1) for key in ("first_order", "total") for each in (before, now)]
        if texts[0::2] != texts[1::2]:
            shift = abs((now.total or 0) - (before.total or 0))
            rows.append((shift, [Cell(new.label(row.feature), note=_where(new, row)), *texts]))
    return Table(
        ["Factor", "Before", "Now", "Before", "Now"],
        [cells for _, cells in sorted(rows, key=lambda each: -each[0])],
        "Share of the outcome’s variation",
        groups=[("", 1), ("Alone", 2), ("With its interactions", 2)],
    )


def ranks(old: Report, new: Report) -> list[Table]:
    """One table for each outcome and model, or site. The ranks from the data alone are in each."""
    before, now = _places(old), _places(new)
    shared = [column for column in now if column in before]
    groups = list(dict.fromkeys(column[:3] for column in shared))
    tables = []
    for outcome, site, model in groups:
        if model is None and sum(group[:2] == (outcome, site) for group in groups) > 1:
            continue
        columns = [column for column in shared if column[:2] == (outcome, site) and column[2] in (None, model)]
        moves = {column[3]: (before[column], now[column]) for column in columns}
        tables.append(_moves(new, moves, _where(new, Row(outcome=outcome, site=site, model=model))))
    return tables


def _places(report: Report) -> dict[tuple[Any, ...], Places]:
    """By outcome, site, model and method. Features of no importance share the last place, and are left out."""
    rows, found = report.rows("agreement").estimated, defaultdict[tuple[Any, ...], Places](dict)
    keys = (
        "outcome",
        "site",
        "model",
        "metric",
        "feature",
        "estimate",
        "used" if report.about.kind == "pooled" else "share",
    )
    for *column, feature, rank, used in zip(*(rows[key].tolist() for key in keys), strict=True):
        if used:
            found[tuple(key if isinstance(key, str) else None for key in column)][feature] = rank
    return found


def _moves(report: Report, moves: dict[str, tuple[Places, Places]], where: str | None) -> Table:
    def weight(places: Places, feature: str) -> float:
        return 1 / (places.get(feature, math.inf) + 2)

    def cell(feature: str, before: Places, now: Places) -> Cell:
        texts = dict.fromkeys(formats.count(places.get(feature)) for places in (before, now))
        return Cell(" → ".join(texts), shade=min(5 * abs(weight(now, feature) - weight(before, feature)), 1))

    leading = [name for both in moves.values() for places in both for name, rank in places.items() if rank <= LEADING]
    moved = {
        name: sum(abs(weight(now, name) - weight(before, name)) for before, now in moves.values()) for name in leading
    }
    features = sorted(filter(moved.get, moved), key=lambda name: -moved[name])[:MOST_MOVES]
    return Table(
        ["Feature", *(ranking_name(report, method) for method in moves)],
        [[report.label(name), *(cell(name, *both) for both in moves.values())] for name in features],
        f"The largest moves in the top {LEADING}" + (f": {where}" if where else ""),
        "Rank before → now, where 1 is the most important. Darker is a larger move. A dash means no importance.",
        style="matrix",
    )
