"""One page per factor: its traces, the condition behind them, and the surrogate's view beside."""

from __future__ import annotations

from collections.abc import Callable
from math import log2

import numpy as np

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.authored import prose
from reportgen.site.blocks import Figure, Findings, Group, Page, Section, Slider, Table, Text
from reportgen.site.charts.axes import spaced, span
from reportgen.site.charts.chart import Columns, columns_of
from reportgen.site.charts.traces import GREY, LevelAxis, line_set, traces
from reportgen.site.factorial.axis import level_axis, levels_in, outcome_title, traces_domain
from reportgen.site.factorial.lines import Lines
from reportgen.site.factorial.tables import across_outcomes, by_moderator, moderators_table
from reportgen.site.factorial.trajectories import trajectories
from reportgen.site.figures.other_methods import other_feature_sections
from reportgen.site.figures.ranks import feature_ranks
from reportgen.site.findings.factor_effects import (
    Effect,
    companions,
    effects,
    ranked_factors,
    value_texts,
)
from reportgen.site.findings.factorial import claim, condition, size
from reportgen.site.findings.models import model_caution, quality, quality_text
from reportgen.site.panels import Blocks, feature_pages_of, pair, per_outcome
from reportgen.site.wording import with_unit, words

MOST_LINES, MOST_ICE, MOST_ROWS, MOST_DENSITIES = 2000, 60, 40, 12
LINE_BYTES, ICE_BYTES = 70_000, 10_000
"""Shared among a page's outcomes."""
SLIDERS = (Slider("Opacity", "line_opacity", 0.01, 1, 0.01), Slider("Line width", "line_width", 0.2, 4, 0.1))


def feature_pages(report: Report) -> list[Callable[[], Page]]:
    return feature_pages_of(report, ranked_factors(report), lambda factor: _sections(report, factor))


def _sections(report: Report, factor: Variable) -> list[Section]:
    def opening(outcome: Variable) -> Blocks:
        effect = effects(report, outcome)[factor.name]
        return [Text(f"{claim(effect)}. {condition(effect, named=True)}".strip(), "lead"), Text(size(effect))]

    def curves(outcome: Variable) -> Blocks:
        effect = effects(report, outcome)[factor.name]
        lines = Lines(effect, _room(effect))
        ice = [_ice(effect, model) for model in report.models_of(outcome)]
        domain = traces_domain(report, outcome, *ice)
        surrogates = [
            Group(_surrogate(effect, model, its_ice, domain), model=model)
            for model, its_ice in zip(report.models_of(outcome), ice, strict=True)
        ]
        return [Group([_traces(lines, domain), Group(surrogates)], "beside"), _unreached(lines)]

    def moderators(outcome: Variable) -> Blocks:
        effect = effects(report, outcome)[factor.name]
        return [pair(moderators_table(effect), by_moderator(effect))] if effect.matters else []

    return [
        Section("", [*per_outcome(report, opening), prose(report, report.settings(factor.name).get("note"), top=2)]),
        Section("In the runs", per_outcome(report, curves)),
        Section("Over time", trajectories(report, factor)),
        Section("Why the traces differ", per_outcome(report, moderators)),
        Section("All outcomes", [across_outcomes(report, factor)] if len(report.outcomes) > 1 else []),
        *other_feature_sections(report, factor),
        Section("In the surrogate", per_outcome(report, lambda outcome: [feature_ranks(report, outcome, factor.name)])),
    ]


def _room(effect: Effect) -> int:
    """How many lines keep the page light."""
    sizes = {row.feature: row.levels for row in effect.report.rows("design_factors").largest(50, "levels")}
    own = sizes.pop(effect.factor.name, len(effect.means))
    each = 2 * own + 1 + np.ceil(sum(map(log2, sizes.values())) / 6)
    return int(np.clip(LINE_BYTES / len(effect.report.outcomes) / each, 5, MOST_LINES))


def _mean(axis: LevelAxis, y: np.ndarray, texts: list[str], shown: np.ndarray) -> dict[str, np.ndarray]:
    tips = np.array([f"{label}: {text}" for label, text in zip(axis.labels, texts, strict=True)], dtype=object)
    if len(y) > MOST_ROWS:
        tips[np.setdiff1d(np.arange(len(y)), spaced(len(y), MOST_ROWS))] = ""
    return {"x": np.array(axis.places)[shown], "y": y[shown], "tip": tips[shown]}


def _table(columns: list[str], *values: list[str]) -> Table:
    rows = list(zip(*values, strict=True))
    note = f"{MOST_ROWS} of {len(rows):,} levels. The downloads on the methods page have all."
    return Table(columns, [rows[i] for i in spaced(len(rows), MOST_ROWS)], note=note if len(rows) > MOST_ROWS else "")


