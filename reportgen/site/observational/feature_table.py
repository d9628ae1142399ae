"""Every feature in one table."""

from __future__ import annotations

from itertools import compress

import numpy as np

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Page, Section, Table
from reportgen.site.figures.ranks import meanings, rank_cell, ranks
from reportgen.site.figures.risk import outcome_domain
from reportgen.site.findings.effects import contrast, effect_rows, effect_text, per_step
from reportgen.site.findings.evidence import REPEATS, Evidence, effects_ran, evidence
from reportgen.site.findings.models import best_model
from reportgen.site.findings.rankings import ranking_name
from reportgen.site.findings.verdicts import CLEAR_RULE
from reportgen.site.panels import per_outcome
from reportgen.site.wording import WITHHELD, words

SPARKS = "The small curves show the outcome from low values to high, all on one scale."


def features_page(report: Report) -> Page:
    ranked = effects_ran(report, report.first_outcome)
    subtitle = formats.counted(len(report.features), "feature") + (
        ", the most clearly associated first." if ranked else "."
    )
    if len(report.paged) < len(report.features):
        subtitle += f" The {len(report.paged):,} highest ranked have a page of their own."
    tables = per_outcome(report, lambda outcome: [_table(report, outcome)])
    return Page("features.html", "Features", [Section("", tables)], subtitle)


def _table(report: Report, outcome: Variable) -> Table:
    model, ranked = best_model(report, outcome), ranks(report, outcome)
    methods = [method for method in ("permutation", "shap") if (model, method) in ranked]
    unmeasured = _unmeasured(report, outcome)
    first = outcome.name == report.first_outcome.name
    rows = [
        [
            *_described(report, each, anchored=first),
            unmeasured.get(name, formats.ABSENT),
            *(rank_cell(ranked[model, method].get(name)) for method in methods),
        ]
        for name, each in evidence(report, outcome).items()
    ]
    columns = ["Feature", "Pattern", f"{words(outcome).effect} (95% CI)", "q", "Missing"]
    columns += [ranking_name(report, method) for method in methods]
    # A column is left out if its method was skipped.
    tested = bool(effect_rows(report, outcome))
    kept = [True, effects_ran(report, outcome), tested, tested, bool(unmeasured), *(True for _ in methods)]
    note = formats.sentences(
        tested and f"Figures are unadjusted. {CLEAR_RULE}",
        any(each.repeats for each in evidence(report, outcome).values()) and REPEATS,
        methods and model and f"Ranks are those of {report.model_phrase(model)}. {meanings(report, methods)}",
    )
    groups = [("", sum(kept) - len(methods)), ("Rank", len(methods))] if methods else []
    shown = [list(compress(row, kept)) for row in rows]
    text_columns = [1] if kept[1] else []
    return Table(
        list(compress(columns, kept)),
        shown,
        f"Each feature’s association with {outcome.label}",
        note,
        text=text_columns,
        searchable=True,
        groups=groups,
        style="features",
        sparks=SPARKS if kept[1] and report.rows("risk_curves") else "",
    )


def _described(report: Report, item: Evidence, anchored: bool) -> list[Cell | str]:
    """A feature's name, pattern, effect and q-value. Links to one without a page lead to its `anchored` row."""
    feature, effect = item.feature, item.effect
    note = feature.name if feature.also else None
    cells: list[Cell | str]
    if feature.name in report.paged:
        cells = [
            Cell(feature.label, report.href(feature.name), note=note),
            Cell("", spark=_spark(report, item), note=item.pattern),
        ]
    else:
        cells = [Cell(feature.label, note=note, anchor=f"f-{feature.slug}" if anchored else None), item.pattern]
    if (size := per_step(effect, item.outcome, item.step)[0]) is not None:
        text = effect_text(effect, item.outcome, item.step)
        cells.append(Cell(text, sort=size, note=contrast(effect, feature, item.step)))
    else:
        cells.append(WITHHELD if item.withheld else formats.ABSENT)
    if item.by_curve or item.overruled:
        return [*cells, Cell(formats.p_value(item.curve_q), note=f"of {item.curve_name}")]
    return [*cells, formats.p_value(effect.q_value)]


def _unmeasured(report: Report, outcome: Variable) -> dict[str, str]:
    rows, everyone = report.rows("summary", outcome=outcome.name), report.totals(outcome).n
    return {
        name: formats.percent(n / everyone) for name, n in zip(rows["feature"], rows["missing"].tolist(), strict=True)
    }


def _spark(report: Report, item: Evidence) -> str:
    rows = report.rows("risk_curves", outcome=item.outcome.name, feature=item.feature.name, unmeasured=False)
    values = rows.estimated["estimate"]
    if len(values) < 2:
        return "M0 0"
    numeric = item.feature.kind == "number"
    low, high = outcome_domain(report, item.outcome)
    heights = 19 - 18 * np.clip((values - low) / (high - low), 0, 1)
    left, width = (2, 60) if numeric else (12, 28)
    points = [f"{left + width * i / (len(values) - 1):.0f} {y:.1f}" for i, y in enumerate(heights.tolist())]
    return "M" + "L".join(points) if numeric else "".join(f"M{point}V20" for point in points)
