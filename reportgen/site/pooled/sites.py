"""A pooled study's pages on performance by site, and on how far sites and methods agree."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Page, Section, Table, Text, stacked
from reportgen.site.charts.surface import surface
from reportgen.site.figures.intervals import ABOVE_GUESSING, score_chart, score_table
from reportgen.site.figures.performance import score_terms
from reportgen.site.figures.ranks import MOST_ROWS, meanings, rank_cell
from reportgen.site.findings.models import metric_name, quality_text
from reportgen.site.findings.rankings import ranking_name
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.pooled.effects import NEW_SITE, POOLED
from reportgen.site.pooled.findings import at_new_site, scores
from reportgen.site.wording import estimate_text, words

MOST_COLUMNS = 8
RHO = "Agreement is the correlation of two rankings: 1 is the same order, and 0 is no relation."


def performance_page(report: Report) -> Page:
    def blocks(outcome: Variable) -> Blocks:
        rows = list(scores(report, outcome))
        if not rows:
            return []
        absent = set(report.rows("sites", outcome=outcome.name)["site"]) - {row.site for row in rows}
        note = f"No tested model of its own at {formats.listed(sorted(absent), len(absent))}." if absent else ""
        return [_scores(outcome, rows), Text(note, "note"), _metrics(report, outcome)]

    intro = "Each site tested its models or scores on its own people. That does not show how they would do at another."
    return Page("performance.html", "Performance by site", [Section("", per_outcome(report, blocks), intro)])


def _scores(outcome: Variable, rows: list[Row]) -> Figure:
    several, score = len({row.model for row in rows}) > 1 or rows[0].kind == "score", words(outcome).score
    lines = [(row.site or POOLED, row) for row in rows]
    lines += [(NEW_SITE, row) for row in map(at_new_site, rows) if row]
    labels = [f"{name}: {_model(row)}" if several and row.model else name for name, row in lines]
    texts = [quality_text(row) for _, row in lines]
    ends = [formats.fixed(pick(row.estimate for row in rows), 2) for pick in (min, max)]
    guide = formats.sentences(
        ABOVE_GUESSING,
        any(row.site is None for row in rows) and "A diamond pools the sites.",
    )
    return Figure(
        f"{score.name} runs from {ends[0]} to {ends[1]}",
        score_chart(labels, [row for _, row in lines], texts, score.name, reference=score.chance),
        guide,
        score_table("Site", labels, texts, score.name),
        "performance",
    )


def _model(row: Row) -> str:
    return row.model.replace("_", " ") + " (a score)" * (row.kind == "score")


def _metrics(report: Report, outcome: Variable) -> Table:
    by_model: dict[tuple[str, str], dict[str, Row]] = {}
    for row in report.rows("performance", outcome=outcome.name, digest=None).estimated:
        if row.site is not None:
            by_model.setdefault((row.site, _model(row)), {})[row.metric] = row
    metrics = list(dict.fromkeys(metric for by_metric in by_model.values() for metric in by_metric))
    rows = []
    for (site, model), by_metric in by_model.items():
        cells = [estimate_text(by_metric.get(metric, Row())) for metric in metrics]
        rows.append([Cell(site, note=model), *map(stacked, cells)])
    return Table(["Site", *map(metric_name, metrics)], rows, "Each site’s scores", score_terms(report, outcome))


def agreement_page(report: Report) -> Page:
    def across_sites(outcome: Variable) -> Blocks:
        methods = _methods(report, outcome)
        method = "permutation" if "permutation" in methods else next(iter(methods), "")
        return [_between_sites(report, outcome, method), _ranks(report, outcome, method)] if method else []

    sections = [
        Section("Do the sites agree?", per_outcome(report, across_sites)),
        Section("What each method costs", per_outcome(report, lambda outcome: [_costs(report, outcome)])),
        Section("Do the methods agree?", per_outcome(report, lambda outcome: [_between_methods(report, outcome)])),
    ]
    return Page("agreement.html", "Agreement on what matters", sections)


def _methods(report: Report, outcome: Variable) -> list[str]:
    """Those that rank features at two sites or more."""
    return list(dict.fromkeys(report.rows("agreement_sites", outcome=outcome.name).estimated["metric"]))


def _mean(rows: Rows) -> float | None:
    return float(rows.estimated["estimate"].mean()) if rows.estimated else None


def _pairs(title: str, pairs: dict[tuple[str, str], float], guide: str, noun: str, name: str) -> Figure | Table:
    """A table of every pair while that can be read, and then a heat map."""
    labels = {label: i for i, label in enumerate(dict.fromkeys(label for pair in pairs for label in pair))}
    both = pairs | {(b, a): rho for (a, b), rho in pairs.items()}
    if len(labels) <= MOST_COLUMNS:
        cell = {pair: Cell(formats.fixed(rho, 2), shade=max(rho, 0)) for pair, rho in both.items()}
        matrix: list[list[Cell | str]] = [[a, *(cell.get((a, b), "") for b in labels)] for a in labels]
        return Table([noun, *labels], matrix, title, f"{guide} {RHO}", style="matrix")
    squares = [(labels[a], labels[b], rho, f"{a} and {b}\n{formats.fixed(rho, 2)}") for (a, b), rho in both.items()]
    cells = dict(zip(("x", "y", "value", "tip"), zip(*squares, strict=True), strict=True))
    chart = surface(list(labels), list(labels), cells, "", "", "Agreement", diverging=1)
    rows = [[a, b, formats.fixed(rho, 2)] for (a, b), rho in pairs.items()]
    table = Table([noun, f"Other {noun.lower()}", "Agreement"], rows, text=[1])
    return Figure(title, chart, f"{guide} {RHO}", table, name)


def _between_sites(report: Report, outcome: Variable, method: str) -> Figure | Table:
    rows = report.rows("agreement_sites", outcome=outcome.name, metric=method).estimated
    mean = _mean(rows) or 0
    how = ("hardly agree", "partly agree", "largely agree")[(mean >= 0.3) + (mean >= 0.7)]
    title = f"The sites {how} on the order of the features (mean agreement {formats.fixed(mean, 2)})"
    pairs = {(row.site, row.other): row.estimate for row in rows}
    return _pairs(
        title, pairs, f"Each cell compares two sites. {meanings(report, [method])}", "Site", "agreement_sites"
    )


def _ranks(report: Report, outcome: Variable, method: str) -> Table:
    rows = report.rows("agreement", outcome=outcome.name, metric=method)
    ranked: dict[str, dict[str, Row]] = {}
    for site, feature, rank, used in zip(
        *(rows[key].tolist() for key in ("site", "feature", "estimate", "used")), strict=True
    ):
        ranked.setdefault(feature, {})[site] = Row(rank=rank, share=used)
    score = {name: sum(row.share / (row.rank + 2) for row in ranks.values()) for name, ranks in ranked.items()}
    leading = sorted(filter(score.get, score), key=lambda name: -score[name])
    sites = list(dict.fromkeys(rows["site"]))
    absent = [site for site in report.rows("sites", outcome=outcome.name)["site"] if site not in sites]
    return Table(
        ["Feature", *sites],
        [
            [Cell(report.label(name), report.href(name)), *(rank_cell(ranked[name].get(site)) for site in sites)]
            for name in leading[:MOST_ROWS]
        ],
        f"Rank at each site by “{ranking_name(report, method)}” (1 is the most important)",
        "A row that is dark throughout matters at every site. A dash means no importance, or not given."
        + (f" No ranking from {formats.listed(absent, len(absent))}." if absent else ""),
        style="matrix",
    )


def _costs(report: Report, outcome: Variable) -> Table:
    pairs = report.rows("agreement_methods", outcome=outcome.name)

    def seconds(method: str) -> str:
        spent = report.rows("agreement_costs", outcome=outcome.name, metric=method)["seconds"]
        if np.isnan(spent).all():
            return formats.ABSENT
        return "<0.01 s" if (median := float(np.nanmedian(spent))) < 0.01 else f"{formats.number(median, 2)} s"

    methods = _methods(report, outcome)
    rows = [
        [
            ranking_name(report, method),
            seconds(method),
            formats.fixed(_mean(report.rows("agreement_sites", outcome=outcome.name, metric=method)), 2),
            formats.fixed(_mean(pairs.where((pairs["metric"] == method) | (pairs["other"] == method))), 2),
        ]
        for method in methods
    ]
    note = f"Time is processor time at the median site, and agreement is the mean over all pairs. {RHO}"
    note += f" Fitting the model took a further {seconds('fit')}." if seconds("fit") != formats.ABSENT else ""
    columns = ["Method", "Time", "Agreement between sites", "Agreement with the other methods"]
    return Table(
        columns, rows, "Each method’s time, and how far its rankings agree", f"{note} {meanings(report, methods)}"
    )


def _between_methods(report: Report, outcome: Variable) -> Figure | Table | None:
    by_pair: dict[tuple[str, str], list[float]] = {}
    for row in report.rows("agreement_methods", outcome=outcome.name).estimated:
        by_pair.setdefault((ranking_name(report, row.metric), ranking_name(report, row.other)), []).append(row.estimate)
    if len(by_pair) < 2:
        return None
    pairs = {pair: float(np.mean(values)) for pair, values in by_pair.items()}
    best = max(pairs, key=lambda pair: pairs[pair])
    title = f"“{best[0]}” and “{best[1]}” agree best ({formats.fixed(pairs[best], 2)})"
    guide = "Each cell compares two methods within a site, averaged over the sites."
    return _pairs(title, pairs, guide, "Method", "agreement_methods")
