"""Columns that are probably not what they seem: ids, counters, dates as numbers, and codes."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from reportgen.stats.arrays import Array, evenly_spaced

_WHO = "patient|pat|pt|subject|subj|person|participant|respondent|user|customer"
_WHAT = "record|row|study|case|stay|visit|sample|account|hospital|hosp|chart|serial|encounter|admission"
_NUMBER = " ?(?:id|no|nr|nbr|num|number|code|key)"
_PERSON_NAME = re.compile(rf"(?:.* )?(?:{_WHO}){_NUMBER}|id|mrn|ssn|nhs(?:{_NUMBER})?|seqn|usubjid")
_ID_NAME = re.compile(
    rf"{_PERSON_NAME.pattern}|(?:.* )?(?:{_WHAT}){_NUMBER}|(?:.* )?(?:id|identifier|uuid|guid|mrn|eid|pid|uid)|id .*"
    r"|(?:tele)?phone(?: number)?|record|chart|patient|subject|person|participant|respondent|name|initials"
    r"|e ?mail|address"
)
_ROW_NAME = re.compile(r"index|idx|row|rows|rownames?|obs|no|nr|number|nummer|n[uú]m[eé]ro|unnamed 0|level 0|v 1|1|")
_COUNTER_NAME = re.compile(
    r"(?:(?:random|rng|rand|run) )?(?:run|rep|repl|replicate|replication|repetition|repeat|seed|trial|iteration|iter"
    r"|sim|simulation|realization|realisation|order)(?: ?(?:id|no|nr|num|number|index|idx))?"
)
_TIME_NAME = re.compile(r"\b(?:day|week|month|year|hour|minute|second|time|age|step|tick|generation|t)s?\b")
_DATE_NAME = re.compile(r"(?:date|dte|\bdt|\bdob|datum|\bfecha|datetime)$|^(?:date|fecha|datum)\b")
_DAY_NAME = re.compile(r"(?:\bbirth(?:day)?|\bborn|\b(?:admitted|discharged|enrolled|diagnosed)|ed (?:on|at))$")
_COUNT_NAME = re.compile(r"\b(?:n|num|number|count|score|total|times|visits|years|days|age)\b")
_CODE_NAME = re.compile(r"\b(?:zip|zipcode|postcode|code|race|ethnicity|site|center|centre|region|group|arm|type)$")
_COST_NAME = re.compile(r"\b(?:run ?time|elapsed|wall ?(?:time|clock)|cpu ?time)\b")
_RECORD_NAME = re.compile(rf"(?:.* )?(?:(?:record|case|study|chart|account|hosp)(?:{_NUMBER})?|[epu]id|uuid|guid)")
_GROUP_NAME = re.compile(
    r"(?:.* )?(?:hospital|site|cent(?:er|re)|clinic|practice|ward|unit|school|class|household|hh|family|litter|village"
    r"|doctor|physician|surgeon|provider|cluster|psu|herd|farm|plot|block|batch|firm|store|country|state|county|city"
    r"|region|district)(?: ?(?:id|code|key)|(?<!hospital) ?(?:no|nr|number))?"
)
_OCCASION_NAME = re.compile(r"\b(?:visit|wave|period|session|occasion|round|trial|date|timepoint|quarter|yr)s?\b")
_QUANTITY_NAME = re.compile(
    r"\b(?:income|salary|wage|earning|price|cost|charge|amount|revenue|sale|value|budget|balance|population|pop|count"
    r"|total|platelet|load|weight|area|volume|distance|mileage|dose|score|step)s?\b"
)


def glance(values: Array) -> Array:
    """The distinct values among some thousand evenly spaced rows."""
    distinct = np.unique(values[evenly_spaced(len(values), 2000)])
    return distinct[:-1] if len(distinct) and distinct[-1] != distinct[-1] else distinct


@lru_cache(maxsize=1024)
def words(name: str) -> str:
    """`subjectId` and `SUBJECT_ID` are both "subject id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[0-9])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def is_run_counter(name: str) -> bool:
    return bool(_COUNTER_NAME.fullmatch(words(name)))


def is_run_cost(name: str) -> bool:
    return bool(_COST_NAME.search(words(name)))


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(words(name)))


