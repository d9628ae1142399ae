"""The one gate. Methods form their groups with it, and every table passes through it on the way to Results."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.dataset import Array, Dataset, Feature
from reportgen.privacy.grouping import profile
from reportgen.privacy.merging import Binning
from reportgen.privacy.profile import TOO_FEW, Profile
from reportgen.privacy.siblings import Difference, exposing, leaves_few
from reportgen.stats.tally import Tally, feature_tally, outcome_tally, tally

NAMES = ("outcome", "model", "feature", "level", "metric", "x", "x_low", "x_high", "note")
UNCOUNTED = "The count is withheld, since it would reveal very few people by subtraction."
ROUNDED = "Approximate: exact figures would reveal very few people by subtraction."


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


class Gate:
    """For the rows of one outcome. `cohort` holds all rows and outcomes, where the study has several."""

    def __init__(
        self, data: Dataset, min_cell: int, binning: Binning | None = None, cohort: Dataset | None = None
    ) -> None:
        self.data, self.min_cell, self.binning = data, min_cell, binning or Binning()
        self._cohort = data if cohort is None or min_cell == 1 else cohort
        self._profiles: dict[int, Profile] = {}

    @cached_property
    def everyone(self) -> Tally:
        return outcome_tally(self.data)

    def profile(self, j: int) -> Profile:
        if j not in self._profiles:
            counted = feature_tally(self.data, j, self.everyone)
            found = profile(self.data.features[j], counted, self.min_cell, self.binning)
            exposed = (leaves_few(self._cohort, j, found, gate.profile(j), rows) for gate, rows in self._siblings)
            self._profiles[j] = found.blur() if any(exposed) else found
        return self._profiles[j]

    @cached_property
    def _siblings(self) -> list[tuple[Gate, list[Difference]]]:
        return [
            (Gate(self._cohort.for_outcome(other), self.min_cell, self.binning), differences)
            for other, differences in exposing(self._cohort, self.data.outcome)
        ]

    def profiles(self) -> list[Profile]:
        return [self.profile(j) for j in range(len(self.data.features))]

    def profile_of(self, values: Array, rows: Array, bins: int) -> Profile:
        """Safe bins for a number that is not a feature, such as the predictions for `rows`."""
        outcome, person = self.data.outcome, None if self.data.person is None else self.data.person[rows]
        counted = tally(values, outcome.values[rows], outcome.binary, person)
        return profile(Feature("", "number"), counted, self.min_cell, Binning(bins))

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

    def release(self, table: pd.DataFrame, protection: Protection) -> pd.DataFrame:
        """The table as it may be published."""
        if not isinstance(protection, Protection):
            raise TypeError("a table must declare how it is protected")
        table = table.reset_index(drop=True)
        reason = table.pop("withheld") if "withheld" in table else pd.Series(None, index=table.index)
        reason = reason.astype("str")
        approximate = table.pop("approximate").eq(True) if "approximate" in table else reason.isna() & False
        table["note"] = table["note"].astype("str") if "note" in table else reason.mask(reason.notna())
        counts = [column for column in ("n", *protection.counts) if column in table]
        table[counts] = table[counts].astype(float)
        numbers = [column for column in table if column not in (*NAMES, *protection.keys)]

        if protection.rule == "feature" and len(table):
            reason = reason.fillna(table["feature"].map(lambda name: self._named(name).withheld).astype("str"))
        if self.min_cell > 1 and len(table):
            publishable = self._publishable(table, protection)
            table, reason, approximate = table[publishable], reason[publishable], approximate[publishable]
            if protection.rule == "feature":
                self._hide_totals(table, counts, approximate)
            reason = reason.mask(reason.isna() & self._small(table, counts), TOO_FEW)

        withheld = reason.notna()
        approximate &= ~withheld
        for column in numbers:
            values = table[column].astype("boolean") if table[column].dtype == bool else table[column]
            if approximate.any() and values.dtype.kind in "fi":
                table[f"rounded_{column}"] = values.where(approximate)
                values = values.mask(approximate)
            table[column] = values.mask(withheld)
        table["note"] = reason.fillna(_noted(table["note"], approximate, ROUNDED))
        table[counts] = table[counts].astype("Int64")
        return table[[*table.columns.drop("note"), "note"]].reset_index(drop=True)

    def _named(self, feature: str) -> Profile:
        return self.profile(self.data.position[feature])

    def _publishable(self, table: pd.DataFrame, protection: Protection) -> Array:
        """Rows that may stay at all: not a rare level's name, an extreme value, or the line of a few people."""
        keep = np.ones(len(table), dtype=bool)
        if protection.rule in ("crowds", "runs"):
            keep &= table["n"].to_numpy() >= self.min_cell
        if protection.rule in ("whole", "invented") or "feature" not in table:
            return keep
        x = table["x"].to_numpy(dtype=float) if "x" in table else np.full(len(table), np.nan)
        level = table["level"].to_numpy(dtype=object, na_value=None) if "level" in table else np.full(len(table), None)
        for name, rows in table.groupby("feature", sort=False).indices.items():
            if name not in self.data.position:
                continue
            found = self._named(str(name))
            if found.feature.numeric:
                low, high = found.limits or (np.inf, -np.inf)
                keep[rows] &= [not (at < low or at > high) or at in found.feature.cutoffs for at in x[rows].tolist()]
            elif len(found.common) < len(found.feature.levels):
                rare = set(found.feature.levels) - {found.feature.levels[code] for code in found.common}
                keep[rows] &= [value not in rare for value in level[rows]]
        return keep

    def _hide_totals(self, table: pd.DataFrame, counts: list[str], approximate: pd.Series) -> None:
        """Null an `n` that falls just short of everyone, or of the feature's measured people."""
        if "n" not in table:
            return
        everyone, names = self.everyone.people(), table["feature"]
        profiles = {name: self._named(name) for name in names.unique().tolist()}
        measured = names.map({name: p.known.people() if p.unmeasured else everyone for name, p in profiles.items()})
        counted = names.map({name: p.counted for name, p in profiles.items()})
        few = (1, self.min_cell - 1)
        near = (everyone - table["n"]).between(*few) | (measured - table["n"]).between(*few)
        hide = ~approximate & (near | (~counted & (table["n"] == measured)))
        table.loc[hide, counts] = np.nan
        table["note"] = _noted(table["note"], hide, UNCOUNTED)

    def _small(self, table: pd.DataFrame, counts: list[str]) -> Array:
        cells = table[counts].to_numpy()
        if "n" in table:
            parts = [column for column in counts if column in ("events", "exposed")]
            cells = np.hstack([cells, table[["n"]].to_numpy() - table[parts].to_numpy()])
        return ((cells > 0) & (cells < self.min_cell)).any(axis=1)


def _noted(notes: pd.Series, rows: pd.Series, sentence: str) -> pd.Series:
    return notes.mask(rows, (notes.fillna("") + " " + sentence).str.strip()) if rows.any() else notes
