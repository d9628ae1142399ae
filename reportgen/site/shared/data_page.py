"""What was read, what was left out, and what the data look like."""

from __future__ import annotations

from collections.abc import Sequence

from reportgen.results.report import Report, Variable
from reportgen.results.stages import ANALYSED
from reportgen.site import formats
from reportgen.site.blocks import Figure, Findings, Page, Section, Table, Text
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.baseline import baseline_table
from reportgen.site.figures.cohort_flow import cohort_flow
from reportgen.site.figures.correlations import correlations, near_duplicates
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import per_outcome
from reportgen.site.question.table_one import other_characteristics
from reportgen.site.wording import marked, marked_count, value_text, words

MOST_BARS = 20
ROLES = {
    "outcome": "Outcome",
    "cluster": "Groups the rows",
    "weights": "Weights the rows",
    "id": "Id, never published",
    "split": "Marks the test rows",
}


def data_page(report: Report, design: Sequence[Section] = ()) -> Page:
    """`design` is what a kind of study adds after the count of rows."""
    notices = Findings([Finding("", text) for text in report.about.notices], "cautions", "Noticed while reading")
    data_format = Text(f"Format: {report.about.data_format}.") if report.about.data_format else None
    baseline = per_outcome(report, lambda outcome: [baseline_table(report, outcome)])
    sections = [
        Section("Rows", [cohort_flow(report), _outcomes(report), notices]),
        *design,
        # A study with an exposure opens on its own Table 1.
        Section("Baseline table", baseline, paper="supplement" if report.study.get("exposure") else "cohort"),
        Section("By exposure", per_outcome(report, lambda outcome: [other_characteristics(report, outcome)])),
        Section("Missing values", per_outcome(report, lambda outcome: [_missingness(report, outcome)])),
        Section("Correlations", [correlations(report), near_duplicates(report)]),
        Section("Columns", [data_format, _left_out(report), _columns(report)], paper="none"),
    ]
    return Page("data.html", "Data", sections, contents=True)


def _outcomes(report: Report) -> Table:
    analysed = report.rows("rows", step=ANALYSED).first.n
    rows = []
    for outcome in report.outcomes.values():
        row, said = report.totals(outcome), words(outcome)
        read_as = f"{said.kind}; the event is {row.event}" if row.event else said.kind
        without = None if None in (row.rows, analysed) else analysed - row.rows
        overall = f"{formats.capital(said.summary)} {marked(row, value_text(said.observed, row.estimate, 1))}"
        rows.append([outcome.label, read_as, marked_count(row, "rows"), marked(row, formats.count(without)), overall])
    return Table(
        ["Outcome", "Read as", "Recorded", "Not recorded", "Overall"], rows, "How each outcome was read", text=[1]
    )


def _missingness(report: Report, outcome: Variable) -> Figure | None:
    summary, everyone = report.rows("summary", outcome=outcome.name), report.totals(outcome).n
    counts = {name: n for name, n in zip(summary["feature"], summary["missing"].tolist(), strict=True) if n > 0}
    names = sorted(counts, key=lambda name: -counts[name])[:MOST_BARS]
    if not names:
        return None
    labels, texts = [report.label(name) for name in names], [formats.percent(counts[name] / everyone) for name in names]
    marks = [
        Mark(i, counts[name] / everyone, start=0, tip=f"{labels[i]}: {texts[i]}", link=report.href(name))
        for i, name in enumerate(names)
    ]
    missing = [
        marked_count(report.rows("summary", outcome=outcome.name, feature=name).first, "missing") for name in names
    ]
    rows = [list(row) for row in zip(labels, missing, texts, strict=True)]
    guide = formats.sentences(
        "A missing value leaves a row out of that feature’s own statistics only. Models use every row.",
        report.weights and "These shares are of the people studied, unweighted.",
        len(names) < len(counts) and f"These are the top {len(names)} of {len(counts):,} features with gaps.",
    )
    return Figure(
        f"{labels[0]} is missing most often ({texts[0]})",
        ranking(labels, marks, "Share without a value", percent=True, texts=texts, domain=[0, 1]),
        guide,
        Table(["Feature", "Missing", "Share"], rows),
        "summary",
    )


def _left_out(report: Report) -> Table:
    rows = [[row.feature, row.note or ""] for row in report.rows("columns", role="left_out")]
    return Table(["Column", "Reason"], rows, "Columns left out", text=[1], searchable=len(rows) > 30)


def _columns(report: Report) -> Table:
    roles = ROLES | {"feature": report.noun.capitalize()}
    rows = [[row.feature, row.read_as or "", roles[row.role]] for row in report.rows("columns") if row.role in roles]
    return Table(
        ["Column", "Read as", "Used as"], rows, "How each column was read", text=[1, 2], searchable=len(rows) > 30
    )
