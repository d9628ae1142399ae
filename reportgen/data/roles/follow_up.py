"""Time under follow-up, which the event itself cuts short. As a feature, it gives the outcome away."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reportgen.data.columns.suspects import words
from reportgen.data.dataset import Notice
from reportgen.data.roles.glimpse import rank_correlation, ranks_of, seen_numbers
from reportgen.data.spelling import toml_value
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array

_UNIT = r"(?:time|days?|weeks?|months?|years?|yrs|mos?|duration)"
_FOLLOW_UP = re.compile(
    rf"follow ?up|\bfu\b|\bsurvival\b|\b(?:fu|f|s|surv|os|pfs|dfs|rfs|efs|obs|event|censor|death) ?{_UNIT}\b"
    rf"|\b{_UNIT} (?:to|until) (?:death|event|last|censor|outcome|relapse|recurrence|progression)|\btte\b"
    rf"|\b{_UNIT} (?:alive|observed|followed|at risk)|\bperson {_UNIT}|^time$|^t ?stop$"
)
_SPAN = re.compile(rf"\b{_UNIT}\b|time$|^t 2 |\b(?:los|stay)\b|^follow ?up$")
_BEFORE = re.compile(r"\b(?:age|since|before|prior|from|previous|per|education|school|smok\w*|pack|prothrombin)\b")
_STATUS = re.compile(r"^(?:(?:vital|fu|os|pfs|dfs|rfs|efs|survival|death) ?)?(?:status|event)$|^cens|^fustat$")
_ENDING = re.compile(rf"{_STATUS.pattern}|\b(?:death|dead|died|dth|deceased|alive|relapsed?|recur\w*|event)\b")
_MOST_STATUSES = 5


class FollowUpColumn(NamedTuple):
    name: str
    plain: bool
    """Its name and its values leave little doubt."""


def follow_up_columns(numbers: Mapping[str, Array], status: str, event: Array) -> list[FollowUpColumn]:
    """The likeliest first. `event` is 1 or 0, on the same rows as the numbers.

    `status` is its column, or empty if it has its time already, and so needs no partner.
    """
    if min((event == 1).sum(), (event == 0).sum()) < 5:
        return []
    likely, event_ranks = [], ranks_of(event)
    for name, values in numbers.items():
        if not np.fmin.reduce(values, initial=np.inf) >= 0 or _are_calendar_years(values):
            continue
        named, span = is_follow_up_name(name), _is_span_name(name)
        paired, cut_short = _are_named_as_a_pair(name, status), _ends_with_the_study(values, event)
        if not (named or span or cut_short) or len((seen := seen_numbers(name, values)).distinct) < 8:
            continue
        z = rank_correlation(seen.ranks, event_ranks) * seen.counts.sum() ** 0.5
        # A bare "time" may be a time of day. "5-FU dose" and "survival score" are no spans of time.
        explicit = named and words(name) != "time"
        plain = paired or (span and (cut_short or explicit or (named and z < -4)))
        if plain or cut_short or explicit or (named and z < 0) or (span and z < -4):
            likely.append((not plain, not named, z, FollowUpColumn(name, plain)))
    return [column for *_, column in sorted(likely)]


def _are_calendar_years(values: Array) -> bool:
    return bool(np.fmin.reduce(values, initial=np.inf) >= 1900 and np.fmax.reduce(values, initial=0) <= 2100)


def is_follow_up_name(name: str) -> bool:
    return bool(_FOLLOW_UP.search(words(name)))


def _is_span_name(name: str) -> bool:
    return bool(_SPAN.search(words(name)) and not _BEFORE.search(words(name)))


def _are_named_as_a_pair(time: str, status: str) -> bool:
    """Such as "months" beside "event"."""
    timed = re.fullmatch(_UNIT, words(time)) or (is_follow_up_name(time) and _is_span_name(time))
    return bool(timed and _STATUS.search(words(status)))


def _ends_with_the_study(values: Array, event: Array) -> bool:
    """Most people without the event reach one longest time, and hardly anyone with it does."""
    longest = values == np.fmax.reduce(values, initial=0)
    return bool(longest[event == 0].mean() > 0.5 and longest[event == 1].mean() < 0.05)


def copies_of(time: Array, numbers: Mapping[str, Array]) -> list[FollowUpColumn]:
    """Numbers that rank people almost as their follow-up does, such as the same time in months, or a last visit."""
    ranks = ranks_of(time)
    common = {name: values for name, values in numbers.items() if np.count_nonzero(~np.isnan(values + time)) >= 20}
    alike = (name for name, x in common.items() if rank_correlation(ranks_of(x), ranks) > 0.9)
    return [FollowUpColumn(name, _is_span_name(name)) for name in alike]


def follow_up_notice(column: FollowUpColumn, timed: bool) -> Notice:
    name, keep = column.name, 'If it is known beforehand, name it in data.features, beside "*".'
    study_it = f"Set time = {toml_value(name)} under [[outcomes]] to study the time to the event"
    fix = ("Add" if timed else f"{study_it}, or add") + f" it to data.exclude. {keep}"
    headline = f'"{name}" looks like the length of follow-up'
    if column.plain:
        text = f"The event ends follow-up, so as a feature it would give the outcome away. {fix}"
        return Notice(text, name, headline=f"{headline}, and is left out.")
    text = (
        "The event ends follow-up, so this feature is partly the outcome: its association means nothing, and it "
        f"flatters the model. {fix}"
    )
    return Notice(text, name, headline=f"{headline}.", doubt="follow_up")


def untimed_notice(outcome: Outcome, features: Mapping[str, Array]) -> tuple[str, Notice] | None:
    """For a quantity that is really a time with a status, or a status with a time: a feature, and what to say of it."""
    own = seen_numbers("", outcome.values).distinct
    for name, values in features.items():
        if len(own) >= 8 and own[0] >= 0 and _censors(name, values, outcome):
            status, time = name, outcome.name
            headline = f'"{time}" looks like a time that is censored, with "{status}" as its status.'
            harm = "Its means treat the end of follow-up as the event, so these results may be biased."
        elif (
            len(own) <= _MOST_STATUSES and _are_named_as_a_pair(name, outcome.name) and not _are_calendar_years(values)
        ):
            status, time = outcome.name, name
            headline = f'"{status}" looks like a status, with "{time}" as its time.'
            harm = "It is read as a quantity, and the mean of its codes says nothing."
        else:
            continue
        fix = f"Under [[outcomes]], set column = {toml_value(status)}, its event, and time = {toml_value(time)}."
        keep = f'If they are no such pair, name "{name}" in data.features, beside "*".'
        return name, Notice(f"{harm} {fix} {keep}", headline=headline)
    return None


def _censors(name: str, values: Array, time: Outcome) -> bool:
    if not np.fmax.reduce(values, initial=0) <= _MOST_STATUSES:  # spares most columns a sort
        return False
    status = seen_numbers(name, values)
    if not 2 <= len(status.distinct) <= _MOST_STATUSES or status.counts.min() < 5:
        return False
    if _are_named_as_a_pair(time.name, name) or (is_follow_up_name(time.name) and _ENDING.search(words(name))):
        return True
    sides = (status.codes, 1 - status.codes) if len(status.distinct) == 2 and _ENDING.search(words(name)) else ()
    return any(_ends_with_the_study(time.values, event) for event in sides)
