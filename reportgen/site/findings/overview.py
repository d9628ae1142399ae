"""The few findings that open an observational report."""

from __future__ import annotations

from dataclasses import replace

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.comparisons import comparison_finding, groups_finding
from reportgen.site.findings.effects import effect_rows
from reportgen.site.findings.evidence import Evidence, evidence
from reportgen.site.findings.external import external_findings, own_model_finding
from reportgen.site.findings.features import cutoff_finding, feature_finding
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.groups import unmeasured_gaps
from reportgen.site.findings.verdicts import CLEAR_RULE, NOT_NONE, is_clear
from reportgen.site.wording import words

FEWEST, MOST = 5, 8
MOST_FEATURES = 6
NOT_CAUSE = "These are associations, not proof of cause. Brackets hold 95% confidence intervals."


def findings(report: Report, outcome: Variable) -> list[Finding]:
    # The exposure has its answer, which a second verdict by another rule could contradict.
    ranked = [each for name, each in evidence(report, outcome).items() if name != report.study.get("exposure")]
    others = [cutoff_finding(report, outcome), _unmeasured(report, outcome), own_model_finding(report, outcome)]
    tested = list(filter(None, [*external_findings(report, outcome), comparison_finding(report, outcome)]))
    closing = list(filter(None, [*others, groups_finding(report, outcome)]))
    leaders = [each for each in ranked if each.clear and not each.repeats]
    chosen = leaders[: min(max(MOST - len(tested) - len(closing), 1), MOST_FEATURES)]
    # A curve that turns is what a table of odds ratios hides, so the strongest always gets a place.
    turning = next((each for each in leaders if each.shape in ("u_shaped", "inverted_u")), None)
    if turning and turning not in chosen:
        chosen[-1] = turning
    opening = [_with_related(report, each, ranked) for each in chosen]
    if (count := len(tested) + len(opening) + len(closing)) < MOST:
        opening += _unclear(report, outcome, ranked, FEWEST - count)
    return [*tested, *opening, *closing]


def _with_related(report: Report, leader: Evidence, ranked: list[Evidence]) -> Finding:
    finding = feature_finding(report, leader)
    if not (related := [each.feature.label for each in ranked if each.repeats == leader.feature.name]):
        return finding
    return replace(
        finding, detail=formats.ended(f"{finding.detail} It moves closely with {formats.listed(related, 3)}")
    )


def _unclear(report: Report, outcome: Variable, ranked: list[Evidence], room: int) -> list[Finding]:
    tested = [each for each in ranked if each.tested]
    unclear = [each for each in tested if not each.clear]
    nearest = [feature_finding(report, each) for each in unclear[: max(room - 1, 0)]]
    if len(nearest) == len(unclear):
        return nearest
    how_many = "Not one" if len(unclear) == len(tested) else formats.count(len(tested) - len(unclear))
    those = formats.counted(len(tested), "feature") + (" that could be tested" if len(tested) < len(ranked) else "")
    rest, unsure = ("them" if len(unclear) == len(tested) else "the rest"), sum(each.too_few for each in unclear)
    which = rest if unsure == len(unclear) else f"{formats.count(unsure)} of {rest}"
    adjusted = {row.feature for row in effect_rows(report, outcome, adjusted=True) if is_clear(row.q_value)}
    leads = formats.listed([each.feature.label for each in unclear if each.feature.name in adjusted])
    detail = formats.sentences(
        unsure and f"For {which} there are {verdicts.too_few(report, outcome)}.",
        leads and f"Only after adjustment is q under {verdicts.LEVEL} for {leads}, which is a lead to follow up.",
        NOT_NONE,
    )
    headline = f"{how_many} of the {those} showed a clear association."
    tally = Finding(headline, detail, "features.html", terms=(CLEAR_RULE,))
    return [tally, *nearest] if len(unclear) == len(tested) else [*nearest, tally]


def _unmeasured(report: Report, outcome: Variable) -> Finding | None:
    gaps = unmeasured_gaps(report, outcome)
    name = max(gaps, key=lambda name: gaps[name].z, default=None)
    if name is None or not is_clear(gaps[name].q, second_look=True):
        return None
    headline = f"{report.label(name)}: whether it was measured at all is associated with {words(outcome).observed.name}"
    return Finding(
        formats.ended(headline), gaps[name].sentence, report.href(name), topic="unmeasured", terms=(CLEAR_RULE,)
    )
