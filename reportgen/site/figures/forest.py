"""The forest plot, and the table of one feature's odds ratios or slopes."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.axes import span
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.findings.evidence import (
    Q_VALUE,
    Evidence,
    adjusted_for,
    contrast,
    effect_name,
    effect_rows,
    effect_text,
    effects_table,
    evidence,
    per_iqr,
    without_twins,
    z_of,
)
from reportgen.site.wording import effect_title, words

MOST_ROWS = 22
MOST_LEVELS = 3


def forest(report: Report, outcome: Variable) -> Figure | None:
    estimated = [each for each in evidence(report, outcome).values() if each.effect.estimate is not None]
    estimated.sort(key=lambda each: -z_of(each.effect))
    thinned = without_twins(estimated) if len(estimated) > MOST_ROWS else estimated
    shown = [(each, effect) for each in thinned[:MOST_ROWS] for effect in _strongest_levels(each)][:MOST_ROWS]
    if not shown:
        return None
    labels, marks = [], []
    rows: list[list[str | Cell]] = []
    for i, (found, effect) in enumerate(shown):
        feature, link = found.feature, report.href(found.feature.name)
        step = contrast(effect, feature, by_iqr=True)
        labels.append(feature.label if feature.kind == "number" or found.yes_no else f"{feature.label}: {step}")
        adjusted = effect_rows(report, outcome, feature=feature.name, adjusted=True).estimated
        both = [effect, *(row for row in adjusted if row.level == effect.level)]
        texts = [effect_text(row, outcome, by_iqr=True) for row in both]
        for series, (row, text) in enumerate(zip(both, texts, strict=True)):
            tip = f"{feature.label}, {step}\n{'Adjusted: ' if series else ''}{text}"
            marks.append(Mark(i, *per_iqr(row, outcome), tip=tip, series=series, link=link))
        crude_text, adjusted_text = [*texts, formats.ABSENT][:2]
        rows.append([Cell(feature.label, link), step, crude_text, adjusted_text, formats.p_value(effect.q_value)])

    any_adjusted = any(mark.series for mark in marks)
    chart = ranking(
        labels,
        marks,
        effect_title(outcome),
        log=words(outcome).ratio,
        reference=words(outcome).no_effect,
        series=["Unadjusted", "Adjusted"] if any_adjusted else [],
        texts=[str(row[2]) for row in rows],
        domain=effect_domain(marks, words(outcome).ratio),
    )
    guide = _guide(report, outcome, estimated, any_adjusted, len(thinned) < len(estimated))
    if doubtful := list(dict.fromkeys(each.feature.label for each, _ in shown if each.by_chance)):
        guide += f" Among so many features, the results for {formats.listed(doubtful, 5)} could be chance."
    first = shown[0][0]
    title = f"{first.feature.label} has the clearest association" if first.clear else "No association stands out"
    count = len({each.feature.name for each, _ in shown})
    title += f" (the top {count} of {len(report.features):,} features)" if count < len(estimated) else ""
    return Figure(title, chart, guide, _table(outcome, rows, any_adjusted), effects_table(outcome))


def _table(outcome: Variable, rows: list[list[str | Cell]], adjusted: bool) -> Table:
    columns = ["Feature", "Comparison", f"{effect_name(outcome)} (95% CI)", "Adjusted (95% CI)", "q-value"]
    keep = [0, 1, 2, 3, 4] if adjusted else [0, 1, 2, 4]
    return Table([columns[i] for i in keep], [[row[i] for i in keep] for row in rows], text=[1], note=Q_VALUE)


def _guide(report: Report, outcome: Variable, estimated: list[Evidence], adjusted: bool, thinned: bool) -> str:
    return formats.sentences(
        f"Dots right of the dashed line go with higher {words(outcome).compared}; bars are 95% intervals.",
        any(each.feature.kind == "number" for each in estimated)
        and "Numbers are compared over their interquartile range (a typical high value against a typical low one), "
        "so they can differ from the figures per unit elsewhere.",
        adjusted and adjusted_for(report, outcome),
        thinned and "Near-duplicates are shown once.",
        any(each.turns for each in estimated) and "A feature whose curve turns can sit near the line, or be absent.",
    )


def effect_domain(marks: list[Mark], log: bool) -> list[float]:
    """Wide enough for the estimates and most intervals. One wild interval ends in an arrow, and squashes nothing."""
    values = np.array([[mark.estimate, mark.low, mark.high] for mark in marks], dtype=float)
    values = np.log(np.clip(values, 1e-3, 1e3)) if log else values
    reach = np.nanmax(abs(values[:, 0]), initial=0) + 2 * np.nanmedian(np.nan_to_num(values[:, 2] - values[:, 1]))
    low, high = span(np.clip(values, -reach, reach), [0.0, -0.04 * reach, 0.04 * reach])
    return [float(np.exp(low)), float(np.exp(high))] if log else [low, high]


def _strongest_levels(found: Evidence) -> list[Row]:
    return sorted((row for row in found.effects if row.estimate is not None), key=lambda row: -z_of(row))[:MOST_LEVELS]


def effects(report: Report, found: Evidence) -> Table | None:
    feature, outcome = found.feature, found.outcome
    every = list(effect_rows(report, outcome, feature=feature.name))
    if all(effect.estimate is None for effect in every):
        return None
    rows: list[list[str | Cell]] = []
    for effect in every:
        for by_iqr in (False, True) if effect.iqr and effect.iqr != effect.per else (False,):
            step = contrast(effect, feature, by_iqr) + (" (interquartile range)" if by_iqr else "")
            step = (step.capitalize()[0] + step[1:] if feature.kind == "number" else step) or feature.label
            tests = [formats.p_value(effect.p_value), formats.p_value(effect.q_value), formats.count(effect.n)]
            estimate = stacked(effect_text(effect, outcome, by_iqr))
            rows.append([f"{step}, adjusted" if effect.adjusted else step, estimate, *tests])
    note = formats.sentences(
        found.turns and "The curve turns, so one number describes it poorly.",
        adjusted_for(report, outcome),
        *dict.fromkeys(effect.note for effect in every),
        Q_VALUE,
    )
    columns = ["Comparison", f"{effect_name(outcome)} (95% CI)", "p", "q", "n"]
    return Table(columns, rows, note=note)
