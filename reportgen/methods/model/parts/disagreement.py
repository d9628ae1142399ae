"""Where rankings truly part on a feature, and the likely reason."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context
from reportgen.methods.model.parts.rankings import CLEAR_Z, Ranking

REASONS = {"feature": "str", "reason": "str", "other": "str"} | {
    f"{side}_{name}": dtype
    for side in ("high", "low")
    for name, dtype in (("model", "str"), ("metric", "str"), ("rank", "int"))
}
TOP, LEAST_SIZE, TIMES_SMALLER = 10, 0.3, 3
RARE_SHARE, CLEAR_H = 0.05, 0.3
BENT = ("u_shaped", "inverted_u", "irregular")
PRECEDENCE = ("shape", "twin", "impurity", "missingness", "interaction", "rare", "explained_by_others", "unclear")


def reasons(context: Context, rankings: list[Ranking]) -> list[dict[str, Any]]:
    """One row per feature, the most prominent first."""
    guessing = _no_better_than_chance(context)
    rankings = [each for each in rankings if each.model not in guessing]
    leading: dict[str, list[Ranking]] = {}
    for each in rankings:
        for feature in each.ranks.index[(each.ranks <= TOP) & (each.sizes >= LEAST_SIZE) & each.clear]:
            leading.setdefault(feature, []).append(each)
    linear = {each.model for each in rankings if each.metric == "coefficient"}
    rows = []
    for feature, highs in leading.items():
        clues = Clues(context, feature, highs, linear)
        parted = [(high, low) for high in highs for low in rankings if _part(feature, high, low)]
        if candidates := [_row(feature, high, low, *clues.reason(high, low)) for high, low in parted]:
            rows.append(min(candidates, key=lambda row: (PRECEDENCE.index(row["reason"]), *_prominence(row))))
    return sorted(rows, key=lambda row: (row["reason"] == "unclear", *_prominence(row)))


def _prominence(row: dict[str, Any]) -> tuple[int, int]:
    return row["high_rank"], -row["low_rank"]


def _row(feature: str, high: Ranking, low: Ranking, reason: str, other: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"feature": feature, "reason": reason, "other": other}
    for side, each in (("high", high), ("low", low)):
        row |= {f"{side}_model": each.model, f"{side}_metric": each.method, f"{side}_rank": int(each.ranks[feature])}
    return row


def _part(feature: str, high: Ranking, low: Ranking) -> bool:
    """Both in rank and in size: among features of nearly equal importance, ranks alone move a long way by chance."""
    if feature not in low.ranks.index or (high.model is None and low.model is None):
        return False
    top, bottom = high.ranks[feature], low.ranks[feature]
    # Among features that a method finds nothing in, any rank is as low as the last.
    least_gap = min(top, TOP) if low.clear[feature] else min(2, max(len(low.ranks) - top, 1))
    return bool(bottom - top >= least_gap and low.sizes[feature] * TIMES_SMALLER <= high.sizes[feature])


def _no_better_than_chance(context: Context) -> set[str]:
    table = context.tables.get("performance")
    if table is None:
        return set()
    main = context.data.outcome.kind.scoring.metrics[0]
    return set(table.loc[(table["metric"] == main) & (table["ci_low"] <= table["chance"]), "model"])


@dataclass(frozen=True)
class Clues:
    """What is known of one feature."""

    context: Context
    feature: str
    highs: list[Ranking]
    """The rankings that have it near the top."""
    linear: set[str | None]
    """The models that can only draw straight lines."""

    def reason(self, high: Ranking, low: Ranking) -> tuple[str, str | None]:
        flexible = high.model is not None and high.model not in self.linear
        straight = low.metric == "z" or low.model in self.linear
        if flexible and straight and self._bent:
            return "shape", None
        if low.model is not None and self._twin:
            return "twin", self._twin
        if low.model is not None and all(map(self._by_impurity, self.highs)):
            return "impurity", None
        if high.model is not None and low.metric == "z" and self._missingness_tells:
            return "missingness", None
        if flexible and straight and (partner := self._partner(high.model)):
            return "interaction", partner
        if high.metric in ("z", "coefficient") and low.model is not None and self._rare:
            return "rare", None
        if (high.metric == "z" and low.model is not None) or (low.method == "loco" and low.model == high.model):
            return "explained_by_others", None
        unhelpful = low.method == "permutation" and low.model == high.model
        return "impurity" if unhelpful and self._by_impurity(high) else "unclear", None

    def _rows(self, name: str) -> pd.DataFrame:
        table = self.context.tables.get(name)
        return pd.DataFrame() if table is None else table[table["feature"] == self.feature]

    def _by_impurity(self, ranking: Ranking) -> bool:
        """Whether the ranking is a tree's own, and the feature offers it more than one split."""
        data = self.context.data
        own = ranking.method == "native_importance" and ranking.metric != "coefficient"
        return own and data.features[data.position[self.feature]].kind != "binary"

    @cached_property
    def _bent(self) -> bool:
        return any(shape in BENT for shape in self._rows("shapes").get("shape", pd.Series()).dropna())

    @cached_property
    def _twin(self) -> str | None:
        """The most correlated member of its group."""
        if (own := self._rows("correlations_groups")).empty:
            return None
        groups, pairs = self.context.tables["correlations_groups"], self._rows("correlations")
        members = groups.loc[(groups["group"] == own["group"].iloc[0]) & (groups["feature"] != self.feature), "feature"]
        closeness = dict(zip(pairs["other"], pairs["estimate"].abs().fillna(0), strict=True))
        return max(members, key=lambda name: closeness.get(name, 0), default=None)

    @cached_property
    def _rare(self) -> bool:
        """Few people are measured, or few of them have anything but the usual value."""
        profile = self.context.gate.profile(self.context.data.position[self.feature])
        rows = np.bincount(np.unique(profile.known.x, return_inverse=True)[1], profile.known.rows, 1)
        return not profile.withheld and rows.sum() - rows.max() < RARE_SHARE * len(self.context.data)

    @cached_property
    def _missingness_tells(self) -> bool:
        profile = self.context.gate.profile(self.context.data.position[self.feature])
        if profile.unmeasured is None or not (
            profile.tellable(profile.known) and profile.tellable(profile.part(profile.unmeasured))
        ):
            return False
        sides = [profile.known.sums(), profile.part(profile.unmeasured).sums()]
        return bool(np.hypot(*self.context.data.outcome.kind.deviations(sides)) >= CLEAR_Z)

    def _partner(self, model: str | None) -> str | None:
        table = self.context.tables.get("interactions")
        if table is None or table.empty:
            return None
        pairs = table[table["model"] == model]
        pairs = pairs[(pairs["estimate"] >= CLEAR_H) & (pairs["strength"] >= pairs["strength"].max() / 2)]
        both = zip(pairs["feature"], pairs["other"], strict=True)
        return next((a if b == self.feature else b for a, b in both if self.feature in (a, b)), None)
