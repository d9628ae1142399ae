"""One feature's regression with the adjusters beside it, on the rows where all of them are measured."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes.tally import Tally, each_row, end_to_end, tally
from reportgen.privacy.people import among
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect
from reportgen.stats.ordering import combined
from reportgen.stats.regression import NotEstimable, centred_and_scaled, independent_terms


class Adjustment:
    """The adjusters' terms, built once. Rows that agree in all of them share a pattern; -1 lacks one."""

    def __init__(self, data: Dataset, adjusters: list[int]) -> None:
        values = np.column_stack([data.column(j) for j in adjusters])
        complete = ~np.isnan(values).any(axis=1)
        self.data, self.rows, self.people = data, np.flatnonzero(complete), among(f"adjusters {adjusters}", complete)
        self.levels_alone = not any(data.features[j].numeric for j in adjusters)
        values = values[self.rows]
        pattern = combined([np.unique(column, return_inverse=True)[1] for column in values.T])
        first, sizes = np.unique(pattern, return_index=True, return_counts=True)[1:]
        self.pattern = np.full(len(data), -1)
        self.pattern[self.rows] = pattern
        terms = [np.ones(len(first))]
        for j, column in zip(adjusters, values[first].T, strict=True):
            if not data.features[j].numeric:
                terms += [column == code for code in np.unique(column)[1:]]
            elif len(column):
                terms.append(centred_and_scaled(column, sizes)[0])
        self.terms = np.array(terms, dtype=float)

    def effects(self, j: int, profile: Profile, penalise: bool) -> tuple[list[Effect | None], int]:
        """Per unit of a number, or for each comparable group but the reference; and the people that they rest on."""
        counts, pattern = self._entries(j, profile)
        if profile.feature.numeric:
            term, spread = centred_and_scaled(counts.x, counts.rows)
            own = term[None]
        else:
            if len(profile.comparable) < len(profile.groups):
                kept = np.flatnonzero(np.isin(counts.x, profile.comparable))
                counts, pattern = counts[kept], pattern[kept]
            parts = {i: counts[(counts.x == i).nonzero()[0]] for i in profile.comparable}
            own, spread = np.array([counts.x == i for i in parts if i != profile.reference], dtype=float), 1.0
            if not len(parts[profile.reference]):
                raise NotEstimable("No one at the reference level has all the adjusters.")
            if counts.kind.splits_people:  # a level of one outcome is separated
                penalise |= any(len(part) and part.total.sum() in (0, part.size) for part in parts.values())
        design = np.vstack([self.terms.take(pattern, axis=1), own])
        # Where the feature leaves rows out, the adjusters' own fit may be far from that of the rest.
        start = self._start if counts.size == len(self.rows) else None
        effects = counts.kind.last_effects(design, counts, len(own), penalise, start)
        return [effect and effect.times(1 / spread) for effect in effects], counts.people()

    def _entries(self, j: int, profile: Profile) -> tuple[Tally, Array]:
        """The rows that have the feature, with its value or group as `x`; and each entry's pattern."""
        data, sample, numeric = self.data, self.data.sample, profile.feature.numeric
        stored = data.stored(j) if sample.summable else None
        rows, x = stored or (np.arange(len(data)), data.column(j))
        adjusted = self.pattern[rows] >= 0
        zeros = None
        if stored:
            zeros = self._by_pattern.without(self.pattern[rows[adjusted]], data.outcome.values[rows[adjusted]])
        known = (adjusted & ~np.isnan(x)).nonzero()[0]
        if not (len(known) or zeros):
            raise NotEstimable("No one has both this feature and all the adjusters.")
        rows, x = rows[known], x[known] if numeric else profile.assign(x[known])
        pattern = self.pattern[rows]
        if not sample.summable:
            return each_row(sample, rows, x), pattern
        if numeric:
            spread = None if self._by_pattern.spread is None else np.zeros(len(x))
            counts = replace(each_row(sample, rows, x), index=None, spread=spread)
        else:
            counts = tally(sample, (pattern * len(profile.groups) + x).astype(float), rows)
            pattern, level = np.divmod(counts.x.astype(np.intp), len(profile.groups))
            counts = replace(counts, x=level)
        if not zeros:
            return counts, pattern
        zero = np.full(len(zeros), 0.0 if numeric else profile.assign(np.zeros(1))[0])
        return end_to_end([counts, replace(zeros, x=zero)]), np.append(pattern, zeros.x.astype(np.intp))

    @cached_property
    def _by_pattern(self) -> Tally:
        return tally(self.data.sample, self.pattern[self.rows].astype(float), self.rows)

    @cached_property
    def _start(self) -> Array | None:
        """The fit of the adjusters alone, which most features change little."""
        counts = self._by_pattern
        design = self.terms.take(counts.x.astype(np.intp), axis=1)
        if len(independent_terms(design, counts.weight)) < len(design):
            return None
        try:
            return counts.kind.regress(design, counts).coef
        except NotEstimable:
            return None
