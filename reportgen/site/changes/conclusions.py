"""What a report concludes, in a form that can be held against another's.

A conclusion is a verdict, not a place on the overview: a feature that slips from fifth to sixth has lost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings import factor_effects, factorial
from reportgen.site.findings.effects import contrast, effect_rows, effect_text, step_of, z_of
from reportgen.site.findings.evidence import TURNING, evidence
from reportgen.site.findings.models import best_model, quality, quality_text, skill
from reportgen.site.findings.verdicts import is_clear, judged_by
from reportgen.site.pooled.regressions import pooled_terms
from reportgen.site.question.answer import estimates_text
from reportgen.site.question.fits import exposure_of, regressions
from reportgen.site.question.subgroups import subgroup_finding
from reportgen.site.wording import words

CLEAR = "a clear association"
UNCLEAR = "no clear association"
STATED = "/stated"
"""Marks the key of a conclusion about the study's own question."""
SKILLS = {"predicts": "better than chance", "chance": "maybe no better than chance", "failed": "worse than guessing"}
PATTERNS = {
    "mixed": "acts only with other factors",
    "rises": "raises it",
    "falls": "lowers it",
    "peaks": "gives a peak",
    "dips": "gives a dip",
    "differs": "its levels differ",
    "unclear": "changes it, in a way that is not clear",
}
Directions = dict[tuple[str | None, str | None], bool]


@dataclass(frozen=True)
class Conclusion:
    subject: str
    verdict: str
    figure: str
    """The numbers that decided it."""
    claims: bool = True
    """False where the verdict is that nothing could be shown."""
    directions: Directions = field(default_factory=dict)
    """For each clear comparison of a level with its reference, or of a number, whether it is higher."""


@dataclass(frozen=True)
class Change:
    before: Conclusion | None
    now: Conclusion | None
    clause: str
    """Such as "lactate has reversed its direction"."""
    weight: int


def changed_conclusions(old: Report, new: Report) -> list[Change]:
    """Those about the stated question first, and then the gravest."""
    before, now = _conclusions(old), _conclusions(new)
    changes = {key: change for key in now | before if (change := _change(before.get(key), now.get(key)))}
    return [changes[key] for key in sorted(changes, key=lambda key: (key[1] != STATED, -changes[key].weight))]


def _change(before: Conclusion | None, now: Conclusion | None) -> Change | None:
    if before is None:
        return Change(None, now, f"{now.subject} is new ({now.verdict})", 0) if now and now.claims else None
    if now is None:
        return Change(before, None, f"{before.subject} is no longer assessed", 0) if before.claims else None
    if before.verdict == now.verdict:
        flipped = any(before.directions.get(pair, higher) != higher for pair, higher in now.directions.items())
        return Change(before, now, f"{now.subject} has reversed its direction", 3) if flipped else None
    if UNCLEAR in (before.verdict, now.verdict):
        how = "now has" if now.claims else "no longer has"
        return Change(before, now, f"{now.subject} {how} {CLEAR}", 1 if now.claims else 2)
    return Change(before, now, f"{now.subject} went from “{before.verdict}” to “{now.verdict}”", 2)


def _conclusions(report: Report) -> dict[tuple[str, ...], Conclusion]:
    conclusions = {}
    for name, outcome in report.outcomes.items():
        about = f" (for {outcome.label})" if len(report.outcomes) > 1 else ""
        for source in SOURCES[report.about.kind]:
            for key, conclusion in source(report, outcome, about):
                conclusions[name, *key] = conclusion
    return conclusions


Keyed = Iterator[tuple[tuple[str, ...], Conclusion]]


def _association(report: Report, outcome: Variable, subject: str, rows: Iterable[Row]) -> Conclusion:
    """From one feature's effects."""
    rows = list(rows)
    strongest = max(rows, key=lambda row: (is_clear(judged_by(row)[0]), z_of(row)))
    step = step_of(report, strongest.feature)
    directions = _directions(row for row in rows if is_clear(judged_by(row)[0]))
    compared = contrast(strongest, report.features[strongest.feature], step)
    size = f"{effect_text(strongest, outcome, step)} {'for ' * (strongest.level is not None)}{compared}"
    figure = f"{words(outcome).effect} {size}, {formats.p_value(*judged_by(strongest))}"
    return Conclusion(subject, CLEAR if directions else UNCLEAR, figure, bool(directions), directions)


