"""The rules, where they bear on the cohort as a whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset, Notice
from reportgen.errors import InputError
from reportgen.outcomes.outcome import Sample
from reportgen.outcomes.tally import each_row
from reportgen.privacy import dominance, small_cells
from reportgen.privacy.names import people_by_code
from reportgen.privacy.profile import TOO_FEW
from reportgen.stats.arrays import Array

PULLED_IN = "were pulled in."
TURN_OFF = "If only people who may see the data will read the report, min_cell = 1 under [privacy] shows every number."


def reportable(data: Dataset, k: int, source: str) -> Dataset:
    """Refuses an outcome that is too rare to report at all, and pulls in extremes that would carry every mean."""
    outcomes, notices = [], []
    if data.weights is not None and (weights := dominance.pulled_in(data.weights, k, data.person)) is not data.weights:
        data = replace(data, weights=weights)
        text = "One or two people's weights would show in every table, so they count as the next most extreme."
        notices.append(Notice(text, headline=f"The most extreme weights {PULLED_IN}"))
    for outcome in data.outcomes:
        known = np.flatnonzero(~np.isnan(outcome.values))
        if not len(known) or small_cells.is_small(each_row(Sample(outcome, data.person), known), k):
            raise InputError(
                f'{source}: fewer than {k} people have, or lack, the outcome "{outcome.name}", so every number would '
                f"have to be withheld. {TURN_OFF}"
            )
        values = outcome.values
        if dominance.applies(outcome):
            values = dominance.pulled_in(values, k, data.person, data.weights)
        if values is not outcome.values and np.ptp(values[known]):
            outcome = replace(outcome, values=values)
            text = "One or two people's values would show in every mean, so they count as the next most extreme."
            notices.append(Notice(f'"{outcome.name}": {text}', headline=f"The outcome's extremes {PULLED_IN}"))
        outcomes.append(outcome)
    reading = replace(data.reading, notices=(*data.reading.notices, *notices))
    return replace(data, outcomes=tuple(outcomes), reading=reading) if notices else data


def has_small_cell(data: Dataset, code: Array, k: int) -> bool:
    """Whether a few people of any one `code` have, or lack, an outcome or one of its classes."""
    if k == 1:
        return False
    parts = [np.ones(len(data), dtype=bool)]
    for outcome in data.outcomes:
        parts += [np.isnan(outcome.values), ~np.isnan(outcome.values), *outcome.classes.values()]
    for part in parts:
        people = people_by_code(code[part], None if data.person is None else data.person[part])
        if any(small_cells.few(count, k) for count in people.values()):
            return True
    return False


def total_of(parts: Sequence[int], k: int) -> dict[str, str]:
    """Columns for the row of a total, such as the rows read. It would give away a small part that is withheld."""
    return {"withheld": TOO_FEW} if any(small_cells.few(part, k) for part in parts) else {}
