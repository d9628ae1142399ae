"""The tables of a factorial report: factors, moderators and the design."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Report, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Findings, Page, Section, Table, Text
from reportgen.site.findings.design import design_sentences
from reportgen.site.findings.factor_effects import Effect, companions, effects, index_text, level_text, share_text
from reportgen.site.findings.factorial import short_condition
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import per_outcome
from reportgen.site.wording import WITHHELD, words

MOST_MODERATOR_ROWS = 40
COLUMNS = ["Main effect", "Alone", "With interactions", "Flat traces", "Condition"]
SHARES = (
    "“Alone” and “with interactions” are shares of the outcome’s variance: the first-order and total Sobol indices."
)


def factors_page(report: Report) -> Page:
    def table(outcome: Variable) -> list[Table]:
        rows = []
        for name, effect in effects(report, outcome).items():
            paged, first = name in report.paged, outcome.name == report.first_outcome.name
            note, anchor = name if name != effect.factor.label else None, f"f-{effect.factor.slug}"
            head = Cell(
                effect.factor.label, report.href(name) if paged else None, note=note, anchor=anchor if first else None
            )
            rows.append([head, *_cells(effect)])
        sparks = "The small curves show the main effect from the first level to the last, all on one scale."
        caption = f"What each factor does to {outcome.label}"
        return [Table(["Factor", *COLUMNS], rows, caption, SHARES, [1, 5], searchable=True, sparks=sparks)]

    subtitle = f"{formats.counted(len(report.features), 'factor')}, the most influential first."
    if len(report.paged) < len(report.features):
        subtitle += f" The {len(report.paged):,} highest ranked have a page of their own."
    return Page("features.html", "Factors", [Section("", per_outcome(report, table))], subtitle)


def across_outcomes(report: Report, factor: Variable) -> Table:
    rows = [[each.label, *_cells(effects(report, each)[factor.name])] for each in report.outcomes.values()]
    return Table(["Outcome", *COLUMNS], rows, note=SHARES, text=[1, 5])


def _cells(effect: Effect) -> list[str | Cell]:
    indices, flat = effect.indices, effect.moderation.flat
    notes = ["surrogate"] if indices.source == "surrogate" else []
    notes += ["for its group"] if len(companions(effect.report)[effect.factor.name]) > 1 else []
    note = ", ".join(notes) or None
    return [
        Cell(formats.capital(effect.summary), spark=_spark(effect)),
        Cell(index_text(indices, "first_order"), sort=indices.first_order, note=note),
        Cell(index_text(indices, "total"), sort=indices.total, note=note),
        Cell(share_text(flat), sort=flat),
        short_condition(effect),
    ]


@per_report
def _main_range(report: Report, outcome: Variable) -> tuple[float, float]:
    values = report.rows("main_effects", outcome=outcome.name).estimated["estimate"]
    return float(values.min()), float(np.ptp(values)) or 1.0


def _spark(effect: Effect) -> str:
    if len(effect.means) < 2:
        return "M0 0"
    low, spread = _main_range(effect.report, effect.outcome)
    means = effect.means[:: len(effect.means) // 30 + 1]
    places = np.linspace(2, 62, len(means))
    return "M" + "L".join(
        f"{x:.0f} {19 - 18 * (row.estimate - low) / spread:.1f}" for x, row in zip(places, means, strict=True)
    )


def moderators_table(effect: Effect) -> Table | Text | None:
    report, moderation = effect.report, effect.moderation
    if moderation.traces is None:
        return None
    flat = f"{share_text(moderation.flat)} of the {formats.counted(moderation.traces, 'trace')} are flat."
    # Factors that move together explain the same differences, so one stands for its group.
    groups = {}
    for row in effect.rows("moderators").largest(MOST_MODERATOR_ROWS):
        if (group := companions(report)[row.moderator][0]) not in groups or row.moderator == moderation.moderator:
            groups[group] = row
    ranked = [row for row in groups.values() if row.estimate >= 0.005][:5]
    if not ranked:
        return Text(f"{flat} No other factor changes their shape.")
    rows: list[list[str | Cell]] = [
        [Cell(report.label(row.moderator), report.href(row.moderator)), share_text(row.estimate)] for row in ranked
    ]
    note = f"{flat} The shares are of the differences in shape between traces, whatever their height."
    if effect.moderator is None:
        note += " These differences are too small or too scattered to name a moderator."
    return Table(["Other factor", "Share explained"], rows, "What explains the differences", note)


def by_moderator(effect: Effect) -> Table | None:
    if (moderator := effect.moderator) is None:
        return None
    rows = list(effect.rows("moderators_levels"))
    scale, unit = (100, "points") if words(effect.outcome).observed.percent else (1, effect.outcome.unit)
    swings = formats.column([scale * row.swing for row in rows])
    cells = [
        [level_text(moderator, row.moderator_level), swing, share_text(row.flat)]
        for row, swing in zip(rows[:MOST_MODERATOR_ROWS], swings, strict=False)
    ]
    columns = [moderator.title, f"Size of the effect{f' ({unit})' if unit else ''}", "Flat traces"]
    return Table(
        columns, cells, f"The effect at each level of {moderator.label}", "The size is the range of the mean trace."
    )


def design_section(report: Report) -> Section:
    if not report.rows("design"):
        return Section("Design", [])
    sentences = design_sentences(report.results.tables, report.label, lambda name: report.outcomes[name].label)
    rows: list[list[str | Cell]] = []
    for row in report.rows("design_factors"):
        factor = report.features[row.feature]
        levels = [
            level_text(factor, level.text) + ("" if level.on_grid else " (off the grid)")
            for level in report.rows("design_levels", feature=row.feature)
        ]
        listed = formats.listed(levels, 20) or ("Sampled from a range" if row.sampled else WITHHELD)
        rows.append([Cell(factor.title, report.href(row.feature)), formats.count(row.levels), listed])
    table = Table(
        ["Factor", "Levels", "Values"], rows, "The factors and their levels", text=[2], searchable=len(rows) > 30
    )
    return Section("Design", [Findings([Finding("", sentence) for sentence in sentences], "plain"), table])
