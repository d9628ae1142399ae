"""How far sites and methods agree on which features matter, and what each method cost."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.releases.pool.sites import IMPORTANCES, Site, stacked
from reportgen.results.tables import EFFECTS

FEWEST_FEATURES = 3


def rank_tables(sites: list[Site], shared: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`shared` has the outcomes and features that several sites have."""
    models = _one_model_each(sites)
    scores = pd.concat(
        [*(_z(sites, table) for table in EFFECTS), *(_importance(sites, table, models) for table in IMPORTANCES)]
    )
    scores = scores.merge(shared).dropna(subset="score").drop_duplicates(["outcome", "site", "metric", "feature"])
    # Among the shared features only, so that a site's extra columns do not push its ranks down.
    scores["estimate"] = scores.groupby(["outcome", "site", "metric"])["score"].rank(ascending=False, method="min")
    scores["used"] = scores["score"] > 0
    return {
        "agreement": scores[["outcome", "site", "model", "feature", "metric", "estimate", "used"]].reset_index(
            drop=True
        ),
        "agreement_sites": _correlations(scores, "metric", "site"),
        "agreement_methods": _correlations(scores, "site", "metric"),
        "agreement_costs": _costs(sites, models),
    }


def _one_model_each(sites: list[Site]) -> pd.DataFrame:
    """For each outcome and site, the model whose name most other sites have too."""
    models = stacked(sites, "models").dropna(subset="scale")
    models["uses"] = models.groupby(["outcome", "model"])["site"].transform("size")
    chosen = models.sort_values(["uses", "model"], ascending=[False, True], kind="stable")
    return chosen.drop_duplicates(["outcome", "site"])[["outcome", "site", "model"]]


def _z(sites: list[Site], table: str) -> pd.DataFrame:
    rows = stacked(sites, table)
    rows = rows[rows["adjusted"].eq(False)].assign(score=lambda rows: abs(rows["coef"] / rows["se"]))
    return rows.groupby(["outcome", "site", "feature"], sort=False)["score"].max().reset_index().assign(metric=table)


def _importance(sites: list[Site], table: str, models: pd.DataFrame) -> pd.DataFrame:
    rows = stacked(sites, table).merge(models).fillna({"metric": ""})
    rows = rows[rows["metric"] == rows.groupby(["outcome", "site"])["metric"].transform("first")]
    return rows.rename(columns={"estimate": "score"}).assign(metric=table)


def _correlations(scores: pd.DataFrame, within: str, between: str) -> pd.DataFrame:
    def pairs() -> Iterator[tuple[object, ...]]:
        for (outcome, key), part in scores.groupby(["outcome", within], sort=False):
            names = list(part[between].unique())
            wide = part.pivot(index="feature", columns=between, values="score")[names]
            rho = wide.corr("spearman", min_periods=FEWEST_FEATURES).to_numpy()
            known = wide.notna().to_numpy(dtype=float)
            common = known.T @ known
            for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
                note = "Too few features are ranked in both." if np.isnan(rho[i, j]) else None
                yield outcome, key, names[i], names[j], rho[i, j], int(common[i, j]), note

    text = dict.fromkeys(["outcome", within, between, "other"], "str")
    types = text | {"estimate": "float", "features": "int64", "note": "str"}
    return pd.DataFrame(pairs(), columns=list(types)).astype(types)


def _costs(sites: list[Site], models: pd.DataFrame) -> pd.DataFrame:
    """Seconds of processor time. Fitting the model is a row of its own, since the methods share it."""
    chosen = set(models.itertuples(index=False, name=None))
    rows = [
        (timing.get("outcome"), site.name, timing["step"], timing["seconds"])
        for site in sites
        for timing in site.results.timings
        if timing["step"] in (*EFFECTS, *IMPORTANCES, "fit")
        and (timing.get("model") is None or (timing.get("outcome"), site.name, timing["model"]) in chosen)
    ]
    types = {"outcome": "str", "site": "str", "metric": "str", "seconds": "float"}
    costs = pd.DataFrame(rows, columns=list(types)).astype(types)
    return costs.groupby(["outcome", "site", "metric"], sort=False)["seconds"].sum(skipna=False).reset_index()