def _directions(effects: Iterable[Row]) -> Directions:
    directions: Directions = {}
    for row in effects:
        directions[row.reference, row.level] = row.coef < 0
        directions[row.level, row.reference] = row.coef > 0  # second, since a number has just this one
    return directions


def _features(report: Report, outcome: Variable, about: str) -> Keyed:
    for name, each in evidence(report, outcome).items():
        if not each.tested:
            continue
        subject = each.feature.label + about
        if each.by_curve or each.overruled or each.effect.coef is None:
            figure = f"Test of {each.curve_name}, {formats.p_value(each.curve_q, 'q')}"
            number = each.feature.kind == "number" and not each.turns
            directions: Directions = {(None, None): each.rises} if number and each.clear else {}
        else:
            by_effect = _association(report, outcome, subject, each.effects)
            figure, directions = by_effect.figure, by_effect.directions if each.clear else {}
        verdict = UNCLEAR if not each.clear else TURNING.get(each.shape or "", CLEAR)
        yield (name,), Conclusion(subject, verdict, figure, each.clear, directions)


def _effects(adjusted: bool) -> Callable[[Report, Variable, str], Keyed]:
    def conclusions(report: Report, outcome: Variable, about: str) -> Keyed:
        by_feature: dict[str, list[Row]] = {}
        for row in effect_rows(report, outcome, adjusted=adjusted).estimated:
            if row.get("site") is None:
                by_feature.setdefault(row.feature, []).append(row)
        for name, rows in by_feature.items():
            subject = report.label(name) + (" after adjustment" if adjusted else "") + about
            yield (name, "adjusted" if adjusted else "crude"), _association(report, outcome, subject, rows)

    return conclusions


def _stated(report: Report, outcome: Variable, about: str) -> Keyed:
    """Each regression's verdict on the exposure, or on each term where there is none, and on its subgroups."""
    exposure = exposure_of(report)
    for fit in regressions(report, outcome):
        for term in [exposure] if exposure else fit.terms:
            if fit.term_test(term).p_value is None:
                continue
            clear, rows = is_clear(fit.term_test(term).p_value), fit.rows(feature=term.name).estimated
            figure = f"{formats.capital(fit.adjective)} {estimates_text(fit, term)}"
            subject = f"{term.label} in the regression “{fit.model}”{about}"
            directions = _directions(row for row in rows if clear and is_clear(row.p_value))
            yield (
                (STATED, fit.model, term.name),
                Conclusion(subject, CLEAR if clear else UNCLEAR, figure, clear, directions),
            )
        if finding := subgroup_finding(fit):
            verdict = formats.uncapital(finding.headline).removesuffix(".")
            yield (STATED, "subgroups"), Conclusion(f"the test of subgroups{about}", verdict, finding.detail)


def _pooled_stated(report: Report, outcome: Variable, about: str) -> Keyed:
    for spec in report.study.get("regressions", []):
        fullest = next(reversed(pooled_terms(report, outcome, spec["name"]).values()), [])
        for name in [report.study["exposure"]] if "exposure" in report.study else spec["terms"]:
            if rows := [each.pooled for each in fullest if each.feature.name == name and each.pooled.coef is not None]:
                subject = f"{report.label(name)} in the regression “{spec['name']}”{about}"
                yield (STATED, spec["name"], name), _association(report, outcome, subject, rows)


def _model(report: Report, outcome: Variable, about: str) -> Keyed:
    if (model := best_model(report, outcome)) and (verdict := skill(report, outcome, model)) in SKILLS:
        figure = f"{words(outcome).score.name} {quality_text(quality(report, outcome, model))}"
        yield ("", "model"), Conclusion(f"the best model{about}", SKILLS[verdict], figure)


def _factors(report: Report, outcome: Variable, about: str) -> Keyed:
    for name, effect in factor_effects.effects(report, outcome).items():
        acts = effect.matters and effect.pattern in PATTERNS
        verdict = PATTERNS[effect.pattern] if acts else "no clear effect"
        yield (name,), Conclusion(effect.factor.label + about, verdict, factorial.size(effect), acts)


SOURCES: dict[str, list[Callable[[Report, Variable, str], Keyed]]] = {
    "observational": [_stated, _features, _effects(adjusted=True), _model],
    "pooled": [_pooled_stated, _effects(adjusted=False), _effects(adjusted=True)],
    "factorial": [_factors],
}
