"""The forest plot, and the table of one feature's odds ratios or slopes."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.ranking import Mark
from reportgen.site.figures.intervals import effect_chart
from reportgen.site.findings.effects import (
    adjusted_effect,
    adjusted_for,
    contrast,
    effect_rows,
    effect_text,
    per_step,
    z_of,
)
from reportgen.site.findings.evidence import LEVELS_DIFFER, REPEATS, STEADY, Evidence, evidence
from reportgen.site.findings.verdicts import CLEAR_RULE
from reportgen.site.wording import marked_count, words

MOST_ROWS = 22
MOST_LEVELS = 3


def forest(report: Report, outcome: Variable) -> Figure | None:
    estimated = [each for each in evidence(report, outcome).values() if each.effect.coef is not None]
    shown = [(each, effect) for each in estimated[:MOST_ROWS] for effect in _strongest_levels(each)][:MOST_ROWS]
    if not shown:
        return None
    said, any_adjusted = words(outcome), bool(effect_rows(report, outcome, adjusted=True).estimated)
    series = ["Unadjusted", "Adjusted"] if any_adjusted else []
    labels, marks, beside = [], [], []
    rows: list[list[str | Cell]] = []
    for i, (item, effect) in enumerate(shown):
        feature, link = item.feature, report.href(item.feature.name)
        compared = contrast(effect, feature, item.step)
        labels.append(feature.label if item.yes_no else f"{feature.label}, {compared}")
        both = [effect, adjusted_effect(report, outcome, effect)] if any_adjusted else [effect]
        texts = [effect_text(row, outcome, item.step) for row in both]
        rows.append([Cell(feature.label, link), compared])
        for k, (row, text) in enumerate(zip(both, texts, strict=True)):
            rows[-1] += [text, formats.p_value(row.q_value)]
            if row:
                tip = f"{labels[-1]}\n{f'{series[k]}: ' if series else ''}{text}, {formats.p_value(row.q_value, 'q')}"
                marks.append(Mark(i, *per_step(row, outcome, item.step), tip=tip, series=k, link=link))
        beside.append(f"{texts[0]} unadjusted\n{texts[1]} adjusted" if any_adjusted else texts[0])

    chart = effect_chart(outcome, labels, marks, series=series, texts=beside)
    drawn = list(dict.fromkeys(item for item, _ in shown))
    title = f"{drawn[0].feature.label} has the clearest association" if drawn[0].clear else "No association is clear"
    title += f" (the top {len(drawn)} of {len(report.features):,} features)" if len(drawn) < len(estimated) else ""
    figures = [f"{said.effect} (95% CI)", "q"]
    if any_adjusted:
        figures = [f"Unadjusted {said.effect.lower()} (95% CI)", "Unadjusted q", "Adjusted (95% CI)", "Adjusted q"]
    table = Table(["Feature", "Comparison", *figures], rows, text=[1], note=CLEAR_RULE)
    return Figure(title, chart, _guide(report, outcome, drawn, any_adjusted), table, said.effects_table)


def _guide(report: Report, outcome: Variable, drawn: list[Evidence], adjusted: bool) -> str:
    def naming(sentence: str, items: list[Evidence]) -> str:
        return sentence.format(formats.listed([each.feature.label for each in items], 5)) if items else ""

    return formats.sentences(
        f"Dots right of the dashed line go with higher {words(outcome).compared}; bars are 95% intervals.",
        any(each.step for each in drawn)
        and "A number is compared over the step beside its name: the author’s, or about its interquartile range.",
        adjusted and adjusted_for(report, outcome),
        any(each.repeats for each in drawn) and REPEATS,
        naming("For {} the curve turns, so one figure is a poor guide.", [each for each in drawn if each.turns]),
        naming(
            "For {} it is the curve that is clear, and not this figure.",
            [each for each in drawn if each.by_curve and each.shape in STEADY],
        ),
        naming(
            "For {} the levels clearly differ, though none does from the reference.",
            [each for each in drawn if each.shape == LEVELS_DIFFER],
        ),
        naming(
            "Among so many features, the unadjusted results for {} could be chance.",
            [each for each in drawn if each.by_chance],
        ),
    )


def _strongest_levels(item: Evidence) -> list[Row]:
    return sorted((row for row in item.effects if row.coef is not None), key=lambda row: -z_of(row))[:MOST_LEVELS]


def effects_table(report: Report, item: Evidence) -> Table | None:
    """Over the feature's step, and also per unit."""
    feature, outcome = item.feature, item.outcome
    every = list(effect_rows(report, outcome, feature=feature.name))
    if all(effect.coef is None for effect in every):
        return None
    any_adjusted = any(effect.adjusted for effect in every)
    rows: list[list[str | Cell]] = []
    for effect in every:
        for step in dict.fromkeys([item.step, 1.0] if item.step else [None]):
            compared = contrast(effect, feature, step) or feature.label
            compared = formats.capital(compared) if feature.kind == "number" else compared
            compared += (", adjusted" if effect.adjusted else ", unadjusted") if any_adjusted else ""
            people = marked_count(effect)
            tests = [formats.p_value(effect.p_value), formats.p_value(effect.q_value), people]
            rows.append([compared, stacked(effect_text(effect, outcome, step)), *tests])
    note = formats.sentences(
        item.turns and "The curve turns, so one number describes it poorly.",
        adjusted_for(report, outcome),
        *dict.fromkeys(effect.note for effect in every),
        CLEAR_RULE,
    )
    return Table(["Comparison", f"{words(outcome).effect} (95% CI)", "p", "q", "n"], rows, note=note)
