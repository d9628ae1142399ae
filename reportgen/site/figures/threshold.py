"""What flagging everyone above a predicted risk would do, at a threshold that the reader moves."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Custom, Table
from reportgen.site.figures.performance import by_model
from reportgen.site.findings.models import kind_of
from reportgen.site.wording import marked_count, words

MEANINGS = {
    "sensitivity": ("Sensitivity", "of events would be caught (sensitivity)"),
    "specificity": ("Specificity", "of the rest would be cleared (specificity)"),
    "ppv": ("Positive predictive value", "of the flagged would have the event (PPV)"),
    "npv": ("Negative predictive value", "of the cleared would not (NPV)"),
}
PER = 1000


def threshold(report: Report, outcome: Variable, model: str) -> Custom | None:
    rows = by_model(report, outcome, "performance_thresholds").get(model)
    if rows is None or report.about.kind == "factorial" or not ((rows["flagged"] > 0) & (rows["flagged"] < 1)).any():
        return None
    total, whose = _counted_among(report, outcome, rows.first)
    percents = formats.numbers((100 * rows["x"]).tolist())
    cells = [
        [
            f"{percent}%",
            formats.count(row.flagged * total),
            formats.percent(row.flagged),
            *(formats.percent(row.get(key)) for key in MEANINGS),
        ]
        for percent, row in zip(percents, rows, strict=True)
    ]
    columns = ["Threshold", f"Flagged, {whose}", "Share flagged", *(name for name, _ in MEANINGS.values())]
    meanings = [f"{whose} would be flagged", "of all would be flagged", *(text for _, text in MEANINGS.values())]
    start = int(np.nanargmax(rows["sensitivity"] + rows["specificity"]))
    risk = words(outcome).observed.name + (" (recalibrated)" if kind_of(report, model) == "score" else "")
    values = {
        "risk": risk,
        "start": start,
        "meanings": meanings,
        "percents": [text.replace("−", "-") for text in percents],
    }
    caption = f"Who is flagged at each threshold of predicted {risk}"
    return Custom("threshold.html", values, [Table(columns, cells, caption)])


def _counted_among(report: Report, outcome: Variable, row: Row) -> tuple[float, str]:
    """The shares are of rows, weighted if the study is, so they give a count of people only where each is one."""
    totals = report.totals(outcome)
    one_row_each = totals.n == totals.rows
    if one_row_each and row.n and not report.weights:
        return row.n, f"of {marked_count(row)} people"
    return PER, f"per {formats.count(PER)} {'people' if one_row_each else 'rows'}"
