"""One feature's regression with the adjusters beside it, on the rows where all of them are measured."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from reportgen.dataset import Array, Dataset
from reportgen.privacy.cells import few, safe
from reportgen.privacy.profile import TOO_FEW, Profile
from reportgen.stats.effects import adjusted_effects, scaled, standardised
from reportgen.stats.firth import Effect
from reportgen.stats.regression import NotEstimable
from reportgen.stats.tally import Tally, tally


class Adjustment:
    """The adjusters' terms, built once. Rows that agree in all of them share a pattern."""

    def __init__(self, data: Dataset, adjusters: list[int]) -> None:
        values = np.column_stack([data.column(j) for j in adjusters])
        self.data, self.rows = data, np.flatnonzero(~np.isnan(values).any(axis=1))
        self.people = data.people(self.rows)
        values = values[self.rows]
        self.pattern = np.zeros(len(values), dtype=np.intp)
        for column in values.T:
            codes = np.unique(column, return_inverse=True)[1]
            self.pattern = np.unique(self.pattern * len(values) + codes, return_inverse=True)[1]
        first, sizes = np.unique(self.pattern, return_index=True, return_counts=True)[1:]
        terms = [np.ones(len(first))]
        for j, column in zip(adjusters, values[first].T, strict=True):
            if not data.features[j].numeric:
                terms += [column == code for code in np.unique(column)[1:]]
            elif len(column):
                terms.append(standardised(column, sizes)[0])
        self.terms = np.array(terms, dtype=float)

    def effects(self, j: int, profile: Profile, penalise: bool) -> tuple[list[Effect | None], int]:
        """Per unit of a number, or for each group but the reference; and the people that they rest on."""
        x = self.data.column(j)[self.rows]
        known = ~np.isnan(x)
        if not known.any():
            raise NotEstimable("No one has both this feature and all the adjusters.")
        x, rows, pattern = x[known], self.rows[known], self.pattern[known]
        y, binary = self.data.outcome.values[rows], self.data.outcome.binary
        person = None if self.data.person is None else self.data.person[rows]
        if profile.feature.numeric:
            counts = Tally(x, np.ones(len(x), dtype=np.int32), y, None if binary else np.zeros(len(x)), person)
            term, spread = standardised(x, counts.rows)
            own, parts = term[None], [counts]
        else:
            levels = len(profile.groups)
            counts = tally((pattern * levels + profile.assign(x)).astype(float), y, binary, person)
            pattern, level = np.divmod(counts.x.astype(np.intp), levels)
            counts, spread = replace(counts, x=level), 1.0
            own, parts = _indicators(level, levels, profile.reference), [counts[level == i] for i in range(levels)]
            if not len(parts[profile.reference]):
                raise NotEstimable("No one at the reference level has all the adjusters.")
        if not all(safe(part, profile.min_cell) for part in parts):
            raise NotEstimable(TOO_FEW)
        found = adjusted_effects(np.vstack([self.terms.take(pattern, axis=1), own]), counts, len(own), penalise)
        return [effect and scaled(effect, 1 / spread) for effect in found], counts.people()

    def may_count(self, people: int, profile: Profile, everyone: int) -> bool:
        """Whether the number with the feature and all adjusters leaves no small count when set against the totals."""
        measured = profile.known.people()
        cells = (measured - people, self.people - people, everyone - measured - self.people + people)
        return profile.counted and not any(few(cell, profile.min_cell) for cell in cells)


def _indicators(level: Array, levels: int, reference: int) -> Array:
    return np.array([level == i for i in range(levels) if i != reference], dtype=float)
