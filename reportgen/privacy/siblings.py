"""Several outcomes in one study: what one outcome's counts leave when another's are subtracted from them.

That difference is a count of people where the outcomes were recorded for different rows, or where one event implies
or excludes the other. If it is small for some group of a feature, the later outcome's counts are rounded.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from reportgen.data.dataset import Dataset, Outcome
from reportgen.privacy.cells import few
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Difference:
    """Rows that subtraction counts, each with its sign."""

    rows: Array
    sign: Array


def exposing(cohort: Dataset, outcome: Outcome) -> Iterator[tuple[Outcome, list[Difference]]]:
    """The outcomes that take precedence over this one, with the differences that they expose."""
    ranked = sorted(cohort.outcomes, key=lambda each: np.isnan(each.values).sum())
    own = next(each for each in ranked if each.name == outcome.name)
    for other in ranked[: [each.name for each in ranked].index(own.name)]:
        signs = [np.isnan(own.values).astype(int) - np.isnan(other.values)]
        if own.kind.has_events and other.kind.has_events:
            cells = [(own.values == a) & (other.values == b) for a, b in product((0, 1), repeat=2)]
            if not all(cell.any() for cell in cells):
                signs += [cell.astype(int) for cell in cells]
        if found := [Difference(np.flatnonzero(sign), sign[sign != 0]) for sign in signs if sign.any()]:
            yield other, found


def leaves_few(cohort: Dataset, j: int, own: Profile, other: Profile, differences: list[Difference]) -> bool:
    """Whether some stretch of feature `j` that both profiles count holds a few of the rows in a difference."""
    if own.withheld or other.withheld:
        return False
    column = cohort.column(j)
    for difference in differences:
        x = column[difference.rows]
        for among in (np.isnan(x), ~np.isnan(x), *_counted_by_both(x, own, other)):
            counts = [abs(difference.sign[among].sum())]
            if cohort.person is not None:
                counts.append(cohort.people(difference.rows[among]))
            if any(few(count, own.min_cell) for count in counts):
                return True
    return False


def _counted_by_both(x: Array, own: Profile, other: Profile) -> list[Array]:
    if not own.feature.numeric:
        return [np.isin(x, codes) for codes in {group.codes for group in (*own.groups, *other.groups)}]

    def cuts(profile: Profile) -> dict[tuple[int, ...], float]:
        edges = [group.high for group in profile.groups[:-1]]
        return {tuple(int(each.tally.x.searchsorted(at, side="right")) for each in (own, other)): at for at in edges}

    theirs = cuts(other)
    edges = [-np.inf, *(at for cut, at in cuts(own).items() if cut in theirs), np.inf]
    if own.feature.range:
        edges = sorted([*edges, np.nextafter(own.feature.range[0], -np.inf), own.feature.range[1]])
    return [(x > low) & (x <= high) for low, high in combinations(edges, 2)]
