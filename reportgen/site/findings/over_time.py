"""A time to event in sentences: follow-up, the median time, and whether a hazard ratio holds over time."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings.evidence import Evidence, evidence
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.verdicts import FEW, information, is_clear
from reportgen.site.wording import marked

PROMINENT = 20


def median(report: Report, outcome: Variable, metric: str) -> Row:
    """Everyone's median_time or median_follow_up."""
    return report.rows("survival_medians", outcome=outcome.name, feature=None, metric=metric).first


def time_text(outcome: Variable, time: float | None) -> str:
    return formats.with_unit(formats.number(time, grouped=True), outcome.time_unit)


def median_time_text(outcome: Variable, row: Row) -> str:
    """Such as "310 days (284 to 361)"."""
    if row.estimate is None:
        return "withheld" if row.status == "withheld" else "not reached"
    limits = ["not reached" if end is None else formats.number(end, grouped=True) for end in (row.ci_low, row.ci_high)]
    return marked(row, time_text(outcome, row.estimate)) + (
        f" ({' to '.join(limits)})" if row.ci_low is not None else ""
    )


def follow_up_facts(report: Report, outcome: Variable) -> list[tuple[str, str]]:
    captions = {"median_time": "median time to the event", "median_follow_up": "median follow-up"}
    rows = {caption: median(report, outcome, metric) for metric, caption in captions.items()}
    return [(median_time_text(outcome, row), caption) for caption, row in rows.items() if row.estimate is not None]


def _hazards_test(item: Evidence) -> Row:
    return item.report.rows("proportional_hazards", outcome=item.outcome.name, feature=item.feature.name).first


def _change(item: Evidence) -> str:
    """How the hazard ratio moves, put as its strength only where it has a clear direction."""
    trend = _hazards_test(item).trend
    if not trend or item.effect.coef is None:
        return "its hazard ratios change over time"
    if not item.clear_by_effect:
        return f"its hazard ratio {'rises' if trend > 0 else 'falls'} over time"
    return f"the association is stronger {'late' if (trend > 0) == item.effect_rises else 'early'} in follow-up"


def proportional_hazards(item: Evidence) -> str:
    """The check of one feature, in words."""
    row = _hazards_test(item)
    if row.p_value is None:
        return f"Whether its hazard ratio holds over time could not be checked. {row.note}" if row.note else ""
    test = f"test of proportional hazards, {formats.p_value(row.p_value, 'p')}, {formats.p_value(row.q_value, 'q')}"
    if is_clear(row.q_value):
        return f"Hazards are not proportional: {_change(item)} ({test}). One ratio is an average, so read the curves."
    if is_clear(row.p_value):
        return f"There is a hint that {_change(item)} ({test}). Among so many features, that could be chance."
    unsure = information(item.report, item.outcome) < FEW
    return formats.sentences(
        f"There is no clear sign that its hazard ratio changes over time ({test}).",
        unsure and "With so few events, only a large change would show.",
    )


def hazards_caution(report: Report, outcome: Variable) -> Finding | None:
    if not report.rows("proportional_hazards", outcome=outcome.name):
        return None
    prominent = list(evidence(report, outcome).values())[:PROMINENT]
    if not (changing := [each.feature for each in prominent if each.clear and is_clear(_hazards_test(each).q_value)]):
        return None
    return Finding(
        f"The hazard ratio changes over time for {formats.listed([feature.label for feature in changing])}.",
        "One ratio is then an average over follow-up. The curves on the feature’s page show how the groups part.",
        report.href(changing[0].name),
    )
