"""Rule 3. A level or long-form feature that fewer than k people have is counted, and never named."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Notice
from reportgen.privacy.rounding import nearest

MERGED_LEVELS = "Other (merged)"
FEATURES = ("feature", "other", "subgroup")
LEVELS = {"level": "feature", "reference": "feature", "other_level": "other", "subgroup_level": "subgroup"}
"""Columns that name a level, and those that say of which feature."""


def common_levels(people: Mapping[int, int], k: int) -> tuple[int, ...]:
    return tuple(code for code, count in people.items() if count >= k)


class RareNames:
    """The names that a study's release must not hold, in its tables, notices and settings."""

    def __init__(self, data: Dataset, k: int) -> None:
        self.k = k
        long_form = [each for each in data.reading.columns if each.people is not None] if k > 1 else []
        self.features = {each.name for each in long_form if (each.people or 0) < k}
        self.levels: dict[str, set[str]] = {}
        for j, feature in enumerate(data.features if k > 1 else ()):
            if feature.kind == "category" or (feature.levels and not data.stored(j)):
                people = people_by_code(data.column(j), data.person)
                if rare := {feature.levels[code] for code in people.keys() - set(common_levels(people, k))}:
                    self.levels[feature.name] = rare

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.features:
            table = table[~table.filter(FEATURES).isin(self.features).any(axis=1)].reset_index(drop=True)
        for column, owner in LEVELS.items() if self.levels else ():
            if column in table and owner in table:
                pairs = [(feature, level) for feature, levels in self.levels.items() for level in levels]
                rare = pd.MultiIndex.from_frame(table[[owner, column]]).isin(pairs)
                table = table.assign(**{column: table[column].mask(rare, MERGED_LEVELS)})
        return table

    def notices(self, notices: Iterable[Notice]) -> list[Notice]:
        """Those that rest on enough people, and quote no rare name."""

        def tells(notice: Notice) -> bool:
            quoted = set(re.findall(r'"([^"]*)"', notice.text))
            rare_levels = self.levels.get(notice.feature or "", set())
            return bool({notice.feature, *quoted} & self.features or quoted & rare_levels)

        notices = map(self._without_exact_count, notices)
        return [notice for notice in notices if (notice.people or self.k) >= self.k and not tells(notice)]

    def _without_exact_count(self, notice: Notice) -> Notice:
        """A count in a sentence passes no other rule, so it is always rounded."""
        if notice.count is None or self.k == 1:
            return notice
        before, count, after = notice.count
        amount = "a few" if (notice.people or count) < self.k else f"about {nearest(count, self.k):,}"
        return replace(notice, text=f"{before} {amount} {after}", people=None, count=None)

    def settings(self, value: Any, levels: frozenset[str] = frozenset()) -> Any:
        """Part of a study file, without the entries that are a rare name. `levels` are those of the feature at hand."""

        def is_rare(word: Any, levels: frozenset[str]) -> bool:
            return (isinstance(word, str) and word in self.features) or str(word).strip().casefold() in levels

        if isinstance(value, list):
            return [self.settings(each) for each in value if not is_rare(each, levels)]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, each in value.items():
            own = frozenset(level.casefold() for level in self.levels.get(key, ()))
            inner = own | levels if key in ("levels", "labels", "reference") or own else frozenset()
            if not (is_rare(key, levels) or is_rare(each, own | levels)):
                kept[key] = self.settings(each, inner)
        return kept


def people_by_code(codes: np.ndarray, person: np.ndarray | None) -> dict[int, int]:
    known = ~np.isnan(codes)
    codes = codes[known].astype(np.int64)
    if person is not None:
        span = int(person.max(initial=0)) + 1
        codes = np.unique(codes * span + person[known]) // span
    return {code: count for code, count in enumerate(np.bincount(codes).tolist()) if count}