def is_person_name(name: str) -> bool:
    return bool(_PERSON_NAME.fullmatch(words(name)))


def is_word_for_person(name: str) -> bool:
    return bool(re.fullmatch(_WHO, words(name)))


def is_record_name(name: str) -> bool:
    return bool(_RECORD_NAME.fullmatch(words(name)))


def is_group_name(name: str) -> bool:
    return bool(_GROUP_NAME.fullmatch(words(name)))


def is_trait_name(name: str) -> bool:
    return bool(re.search(r"\b(?:age|sex|gender|male|female|birth|dob|height|race|ethnicity)\b", words(name)))


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(words(name)))


def is_occasion_name(name: str) -> bool:
    return is_time_name(name) or bool(_OCCASION_NAME.search(words(name)))


def is_quantity_name(name: str) -> bool:
    return bool(_QUANTITY_NAME.search(words(name))) or is_time_name(name)


def id_like_levels(name: str, levels: int, rows: int, factorial: bool) -> bool:
    if levels > 20:
        return levels * 2 > rows or (is_id_name(name) and not factorial)
    return not factorial and (levels == rows > 4 or is_person_name(name))


def id_likeness(name: str, values: Array, seen: Array, factorial: bool) -> str | None:
    """For whole numbers: "id" where publishing them is a risk, "maybe" where they could as well be a quantity."""
    named = is_id_name(name)
    if named and (len(seen) > 20 or is_person_name(name)) and not factorial:
        return "id"
    if len(seen) < min(len(values), 1000) * 0.9 or len(seen) < 5:
        return None
    known = np.sort(values[~np.isnan(values)])
    if not np.diff(known).all():
        return None
    rows, low, high = len(known), known[0], known[-1]
    # Drawn by chance from so narrow a range, some ten pairs would be equal.
    serial = rows * rows > 20 * (high - low) or rows == high - low + 1
    if named or (serial and (_ROW_NAME.fullmatch(words(name)) or name == "X")):  # R calls saved row names X
        return "id"
    if rows < 20 or _TIME_NAME.search(words(name)):
        return None
    if factorial:
        return "maybe" if serial else None
    digits = len(f"{low:.0f}") if low > 0 and len(f"{low:.0f}") == len(f"{high:.0f}") else 0
    seconds = low > 9e8 and high < 2.2e9  # since 1970
    in_order = bool((known == values[~np.isnan(values)]).all())
    # A short, even run of small numbers may be a dose. One with holes is a register that has lost some people.
    register = serial and (low >= 1000 or np.ptp(np.diff(known)) > 0 or (low == 1 and high == rows >= 50))
    if not seconds and (register or digits >= 7 or (digits >= 5 and in_order)):
        return "id"
    return "maybe" if serial or in_order or digits >= 5 else None


def are_day_numbers(name: str, seen: Array) -> bool:
    """Dates written as 20240131, or counted in days, as spreadsheets and statistics packages store them."""
    if _DAY_NAME.search(words(name)) and 7000 < seen[-1] < 80000 and len(seen) > 10:
        return True
    if seen[0] < 3000:
        return False
    if seen[0] >= 19000101 and seen[-1] <= 21001231:
        month, day = seen // 100 % 100, seen % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day % 1 == 0)).all())
    # Few quantities keep, on every row, to the narrow band that ten recent years take in a spreadsheet.
    recent = len(seen) > 5 and seen[0] >= 36526 and seen[-1] <= 50000 and 5 < seen[-1] - seen[0] < 3660
    return bool(recent and not (seen % 1).any() and (seen % 10).any()) or (
        seen[-1] < 80000 and bool(_DATE_NAME.search(words(name)))
    )


def looks_coded(name: str, seen: Array, rows: int) -> bool:
    """A handful of small whole numbers in a row. Counts are told apart by their name, or by starting at 0."""
    if len(seen) < 3 or rows < 10 * len(seen) or (seen % 1).any():
        return False
    from_one = seen[0] == 1 and seen[-1] <= 9 and not _COUNT_NAME.search(words(name))
    return bool(_CODE_NAME.search(words(name))) or (len(seen) <= 8 and (is_id_name(name) or from_one))
