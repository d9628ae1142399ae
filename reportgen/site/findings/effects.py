"""Odds ratios and their like, scaled to a feature's step and put as text."""

from __future__ import annotations

import math
import re

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.results.steps import round_step
from reportgen.site import formats
from reportgen.site.findings.verdicts import Z
from reportgen.site.wording import marked_interval, words

Q_VALUE = "A q-value is a p-value that allows for the number of features tested."
LARGEST_LOG = 700


def effect_rows(report: Report, outcome: Variable, **equal: object) -> Rows:
    return report.rows(words(outcome).effects_table, outcome=outcome.name, **equal)


def adjusted_effect(report: Report, outcome: Variable, crude: Row) -> Row:
    """The same comparison after adjustment, or an empty row."""
    rows = effect_rows(report, outcome, feature=crude.feature, adjusted=True).estimated
    return next((row for row in rows if row.level == crude.level), Row())


def adjusted_for(report: Report, outcome: Variable) -> str:
    method = words(outcome).effects_table
    options = next((each.options for each in report.about.methods if each.name == method), {})
    names = [report.label(name) for name in options.get("adjust", [])]
    return formats.ended(f"Adjusted means allowing for {formats.listed(names, 12)}") if names else ""


def z_of(effect: Row) -> float:
    return abs(effect.coef / effect.se) if effect.coef is not None and effect.se else 0.0


def step_of(report: Report, feature: str) -> float | None:
    """A number's one step, on every page and for every outcome. Levels have none."""
    return _steps(report).get(feature)


@per_report
def _steps(report: Report) -> dict[str, float]:
    steps: dict[str, float] = {}
    for outcome in report.outcomes.values():
        rows = effect_rows(report, outcome, level=None)
        for name, step, per, iqr in zip(
            *(rows[key].tolist() for key in ("feature", "step", "per", "iqr")), strict=True
        ):
            if name in steps:
                continue
            # Releases of format 1 have no step, and a per of 1 where the author gave none.
            if step > 0:
                steps[name] = step
            elif iqr > 0:
                steps[name] = per if per != 1 or "per" in report.settings(name) else round_step(iqr)
    return steps


def per_step(effect: Row, outcome: Variable, step: float | None) -> tuple[float | None, float | None, float | None]:
    """The estimate and its interval over this many units. Without a step, as they are stored."""
    stored = effect.estimate, effect.ci_low, effect.ci_high
    if step is None or effect.coef is None or step == effect.per:
        return stored
    ratio, times = words(outcome).ratio, step / (effect.per or 1)

    def scaled(value: float | None, errors: float) -> float | None:
        if not ratio:
            return value and value * times
        # Per unit, a ratio can lie beyond what a float holds.
        log = math.log(value) if value and value < math.inf else effect.coef + errors * (effect.se or 0)
        return math.exp(min(log * times, LARGEST_LOG))

    return scaled(stored[0], 0), scaled(stored[1], -Z), scaled(stored[2], Z)


def effect_text(effect: Row, outcome: Variable, step: float | None = None) -> str:
    write = formats.ratio if words(outcome).ratio else formats.interval
    return marked_interval(effect, write(*per_step(effect, outcome, step)))


def contrast(effect: Row, feature: Variable, step: float | None = None) -> str:
    """What an estimate compares, such as "per 10 years" or "Yes vs No"."""
    if feature.kind != "number":
        return f"{effect.level} vs {effect.reference}" if effect.level is not None else ""
    step = step or effect.per or 1
    if step == 1 and re.fullmatch("[a-z]{3,}s", feature.unit or ""):
        return f"per {str(feature.unit)[:-1]}"
    if feature.unit:
        return f"per {feature.with_unit(formats.number(step, 6))}"
    return "per unit" if step == 1 else f"per {formats.number(step, 6)} units"
