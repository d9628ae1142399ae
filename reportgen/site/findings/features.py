"""One feature in a sentence or two."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings.evidence import (
    Q_VALUE,
    Evidence,
    adjusted_for,
    bin_names,
    contrast,
    effect_name,
    effect_rows,
    effect_text,
)
from reportgen.site.findings.finding import Finding
from reportgen.site.wording import effect_meaning, outcome_text, subject, words


def risk_rows(report: Report, outcome: Variable, feature: Variable) -> tuple[list[Row], Row | None]:
    """A feature's bins or levels, and its unmeasured."""
    rows = list(report.rows("risk_curves", outcome=outcome.name, feature=feature.name))
    groups = [row for row in rows if not row.unmeasured and (row.level is not None or row.x is not None)]
    return groups, next((row for row in rows if row.unmeasured), None)


def claim(found: Evidence) -> str:
    """What the feature does, without its name."""
    what, effect, direction = words(found.outcome).observed.name, found.effect, "higher" if found.rises else "lower"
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
        return f"higher values are associated with higher {what} up to a peak, and lower beyond it"
    if found.turns:
        return f"associated with {what}, in no single direction"
    return f"higher values are associated with {direction} {what}"


def feature_finding(report: Report, found: Evidence) -> Finding:
    effect, says = found.effect, claim(found)
    detail = formats.sentences(
        found.clear and _span(report, found),
        not found.turns and _effect(report, found),
        found.by_chance and f"Among so many features, that could be chance ({formats.p_value(effect.q_value, 'q')}).",
        effect.estimate is None and effect.note,
    )
    headline = f"{found.feature.label}{' is' if says.startswith('associated') else ':'} {says}"
    adjusted = effect_rows(report, found.outcome, feature=found.feature.name, adjusted=True).estimated
    terms = (
        effect_meaning(found.outcome),
        adjusted_for(report, found.outcome) if adjusted else "",
        Q_VALUE if found.by_chance else "",
    )
    return Finding(formats.ended(headline), detail, report.href(found.feature.name), terms=terms)


def _span(report: Report, found: Evidence) -> str:
    """The observed outcome in the groups that differ most."""
    groups = risk_rows(report, found.outcome, found.feature)[0]
    text = _at_the_ends(report, found, groups) if found.feature.kind == "number" else _at_two_levels(found, groups)
    return text and f"{subject(found.outcome)} is {text}."


def _observed(outcome: Variable, group: Row) -> str:
    return ("≈" if group.approximate else "") + outcome_text(outcome, group.estimate)


def _at_two_levels(found: Evidence, groups: list[Row]) -> str:
    texts = {row.level: _observed(found.outcome, row) for row in groups if row.estimate is not None}
    one, other = texts.get(found.effect.level), texts.get(found.effect.reference)
    if one is None or other is None:
        return ""
    if not found.yes_no:
        return f"{one} against {other}"
    if found.effect.level == "1":  # a code, which need not mean "yes"
        return f"{one} where it is 1 and {other} where it is {found.effect.reference}"
    return f"{one} with it and {other} without"


def _at_the_ends(report: Report, found: Evidence, bins: list[Row]) -> str:
    """And where the curve turns, if it does."""
    if len(bins) < 2 or bins[0].estimate is None or bins[-1].estimate is None:
        return ""
    names = bin_names(bins, "range" in report.settings(found.feature.name))
    shown = [0, len(bins) - 1]
    inner = np.array([row.estimate for row in bins[1:-1]], dtype=float)
    if found.turns and not np.isnan(inner).all():
        away = {"u_shaped": -inner, "inverted_u": inner}.get(found.shape.shape, abs(inner - bins[0].estimate))
        shown.insert(1, 1 + int(np.nanargmax(away)))
    return formats.listed([f"{_observed(found.outcome, bins[i])} {_in_words(names[i], found.feature)}" for i in shown])


def _in_words(name: str, feature: Variable) -> str:
    values = feature.with_unit(name.lstrip("≤> "))
    if " to " in name:
        return f"from over {values}" if name[0] == ">" else f"from {values}"
    return {"≤": f"at {values} or less", ">": f"above {values}"}.get(name[0], f"at {values}")


def _effect(report: Report, found: Evidence) -> str:
    effect, feature, outcome = found.effect, found.feature, found.outcome
    if effect.estimate is None:
        return ""
    # Per unit, an odds ratio can be too close to 1, or too far from it, to read.
    readable = not words(outcome).ratio or math.log(1.015) < abs(effect.coef) < math.log(25)
    by_iqr = feature.kind == "number" and not readable and "per" not in report.settings(feature.name)
    step = f" {contrast(effect, feature, by_iqr)}" if feature.kind == "number" else ""
    name = effect_name(outcome) + (f" in {outcome.unit}" if outcome.unit and not words(outcome).ratio else "")
    text = f"{name} {effect_text(effect, outcome, by_iqr)}{step}"
    for adjusted in effect_rows(report, outcome, feature=feature.name, adjusted=True).estimated:
        if adjusted.level == effect.level:
            text += f"; {effect_text(adjusted, outcome, by_iqr)} after adjustment"
    if found.contradicted:
        text += ". That straight-line figure points the other way, so trust the curve"
    return f"{text}."


def least_gap(report: Report) -> float:
    """The |z| that `unmeasured_gap` must reach: p = 0.05 after a search through every feature, or a thousand."""
    return -NormalDist().inv_cdf(0.025 / max(len(report.features), 1000))


def unmeasured_gap(report: Report, outcome: Variable, feature: Variable) -> tuple[float, str]:
    """How far the unmeasured differ from the measured, as |z|, and the sentence that says so."""
    unmeasured = report.rows("risk_curves", outcome=outcome.name, feature=feature.name, unmeasured=True).first
    everyone = report.totals(outcome)
    if None in (unmeasured.estimate, unmeasured.ci_low, unmeasured.n) or everyone.n != everyone.rows:
        return 0.0, ""
    share, error = unmeasured.n / everyone.n, (unmeasured.ci_high - unmeasured.ci_low) / 3.92
    if share >= 1 or not error:
        return 0.0, ""
    measured = (everyone.estimate - share * unmeasured.estimate) / (1 - share)
    if words(outcome).two_groups:
        error = math.sqrt(everyone.estimate * (1 - everyone.estimate) / unmeasured.n)
    without, given = _observed(outcome, unmeasured), outcome_text(outcome, measured)
    sentence = (
        f"{subject(outcome)} is {without} in the {formats.percent(share)} without a value, and {given} in the rest."
    )
    return abs(unmeasured.estimate - measured) * math.sqrt(1 - share) / error, sentence


def cutoff_sentence(cutoff: Row, feature: Variable, outcome: Variable) -> str:
    above, below = outcome_text(outcome, cutoff.risk_above), outcome_text(outcome, cutoff.risk_below)
    name = effect_name(outcome).lower()
    at = feature.with_unit(formats.number(cutoff.x, 6))
    return (
        f"{subject(outcome)} is {above} above {at}, and {below} at or below it: {name} {effect_text(cutoff, outcome)}."
    )
