"""Rule 4. No mean, SD or slope is given where fewer than k people differ from the rest, or two carry most of it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from reportgen.outcomes.outcome import Outcome
from reportgen.privacy.census import Census, Count
from reportgen.stats.arrays import Array

MOST = 0.85
GLANCE = 2048


def applies(outcome: Outcome) -> bool:
    """Whether a group's summary is a sum of amounts, and not of counts that rule 1 looks after."""
    return not outcome.kind.has_events and not outcome.levels


def is_dominated(
    values: Array, k: int, person: Array | None = None, zeros: int = 0, weights: Array | None = None
) -> bool:
    """`zeros` more people, who have no weights, have the value 0. Fewer than k people are rule 1's to hide."""

    def by_person(amounts: Array) -> Array:
        return amounts if person is None else np.bincount(person, amounts)

    def carried_by_two(amounts: Array, rest: float = 0) -> bool:
        amounts = by_person(amounts)
        return bool(np.partition(np.append(amounts, 0), -2)[-2:].sum() > MOST * (amounts.sum() + rest))

    people = zeros + np.count_nonzero(by_person(np.ones(len(values))))
    if k == 1 or people < k or not len(values):
        return False
    usual = 0 if zeros > len(values) else np.partition(values, len(values) // 2)[len(values) // 2]
    if 0 < np.count_nonzero(by_person(values != usual)) < k and people >= 2 * k:
        return True
    mean = values.sum() / (len(values) + zeros) if weights is None else np.average(values, weights=weights)
    sizes, squares, rest = abs(values), (values - mean) ** 2, zeros * mean**2
    if weights is not None:
        sizes, squares = sizes * weights, squares * weights
    if people >= 3 * k:
        return carried_by_two(sizes) or carried_by_two(squares, rest)
    # Among a handful, two nearly always hold most of the spread. One can hold at most (n - 1) / n of it.
    most = MOST * (people - 1) / people * (squares.sum() + rest)
    return carried_by_two(sizes) or bool(by_person(squares).max() > most)


def pulled_in(values: Array, k: int, person: Array | None, weights: Array | None = None) -> Array:
    """With the fewest extremes drawn in that leave them undominated, if drawing in k at each end does."""
    known = ~np.isnan(values)
    own, ordered = None if person is None else person[known], np.sort(values[known])
    for count in range(min(k, len(ordered) // 2) + 1):
        limited = values.clip(ordered[count], ordered[-1 - count]) if count else values
        if not is_dominated(limited[known], k, own, weights=None if weights is None else weights[known]):
            return limited
    return values


class Means:
    """One feature's values, or with None the outcome's, in the groups of a census."""

    def __init__(self, census: Census, j: int | None, k: int) -> None:
        data = census.data
        self.census, self.k = census, k
        self.plain = data.person is None and data.weights is None
        stored = data.stored(j) if j is not None and self.plain else None
        self.stored: Array | None
        self.stored, self.values = stored or (None, data.outcome.values if j is None else data.column(j))
        self.largest = max(abs(np.fmin.reduce(self.values)), abs(np.fmax.reduce(self.values)))

    def hidden(self, counts: Iterable[Count]) -> set[Count]:
        """Of one family's groups, those that are dominated; and enough more that they do not follow from the whole."""
        census = self.census
        rows = {(group, c): census.rows(census.descriptions[group], c) for group, c in counts}
        hidden = {count for count in rows if self._dominated(rows[count])}
        if not hidden or self._dominated(census.everyone):
            return hidden
        parts, taken, rest = [], ~census.everyone, census.everyone
        for count in sorted(rows, key=lambda count: (census.sizes[count[0]][count[1]], count)):
            if not (rows[count] & taken).any():
                taken = taken | rows[count]
                if count not in hidden:
                    parts.append(count)
                    rest = rest & ~rows[count]
        while parts and self._dominated(rest):
            hidden.add(count := parts.pop(0))
            rest = rest | rows[count]
        return hidden | {count for count in rows if count not in parts and self._dominated(rows[count] & rest)}

    def _dominated(self, rows: Array) -> bool:
        if self.stored is None and self.plain and len(self.values) > 4 * GLANCE:
            seen = self.values[:GLANCE][self.census.mask(rows, GLANCE)]
            if len(seen := seen[~np.isnan(seen)]) and seen.var() * len(seen) > (4 * self.k + 10) * self.largest**2:
                return False  # these few alone vary more than any k people could
        mask = self.census.mask(rows)
        own = mask if self.stored is None else mask[self.stored]
        zeros = int(np.count_nonzero(mask) - np.count_nonzero(own))
        own = own & ~np.isnan(self.values)
        data = self.census.data
        person, weights = (None if each is None else each[own] for each in (data.person, data.weights))
        return is_dominated(self.values[own], self.k, person, zeros, weights)
