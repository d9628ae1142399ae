"""A simulation's findings in plain sentences. Factors were set, not observed, so these may speak of effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings.cautions import data_cautions
from reportgen.site.findings.design import design_cautions
from reportgen.site.findings.factor_effects import (
    SHAPELESS,
    Effect,
    amount,
    companions,
    companions_label,
    effects,
    index_ends,
    index_rows,
    index_text,
    leading,
    level_text,
    setting,
    share_text,
    value_texts,
)
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import best_model, skill
from reportgen.site.findings.regions import region_findings
from reportgen.site.wording import with_unit, words

MAIN_FINDINGS, SHARED_CONDITIONS = 5, 2
FEW_COMBINATIONS = 50


def claim(effect: Effect) -> str:
    outcome, factor = effect.outcome.label, effect.factor.label
    match effect.pattern:
        case "unknown":
            return f"There is too little to show what {factor} does to {outcome}"
        case "none":
            return f"{factor} has no clear effect on {outcome}"
        case "unclear":
            return f"{factor} changes {outcome}, but there are too few runs to show how"
        case "mixed":
            return f"{factor} changes {outcome} only together with other factors"
        case _ if not effect.matters:
            return f"{factor} barely changes {outcome}"
        case "rises" | "falls":
            return f"{outcome} {effect.pattern} as {factor} increases"
    end, row = ("lowest", effect.extremes[0]) if effect.pattern == "dips" else ("highest", effect.extremes[1])
    return f"{outcome} is {end} when {factor} is {setting(effect.factor, [effect.level(row)])}"


def size(effect: Effect) -> str:
    """The main effect's numbers, and the factor's share of the variance."""
    parts, outcome = [], effect.outcome
    if effect.pattern not in SHAPELESS:
        in_order = effect.pattern in ("rises", "falls") or len(effect.means) == 2
        ends = (effect.means[0], effect.means[-1]) if in_order else effect.extremes
        first, last = (setting(effect.factor, [effect.level(row)]) for row in ends)
        start, end = _values(outcome, ends)
        change = f"goes from {start} (at {first}) to {end} (at {last})."
        if ends[0].along_traces is None:
            parts.append(f"The mean {change}")
        else:
            plain = {(row.x, row.level): row for row in effect.rows("main_effects")}
            means = " and ".join(_values(outcome, [plain[row.x, row.level] for row in ends]))
            parts.append(f"Fitted along the traces, which have gaps, it {change}")
            parts.append(f"The observed means, with combinations weighing equally, are {means}.")
    if effect.indices.total is not None:
        others = [name for name in companions(effect.report)[effect.factor.name] if name != effect.factor.name]
        who = "The factor accounts"
        if others:
            names = formats.listed([effect.report.label(name) for name in others], 5)
            who = f"{effect.factor.label} moves with {names}; together they account"
        through_others = effect.interacts or (effect.acts and not effect.acts_alone)
        joint = f", or {index_text(effect.indices, 'total')} with interactions" if through_others else ""
        source = " (by the surrogate)" if effect.indices.source == "surrogate" else ""
        parts.append(f"{who} for {index_text(effect.indices, 'first_order')} of the variance{joint}{source}.")
    return " ".join(parts)


def _values(outcome: Variable, rows: Sequence[Row]) -> list[str]:
    return [with_unit(words(outcome).observed, text) for text in value_texts(outcome, [row.estimate for row in rows])]


def _idle(effect: Effect) -> tuple[str, str] | None:
    """Such as ("no effect", "Homing cost is 0")."""
    rows = list(effect.rows("moderators_levels"))
    if effect.moderator is None or not (idle := [row for row in rows if row.effect != "some"]):
        return None
    how = "no effect"
    if any(row.effect == "slight" for row in idle):
        how = "almost no effect"
    elif max(row.swing for row in idle) > 1e-9 * max(row.swing for row in rows):  # it moves, within the noise
        how = "no clear effect"
    if len(idle) > 3 and effect.moderator.kind == "number" and idle in (rows[: len(idle)], rows[-len(idle) :]):
        edge, side = (idle[-1], "less") if idle[0] == rows[0] else (idle[0], "more")
        return how, f"{_when(effect.moderator, [edge])} or {side}"
    return how, _when(effect.moderator, idle)


def _when(moderator: Variable, rows: list[Row]) -> str:
    return f"{moderator.label} is {setting(moderator, [level_text(moderator, row.moderator_level) for row in rows])}"


def condition(effect: Effect, named: bool = False) -> str:
    """When the factor acts, and when it does not. Empty if no other factor explains that."""
    rows, moderator = list(effect.rows("moderators_levels")), effect.moderator
    if moderator is None or not effect.matters:
        return ""
    it, its_effect = (effect.factor.label, f"The effect of {effect.factor.label}") if named else ("It", "Its effect")
    if not rows:
        return f"{its_effect} depends on {moderator.label}."
    weak, strong = min(rows, key=lambda row: row.swing), max(rows, key=lambda row: row.swing)
    ordered = effect.factor.kind == "number" or len(effect.means) == 2

    def case(row: Row, subject: str = "that") -> str:
        moves = f"a range of {amount(effect.outcome, row.swing)}"
        if ordered and abs(row.estimate) >= 0.8 * row.swing > 0:
            moves = f"a {'rise' if row.estimate > 0 else 'fall'} of {amount(effect.outcome, abs(row.estimate))}"
        return f"when {subject} is {setting(moderator, [level_text(moderator, row.moderator_level)])} ({moves})"

    if idle := _idle(effect):
        return f"{it} has {idle[0]} when {idle[1]}, and the most {case(strong)}."
    down, up = min(rows, key=lambda row: row.estimate), max(rows, key=lambda row: row.estimate)
    if ordered and min(-down.estimate, up.estimate) >= 0.2 * strong.swing:
        return f"{its_effect} goes one way {case(up, moderator.label)}, and the other {case(down)}."
    if weak.swing >= 0.8 * strong.swing:
        return f"{its_effect} changes in shape, more than in size, with {moderator.label}."
    return f"{its_effect} is greatest {case(strong, moderator.label)}, and least {case(weak)}."


def short_condition(effect: Effect) -> str:
    """For a table's cell."""
    if effect.moderator is None or not effect.matters:
        return formats.ABSENT
    if idle := _idle(effect):
        return f"{idle[0].capitalize()} when {idle[1]}"
    rows = sorted(effect.rows("moderators_levels"), key=lambda row: row.swing)
    if rows and rows[0].swing < 0.8 * rows[-1].swing:
        return f"Greatest when {_when(effect.moderator, rows[-1:])}"
    return f"Depends on {effect.moderator.label}"


