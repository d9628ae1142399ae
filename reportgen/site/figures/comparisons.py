"""Models against each other, and one model in each group."""

from __future__ import annotations

from itertools import combinations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, Text, stacked
from reportgen.site.figures.intervals import score_chart, score_table
from reportgen.site.figures.performance import RECALIBRATED, score_name, score_text
from reportgen.site.findings.comparisons import (
    PAIRED,
    by_score,
    comparison_finding,
    difference,
    group_label,
    groups_finding,
    is_better,
    score_difference_text,
)
from reportgen.site.findings.models import kind_of, quality, quality_text
from reportgen.site.panels import Blocks
from reportgen.site.wording import marked, marked_count, words

MOST_PAIRS = 10
"""Past this many, each model is set against the highest alone. The download has them all."""
IN_A_GROUP = ("observed_expected", "calibration_slope", "calibration_intercept", "mae")


def paired_differences(report: Report, outcome: Variable) -> Blocks:
    models, name = by_score(report, outcome), words(outcome).score.name
    pairs = list(combinations(models, 2))
    pairs = pairs if len(pairs) <= MOST_PAIRS else pairs[: len(models) - 1]
    rows = [row for pair in pairs if (row := difference(report, outcome, *pair)).estimate is not None]
    if not rows:
        return []

    def verdict(row: Row) -> str:
        for one, other in ((row.model, row.other), (row.other, row.model)):
            if is_better(report, outcome, one, other):
                return report.model_label(one)
        return ""

    labels = [f"{report.model_label(row.model)} − {report.model_label(row.other)}" for row in rows]
    texts, winners = [score_difference_text(row) for row in rows], [verdict(row) for row in rows]
    cells: list[list[str | Cell]] = [
        [label, stacked(text), formats.p_value(row.p_value), marked_count(row), winner or "Not clear"]
        for label, text, row, winner in zip(labels, texts, rows, winners, strict=True)
    ]
    note = f"{PAIRED} No allowance is made for the number of pairs."
    table = Table(["Pair", f"Difference in {name} (95% CI)", "p", "Tested on", "Better"], cells, note=note, text=[4])
    clear = sum(map(bool, winners))
    title = f"{clear} of {formats.counted(len(rows), 'pair')} of models clearly {'differs' if clear == 1 else 'differ'}"
    title = f"{title} in {name}" if clear else f"No two models clearly differ in {name}"
    chart = score_chart(labels, rows, texts, f"Difference in {name}", reference=0)
    guide = "The first of a pair is better where its bar lies wholly right of the dashed line. Bars are 95% intervals."
    finding = comparison_finding(report, outcome)
    return [Text(finding.text) if finding else None, Figure(title, chart, guide, table, "performance_pairs")]


def in_each_group(report: Report, outcome: Variable, model: str) -> Blocks:
    about, said = {"outcome": outcome.name, "model": model}, words(outcome).score
    groups = list(report.rows("performance_subgroups", metric=said.metric, **about))
    if not groups:
        return []
    every = report.rows("performance_subgroups", **about)
    scores = {(row.subgroup, row.subgroup_level, row.metric): row for row in every}
    metrics = [said.metric, *(metric for metric in IN_A_GROUP if metric in every["metric"])]
    counts = {"Tested on": "n"} | ({"Events": "events"} if any(row.events is not None for row in groups) else {})
    labels = [group_label(report, row) for row in groups]
    cells: list[list[str | Cell]] = [
        [
            Cell(label, note=None if row.status == "exact" else row.status),
            *(marked(row, formats.count(row[count])) for count in counts.values()),
            *(stacked(score_text(outcome, scores[row.subgroup, row.subgroup_level, metric])) for metric in metrics),
        ]
        for label, row in zip(labels, groups, strict=True)
    ]
    note = formats.sentences(
        "With 95% intervals.",
        "observed_expected" in metrics and "Observed / expected is above 1 where the predictions are too low.",
        kind_of(report, model) == "score" and RECALIBRATED,
        *dict.fromkeys(row.note for row in groups),
    )
    columns = ["Group", *counts, *(score_name(outcome, metric) for metric in metrics)]
    table = Table(columns, cells, f"{report.model_label(model)}, in each group", note)
    if not (finding := groups_finding(report, outcome, model)):
        return [table]
    texts = [quality_text(row) for row in groups]
    lowest = min((row for row in groups if row.estimate is not None), key=lambda row: row.estimate)
    overall = quality(report, outcome, model)
    figure = Figure(
        f"{said.name} is lowest for {group_label(report, lowest)}",
        score_chart(labels, groups, texts, said.name, reference=overall.estimate),
        f"The dashed line is its {said.phrase} in all the tested rows. Bars are 95% intervals.",
        score_table("Group", labels, texts, said.name),
        "performance_subgroups",
    )
    return [Text(finding.text), figure, table]
