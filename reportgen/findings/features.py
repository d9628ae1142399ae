"""One feature in a sentence or two."""

from __future__ import annotations

import math

import numpy as np

from reportgen import formats
from reportgen.findings.evidence import Evidence, bin_names, contrast, effect_rows, effect_text, outcome_text
from reportgen.findings.finding import Finding
from reportgen.report import Report, Row, Variable


def risk_rows(report: Report, outcome: Variable, feature: Variable) -> tuple[list[Row], Row | None]:
    """A feature's bins or levels, and its unmeasured."""
    rows = list(report.rows("risk_curves", outcome=outcome.name, feature=feature.name))
    groups = [row for row in rows if not row.unmeasured and (row.level is not None or row.x is not None)]
    return groups, next((row for row in rows if row.unmeasured), None)


def measure(outcome: Variable) -> str:
    """What goes up or down."""
    return "risk" if outcome.binary else outcome.label


def claim(found: Evidence) -> str:
    """What the feature does, without its name."""
    what, effect, direction = measure(found.outcome), found.effect, "higher" if found.rises else "lower"
    if effect.estimate is None and not found.clear:
        return f"its association with {what} is not given"
    if not found.clear:
        return f"no clear association with {what}"
    if found.yes_no:
        return f"associated with {direction} {what}"
    if found.feature.kind != "number":
        return f"“{effect.level}” is associated with {direction} {what} than “{effect.reference}”"
    if found.shape.shape == "u_shaped":
        return f"both low and high values are associated with higher {what}"
    if found.shape.shape == "inverted_u":
        return f"middle values are associated with the highest {what}"
    if found.turns:
        return f"associated with {what}, in no single direction"
    return f"higher values are associated with {direction} {what}"


def feature_finding(report: Report, found: Evidence) -> Finding:
    details = [_span(report, found) if found.clear else "", "" if found.turns else _effect(report, found)]
    if found.effect.estimate is None:
        details.append(found.effect.note or "")
    says = claim(found)
    headline = f"{found.feature.label}{' is' if says.startswith('associated') else ':'} {says}."
    return Finding(headline, " ".join(filter(None, details)), report.href(found.feature.name))


def _span(report: Report, found: Evidence) -> str:
    """The observed outcome at the ends of the feature's range, and where it turns."""
    feature, outcome = found.feature, found.outcome
    groups = risk_rows(report, outcome, feature)[0]
    subject = "Risk is" if outcome.binary else "The mean is"
    if feature.kind != "number":
        by_level = {row.level: row.estimate for row in groups}
        one, other = by_level.get(found.effect.level), by_level.get(found.effect.reference)
        if one is None or other is None:
            return ""
        one, other = outcome_text(outcome, one), outcome_text(outcome, other)
        if found.yes_no:
            level, reference = found.effect.level, found.effect.reference
            return f"{subject} {one} where it is “{level}” and {other} where it is “{reference}”."
        return f"{subject} {one} against {other}."
    if len(groups) < 2 or groups[0].estimate is None or groups[-1].estimate is None:
        return ""
    names = bin_names(groups, "range" in report.settings(feature.name))
    shown = [0, len(groups) - 1]
    if found.turns and len(groups) > 2:
        inner = np.array([row.estimate for row in groups[1:-1]], dtype=float)
        away = {"u_shaped": -inner, "inverted_u": inner}.get(found.shape.shape, abs(inner - groups[0].estimate))
        shown[1:1] = [] if np.isnan(inner).all() else [1 + int(np.nanargmax(away))]
    parts = [f"{outcome_text(outcome, groups[i].estimate)} {_in_words(names[i], feature)}" for i in shown]
    return f"{subject} {formats.listed(parts)}."


def _in_words(name: str, feature: Variable) -> str:
    if " to " in name:
        return f"from {feature.with_unit(name.removeprefix('> '))}"
    return f"at {feature.with_unit(name[2:])} or less" if name[0] == "≤" else f"above {feature.with_unit(name[2:])}"


def _effect(report: Report, found: Evidence) -> str:
    effect, feature, outcome = found.effect, found.feature, found.outcome
    if effect.estimate is None:
        return ""
    # Per unit, an odds ratio can be too close to 1, or too far from it, to read.
    readable = not outcome.binary or math.log(1.015) < abs(effect.coef) < math.log(25)
    by_iqr = feature.kind == "number" and not readable and "per" not in report.settings(feature.name)
    step = f" {contrast(effect, feature, by_iqr)}" if feature.kind == "number" else ""
    text = f"{'Odds ratio' if outcome.binary else 'Difference'} {effect_text(effect, outcome, by_iqr)}{step}"
    for adjusted in effect_rows(report, outcome, feature=feature.name, adjusted=True).estimated:
        if adjusted.level == effect.level:
            text += f"; {effect_text(adjusted, outcome, by_iqr)} after adjustment"
    return f"{text}."


def unmeasured_gap(report: Report, outcome: Variable, feature: Variable) -> tuple[float, str]:
    """How far the unmeasured differ from the measured, as |z|, and the sentence that says so."""
    unmeasured = risk_rows(report, outcome, feature)[1]
    everyone = report.rows("outcomes", outcome=outcome.name).first
    if (
        unmeasured is None
        or None in (unmeasured.estimate, unmeasured.ci_low, unmeasured.n)
        or everyone.n != everyone.rows
    ):
        return 0.0, ""
    share, error = unmeasured.n / everyone.n, (unmeasured.ci_high - unmeasured.ci_low) / 3.92
    if share >= 1 or not error:
        return 0.0, ""
    measured = (everyone.estimate - share * unmeasured.estimate) / (1 - share)
    if outcome.binary:
        error = math.sqrt(everyone.estimate * (1 - everyone.estimate) / unmeasured.n)
    subject, values = "Risk is" if outcome.binary else "The mean is", [unmeasured.estimate, measured]
    without, given = (outcome_text(outcome, value) for value in values)
    sentence = f"{subject} {without} in the {formats.percent(share)} without a value, and {given} in the rest."
    return abs(unmeasured.estimate - measured) * math.sqrt(1 - share) / error, sentence


def cutoff_sentence(cutoff: Row, feature: Variable, outcome: Variable) -> str:
    above, below = outcome_text(outcome, cutoff.risk_above), outcome_text(outcome, cutoff.risk_below)
    subject, name = ("Risk", "odds ratio") if outcome.binary else ("The mean", "difference")
    at = feature.with_unit(formats.number(cutoff.x, 6))
    return f"{subject} is {above} above {at}, and {below} at or below it: {name} {effect_text(cutoff, outcome)}."
