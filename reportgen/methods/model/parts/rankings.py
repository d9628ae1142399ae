"""The importances that methods publish, in one form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.results.tables import EFFECTS

MODEL_FREE = (*EFFECTS, "sensitivity")
MODEL_METHODS = ("native_importance", "permutation", "shap", "loco")
CLEAR_Z = 3.0


@dataclass(frozen=True, eq=False)
class Ranking:
    model: str | None
    method: str
    metric: str
    importance: pd.Series
    """By feature. Features that the method does not cover are absent."""
    clear: pd.Series
    """False where the method's own interval leaves room for no importance at all."""

    @cached_property
    def shares(self) -> pd.Series:
        positive = self.importance.clip(lower=0)
        return positive / (positive.max() or 1.0)

    @cached_property
    def ranks(self) -> pd.Series:
        """Ties share the best of their ranks, except at no importance, where all are last."""
        return self.shares.rank(method="min", ascending=False).where(self.shares > 0, len(self.shares))

    @cached_property
    def sizes(self) -> pd.Series:
        """Shares that compare across methods. Losses, gains and variances grow with the square of an effect."""
        return self.shares if self.method == "shap" or self.metric in ("z", "coefficient") else np.sqrt(self.shares)


def rankings_in(tables: Mapping[str, pd.DataFrame]) -> list[Ranking]:
    rankings = [_by_z(name, tables[name]) for name in EFFECTS if name in tables]
    if (sobol := tables.get("sensitivity")) is not None:
        total = sobol.set_index("feature")["total"].dropna()
        rankings.append(Ranking(None, "sensitivity", "total", total, total > 0))
    present = {name: tables[name] for name in MODEL_METHODS if name in tables and len(tables[name])}
    for model in dict.fromkeys(model for table in present.values() for model in table["model"].unique()):
        for name, table in present.items():
            rows = table[(table["model"] == model) & table["estimate"].notna()].set_index("feature")
            if len(rows):
                metric = rows["metric"].iloc[0]
                rows = rows[rows["metric"] == metric]
                rankings.append(
                    Ranking(model, name, metric, rows["estimate"], rows.get("ci_low", rows["estimate"]) > 0)
                )
    return [each for each in rankings if len(each.importance)]


def among_used(ranking: Ranking, every: list[Ranking]) -> Ranking:
    """Without the features that its model never reads. To be denied a feature is no verdict on it."""
    own = [each.importance for each in every if each.model == ranking.model]
    used = ranking.importance.index.isin({name for importance in own for name in importance.index[importance != 0]})
    return replace(ranking, importance=ranking.importance[used], clear=ranking.clear[used]) if used.any() else ranking


def _by_z(name: str, table: pd.DataFrame) -> Ranking:
    """A category takes its clearest level."""
    crude = table[~table["adjusted"].fillna(False).astype(bool)]
    coef, se = crude["coef"], crude["se"]
    z = (coef / se.clip(lower=1e-12 * coef.abs())).abs().groupby(crude["feature"], sort=False).max().dropna()
    return Ranking(None, name, "z", z, z >= CLEAR_Z)
