"""Sobol bars, and heat maps of the strongest pairs."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table, Text
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.charts.surface import surface
from reportgen.site.factorial.axis import outcome_title
from reportgen.site.findings.factor_effects import (
    companions,
    companions_label,
    index_ends,
    index_rows,
    index_text,
    level_text,
    share_text,
)
from reportgen.site.panels import Blocks, pair
from reportgen.site.wording import column_texts, words

MOST_BARS, MOST_PAIRS = 20, 10
SERIES = ["Alone", "With interactions"]
NOTABLE_PAIR = 0.005
VISIBLE_INTERVAL = 0.02


def sobol_bars(report: Report, outcome: Variable) -> Figure | Text | None:
    rows = list(index_rows(report, "sensitivity", outcome).largest(MOST_BARS, "total"))
    whole = index_rows(report, "sensitivity_variance", outcome).first
    if not rows:
        return Text(whole.note, "note") if whole.note else None
    labels, marks, table = [companions_label(report, row.feature) for row in rows], [], []
    # A bar would hide half of its interval, so indices that have a visible one are dots.
    uncertain = any(np.ptp(index_ends(row, "total")) >= VISIBLE_INTERVAL for row in rows)
    for i, row in enumerate(rows):
        table.append([labels[i], index_text(row, "first_order"), index_text(row, "total")])
        for series, index in enumerate(("first_order", "total")):
            tip, ends = f"{labels[i]}\n{SERIES[series]}: {index_text(row, index)}", index_ends(row, index)
            start = None if uncertain else 0
            marks.append(Mark(i, row[index], *ends, tip, series, start, report.href(row.feature)))
    texts = [f"{share_text(row.first_order)} / {share_text(row.total)}" for row in rows]
    for label, share in (("Simulation noise", whole.noise), ("Not explained by the surrogate", whole.unexplained)):
        if share is not None:
            marks.append(Mark(len(labels), share, tip=f"{label}: {share_text(share)}", start=0))
            labels.append(label)
            texts.append(share_text(share))
            table.append([label, share_text(share), ""])
    guide = formats.sentences(
        "Sobol indices. “Alone” is the share of the variance that a factor accounts for by itself. “With interactions” "
        "adds all that it does together with others, so these overlap and need not add up to 100%.",
        whole.note or "They are for this grid, with levels weighted equally.",
        uncertain and "Lines are 95% intervals.",
        whole.noise is not None and "Noise between replicates has been taken out.",
    )
    several = len(companions(report)[rows[0].feature]) > 1
    title = f"{labels[0]} {'matter' if several else 'matters'} most for {outcome.label}"
    if len(rows) > 1 and index_ends(rows[0], "total")[0] <= rows[1].total:
        title = f"How much each factor matters for {outcome.label}"
    if index_ends(rows[0], "total")[1] < 0.01:
        title = f"No factor accounts for much of {outcome.label}"
    axis = "Share of the variance" + (", estimated with the surrogate" if whole.source == "surrogate" else "")
    reach = max(mark.high or mark.estimate or 0 for mark in marks)
    chart = ranking(
        labels, marks, axis, series=SERIES, texts=texts, percent=True, domain=[0, min(1.05 * reach, 1) or 1]
    )
    return Figure(title, chart, guide, Table(["Factor", *SERIES], table), "sensitivity")


def pairs(report: Report, outcome: Variable) -> Blocks:
    strongest = index_rows(report, "sensitivity_pairs", outcome).largest(MOST_PAIRS)
    notable = [row for row in strongest if row.estimate >= NOTABLE_PAIR and index_ends(row, "estimate")[0] > 0]
    if not notable:
        most = max((index_ends(row, "estimate")[1] for row in strongest), default=None)
        bound = f"None adds more than {share_text(max(most or 0, NOTABLE_PAIR))} to the variance."
        return [] if most is None else [Text(f"No pair of factors clearly acts together. {bound}")]
    maps = [each for row in notable if (each := _heat_map(report, outcome, row))]
    rows = [
        [companions_label(report, row.feature), companions_label(report, row.other), index_text(row, "estimate")]
        for row in notable
    ]
    note = "The share of the variance that two factors account for together, beyond what each does alone."
    note += " Estimated with the surrogate." if notable[0].source == "surrogate" else ""
    table = Table(["Factor", "Other factor", "Share"], rows, f"The strongest pairs for {outcome.label}", note, [1])
    return [pair(*maps), table if len(rows) > len(maps) else None]


def _heat_map(report: Report, outcome: Variable, joint: Row) -> Figure | None:
    rows = index_rows(report, "sensitivity_surface", outcome)
    if not rows or not (rows := rows.where((rows["feature"] == joint.feature) & (rows["other"] == joint.other))):
        return None
    sides = []
    for side in ("feature", "other"):
        factor, group = report.features[joint[side]], companions(report)[joint[side]]
        _, first, at = np.unique(rows[f"{side}_step"], return_index=True, return_inverse=True)
        labels = [level_text(factor, text) for text in rows[f"{side}_level"][first]]
        title = " / ".join(map(report.label, group)) if " / " in labels[0] else factor.title
        sides.append((title, labels, at))
    (x_title, across, x), (y_title, down, y) = sorted(sides, key=lambda side: max(map(len, side[1])) * len(side[1]))
    texts = column_texts(words(outcome).observed, rows["estimate"].tolist())
    table = [[across[i], down[j], text] for i, j, text in zip(x, y, texts, strict=True)]
    tips = [f"{x_title}: {a}\n{y_title}: {b}\nMean: {text}" for a, b, text in table]
    cells: Columns = {"x": x, "y": len(down) - 1 - y, "value": rows["estimate"], "tip": tips}
    estimated = ", by the surrogate" if joint.source == "surrogate" else ""
    return Figure(
        f"{report.label(joint.feature)} and {report.label(joint.other)} act together "
        f"({share_text(joint.estimate)} of the variance{estimated})",
        surface(
            across, down[::-1], cells, x_title, y_title, outcome_title(outcome), percent=words(outcome).observed.percent
        ),
        "The mean of the runs at each pair of levels. A cross marks a pair with no value.",
        Table([x_title, y_title, "Mean"], table),
        "sensitivity_surface",
    )
