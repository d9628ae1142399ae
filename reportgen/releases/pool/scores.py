"""Each site's scores of its models, with those that measure discrimination pooled."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.releases.pool.random_effects import LIMITS, pooled_by
from reportgen.releases.pool.sites import Site, stacked
from reportgen.results.tables import POOLED
from reportgen.stats.inference import Z

SHARES = ("auc", "c_index")
"""Pooled as logits, on which scale they vary normally between sites (Snell and others, 2018)."""


def pooled_scores(sites: list[Site], outcomes: list[str], estimator: str) -> pd.DataFrame:
    models = stacked(sites, "models")[["outcome", "site", "model", "kind", "validation"]]
    rows = stacked(sites, "performance").merge(models, how="left")
    rows = rows[rows["outcome"].isin(outcomes)]
    shares = rows[rows["metric"].isin(SHARES) & (rows["estimate"] < 1) & (rows["ci_low"] > 0)]
    horizons = stacked(sites, "outcomes").groupby("outcome")["horizon"].nunique()
    shares = shares[shares["metric"].ne("auc") | (shares["outcome"].map(horizons) < 2)]  # an AUC is of one horizon

    coef, low = logit(shares["estimate"]), logit(shares["ci_low"])
    high = logit(shares["ci_high"].where(shares["ci_high"] < 1)).fillna(2 * coef - low)
    # Like is pooled with like. But sites with one model each are pooled whatever it is, since the default follows size.
    several = shares.duplicated(["outcome", "metric", "site"]).groupby(shares["outcome"]).transform("any")
    pool = shares.groupby(["outcome", "metric", shares["model"].where(several, "")], sort=False).ngroup()
    shares = shares.assign(coef=coef.where(high > low), se=(high - low) / (2 * Z), pool=pool)
    fit, rows["weight"] = pooled_by(shares, "pool", estimator)

    parts = shares[rows["weight"].notna()[shares.index]].groupby("pool")
    pooled = parts[["outcome", "metric", "model", "chance"]].first().join(fit[["tau2", "i2"]])
    pooled = pooled.assign(
        model=pooled["model"].where(parts["model"].nunique() == 1),
        n=parts["n"].sum(skipna=False),
        sites=parts.size(),
        status=np.where(parts["status"].agg(lambda each: each.eq("exact").all()).astype(bool), "exact", "rounded"),
        estimate=expit(fit["coef"]),
        **{limit: expit(fit[limit]) for limit in LIMITS},
    )
    return POOLED["performance"].conform(pd.concat([rows, pooled], ignore_index=True))