def _traces(lines: Lines, domain: list[float]) -> Figure | Text:
    effect, rows = lines.effect, lines.effect.rows("main_effects")
    outcome, counts = effect.outcome, effect.rows("traces_counts").first
    if not effect.means and not len(lines.held):
        return Text(rows.first.note or counts.note or "", "note")
    plain, low, high = (lines.by_level(rows, column) for column in ("estimate", "ci_low", "ci_high"))
    interval = formats.percent_interval if words(outcome).observed.percent else formats.interval
    means = {"Mean": value_texts(outcome, plain.tolist())}
    if (high > low).any():
        means = {"Mean (95% interval)": [interval(*each) for each in zip(plain, low, high, strict=True)]}
    shown, thick = ~lines.off_grid, "the mean at each level"
    bars = {"low": low[shown], "high": high[shown]}
    if effect.means and effect.means[0].along_traces is not None:
        means = {"Fitted along the traces": value_texts(outcome, lines.mean.tolist()), **means}
        bars, thick = {}, "a fit along the traces, so that their gaps do not bend it"
    data: dict[str, Columns] = {"mean": _mean(lines.axis, lines.mean, next(iter(means.values())), shown) | bars}
    colours, key = lines.colouring
    guide = [f"{counts.note} The thick line is the mean at each level." if counts.note else ""]
    if drawn := len(lines.held):
        data["lines"] = columns_of([line_set(lines.axis.places, lines.values, colours, domain, lines.off_grid)])
        data["held"] = columns_of([lines.settings()])
        guide = [
            "Each thin line joins simulated values with all other factors held fixed; point at one, or use the arrow "
            f"keys, to see them. The thick line is the main effect: {thick}."
        ]
        if drawn < counts.traces:
            data["density"] = _density(lines)
            guide.append(f"A seeded sample of {drawn:,} of the {formats.count(counts.traces)} traces is drawn, over")
            guide.append("grey shapes that show the density of all. The numbers use every trace.")
    guide += dict.fromkeys(row.note for row in effect.means if row.note)
    chart = traces(lines.axis, outcome_title(outcome), domain, data, percent=words(outcome).observed.percent, key=key)
    runs = lines.counts(rows)
    table = _table([effect.factor.title, *means, "Runs"], list(lines.axis.labels), *means.values(), runs)
    name = "traces" if drawn else "main_effects"
    return Figure(claim(effect), chart, " ".join(guide).strip(), table, name, SLIDERS if drawn else ())


def _density(lines: Lines) -> Columns:
    rows = lines.effect.rows("traces_density")
    rows = rows.where(np.isin(lines.positions(rows), spaced(len(lines.levels), MOST_DENSITIES)))
    x, width = np.array(lines.axis.places)[lines.positions(rows)], rows["estimate"] / rows["estimate"].max(initial=0)
    return {"x": x, "low": rows["y_low"], "high": rows["y_high"], "width": width.round(2)}


def _model_rows(effect: Effect, table: str, model: str) -> Rows:
    return effect.report.rows(table, outcome=effect.outcome.name, model=model, feature=effect.factor.name).estimated


def _ice(effect: Effect, model: str) -> np.ndarray:
    """Lines x levels."""
    report, levels = effect.report, max(len(_model_rows(effect, "partial_dependence", model)), 1)
    values = _model_rows(effect, "partial_dependence_ice", model)["estimate"]
    values = values.reshape(-1, levels) if len(values) % levels == 0 else np.empty((0, levels))
    room = ICE_BYTES // (len(report.outcomes) * len(report.models) * 2 * levels)
    return values[spaced(len(values), int(np.clip(room, 5, MOST_ICE)))]


def _surrogate(effect: Effect, model: str, ice: np.ndarray, domain: list[float]) -> Blocks:
    report, outcome, rows = effect.report, effect.outcome, _model_rows(effect, "partial_dependence", model)
    if len(rows) < 2:
        return []
    if len(companions(report)[effect.factor.name]) > 1:
        return [
            Text(
                "The surrogate’s curve is left out: changing this factor alone would describe runs that cannot exist.",
                "note",
            )
        ]
    axis, y = level_axis(report, effect.factor, levels_in(rows)), rows["estimate"]
    texts, everywhere = value_texts(outcome, y.tolist()), np.ones(len(y), dtype=bool)
    faint = line_set(axis.places, ice, np.full(len(ice), GREY), domain, ~everywhere)
    data = {"mean": _mean(axis, y, texts, everywhere), "lines": columns_of([faint])}
    chart = traces(axis, outcome_title(outcome), domain, data, percent=words(outcome).observed.percent)
    guide = (
        f"The same view through the surrogate model ({report.model_label(model)}): each thin line (ICE) is its "
        "prediction for one setting of the other factors, and the thick line (partial dependence) is their mean."
    )
    if (score := quality(report, outcome, model)).estimate is not None:
        guide += (
            f" On combinations that it was not trained on, its {words(outcome).score.name} is {quality_text(score)}."
        )
    low, high = value_texts(outcome, [y.min(), y.max()])
    high = with_unit(words(outcome).observed, high)
    title = f"The surrogate predicts between {low} and {high}" if np.ptp(y) else "The surrogate ignores it"
    table = _table([effect.factor.title, "Mean prediction"], list(axis.labels), texts)
    caution = model_caution(report, outcome, model)
    return [
        Figure(title, chart, guide, table, "partial_dependence"),
        Findings([caution] if caution else [], "cautions"),
    ]


def _unreached(lines: Lines) -> Figure | None:
    effect, rows = lines.effect, lines.effect.rows("main_effects_unreached")
    if not rows.estimated:
        return None
    y = lines.by_level(rows)
    texts, low, high = [formats.percent(share) for share in y], np.nanmin(y), np.nanmax(y)
    between = " to ".join(dict.fromkeys([formats.percent(low), formats.percent(high)]))
    chart = traces(
        lines.axis,
        "Never reached",
        span([0, max(high, 0.05)], cross_zero=True),
        {"mean": _mean(lines.axis, y, texts, ~lines.off_grid)},
        percent=True,
        height=150,
    )
    counts = [lines.counts(rows, column) for column in ("missing", "n")]
    return Figure(
        f"{effect.outcome.label} is never reached in {between} of runs",
        chart,
        "These runs have no value, and are not in the traces or means above. Where the share changes with the factor, "
        "plain means at different levels describe different sets of runs.",
        _table([effect.factor.title, "Share", "Never reached", "Runs"], list(lines.axis.labels), texts, *counts),
        "main_effects_unreached",
    )
