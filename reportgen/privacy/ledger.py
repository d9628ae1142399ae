"""One outcome's account: the counts that its rows rest on, what the rules decide of each, and so of each row."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes.tally import Sums, Tally
from reportgen.privacy import dominance, small_cells, weights
from reportgen.privacy.census import ALL, SIZE, Census, Count, State
from reportgen.privacy.people import Basis, People
from reportgen.privacy.profile import TOO_FEW
from reportgen.privacy.rounding import INTERVAL, POSITIONS, coarse, nearest

DOMINATED = "Withheld: it would reveal the values of very few people."
ROUNDED = "Approximate: exact figures would reveal very few people by subtraction."
ROUNDED_TOTALS = "What is set against the totals is approximate, since those are rounded."
Values = dict[str, Any]


class Verdict(NamedTuple):
    status: str
    note: str
    values: Values
    """Those that change."""


class Ledger:
    def __init__(self, data: Dataset, bases: list[Basis], k: int) -> None:
        self.census, self.bases, self.k = Census(data), bases, k
        counted = dict.fromkeys(each for basis in bases for each in (*basis.counts.values(), *basis.sizes_of))
        split = dict.fromkeys(each for basis in bases for each in basis.outcomes_of + basis.totals)
        self._published = [*map(self.census.count, counted), *self._every_count(tuple(split))]
        self.quoted = {self.census.count(each)[0] for basis in bases if basis.quoted for each in basis.counts.values()}
        self._means: dict[tuple[int | None, frozenset[int | str]], dict[Count, list[Basis]]] = defaultdict(dict)
        averaged = dominance.applies(data.outcome)
        for basis in bases:
            for people in basis.fitted_on:
                self.census.count(people)
            if averaged:
                self._note_means(basis, None, basis.outcomes_of + basis.fitted_on)
            if basis.values_of is not None:
                self._note_means(basis, basis.values_of, basis.sizes_of + basis.fitted_on)

    def _every_count(self, groups: tuple[People, ...]) -> list[Count]:
        classes = range(len(self.census.classes) + 1)
        return [(group, c) for group in [self.census.group(each.conditions) for each in groups] for c in classes]

    def _note_means(self, basis: Basis, j: int | None, groups: tuple[People, ...]) -> None:
        for people in groups:
            columns = frozenset(each.column for each in people.conditions) - {j}
            if j is None or all(each.column != j or each.test == -np.inf for each in people.conditions):
                self._means[j, columns].setdefault(self.census.count(people), []).append(basis)

    def apply_own_rules(self) -> None:
        """Rules 1 and 4, which need no other row. The census takes no new groups after this."""
        self.sizes = np.array(self.census.sizes)
        small = small_cells.small_counts(self.sizes, self.k)
        self.small = np.hstack([small[:, :1], small.any(axis=1, keepdims=True).repeat(small.shape[1] - 1, axis=1)])
        self.state = np.where(self.small, State.SMALL, State.EXACT)
        self.published = np.zeros(small.shape, dtype=bool)
        self.published[ALL] = True
        self.published[tuple(np.array(self._published, dtype=int).reshape(-1, 2).T)] = True
        # A group's size and all but one of its classes tell the last.
        self.published[:, 1:] = self.published[:, 1:].any(axis=1, keepdims=True)
        self.published[:, SIZE] |= self.published.any(axis=1)
        self._dominated: set[Basis] = set()
        outcome = dominance.Means(self.census, None, self.k)
        for (j, _), bases in self._means.items():
            hidden = (outcome if j is None else dominance.Means(self.census, j, self.k)).hidden(bases)
            self._dominated.update(basis for count in hidden for basis in bases[count])
        if self.census.data.weights is not None:
            self._dominated |= weights.carried(self.census, self.bases, self.k)
            for basis in weights.solvable(self.census, self.bases, self.k):
                basis.coarse = True

    @cached_property
    def inexact(self) -> set[Basis]:
        """The bases that may get a verdict, once the rules have settled."""
        marked = set(np.flatnonzero(self.state.any(axis=1)).tolist())
        groups = {conditions for conditions, group in self.census.by_description.items() if group in marked}

        def touched(basis: Basis) -> bool:
            own = (*basis.counts.values(), *basis.sizes_of, *basis.outcomes_of, *basis.totals, *basis.fitted_on)
            return not groups.isdisjoint([people.conditions for people in own])

        return {basis for basis in self.bases if basis.coarse or touched(basis)} | self._dominated

    def verdict(self, basis: Basis, statistics: Values) -> Verdict | None:
        """None for a row that stays as it is."""
        census = self.census
        told = [*map(census.count, basis.sizes_of), *self._every_count(basis.outcomes_of)]
        counts = {name: census.count(people) for name, people in basis.counts.items()}
        worst = max((self.state[count] for count in told), default=State.EXACT)
        too_few = worst == State.SMALL or any(
            self.small[group].any() for group, _ in map(census.count, basis.fitted_on)
        )
        if too_few or basis in self._dominated:
            exact = {name: None if self.state[count] else self.sizes[count] for name, count in counts.items()}
            hidden = dict.fromkeys(name for name in statistics if too_few or name not in POSITIONS)
            return Verdict("withheld", TOO_FEW if too_few else DOMINATED, hidden | exact)

        own = any(self.state[count] for count in counts.values())
        totals = any(self.state[count] for count in self._every_count(basis.totals))
        if not (worst or own or totals or basis.coarse):
            return None
        values: Values | None = {}
        if worst or totals or basis.coarse:
            values = self._recounted(basis)
        if values and not (worst or own):
            return Verdict("exact", ROUNDED_TOTALS, values)
        if values is None:
            behind = [counts["n"]] if basis.values_of is not None else told + self._every_count(basis.fitted_on)
            values = coarse(statistics, min(filter(None, (self.sizes[each] for each in behind)), default=0), self.k)
            values |= self._risk_recounted(basis, statistics)
        return Verdict("rounded", ROUNDED, values | {name: self._shown(count) for name, count in counts.items()})

    def _shown(self, count: Count) -> int | None:
        state = self.state[count]
        return (
            None
            if state >= State.BLANK
            else int(nearest(self.sizes[count], 2 * self.k if state == State.COARSE else self.k))
        )

    def _stand_in(self, count: Count, rounded: bool) -> int:
        """A coarse count stands at the edge of a step of k, and so at no edge of a step of 2k."""
        size, state = int(self.sizes[count]), self.state[count]
        if not (state or rounded):
            return size
        return max(nearest(size, 2 * self.k if state >= State.COARSE else self.k), self.k * (size > 0))

    def _risk_recounted(self, basis: Basis, statistics: Values) -> Values:
        """Fewer digits would not hide the events of a risk that is their share: with few censored, or even weights."""
        data = self.census.data
        if basis.risk is None or "event" not in self.census.classes:
            return {}
        events, size = map(self.census.count, basis.risk)
        within = 1 if data.outcome.horizon is not None and data.weights is None else 1e-6
        if not abs(statistics["estimate"] * self.sizes[size] - self.sizes[events]) < within:
            return {}
        people = self._stand_in(size, False)
        total = min(self._stand_in(events, False), people)
        sums = Sums(people, people, total, people, total, 0.0, people)
        return dict(zip(INTERVAL, (sums.mean, *data.outcome.kind.intervals([sums])[0].tolist()), strict=True))

    def _recounted(self, basis: Basis) -> Values | None:
        sample, groups = self.census.data.sample, basis.outcomes_of + basis.totals
        counts_tell_all = sample.summable and sample.outcome.kind.has_events
        if basis.recount is None or basis.coarse or (groups and not counts_tell_all):
            return None
        if sample.weights is not None and (groups or not weights.are_even(self.census, basis.sizes_of)):
            return None
        parts: list[Any] = []
        for group, _ in map(self.census.count, groups):
            size, events, others = (self._stand_in((group, c), self.state[group].any()) for c in range(3))
            size = max(size, events + self.k) if others and self.state[group].any() else events + others
            parts.append(Tally(sample, np.zeros(1), np.array([size]), np.array([events])))
        parts += [self._stand_in(count, False) for count in map(self.census.count, basis.sizes_of)]
        return dict(basis.recount(*parts))
