"""The performance, estimates and ranks that changed between two releases."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.ranking import Mark
from reportgen.site.figures.intervals import effect_chart
from reportgen.site.findings.effects import contrast, effect_rows, effect_text, per_step, step_of
from reportgen.site.findings.models import metric_name
from reportgen.site.findings.rankings import ranking_name
from reportgen.site.findings.verdicts import LEVEL, is_clear, judged_by
from reportgen.site.question.absolute import contrast_text
from reportgen.site.wording import marked_interval, words

MOST_DRAWN = 12
MOST_LISTED = 2000
LEADING = 10
MOST_MOVES = 15
EFFECT_KEYS = ("feature", "level", "adjusted", "site", "model", "imputed", "subgroup", "subgroup_level")
Places = dict[str, float]


def _paired(old: Rows, new: Rows, *keys: str) -> Iterator[tuple[Row, Row, Row]]:
    """Each row before and now, either of which may be empty, and one of the two that is not."""
    before, now = ({tuple(row.get(key) for key in keys): row for row in rows} for rows in (old, new))
    for key, row in (before | now).items():
        yield before.get(key, Row()), now.get(key, Row()), row


def _where(report: Report, row: Row, model: bool = True) -> str | None:
    outcome = report.outcomes.get(row.outcome) if len(report.outcomes) > 1 else None
    parts = [outcome and outcome.label, row.get("site"), model and row.model and report.model_label(row.model)]
    return ", ".join(part for part in parts if part) or None


def score_texts(before: Row, now: Row) -> list[str]:
    """Both with their intervals, to the decimals that the wider one supports."""
    width = max((row.ci_high - row.ci_low for row in (before, now) if has_interval(row)), default=0)
    decimals = formats.decimals_for(width, 2) if width > formats.EXACT else None
    return [
        marked_interval(row, formats.interval(row.estimate, row.ci_low, row.ci_high, decimals)) for row in (before, now)
    ]


def has_interval(row: Row) -> bool:
    return formats.known(row.ci_low) and formats.known(row.ci_high)


def performance(old: Report, new: Report) -> Table:
    rows = []
    for *both, row in _paired(old.rows("performance"), new.rows("performance"), "outcome", "site", "model", "metric"):
        texts = score_texts(*both)
        if texts[0] != texts[1]:
            rows.append([Cell(metric_name(row.metric), note=_where(new, row)), *map(stacked, texts)])
    return Table(["Measure", "Before (95% CI)", "Now (95% CI)"], rows)


def regressions(old: Report, new: Report) -> list[Figure | Table | None]:
    blocks: list[Figure | Table | None] = []
    for outcome in _shared_outcomes(old, new):
        for table, where in (("regressions", "in the regressions"), ("regressions_subgroups", "within subgroups")):
            before, now = (report.rows(table, outcome=outcome.name) for report in (old, new))
            blocks += _effects(old, new, outcome, _paired(before, now, *EFFECT_KEYS), where)[1:]
        blocks.append(_absolute(old, new, outcome))
    return blocks


def _absolute(old: Report, new: Report, outcome: Variable) -> Table:
    said, rows = words(outcome), list[list[str | Cell]]()
    before, now = (report.rows("regressions_contrasts", outcome=outcome.name) for report in (old, new))
    for *both, row in _paired(before, now, *EFFECT_KEYS, "reference", "metric"):
        texts = [contrast_text(outcome, each) for each in both]
        if row.metric.endswith("_difference") and texts[0] != texts[1]:
            name = Cell(new.label(row.feature), note=f"{row.level} vs {row.reference}{_analysis(new, row)}")
            rows.append([name, *map(stacked, texts)])
    caption = f"Differences in {said.summary} for {outcome.label}" + ", in percentage points" * said.observed.percent
    return Table(["Exposure", "Before (95% CI)", "Now (95% CI)"], rows, caption)


def _analysis(report: Report, row: Row) -> str:
    parts = [
        "adjusted" if row.adjusted else row.get("model") and "crude",
        row.get("imputed") and "imputed",
        row.get("model") and row.adjusted and f"in “{row.model}”",
        row.get("subgroup_level") and f"where {report.label(row.subgroup)} is {row.subgroup_level}",
    ]
    return "".join(f", {part}" for part in parts if part)


def _shared_outcomes(old: Report, new: Report) -> list[Variable]:
    return [
        each for name, each in new.outcomes.items() if name in old.outcomes and old.outcomes[name].kind == each.kind
    ]


def estimates(old: Report, new: Report) -> list[Figure | Table | None]:
    blocks: list[Figure | Table | None] = []
    for outcome in _shared_outcomes(old, new):
        blocks += _effects(
            old, new, outcome, _paired(effect_rows(old, outcome), effect_rows(new, outcome), *EFFECT_KEYS)
        )
    return [*blocks, _sensitivity(old, new)]


class Shift(NamedTuple):
    weight: int
    """How much a change of this kind matters."""
    errors: float
    """Its size, in standard errors."""
    name: str


def shift(before: Row, now: Row) -> Shift:
    if before.coef is None or now.coef is None:
        return Shift(1, 0, "Newly given" if before.coef is None else "No longer given")
    if before.reference != now.reference:
        return Shift(1, 0, "A different comparison")
    (old, old_error), (new, new_error) = (
        (row.coef / (row.per or 1), (row.se or 0) / (row.per or 1)) for row in (before, now)
    )
    errors = abs(new - old) / max(old_error, new_error, 1e-300)
    was_clear, clear, flipped = is_clear(judged_by(before)[0]), is_clear(judged_by(now)[0]), old * new < 0
    if was_clear and clear and flipped:
        return Shift(3, errors, "Reversed")
    if was_clear != clear:
        return Shift(2, errors, ("Now clear" if clear else "No longer clear") + ", and the other way" * flipped)
    if errors < 0.5:
        return Shift(0, errors, "Much the same")
    if flipped:
        return Shift(0, errors, "The other way, but not clear")
    return Shift(0, errors, "Stronger" if abs(new) > abs(old) else "Weaker")


class ChangedEffect(NamedTuple):
    """One effect in both releases."""

    before: Row
    now: Row
    step: float | None
    texts: list[str]
    shift: Shift


def _effects(
    old: Report, new: Report, outcome: Variable, pairs: Iterable[tuple[Row, Row, Row]], where: str = ""
) -> list[Figure | Table | None]:
    """`where` marks the effects of stated regressions."""
    changed = []
    for before, now, row in pairs:
        step = step_of(new, row.feature) or step_of(old, row.feature) or row.step
        texts = [effect_text(each, outcome, step) for each in (before, now)]
        if row.get("site") is None and texts[0] != texts[1]:
            changed.append(ChangedEffect(before, now, step, texts, shift(before, now)))
    changed.sort(key=lambda each: each.shift, reverse=True)
    rows, drawn = [], []
    for each in changed[:MOST_LISTED]:
        row = each.now or each.before
        feature = new.features.get(row.feature) or old.features[row.feature]
        given = [side for side in (each.before, each.now) if side.coef is not None]
        comparison = "; now ".join(dict.fromkeys(contrast(side, feature, each.step) for side in given)) + _analysis(
            new, row
        )
        rows.append([Cell(feature.label, note=comparison), *map(stacked, each.texts), Cell(each.shift.name)])
        if each.shift.errors:
            drawn.append((f"{feature.label}, {comparison}", each))
    about = f"{words(outcome).effect}s for {outcome.label} {where}".strip()
    note = f"Clear means a {'p' if where else 'q'}-value under {LEVEL}. "
    note += "Much the same means a shift of less than half a standard error."
    note += f" These are the first {MOST_LISTED:,} of {len(changed):,}." if len(changed) > MOST_LISTED else ""
    columns = ["Feature", "Before (95% CI)", "Now (95% CI)", "Change"]
    table = Table(columns, rows, f"{about} that changed, the most telling first", note, [3], len(rows) > MOST_DRAWN)
    return [_figure(outcome, drawn[:MOST_DRAWN], about), table]


def _figure(outcome: Variable, drawn: list[tuple[str, ChangedEffect]], about: str) -> Figure | None:
    """`drawn` has each effect with its label."""
    if not drawn:
        return None
    series, marks = ["Before", "Now"], []
    for i, (label, each) in enumerate(drawn):
        for j, row in enumerate((each.before, each.now)):
            tip = f"{label}\n{series[j]}: {each.texts[j]}"
            marks.append(Mark(i, *per_step(row, outcome, each.step), tip=tip, series=j))
    chart = effect_chart(outcome, [label for label, _ in drawn], marks, series=series)
    table = Table(["Feature", *series], [[label, *each.texts] for label, each in drawn])
    return Figure(f"{about} that changed most", chart, "Bars are 95% intervals.", table, "changes")


def _sensitivity(old: Report, new: Report) -> Table:
    rows: list[tuple[float, list[Cell | str]]] = []
    for before, now, row in _paired(old.rows("sensitivity"), new.rows("sensitivity"), "outcome", "feature"):
        texts = [formats.percent(each.get(key), 1) for key in ("first_order", "total") for each in (before, now)]
        if texts[0::2] != texts[1::2]:
            size = abs((now.total or 0) - (before.total or 0))
            rows.append((size, [Cell(new.label(row.feature), note=_where(new, row)), *texts]))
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
    rows, pooled = report.rows("agreement").estimated, report.about.kind == "pooled"
    sites = rows["site"].tolist() if pooled else [None] * len(rows)
    others = (rows[key].tolist() for key in ("outcome", "model", "metric", "feature", "estimate"))
    places = defaultdict[tuple[Any, ...], Places](dict)
    for used, site, outcome, model, method, feature, rank in zip(
        rows["used" if pooled else "share"], sites, *others, strict=True
    ):
        if used:
            places[outcome, site, model if isinstance(model, str) else None, method][feature] = rank
    return places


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
