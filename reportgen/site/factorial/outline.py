"""The pages of a factorial simulation, and its overview."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.authored import byline, narrative, own_pages, prose
from reportgen.site.blocks import Facts, Figure, Findings, Page, Section, Table, Text
from reportgen.site.charts.chart import Chart
from reportgen.site.charts.panel import Tile, panel
from reportgen.site.drawing import Outline
from reportgen.site.equations.pages import equation_pages
from reportgen.site.factorial.axis import outcome_range, traces_domain
from reportgen.site.factorial.explorer import explorer
from reportgen.site.factorial.factor import feature_pages
from reportgen.site.factorial.indices import pairs, sobol_bars
from reportgen.site.factorial.lines import Lines
from reportgen.site.factorial.regions import regions
from reportgen.site.factorial.tables import design_section, factors_page
from reportgen.site.figures.other_methods import other_sections
from reportgen.site.findings.factor_effects import (
    Effect,
    companions,
    effects,
    leading,
    ranked_factors,
    share_text,
    value_texts,
)
from reportgen.site.findings.factorial import brief, cautions, claim, condition, findings, surrogate_r2
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.shared.cases_page import cases_page
from reportgen.site.shared.data_page import data_page
from reportgen.site.shared.methods_page import methods_page
from reportgen.site.shared.models_page import models_page
from reportgen.site.wording import marked_count, with_unit, words

MOST_FACTORS, MOST_COLUMNS, MOST_CONDITIONS = 12, 5, 6
PRINTED_ROWS = 5
PANEL_LINES, TILE_LINES = 1200, 60


def outline(report: Report) -> Outline:
    report.paged = set(ranked_factors(report)[: report.most_pages])
    main = [
        ("Overview", overview_page(report)),
        ("Factors", factors_page(report)),
        ("Models", models_page(report)),
        *equation_pages(report),
        ("Cases", cases_page(report)),
        ("Data", data_page(report, [design_section(report)])),
        ("Methods", methods_page(report)),
    ]
    return Outline([*main, *own_pages(report)], feature_pages(report))


def overview_page(report: Report) -> Page:
    def influence(outcome: Variable) -> Blocks:
        items = [
            Finding(f"{each.factor.label}.", text, report.href(each.factor.name))
            for each in leading(report, outcome)[:MOST_CONDITIONS]
            if brief(report) and (text := condition(each))
        ]
        return [sobol_bars(report, outcome), Findings(items, "plain", f"When each factor changes {outcome.label}")]

    main = findings(report)
    sections = [
        Section("", [prose(report, report.study.get("summary"), top=2), _facts(report)]),
        Section(
            "Main findings",
            [
                Findings(main),
                Text("These hold over the values that were run, which weigh equally.", "note") if main else None,
                Findings(cautions(report), "cautions", "Read with care"),
            ],
        ),
        Section("Where the target is met", regions(report)),
        Section("Every factor against every outcome", _panels(report)),
        Section("How much each factor matters", per_outcome(report, influence)),
        Section("Factors that act together", per_outcome(report, lambda outcome: pairs(report, outcome))),
        Section("Explore the runs", [explorer(report)], "Every point was simulated. Replicates are averaged.", "none"),
        *other_sections(report),
        *narrative(report),
    ]
    return Page("index.html", report.title, sections, byline(report))


def _facts(report: Report) -> Facts:
    design, items = report.rows("design").first, []
    if design.n:
        items.append((marked_count(design), "runs"))
    items.append((formats.count(len(report.features)), "factors" if len(report.features) > 1 else "factor"))
    if (design.most_replicates or 0) > 1:
        replicates = dict.fromkeys(map(formats.count, (design.fewest_replicates, design.most_replicates)))
        items += [(formats.count(design.combinations), "combinations"), (" to ".join(replicates), "replicates of each")]
    scores = [surrogate_r2(report, outcome) for outcome in report.outcomes.values()]
    if known := [score for score in scores if score is not None]:
        ends = dict.fromkeys(formats.fixed(score, 2) for score in (min(known), max(known)))
        items.append((" to ".join(ends), "R² of the surrogate model, on held-out combinations"))
    return Facts(items)


def _panels(report: Report) -> list[Figure | None]:
    outcomes = list(report.outcomes.values())
    parts = np.array_split(np.arange(len(outcomes)), -(-len(outcomes) // MOST_COLUMNS))
    return [_panel(report, [outcomes[i] for i in part]) for part in parts]


def _panel(report: Report, outcomes: list[Variable]) -> Figure | None:
    by_name = {
        name: [effects(report, outcome)[name] for outcome in outcomes] for name in ranked_factors(report)[:MOST_FACTORS]
    }
    if not (by_name := {name: row for name, row in by_name.items() if all(each.means for each in row)}):
        return None
    most = min(PANEL_LINES // (len(by_name) * len(outcomes)), TILE_LINES)
    by_factor = len(outcomes) > 2
    tiles = {name: [_tile(each, most, by_factor) for each in row] for name, row in by_name.items()}
    ranges = [" to ".join(value_texts(each, list(outcome_range(report, each)))) for each in outcomes]
    ranges = [with_unit(words(each).observed, text) for each, text in zip(outcomes, ranges, strict=True)]
    if by_factor:
        rows = [(f"{row[0].axis.title}: {_levels(row[0])}", row) for row in tiles.values()]
        headings = [(each.label, text) for each, text in zip(outcomes, ranges, strict=True)]
    else:
        across, rows, headings = min(len(tiles), 3), [], []
        for i, outcome in enumerate(outcomes):
            own, heading = [row[i] for row in tiles.values()], f"{outcome.label}, on a scale from {ranges[i]}"
            rows += [(heading if k == 0 else "", own[k : k + across]) for k in range(0, len(own), across)]
    guide = _panel_guide(report, by_name, [tile for row in tiles.values() for tile in row])
    table = [
        [each.factor.label, each.outcome.label, each.summary, share_text(each.indices.total), condition(each)]
        for row in by_name.values()
        for each in row
    ]
    columns = ["Factor", "Outcome", "Main effect", "Share, with interactions", "Condition"]
    first = next(iter(by_name))
    title = f"{report.label(first)} has the greatest influence{' overall' if len(outcomes) > 1 else ''}"
    if len(companions(report)[first]) > 1:
        title += ", with the factors that move with it"
    if not any(each.matters and each.indices.total for each in by_name[first]):
        title = "The traces of each factor"

    def parts() -> list[Chart]:
        return [panel(rows[i : i + PRINTED_ROWS], headings) for i in range(0, len(rows), PRINTED_ROWS)]

    return Figure(title, panel(rows, headings), guide, Table(columns, table, text=[1, 2, 4]), "traces", parts=parts)


def _panel_guide(report: Report, by_name: dict[str, list[Effect]], tiles: list[Tile]) -> str:
    estimated = [each.outcome.label for each in next(iter(by_name.values())) if each.indices.source == "surrogate"]
    return formats.sentences(
        any(len(tile.lines) for tile in tiles) and "Each thin line follows one factor with all others held fixed.",
        "The thick line is the mean.",
        any(each.means[0].along_traces is not None for row in by_name.values() for each in row)
        and "Where traces have gaps, it is fitted along them.",
        "The share, shown by the tint too, is of the variance, with interactions.",
        any(tile.note for tile in tiles)
        and "Where another factor explains why lines differ, its first level is blue and its last orange.",
        estimated and f"The shares for {formats.listed(estimated, 5)} are estimated with the surrogate.",
        len(by_name) < len(report.features)
        and f"These are the top {len(by_name)} of {len(report.features):,} factors.",
    )


def _levels(tile: Tile) -> str:
    labels = tile.axis.labels
    return " → ".join(labels if len(labels) <= 5 else [labels[0], "…", labels[-1]])


def _tile(effect: Effect, most: int, by_factor: bool) -> Tile:
    report, lines, total = effect.report, Lines(effect, most), effect.indices.total
    colours, key = lines.colouring
    shared = " as a group" if len(companions(report)[effect.factor.name]) > 1 else ""
    verdict = effect.summary if by_factor else f"{effect.factor.label}: {effect.summary}"
    return Tile(
        axis=lines.axis,
        domain=traces_domain(report, effect.outcome),
        lines=lines.values,
        colours=colours,
        bridged=lines.off_grid,
        mean=lines.mean,
        weight=min(total or 0, 0.6) / 0.6,
        title=[verdict] if total is None else [verdict, f"share {share_text(total)}{shared}"],
        note=f"by {effect.moderator.label}" if key and effect.moderator else "",
        tip=f"{claim(effect)}. {condition(effect, named=True)}".strip(),
        link=report.href(effect.factor.name),
        outcome=effect.outcome.slug,
    )
