"""The one gate. Methods form their groups with it, and every table passes through it on the way to Results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature
from reportgen.data.tallies import feature_tally, outcome_tally
from reportgen.outcomes.tally import Tally, tally
from reportgen.privacy.draft import Draft, objects
from reportgen.privacy.grouping import profile
from reportgen.privacy.merging import Binning
from reportgen.privacy.profile import TOO_FEW, Profile
from reportgen.privacy.rare import plainly_common, sets_few_apart
from reportgen.privacy.siblings import Difference, exposing, leaves_few
from reportgen.stats.arrays import Array

KEPT_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Protection:
    """How a table is protected.

    whole: each number rests on all rows, or on a large sample of them.
    feature: each number rests on a feature's measured rows, or on the groups of its Profile.
    grid: a model's answer at values from `Profile.grid`.
    crowds: each row is the mean of `n` people, grouped by `Gate.crowds`.
    invented: about a profile that the author typed, or that averages many people.
    runs: rows of a simulation. Each must rest on `n` runs, which only `min_cell = 1` allows to be one.

    A method may add two columns, which the gate consumes: `withheld`, a reason to publish no number in the row,
    and `approximate`, which moves the row's numbers to columns named `rounded_*`.
    """

    rule: Literal["whole", "feature", "grid", "crowds", "invented", "runs"]
    counts: tuple[str, ...] = ()
    """Columns beside `n` that count people."""
    keys: tuple[str, ...] = ()
    """Columns that say what a row is about, and so stay when its numbers are withheld."""


class Facts(NamedTuple):
    """The little of a feature's Profile that releasing a table needs."""

    withheld: str | None
    measured: int
    counted: bool
    limits: tuple[float, float] | None
    common: tuple[int, ...]