def brief(report: Report) -> bool:
    """Whether the outcomes are so many that each gets one finding, and its conditions are given apart."""
    return 2 * len(report.outcomes) > MAIN_FINDINGS


def findings(report: Report) -> list[Finding]:
    items = [finding for outcome in report.outcomes.values() for finding in _drivers(report, outcome)]
    return [*region_findings(report), *items, *(_shared_conditions(report) if brief(report) else []), *_minor(report)]


def _drivers(report: Report, outcome: Variable) -> list[Finding]:
    drivers = [each for each in leading(report, outcome) if each.matters and each.pattern not in ("unknown", "none")]
    if not drivers:
        known = any(each.pattern != "unknown" for each in leading(report, outcome))
        return [Finding(f"No factor has a clear effect on {outcome.label}.")] * known
    most, items = max(MAIN_FINDINGS // len(report.outcomes), 1), []
    for i, effect in enumerate(drivers[:most]):
        detail = [size(effect), "" if brief(report) else condition(effect)]
        if i == most - 1:
            detail.append(_also(effect, drivers[most : most + 3]))
        href = report.href(effect.factor.name)
        items.append(Finding(f"{claim(effect)}.", " ".join(filter(None, detail)), href, outcome=outcome.name))
    return items


def _also(last: Effect, rest: list[Effect]) -> str:
    ways: dict[str, list[str]] = {}
    for each in rest:
        ways.setdefault(each.pattern if each.pattern in ("rises", "falls") else "varies", []).append(each.factor.label)
    parts = [f"{way} with {formats.listed(names)}" for way, names in ways.items()]
    # The order is by totals, which can hide that one of the rest does more alone.
    lesser = all((each.indices.first_order or 0) <= (last.indices.first_order or 0) for each in rest)
    opening = "To a lesser degree, the outcome" if lesser else "The outcome also"
    return f"{opening} {', and '.join(parts)}." if parts else ""


def _shared_conditions(report: Report) -> list[Finding]:
    """The conditions that switch a factor off, each named once for all the outcomes that it holds for."""
    alike: dict[tuple[str, str], list[Effect]] = {}
    for outcome in report.outcomes.values():
        for effect in leading(report, outcome)[1:]:
            if effect.matters and (idle := _idle(effect)):
                alike.setdefault((effect.factor.name, idle[1]), []).append(effect)
    items = []
    for name, when in sorted(alike, key=lambda key: -np.sum([each.indices.total or 0 for each in alike[key]])):
        how = min(idle[0] for each in alike[name, when] if (idle := _idle(each)))
        outcomes = formats.listed([each.outcome.label for each in alike[name, when]], 5)
        on, holds = (f" on {outcomes}", "") if len(alike[name, when]) == 1 else ("", f"This holds for {outcomes}.")
        headline, first = f"{report.label(name)} has {how}{on} when {when}.", alike[name, when][0].outcome
        items.append(Finding(headline, holds, report.href(name), outcome=first.name))
    return items[:SHARED_CONDITIONS]


def _minor(report: Report) -> list[Finding]:
    groups = dict.fromkeys(names[0] for names in companions(report).values())
    every = {name: [effects(report, each)[name] for each in report.outcomes.values()] for name in groups}
    minor = {
        name: max(index_ends(effect.indices, "total")[1] for effect in by_outcome)
        for name, by_outcome in every.items()
        if all(effect.negligible for effect in by_outcome)
    }
    if not minor:
        return []
    names = formats.listed([companions_label(report, name) for name in minor], 6)
    of = "any outcome’s variance" if len(report.outcomes) > 1 else "the variance"
    detail = f"Over the levels that were run, {'each accounts' if len(minor) > 1 else 'it accounts'} for"
    return [
        Finding(
            f"{names} {'matter' if len(minor) > 1 else 'matters'} little.",
            f"{detail} no more than {share_text(max(*minor.values(), 0.001))} of {of}, interactions included.",
            "features.html",
        )
    ]


def cautions(report: Report) -> list[Finding]:
    untidy = design_cautions(report.results.tables, report.label) if report.rows("design") else []
    items = [replace(caution, href="data.html#design") for caution in untidy]
    if withheld := _withheld(report):
        headline = f"{formats.capital(formats.listed(withheld))} are withheld."
        detail = f"Some would rest on fewer than {report.about.min_cell} runs."
        items.append(Finding(headline, detail, advice="For simulated runs, remove [privacy]."))
    items += [caution for outcome in report.outcomes.values() for caution in _unreached(report, outcome)]
    return [*data_cautions(report), *items, *_poor_surrogate(report)]


def _withheld(report: Report) -> list[str]:
    tables = {"traces": "traces_counts", "regions": "regions_summary"}
    withheld = [what for what, table in tables.items() if any(row.status == "withheld" for row in report.rows(table))]
    series_over_time = report.study.get("data", {}).get("series") and report.about.min_cell > 1
    return [*withheld, "trajectories"] if series_over_time else withheld


def _poor_surrogate(report: Report) -> list[Finding]:
    tried = [each for each in report.outcomes.values() if report.rows("models", outcome=each.name)]
    poor = [
        each
        for each in tried
        if not (model := best_model(report, each)) or skill(report, each, model) in ("chance", "failed")
    ]
    if not poor:
        return []
    needed = any(index_rows(report, "sensitivity_variance", each).first.filled for each in poor)
    size = report.rows("design").first.combinations
    detail = f"It has only {formats.count(size)} to learn from. " if size and size < FEW_COMBINATIONS else ""
    detail += "Do not rely on indices that come from it." if needed else "The traces and indices do not use it."
    names = formats.listed([each.label for each in poor])
    return [Finding(f"The surrogate model cannot predict {names} at combinations that it has not seen.", detail)]


def _unreached(report: Report, outcome: Variable) -> list[Finding]:
    row = report.rows("design_outcomes", outcome=outcome.name).first
    if not row.missing:
        return []
    detail, href = [], "data.html#design"
    shares = {name: each.rows("main_effects_unreached").estimated for name, each in effects(report, outcome).items()}
    ranges = {name: float(np.ptp(rows["estimate"])) for name, rows in shares.items() if rows}
    if ranges and ranges[name := max(ranges, key=lambda name: ranges[name])] >= 0.1:
        effect, rows = effects(report, outcome)[name], sorted(shares[name], key=lambda row: -row.estimate)
        most, least = (setting(effect.factor, [effect.level(row)]) for row in (rows[0], rows[-1]))
        high, low = formats.percent(rows[0].estimate), formats.percent(rows[-1].estimate)
        detail, href = (
            [f"That is {high} when {effect.factor.label} is {most}, and {low} at {least}."],
            report.href(name),
        )
    detail.append("Its traces describe only the runs that reach it.")
    if filled := index_rows(report, "sensitivity_variance", outcome).first.filled:
        detail.append(f"For its indices, the surrogate stands in for {share_text(filled)} of the combinations.")
    headline = f"{outcome.label} is never reached in {share_text(row.missing / row.n)} of runs."
    return [Finding(headline, " ".join(detail), href, outcome=outcome.name)]


def surrogate_r2(report: Report, outcome: Variable) -> float | None:
    """On held-out runs: of the model behind the indices, or else of the study's best."""
    if (own := index_rows(report, "sensitivity_variance", outcome).first.r2) is not None:
        return own
    return report.rows(
        "performance", outcome=outcome.name, model=best_model(report, outcome), metric="r2"
    ).first.estimate
