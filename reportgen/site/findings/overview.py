"""The few findings that open an observational report."""

from __future__ import annotations

from dataclasses import replace

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.findings.evidence import Evidence, evidence, twins, without_twins
from reportgen.site.findings.features import cutoff_sentence, feature_finding, least_gap, unmeasured_gap
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import model_finding

FEWEST, MOST = 5, 8
MOST_FEATURES = 6
RELATED = 0.65
NOT_CAUSE = "These are associations, not proof of cause. Brackets hold 95% confidence intervals."
ODDS_RATIO = "An odds ratio above 1 means higher odds of the outcome, and below 1 lower."


def findings(report: Report, outcome: Variable) -> list[Finding]:
    ranked = list(evidence(report, outcome).values())
    clear, related = _one_of_each_kind(report, [each for each in ranked if each.clear])
    others = list(
        filter(None, [_cutoff(report, outcome), _unmeasured(report, outcome), model_finding(report, outcome)])
    )
    chosen = clear[: min(MOST - len(others), MOST_FEATURES)]
    # A curve that turns is what a table of odds ratios hides, so the strongest always gets a place.
    turning = next((each for each in clear if each.shape.shape in ("u_shaped", "inverted_u")), None)
    if turning and turning not in chosen:
        chosen[-1] = turning
    found = [_with_related(report, each, related[each.feature.name]) for each in chosen]
    if (count := len(found) + len(others)) < MOST:
        found += _unclear(report, ranked, FEWEST - count)
    return [*found, *others]


def _one_of_each_kind(report: Report, ranked: list[Evidence]) -> tuple[list[Evidence], dict[str, list[str]]]:
    """The features that tell something new, and for each the weaker ones that would only repeat it."""
    leaders, related, taken = [], {}, set[str]()
    place = {each.feature.name: i for i, each in enumerate(ranked)}
    for each in ranked:
        if (name := each.feature.name) in taken:
            continue
        rows = report.rows("correlations", feature=name).estimated
        close = {*twins(report, name), *rows["other"][abs(rows["estimate"]) >= RELATED]}
        related[name] = sorted((close & place.keys()) - taken - {name}, key=lambda other: place[other])
        taken |= {name, *close}
        leaders.append(each)
    return leaders, related


def _with_related(report: Report, found: Evidence, related: list[str]) -> Finding:
    finding = feature_finding(report, found)
    names = formats.listed([report.label(name) for name in related], 3)
    return (
        replace(finding, detail=formats.ended(f"{finding.detail} It moves closely with {names}"))
        if related
        else finding
    )


def _unclear(report: Report, ranked: list[Evidence], room: int) -> list[Finding]:
    tested = [each for each in ranked if each.effect.estimate is not None]
    unclear = [each for each in tested if not each.clear]
    if not unclear:
        return []
    nearest = [feature_finding(report, each) for each in without_twins(unclear)[: max(room - 1, 0)]]
    if len(nearest) == len(unclear):
        return nearest
    how_many = "Not one" if len(unclear) == len(tested) else formats.count(len(tested) - len(unclear))
    those = formats.counted(len(tested), "feature") + (" that could be tested" if len(tested) < len(ranked) else "")
    headline = f"{how_many} of the {those} showed a clear association."
    detail = (
        "That allows for the number of features tested. The lack of a clear association does not rule out a small one."
    )
    return [*nearest, Finding(headline, detail, "features.html")]


def _cutoff(report: Report, outcome: Variable) -> Finding | None:
    declared = report.rows("cutoffs", outcome=outcome.name, suggested=False).estimated
    if not declared:
        return None
    cutoff = min(declared, key=lambda row: 1 if row.p_value is None else row.p_value)
    feature = report.features[cutoff.feature]
    parts = cutoff.p_value is not None and cutoff.p_value < 0.05
    at = feature.with_unit(formats.number(cutoff.x, 6))
    headline = (
        f"{feature.label}: the cutoff at {at} {'separates' if parts else 'does not clearly separate'} two groups."
    )
    return Finding(headline, cutoff_sentence(cutoff, feature, outcome), report.href(feature.name), topic="cutoff")


def _unmeasured(report: Report, outcome: Variable) -> Finding | None:
    names = report.rows("risk_curves", outcome=outcome.name, unmeasured=True).estimated["feature"]
    gaps = {name: unmeasured_gap(report, outcome, report.features[name]) for name in names}
    name = max(gaps, key=lambda name: gaps[name][0], default=None)
    if name is None or gaps[name][0] < least_gap(report):
        return None
    headline = f"{report.label(name)}: whether it was measured at all is associated with the outcome."
    return Finding(headline, gaps[name][1], report.href(name), topic="unmeasured")
