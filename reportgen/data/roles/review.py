"""A second look at the features, once all are typed and can be set beside each other and the outcomes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reportgen.data.columns.features import Verdict, left_out
from reportgen.data.dataset import Notice
from reportgen.data.roles.factors import result_columns
from reportgen.data.roles.follow_up import copies_of, follow_up_columns, follow_up_notice, untimed_notice
from reportgen.data.roles.glimpse import glimpsed_rows
from reportgen.data.roles.labels import number_labels
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_MOST_COLUMNS = 5000
FOLLOW_UP = "It looks like the length of follow-up."


def reviewed(study: Study, verdicts: Sequence[Verdict], matrix: Array, outcomes: Sequence[Outcome]) -> list[Verdict]:
    """`matrix` has a column for each verdict."""
    by_name = {verdict.reading.name: verdict for verdict in verdicts}
    features = [(verdict.feature, matrix[:, j]) for j, verdict in enumerate(verdicts) if verdict.feature]
    features, stated = features[:_MOST_COLUMNS], study.stated_features
    if study.factorial:
        columns = {feature.name: values for feature, values in features}
        # A study that lists its factors, by name or by pattern, has said which they are.
        changes = result_columns(columns, stated, [o.values for o in outcomes]) if "*" in study.data.features else {}
        return list((by_name | changes).values())

    rows = glimpsed_rows(len(matrix))
    numbers = {feature.name: values[rows] for feature, values in features if feature.numeric}
    by_name |= number_labels(
        numbers, [name for name in numbers if name not in stated], [o.values[rows] for o in outcomes]
    )
    confirmed = study.data.features if "*" in study.data.features else ()
    numbers = {name: values for name, values in numbers.items() if by_name[name].feature and name not in confirmed}
    others = {f.name: values[rows] for f, values in features if by_name[f.name].feature and f.name not in confirmed}
    return list(_with_follow_up(by_name, numbers, others, [outcome.take(rows) for outcome in outcomes]).values())


def _with_follow_up(
    verdicts: Mapping[str, Verdict],
    numbers: Mapping[str, Array],
    features: Mapping[str, Array],
    outcomes: Sequence[Outcome],
) -> dict[str, Verdict]:
    changes = {}
    for outcome in outcomes:
        if outcome.kind.has_events:
            copies = [] if outcome.time is None else copies_of(outcome.time, numbers)
            status = outcome.name if outcome.time is None else ""
            for column in [*copies, *follow_up_columns(numbers, status, outcome.values)][:3]:
                name, notice = column.name, follow_up_notice(column, timed=outcome.time is not None)
                kept = _with_notice(verdicts[name], notice)
                changes[name] = left_out(name, "follow-up time", FOLLOW_UP, notice) if column.plain else kept
        elif outcome.time is None and not outcome.levels and (untimed := untimed_notice(outcome, features)):
            name, notice = untimed
            changes[name] = _with_notice(changes.get(name, verdicts[name]), notice)
    return {**verdicts, **changes}


def _with_notice(verdict: Verdict, notice: Notice) -> Verdict:
    return replace(verdict, notices=(*verdict.notices, notice))
