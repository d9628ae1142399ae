"""A second look at the features, once all are typed and can be set beside each other and the outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from reportgen.data.columns.features import Verdict
from reportgen.data.dataset import Outcome
from reportgen.data.roles.factors import results
from reportgen.data.roles.follow_up import copies_of, follow_up_columns, follow_up_notice
from reportgen.data.roles.glimpse import glimpsed_rows
from reportgen.data.roles.labels import number_labels
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_MOST_COLUMNS = 5000


def reviewed(study: Study, verdicts: Sequence[Verdict], matrix: Array, outcomes: Sequence[Outcome]) -> list[Verdict]:
    """`matrix` has a column for each verdict."""
    by_name = {verdict.reading.name: verdict for verdict in verdicts}
    features = [(verdict.feature, matrix[:, j]) for j, verdict in enumerate(verdicts) if verdict.feature]
    features, stated = features[:_MOST_COLUMNS], study.stated_features
    if study.factorial:
        columns = {feature.name: values for feature, values in features}
        # A study that lists its factors, by name or by pattern, has said which they are.
        changes = results(columns, stated, [o.values for o in outcomes]) if "*" in study.data.features else {}
        return list((by_name | changes).values())

    rows = glimpsed_rows(len(matrix))
    numbers = {feature.name: values[rows] for feature, values in features if feature.numeric}
    by_name |= number_labels(
        numbers, [name for name in numbers if name not in stated], [o.values[rows] for o in outcomes]
    )
    confirmed = study.data.features if "*" in study.data.features else ()
    numbers = {name: values for name, values in numbers.items() if by_name[name].feature and name not in confirmed}
    notices = {}
    for outcome in (outcome.take(rows) for outcome in outcomes if outcome.kind.has_events):
        copies = [] if outcome.time is None else copies_of(outcome.time, numbers)
        for name in [*copies, *follow_up_columns(numbers, outcome.values)][:3]:
            notices[name] = follow_up_notice(name, timed=outcome.time is not None)
    for name, notice in notices.items():
        by_name[name] = replace(by_name[name], notices=(*by_name[name].notices, notice))
    return list(by_name.values())
