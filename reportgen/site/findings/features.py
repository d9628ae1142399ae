"""One feature in a sentence or two."""

from __future__ import annotations

from reportgen.results.doubts import CLAUSES
from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.effects import adjusted_effect, adjusted_for, contrast, effect_text
from reportgen.site.findings.evidence import LEVELS_DIFFER, Evidence, evidence
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.groups import bin_in_words, bin_names, observed
from reportgen.site.findings.verdicts import CLEAR_RULE, is_clear
from reportgen.site.wording import effect_meaning, outcome_text, subject, words


def claim(item: Evidence) -> str:
    """What the feature does, without its name."""
    what, effect, direction = item.subject, item.effect, "higher" if item.rises else "lower"
    if not item.tested:
        return f"its association with {what} is not given"
    if item.drifts:
        return f"no clear association with {what}; both drift over time, so a small q means little"
    if item.too_few:
        return f"no clear association with {what}; there are {verdicts.too_few(item.report, item.outcome)}"
    if not item.clear:
        return f"no clear association with {what}"
    if item.shape == LEVELS_DIFFER:
        return f"associated with {what}, which differs between its levels"
    if item.yes_no:
        return f"associated with {direction} {what}"
    if item.feature.kind != "number":
        return f"“{effect.level}” is associated with {direction} {what} than “{effect.reference}”"
    turning = {
        "u_shaped": f"both low and high values are associated with higher {what}",
        "inverted_u": f"middle values are associated with higher {what} than either low or high ones",
        "irregular": f"associated with {what}, in no single direction",
    }
    return turning.get(str(item.shape), f"higher values are associated with {direction} {what}")


def feature_finding(report: Report, item: Evidence) -> Finding:
    adjusted = adjusted_effect(report, item.outcome, item.effect) if item.effects else Row()
    joint = " is" if item.clear and (item.yes_no or item.shape in ("irregular", LEVELS_DIFFER)) else ":"
    detail = formats.sentences(
        item.clear and _observed_sentence(item),
        not item.turns and item.shape != LEVELS_DIFFER and _effect_sentences(item, adjusted),
        not item.tested and item.effect.note,
    )
    terms = (effect_meaning(item.outcome), adjusted_for(report, item.outcome) if adjusted else "", CLEAR_RULE)
    doubt = report.about.doubts.get(item.feature.name) if item.clear else None
    headline = formats.ended(f"{item.feature.label}{joint} {claim(item)}" + (f", {CLAUSES[doubt]}" if doubt else ""))
    return Finding(headline, detail, report.href(item.feature.name), terms=terms)


def _observed_sentence(item: Evidence) -> str:
    """The outcome in the groups that the claim is about, and the test of them where that decided."""
    if item.feature.kind == "number":
        text = _at_the_ends(item)
    else:
        text = _across_levels(item) if item.by_curve else _at_two_levels(item)
    if not item.by_curve:
        return text and f"{subject(item.outcome)} is {text}."
    test, q = f"test of {item.curve_name}", formats.p_value(item.curve_q, "q")
    return f"{subject(item.outcome)} is {text} ({test}, {q})." if text else f"The {test} gives {q}."


def _across_levels(item: Evidence) -> str:
    shown = sorted((row for row in item.bins if row.estimate is not None), key=lambda row: row.estimate)
    if len(shown) < 2:
        return ""
    lowest, highest = (f"{observed(item.outcome, row)} for “{row.level}”" for row in (shown[0], shown[-1]))
    return f"{lowest} and {highest}, the lowest and highest of the {formats.count(len(shown))} levels shown"


def _at_two_levels(item: Evidence) -> str:
    texts = {row.level: observed(item.outcome, row) for row in item.bins if row.estimate is not None}
    one, other = texts.get(item.effect.level), texts.get(item.effect.reference)
    if one is None or other is None:
        return ""
    return f"{one} with it and {other} without" if item.yes_no else f"{one} against {other}"


def _at_the_ends(item: Evidence) -> str:
    """And where the curve turns, if it does."""
    names = bin_names(item.bins, "range" in item.report.settings(item.feature.name), item.feature.whole)
    shown = [(row, name) for row, name in zip(item.bins, names, strict=True) if row.estimate is not None]
    if len(shown) < 2:
        return ""
    rise = shown[-1][0].estimate - shown[0][0].estimate
    if not item.turns and (rise if item.rises else -rise) <= 0:
        return ""  # two small bins can run against a trend that rests on all rows
    turn = item.turn(str(item.shape)) if item.turns else None
    quoted = [shown[0], *(each for each in shown if each[0] is turn), shown[-1]]
    return formats.listed([f"{observed(item.outcome, row)} {bin_in_words(name, item.feature)}" for row, name in quoted])