class Gate:
    """For the rows of one outcome. `cohort` holds all rows and outcomes, where the study has several.

    With `keep`, each feature's profile is kept for the next method.
    """

    def __init__(
        self,
        data: Dataset,
        min_cell: int,
        binning: Binning | None = None,
        cohort: Dataset | None = None,
        keep: bool = True,
    ) -> None:
        self.data, self.min_cell, self.binning = data, min_cell, binning or Binning()
        self._cohort = data if cohort is None or min_cell == 1 else cohort
        self._keep = keep
        self._profiles: dict[int, Profile] = {}
        self._facts: dict[int, Facts] = {}
        self._rare: dict[int, bool] = {}

    @cached_property
    def everyone(self) -> Tally:
        return outcome_tally(self.data)

    def profile(self, j: int) -> Profile:
        if j in self._profiles:
            return self._profiles[j]
        found = profile(self.data.features[j], feature_tally(self.data, j, self.everyone), self.min_cell, self.binning)
        if any(leaves_few(self._cohort, j, found, gate.profile(j), rows) for gate, rows in self._siblings):
            found = found.blur()
        self._facts[j] = Facts(found.withheld, found.known.people(), found.counted, found.limits, found.common)
        # Where ids repeat, even a sparse feature's tally lists every person, so only so many are kept.
        compact = isinstance(self.data.values, np.ndarray) or self.data.sample.summable
        if self._keep and (compact or len(self._profiles) * len(self.data) < KEPT_ENTRIES):
            self._profiles[j] = found
        return found

    @cached_property
    def _siblings(self) -> list[tuple[Gate, list[Difference]]]:
        return [
            (Gate(self._cohort.for_outcome(other), self.min_cell, self.binning, keep=self._keep), differences)
            for other, differences in exposing(self._cohort, self.data.outcome)
        ]

    def profiles(self) -> Iterator[Profile]:
        return map(self.profile, range(len(self.data.features)))

    def profile_of(self, values: Array, rows: Array, bins: int, cutoffs: tuple[float, ...] = ()) -> Profile:
        """Safe bins for a number that is not a feature, such as the predictions for `rows`. `cutoffs` merge last."""
        counted = tally(self.data.sample, values, rows)
        return profile(Feature("", "number", cutoffs=cutoffs), counted, self.min_cell, Binning(bins))

    def crowds(self, likeness: Array, rows: Array, most: int) -> tuple[Array, Array]:
        """Share `rows` among at most `most` crowds of people who are close in `likeness`.

        Returns each row's crowd, and the people in each crowd. With too few people for one, every row gets -1.
        """
        person = np.arange(len(rows))
        if self.data.person is not None:
            person = np.unique(self.data.person[rows], return_inverse=True)[1]
        order = np.argsort(np.bincount(person, likeness) / np.bincount(person), kind="stable")
        count = min(most, len(order) // self.min_cell)
        if count == 0:
            return np.full(len(rows), -1), np.empty(0, dtype=int)
        crowd = np.empty(len(order), dtype=int)
        crowd[order] = np.arange(len(order)) * count // len(order)
        return crowd[person], np.bincount(crowd)

    def rare(self, j: int) -> bool:
        """Whether all but a few people share one value. Whether a model uses it would tell those people's outcomes."""
        if self.min_cell == 1 or self._plainly_common[j]:
            return False
        if j not in self._rare:
            self._rare[j] = sets_few_apart(self.profile(j).tally, self.min_cell)
        return self._rare[j]

    @cached_property
    def _plainly_common(self) -> Array:
        return plainly_common(self.data, self.min_cell)

    def release(self, table: pd.DataFrame, protection: Protection, about_model: bool = False) -> pd.DataFrame:
        """The table as it may be published."""
        if not isinstance(protection, Protection):
            raise TypeError("a table must declare how it is protected")
        explains = about_model and protection.rule != "invented" and "feature" in table
        if self.min_cell > 1 and len(table):
            table = table[self._publishable(table, protection)]
            if explains and protection.keys:  # such details are listed only for the features that a model uses
                table = table[~self._about_rare_features(table)]
        draft = Draft(table, protection.counts)
        if protection.rule == "feature" and len(table):
            self._follow_profiles(draft)
        if self.min_cell > 1:
            if explains:
                draft.withhold(self._about_rare_features(table), TOO_FEW)
            draft.withhold(self._small(draft.counts, len(table)), TOO_FEW)
            draft.explain_hidden_counts()
        return draft.published(protection.keys)

    def _follow_profiles(self, draft: Draft) -> None:
        """Withhold what a feature's profile does, and any `n` that is a hidden total or falls just short of a total."""
        codes, names = pd.factorize(draft.table["feature"])
        facts = [self._facts_of(name) for name in names.tolist()]
        reasons = np.array([each.withheld for each in facts], object)[codes]
        draft.withhold(pd.notna(reasons), reasons)
        if self.min_cell > 1 and (n := draft.counts.get("n")) is not None:
            everyone, measured = self.everyone.people(), np.array([each.measured for each in facts])[codes]
            counted = np.array([each.counted for each in facts])[codes]
            draft.hide_counts(self._few(everyone - n) | self._few(measured - n) | (~counted & (n == measured)))

    def _facts_of(self, name: str) -> Facts:
        if (j := self.data.position[name]) not in self._facts:
            self.profile(j)
        return self._facts[j]

    def _about_rare_features(self, table: pd.DataFrame) -> Array:
        position = self.data.position
        rare = [name for name in table["feature"].unique().tolist() if name in position and self.rare(position[name])]
        return table["feature"].isin(rare).to_numpy()

    def _publishable(self, table: pd.DataFrame, protection: Protection) -> Array:
        """Rows that may stay at all: not a rare name, an extreme value, or the line of a few people."""
        keep = np.ones(len(table), dtype=bool)
        if protection.rule in ("crowds", "runs"):
            keep &= table["n"].to_numpy() >= self.min_cell
        if protection.rule in ("whole", "invented") or "feature" not in table or not {"x", "level"} & set(table):
            return keep
        x = table["x"].to_numpy(dtype=float) if "x" in table else np.full(len(table), np.nan)
        level = objects(table, "level")
        for name, rows in table.groupby("feature", sort=False).indices.items():
            if name not in self.data.position:
                continue
            feature, found = self.data.features[self.data.position[str(name)]], self._facts_of(str(name))
            if feature.numeric:
                low, high = found.limits or (np.inf, -np.inf)
                beyond = rows[(x[rows] < low) | (x[rows] > high)]
                keep[beyond] &= np.array([at in feature.cutoffs for at in x[beyond]], dtype=bool)
            elif len(found.common) < len(feature.levels):
                rare = set(feature.levels) - {feature.levels[code] for code in found.common}
                keep[rows] &= [value not in rare for value in level[rows]]
        return keep

    def _small(self, counts: dict[str, Array], rows: int) -> Array:
        rests = [counts["n"] - counts[part] for part in ("events", "exposed") if part in counts and "n" in counts]
        return self._few(np.array([np.zeros(rows), *counts.values(), *rests])).sum(axis=0) > 0

    def _few(self, counts: Array) -> Array:
        return (counts > 0) & (counts < self.min_cell)
