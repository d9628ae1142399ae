"""The rules, where rows have weights. A weighted figure can tell of people whom no count sets apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from reportgen.privacy import dominance
from reportgen.privacy.census import SIZE, Census, Count, Family, packed, size_of
from reportgen.privacy.people import Basis, People
from reportgen.stats.arrays import Array

FEW_VALUES = 10
"""With no more different weights than this, a weighted share can be solved for how many people have each."""


def are_even(census: Census, groups: Iterable[People]) -> bool:
    """Whether all these people have one weight, so that their shares are those of their counts."""
    assert census.data.weights is not None
    rows = np.bitwise_or.reduce([census.rows(census.descriptions[g], c) for g, c in map(census.count, groups)])
    return len(np.unique(census.data.weights[census.mask(rows)])) == 1


def solvable(census: Census, bases: Iterable[Basis], k: int) -> set[Basis]:
    """The bases whose figures, with all their digits, would tell that a few of a group have one weight."""
    assert census.data.weights is not None
    values = np.unique(census.data.weights)
    if not 1 < len(values) <= FEW_VALUES:
        return set()
    strata = [packed(census.data.weights == value) for value in values]

    def has_few(group: int) -> bool:
        rows = census.rows(census.descriptions[group])
        cells = np.array([size_of(census.members(rows & stratum)) for stratum in strata])
        # Where each class of the outcome has one weight, as with cases and controls, the cells are the group's counts.
        split = (cells > 0) & (cells < census.sizes[group])
        return bool((split[:, 1:] if census.classes else split).any() and (split & (cells < k)).any())

    # The rest of a family would give back one group by subtraction.
    telling = {family for family, groups in census.families.items() if any(map(has_few, groups))}
    return {basis for basis in bases if any(_family(each) in telling for each in basis.outcomes_of + basis.sizes_of)}


def carried(census: Census, bases: Iterable[Basis], k: int) -> set[Basis]:
    """The bases of groups in which two people hold most of the weight, and of enough more to hide those."""
    families: dict[Family, dict[Count, list[Basis]]] = defaultdict(lambda: defaultdict(list))
    for basis in bases:
        for people in (*basis.outcomes_of, *basis.fitted_on):
            families[_family(people)][census.count(people)].append(basis)
        for people in () if basis.outcomes_of else basis.sizes_of:
            group, c = census.count(people)
            families[_family(people)][group, SIZE if basis.values_of is None else c].append(basis)
    weights = _Weights(census, k)
    doubtful = (counts for counts in families.values() if any(map(weights.may_be_carried, counts)))
    return {basis for counts in doubtful for count in weights.hidden(counts) for basis in counts[count]}


def _family(people: People) -> Family:
    return frozenset(each.column for each in people.conditions)


class _Weights(dominance.Means):
    def __init__(self, census: Census, k: int) -> None:
        assert census.data.weights is not None
        self.census, self.k, self.values = census, k, census.data.weights
        self.lightest = np.sort(self.values).cumsum()
        self.two_heaviest = np.sort(self._by_person(slice(None)))[-2:].sum()

    def may_be_carried(self, count: Count) -> bool:
        people = self.census.sizes[count[0]][count[1]]
        return people >= self.k and self.two_heaviest > dominance.MOST * self.lightest[people - 1]

    def _by_person(self, rows: Array | slice) -> Array:
        person = self.census.data.person
        return self.values[rows] if person is None else np.bincount(person[rows], self.values[rows])

    def _dominated(self, rows: Array) -> bool:
        own = self._by_person(self.census.mask(rows))
        if np.count_nonzero(own) < max(self.k, 3):  # rule 1's to hide
            return False
        return bool(np.partition(own, -2)[-2:].sum() > dominance.MOST * own.sum())
