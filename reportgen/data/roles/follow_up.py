"""Time under follow-up, which the event itself cuts short. As a feature, it gives the outcome away."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.data.columns.suspects import words
from reportgen.data.dataset import ColumnReading, Notice, Outcome
from reportgen.data.roles.glimpse import rank_correlation, seen_numbers
from reportgen.data.spelling import toml_value
from reportgen.errors import quoted
from reportgen.stats.arrays import Array

_UNIT = r"(?:time|days?|weeks?|months?|years?|yrs|mos?|duration)"
_FOLLOW_UP = re.compile(
    rf"follow ?up|\bfu\b|\bsurvival\b|\b(?:fu|f|s|surv|os|pfs|dfs|rfs|efs|obs|event|censor|death) ?{_UNIT}\b"
    rf"|\b{_UNIT} (?:to|until) (?:death|event|last|censor|outcome|relapse|recurrence|progression)|\btte\b"
    rf"|\b{_UNIT} (?:alive|observed|followed|at risk)|\bperson {_UNIT}|^time$|^t ?stop$"
)
_SPAN = re.compile(rf"\b{_UNIT}\b|time$|^t 2 |\b(?:los|stay)\b")
_BEFORE = re.compile(r"\b(?:age|since|before|prior|from|previous|per|education|school|smok\w*|pack|prothrombin)\b")


def follow_up_columns(numbers: Mapping[str, Array], event: Array) -> list[str]:
    """The likeliest first. `event` is 1 or 0, on the same rows as the numbers."""
    if min((event == 1).sum(), (event == 0).sum()) < 5:
        return []
    names, event_ranks = [], seen_numbers("", event).ranks
    for name, values in numbers.items():
        if not np.fmin.reduce(values, initial=np.inf) >= 0:
            continue
        named, span = _FOLLOW_UP.search(words(name)), _SPAN.search(words(name)) and not _BEFORE.search(words(name))
        cut_short = _ends_with_the_study(values, event)
        if not (named or span or cut_short) or len((seen := seen_numbers(name, values)).distinct) < 8:
            continue
        z = rank_correlation(seen.ranks, event_ranks) * seen.counts.sum() ** 0.5
        if cut_short or (named and (z < 0 or words(name) != "time")) or (span and z < -4):
            names.append((not named, z, name))
    return [name for *_, name in sorted(names)]


def _ends_with_the_study(values: Array, event: Array) -> bool:
    """Most people without the event reach one longest time, and hardly anyone with it does."""
    longest = values == np.fmax.reduce(values, initial=0)
    return bool(longest[event == 0].mean() > 0.5 and longest[event == 1].mean() < 0.05)


def copies_of(time: Array, numbers: Mapping[str, Array]) -> list[str]:
    """Numbers that rank people almost as their follow-up does, such as the same time in months, or a last visit."""
    ranks = seen_numbers("", time).ranks
    common = {name: values for name, values in numbers.items() if np.count_nonzero(~np.isnan(values + time)) >= 20}
    return [name for name, x in common.items() if rank_correlation(seen_numbers(name, x).ranks, ranks) > 0.9]


def follow_up_notice(name: str, timed: bool) -> Notice:
    fix = "Add" if timed else f"Set time = {toml_value(name)} under [[outcomes]] to study the time to the event, or add"
    return Notice(
        "The event ends follow-up, so this feature is partly the outcome: its association means nothing, and it "
        f"flatters the model. {fix} it to data.exclude. If it is known beforehand, name it in data.features, "
        'beside "*".',
        name,
        headline=f'"{name}" looks like the length of follow-up.',
        doubt="follow_up",
    )


def hindsight_notices(columns: Sequence[ColumnReading], outcomes: Sequence[Outcome]) -> list[Notice]:
    """A summary of someone's visits rests on more of them, and on later ones, the longer they live."""
    names = [each.name for each in columns if each.role == "feature" and set(each.summaries) - {"first"}]
    if not names or all(outcome.horizon is None for outcome in outcomes):
        return []
    text = (
        "If any of those visits came after follow-up began, it holds what was not known then, and its association "
        "with the event is overstated. Use first(), or only the visits up to the start, as in max(lactate, day <= 0)."
    )
    verb = "is" if len(names) == 1 else "are each"
    return [Notice(text, headline=f"{quoted(names, 4)} {verb} summarised over visits, and may know the future.")]
