"""Who was studied, in a sentence or three."""

from __future__ import annotations

import re

from reportgen.results.report import Report, Variable
from reportgen.results.stages import STAGES
from reportgen.site import formats
from reportgen.site.wording import marked, marked_count

AGE = re.compile(r"age([ _]in[ _]years|[ _](years|yrs?))?", re.IGNORECASE)
PERSON = re.compile(r"pat|pt|subj|person|particip|respond|record|mrn|seqn", re.IGNORECASE)
SEX = re.compile(r"sex|gender|male|female", re.IGNORECASE)


def who_was_studied(report: Report, outcome: Variable) -> str:
    return formats.sentences(_rows(report, outcome), _filters(report), _age_and_sex(report, outcome), _tested(report))


def counted_as(report: Report) -> str:
    """A row may be a day or a building, so rows are called people only where the columns suggest it."""
    ids = report.rows("columns", role="id")["feature"]
    totals = [report.totals(outcome) for outcome in report.outcomes.values()]
    # Houses have an age, and cars an id. It takes both, or an age and events, to suggest people.
    aged = _named(report, AGE) and (len(ids) or any(each.events is not None for each in totals))
    human = aged or _named(report, SEX) or any(map(PERSON.search, ids)) or any(each.n != each.rows for each in totals)
    return "people" if human and report.about.kind != "factorial" else "rows"


def event_name(report: Report, outcome: Variable) -> str:
    """The outcome's label, with the event's value where that is not plain."""
    event = report.totals(outcome).event or "1"
    plain = (
        event.casefold() in ("1", "true", "yes") or outcome.label != outcome.name or outcome.name.endswith(f": {event}")
    )
    return outcome.label if plain else f"{outcome.label} = {event}"


def _named(report: Report, pattern: re.Pattern[str]) -> Variable | None:
    features = report.features.values()
    return next((each for each in features if pattern.fullmatch(each.name) or pattern.fullmatch(each.label)), None)


def _tested(report: Report) -> str:
    validation = report.study.get("validation", {})
    if "column" not in validation or "test" not in validation or not report.models:
        return ""
    values = formats.listed([str(each) for each in validation["test"]], 6, "or")
    return formats.ended(f"Models were tested on those for whom {validation['column']} is {values}")


def _rows(report: Report, outcome: Variable) -> str:
    totals, read = report.totals(outcome), report.rows("rows").first.n
    studied = f"{marked_count(totals)} {counted_as(report)}"
    if totals.n != totals.rows:
        studied = f"{marked_count(totals)} people, with {marked_count(totals, 'rows')} rows"
    if report.study.get("data", {}).keys() & {"collapse", "series"} and read != totals.rows:
        return f"The study covers {studied}, each summarised in one row."
    if totals.status == "rounded":  # a difference from the rows read may be the rounding's alone
        return f"The study covers {studied}."
    if read == totals.rows:
        return f"The study covers {studied}; no row of the data was left out."
    known = read and totals.rows and read - totals.rows >= report.about.min_cell
    left_out = f"{formats.count(read - totals.rows)} of the {formats.count(read)} rows read" if known else "some rows"
    return f"The study covers {studied}; {left_out} were left out."


def _limit(words: str, limit: float | str) -> str:
    if isinstance(limit, str):  # a date
        return f"{limit} or {'later' if words == 'at least' else 'earlier'}"
    return f"{words} {formats.number(limit, 6)}"


def _filters(report: Report) -> str:
    if "dictionary" in report.study.get("data", {}):  # the steps have its labels, where the study file has codes
        reasons = [row.step for row in report.rows("rows") if row.step not in STAGES]
        return formats.ended(f"The reasons for leaving some out: {'; '.join(reasons)}") if reasons else ""
    conditions = []
    for keep in report.study.get("data", {}).get("keep", []):
        labels = report.study.get("features", {}).get(keep["column"], {}).get("labels", {})
        values = [labels.get(str(value), value) for value in keep.get("values", [])]
        parts = [formats.listed([str(each) for each in values], 6, "or")] if values else []
        limits = (("min", "at least"), ("max", "at most"))
        parts += [_limit(words, keep[key]) for key, words in limits if key in keep]
        conditions.append(f"{report.label(keep['column'])} is {' and '.join(parts)}")
    return formats.ended(f"It is limited to those for whom {formats.listed(conditions, 6)}") if conditions else ""


def _age_and_sex(report: Report, outcome: Variable) -> str:
    parts = []
    if age := _named(report, AGE):
        row = report.rows("summary", outcome=outcome.name, feature=age.name).first
        if None not in (row.q1, row.median, row.q3):
            low, middle, high = (formats.number(value, 2) for value in (row.q1, row.median, row.q3))
            parts.append(f"the median age is {age.with_unit(middle)} (quartiles {low} to {high})")
    if (sex := _named(report, SEX)) and sex.kind != "number":
        row = report.rows("summary", outcome=outcome.name, feature=sex.name).largest(1).first
        if row.level is not None:
            parts.append(f"{sex.label} is “{row.level}” in {marked(row, formats.percent(row.estimate))}")
    text = ", and ".join(parts)
    return text and f"{'Weighted, and where' if report.weights else 'Where'} recorded, {text}."