def _effect_sentences(item: Evidence, adjusted: Row) -> str:
    effect, outcome, said = item.effect, item.outcome, words(item.outcome)
    if effect.coef is None:
        return ""
    name = said.effect + (f" in {outcome.unit}" if outcome.unit and not said.ratio else "")
    # The claim names the levels only where it is made.
    named = item.feature.kind != "number" and (item.clear or item.yes_no)
    compared = "" if named else f" {contrast(effect, item.feature, item.step)}"
    compared = f" for{compared}" if compared and item.feature.kind != "number" else compared

    def figure(row: Row, step: str = "") -> str:
        return f"{effect_text(row, outcome, item.step)}{step}, {formats.p_value(row.q_value, 'q')}"

    text = f"{name} {figure(effect, compared)}."
    if adjusted:
        text = f"Unadjusted {formats.uncapital(name)} {figure(effect, compared)}; adjusted {figure(adjusted)}."
    return formats.sentences(text, _remark(item), adjusted and _after_adjustment(item, adjusted))


def _remark(item: Evidence) -> str:
    """Why the figure seems to say otherwise than the claim, where it does."""
    if item.clear and item.effect_rises != item.rises:
        if words(item.outcome).effect_on:
            return "That ratio points the other way, as it can where competing events differ too."
        return "That straight-line figure points the other way, so trust the curve."
    if item.overruled:
        return f"The test of all its levels gives {formats.p_value(item.levels_q, 'q')}, so that could be chance."
    if is_clear(item.effect.q_value) and not (item.clear or item.drifts):
        return "That figure rests on a few extreme values, and the curve does not bear it out."
    return "Among so many features, that could be chance." if item.by_chance else ""


def _after_adjustment(item: Evidence, adjusted: Row) -> str:
    if not item.clear:
        if is_clear(adjusted.q_value, second_look=True) and not adjusted.fragile:
            return "After adjustment it is clear."
        return "It stands out only after adjustment, so treat it as a lead." if is_clear(adjusted.q_value) else ""
    if not is_clear(adjusted.q_value):
        return "After adjustment it is no longer clear." if item.clear_by_effect else ""
    return "Adjustment reverses its direction." if (adjusted.coef > 0) != item.effect_rises else ""


def cutoff_finding(report: Report, outcome: Variable) -> Finding | None:
    """Of the cutoffs that the author declared, the one that parts the outcome best."""
    declared = report.rows("cutoffs", outcome=outcome.name, suggested=False).estimated
    cutoff = min((row for row in declared if row.p_value is not None), key=lambda row: row.p_value, default=None)
    if cutoff is None:
        return None
    feature, said = report.features[cutoff.feature], words(outcome)
    at = feature.with_unit(formats.number(cutoff.x, 6))
    q = min(cutoff.p_value * len(declared), 1)
    fewer = min(cutoff.n_above or 0, cutoff.n_below or 0)
    clear = is_clear(q, second_look=not evidence(report, outcome)[feature.name].clear)
    headline = f"{verdicts.too_few(report, outcome)} whether {said.observed.name} differs across the cutoff at {at}"
    if clear:
        headline = f"values above the cutoff at {at} are associated with "
        headline += (
            f"{'higher' if cutoff.estimate > said.no_effect else 'lower'} {said.effect_on or said.observed.name}"
        )
    elif not verdicts.leaves_room(outcome, cutoff.ci_low, cutoff.ci_high, 2 * fewer):
        headline = f"no clear difference in {said.observed.name} across the cutoff at {at}"
    above, below = outcome_text(outcome, cutoff.risk_above), outcome_text(outcome, cutoff.risk_below)
    test = formats.p_value(q, "p") + (f", allowing for {len(declared)} cutoffs" if len(declared) > 1 else "")
    detail = f"{subject(outcome)} is {above} above {at}, and {below} at or below it. "
    detail += f"{said.effect} {effect_text(cutoff, outcome)}, {test}."
    detail += " Among so many tests, that could be chance." if is_clear(q) and not clear else ""
    terms = (effect_meaning(outcome), CLEAR_RULE)
    return Finding(f"{feature.label}: {headline}.", detail, report.href(feature.name), topic="cutoff", terms=terms)
