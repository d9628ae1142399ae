"""Whole numbers that are no quantities: chart numbers, and dates that a spreadsheet counts in days."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.columns.features import Verdict, dates_as_numbers, id_as_numbers
from reportgen.data.roles.glimpse import go_together, is_flat, ranks_of
from reportgen.stats.arrays import Array

_LAST_DAY = 55_000  # the year 2050 in a spreadsheet
_MOST_COLUMNS = 200


def number_labels(numbers: Mapping[str, Array], names: Iterable[str], outcomes: Sequence[Array]) -> dict[str, Verdict]:
    """The verdicts that replace those of some of `names`. All arrays hold the same glimpsed rows."""
    verdicts = {}
    for name in names:
        values = numbers[name]
        if not np.fmax.reduce(values, initial=0) >= 7000 or suspects.is_quantity_name(name):
            continue
        known = values[~np.isnan(values)]
        if len(known) < 20 or known.min() < 0 or (known % 1).any():
            continue
        if known.max() < _LAST_DAY and len(numbers) <= _MOST_COLUMNS and _follows_an_age(values, numbers):
            verdicts[name] = dates_as_numbers(name)
        # A number that goes with an outcome is kept, since leaving a real one out would change the report.
        elif _drawn_as_ids(known) and not any(go_together(ranks_of(values), ranks_of(y)) for y in outcomes):
            verdicts[name] = id_as_numbers(name)
    return verdicts


def _follows_an_age(days: Array, numbers: Mapping[str, Array]) -> bool:
    """A date of birth falls by 365 for each year of age; any date rises by as much with its year."""
    for years in numbers.values():
        both = ~np.isnan(days + years)
        if both.sum() >= 20 and 0 < np.ptp(years[both]) < 120 and np.ptp(days[both]):
            correlation = abs(np.corrcoef(days[both], years[both])[0, 1])
            if correlation > 0.9 and 330 < correlation * days[both].std() / years[both].std() < 400:
                return True
    return False


def _drawn_as_ids(known: Array) -> bool:
    """Long, nearly all different and not round; and evenly spread or of one length, as measurements seldom are."""
    low, high = known.min(), known.max()
    if np.median(known) < 10_000 or 9e8 < low <= high < 2.2e9:  # the latter are seconds since 1970
        return False
    if len(np.unique(known)) < 0.85 * len(known) or np.mean(known % 10 == 0) > 0.4:
        return False
    return is_flat(known) or (low >= 100_000 and len(f"{low:.0f}") == len(f"{high:.0f}"))
