"""One factor's traces for one outcome, ready to draw: as a matrix, coloured by the moderator."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from reportgen.results.report import Report, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.charts.traces import GREY, LevelAxis, ordered_colours, packed
from reportgen.site.factorial.axis import Level, level_axis, levels_in
from reportgen.site.findings.factor_effects import Effect, level_text
from reportgen.site.wording import marked_count

MOST_NUMBERS, MOST_NAMES = 6, 9


@per_report
def level_columns(report: Report) -> dict[str, str]:
    """The column of `traces_held` and `explorer` that holds each factor's level."""
    return {name: f"factor_{position}" for position, name in enumerate(report.features, 1)}


def coded_levels(report: Report, name: str, texts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Levels as positions among those that occur, and these in the factor's own order."""
    listed = report.rows("design_levels", feature=name)["text"].tolist()
    seen = set(texts.tolist())
    numeric = report.features[name].kind == "number"

    def place(text: str) -> tuple[bool, float, str]:
        return text == "missing", float(text) if numeric and text[-1].isdigit() else 0, text

    order = [text for text in listed if text in seen] if seen <= set(listed) else sorted(seen, key=place)
    return pd.Index(order, dtype=object).get_indexer(pd.Index(texts, dtype=object)), order


@dataclass(frozen=True)
class Lines:
    effect: Effect
    most: int

    @cached_property
    def levels(self) -> list[Level]:
        """Those of the traces and of the main effect."""
        rows = self.effect.rows("main_effects")
        levels = dict.fromkeys(level for level in levels_in(rows) + levels_in(self._points) if level is not None)
        if self.effect.factor.kind == "number":
            return sorted(levels, key=lambda level: (isinstance(level, str), level))
        return list(levels)

    @cached_property
    def axis(self) -> LevelAxis:
        return level_axis(self.effect.report, self.effect.factor, self.levels)

    def positions(self, rows: Rows) -> np.ndarray:
        place = {level: i for i, level in enumerate(self.levels)}
        return np.array([place.get(level, -1) for level in levels_in(rows)], dtype=int)

    def by_level(self, rows: Rows, column: str = "estimate") -> np.ndarray:
        values, at = np.full(len(self.levels), np.nan), self.positions(rows)
        values[at[at >= 0]] = rows[column][at >= 0]
        return values

    def counts(self, rows: Rows, column: str = "n") -> list[str]:
        """By level, each marked if it is rounded."""
        texts = {at: marked_count(row, column) for at, row in zip(self.positions(rows).tolist(), rows, strict=True)}
        return [texts.get(at, formats.ABSENT) for at in range(len(self.levels))]

    @cached_property
    def mean(self) -> np.ndarray:
        values = np.full(len(self.levels), np.nan)
        values[self.positions(self.effect.rows("main_effects").estimated)] = [row.estimate for row in self.effect.means]
        return values

    @cached_property
    def off_grid(self) -> np.ndarray:
        """Levels that most traces were never meant to visit."""
        rows = self.effect.rows("main_effects")
        return np.isnan(self.by_level(rows, "n")) if rows else np.zeros(len(self.levels), dtype=bool)

    @cached_property
    def held(self) -> Rows:
        """A row for each line that is drawn. Their order is mixed, so that no colour lies over all the others."""
        rows = self.effect.rows("traces_held")
        return rows.where(np.argsort(pd.util.hash_array(rows["trace"]), kind="stable")[: self.most])

    @cached_property
    def _points(self) -> Rows:
        rows = self.effect.rows("traces")
        return rows.where(np.isin(rows["trace"], self.held["trace"]))

    @cached_property
    def values(self) -> np.ndarray:
        values = np.full((len(self.held), len(self.levels)), np.nan)
        line = pd.Index(self.held["trace"]).get_indexer(self._points["trace"])
        values[line, self.positions(self._points)] = self._points["estimate"]
        return values

    def _held_levels(self, factor: Variable) -> tuple[np.ndarray, list[str]]:
        report = self.effect.report
        codes, order = coded_levels(report, factor.name, self.held[level_columns(report)[factor.name]])
        return codes, [level_text(factor, text) for text in order]

    @cached_property
    def colouring(self) -> tuple[np.ndarray, tuple[str, list[str]] | None]:
        """Each line's place in the palette, and the legend. Many levels share a few colours."""
        moderator = self.effect.moderator
        if moderator is None or not len(self.held) or not self.effect.matters:
            return np.full(len(self.held), GREY), None
        codes, names = self._held_levels(moderator)
        if moderator.kind == "number" and len(names) > MOST_NUMBERS:
            parts = np.array_split(np.arange(len(names)), 4)
            codes = np.searchsorted([part[-1] for part in parts], codes)
            names = [" to ".join(dict.fromkeys([names[part[0]], names[part[-1]]])) for part in parts]
        elif len(names) > MOST_NAMES:
            codes, names = np.minimum(codes, MOST_NAMES - 1), [*names[: MOST_NAMES - 1], "All others"]
        return np.array(ordered_colours(len(names)))[codes], (moderator.title, names)

    def settings(self) -> dict[str, Any]:
        """What each line holds fixed, for the tooltip: one number per line, with a digit for each factor."""
        report, factors, number = self.effect.report, [], np.zeros(len(self.held), dtype=object)
        for name, column in level_columns(report).items():
            if isinstance(self.held[column][0], str):
                codes, names = self._held_levels(report.features[name])
                number = number * len(names) + codes.astype(object)
                factors.append([report.features[name].title, names])
        width = (prod(len(names) for _, names in factors).bit_length() + 5) // 6
        return {"factors": factors, "width": width, "numbers": packed(number, width)}
