"""How well the models predict, in numbers."""

from __future__ import annotations

import math

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.axes import span
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.findings import verdicts
from reportgen.site.findings.models import metric_name, quality, quality_text, ranked_models
from reportgen.site.panels import Blocks
from reportgen.site.wording import words

GUESSING = "Guessing is giving all the tested rows their own average."
METRIC_MEANINGS = {
    "mse": "Lower errors are better.",
    "observed_expected": "Observed / expected is above 1 where the predictions are too low on average.",
    "brier": "Log loss and the Brier score measure error in the predictions: lower is better.",
    "calibration_slope": "A calibration slope of 1 and intercept of 0 mean that predictions can be taken at face "
    "value; a slope under 1 means that they are too extreme.",
}


def score_terms(report: Report, outcome: Variable) -> str:
    said, metrics = words(outcome), report.rows("performance", outcome=outcome.name)["metric"]
    return formats.sentences(said.score.meaning, said.scores_caveat, *dict.fromkeys(map(METRIC_MEANINGS.get, metrics)))


def by_model(report: Report, outcome: Variable, table: str) -> dict[str, Rows]:
    scored = {model: report.rows(table, outcome=outcome.name, model=model) for model in report.models_of(outcome)}
    column = "sensitivity" if table == "performance_thresholds" else "estimate"
    return {model: given for model, rows in scored.items() if (given := rows.where(~np.isnan(rows[column])))}


def scores(report: Report, outcome: Variable) -> Blocks:
    scored = by_model(report, outcome, "performance")
    if not scored:
        return []
    models = [model for model in ranked_models(report, outcome) if model in scored]
    metrics = list(dict.fromkeys(metric for rows in scored.values() for metric in rows["metric"]))
    rows: list[list[str | Cell]] = []
    for model in models:
        by_metric = {row.metric: _score(outcome, row) for row in scored[model]}
        rows.append(
            [report.model_label(model), *(stacked(by_metric.get(metric, formats.ABSENT)) for metric in metrics)]
        )
    guesses = {row.metric: row.chance for row in scored[models[0]] if not row.metric.startswith("calib")}
    rows.append(["Guessing", *(formats.number(guesses.get(metric)) for metric in metrics)])
    about = report.rows("models", outcome=outcome.name, model=models[0]).first
    score = words(outcome).score
    names = [score.name if metric == score.metric else metric_name(metric) for metric in metrics]
    terms = score_terms(report, outcome)
    note = f"From {about.validation}, with 95% intervals. {GUESSING} {terms}"
    table = Table(["Model", *names], rows, f"Scores for predicting {outcome.label}", note)
    return [_comparison(report, outcome, models) if len(models) > 1 else None, table]


def _score(outcome: Variable, row: Row) -> str:
    decimals = 3 if words(outcome).observed.percent else None
    return formats.interval(row.estimate, row.ci_low, row.ci_high, 2 if row.metric.startswith("calib") else decimals)


def _comparison(report: Report, outcome: Variable, models: list[str]) -> Figure:
    models = sorted(models, key=lambda model: -(quality(report, outcome, model).estimate or -math.inf))
    scored = [quality(report, outcome, model) for model in models]
    labels = [report.model_label(model) for model in models]
    texts, name = [quality_text(row) for row in scored], words(outcome).score.name
    marks = [Mark(i, row.estimate, row.ci_low, row.ci_high, f"{labels[i]}: {texts[i]}") for i, row in enumerate(scored)]
    close = not verdicts.better(scored[0], scored[1])
    chance = words(outcome).score.chance
    domain = [max(span([chance], [row.ci_low for row in scored], pad=0.1)[0] - 0.01, -1), 1.0]
    return Figure(
        f"{labels[0]} has the highest {name}" + (f", but its interval overlaps that of {labels[1]}" if close else ""),
        ranking(labels, marks, name, reference=chance, texts=texts, domain=domain),
        "Further right is better, and the dashed line is guessing. Bars are 95% intervals.",
        Table(["Model", f"{name} (95% CI)"], list(zip(labels, texts, strict=True))),
        "performance",
    )
