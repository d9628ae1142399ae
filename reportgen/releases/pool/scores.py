"""Each site's scores of its models. Discrimination is pooled, and so is the calibration of one shared equation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.releases.pool.random_effects import LIMITS, pooled_by
from reportgen.releases.pool.sites import Site, stacked
from reportgen.results.tables import POOLED
from reportgen.stats.inference import Z


class Scale(NamedTuple):
    """One on which these metrics vary about normally between sites (Snell and others, 2018)."""

    metrics: tuple[str, ...]
    onto: Callable[[Any], Any]
    back: Callable[[Any], Any]
    bounds: tuple[float, float] = (-np.inf, np.inf)


SHARES = Scale(("auc", "c_index"), logit, expit, (0, 1))
RATIOS = Scale(("observed_expected",), np.log, np.exp, (0, np.inf))
PLAIN = Scale(("calibration_slope", "calibration_intercept", "slope"), np.positive, np.positive)


def pooled_scores(sites: list[Site], outcomes: list[str], estimator: str) -> pd.DataFrame:
    models = stacked(sites, "models")[["outcome", "site", "model", "kind", "validation"]]
    external = stacked(sites, "external").query("metric != 'intercept'")
    equations = external[["outcome", "site", "model", "source", "digest"]].drop_duplicates()
    rows = pd.concat([stacked(sites, "performance"), external.drop(columns=["source", "digest"])], ignore_index=True)
    rows = rows.merge(models, how="left").merge(equations, how="left")
    rows = rows[rows["outcome"].isin(outcomes)].assign(weight=np.nan)
    horizons = stacked(sites, "outcomes").groupby("outcome")["horizon"].nunique()
    alike = rows["metric"].ne("auc") | (rows["outcome"].map(horizons) < 2)  # an AUC is of one horizon
    borrowed, pooled = rows["digest"].notna(), []
    for scale, chosen in ((SHARES, alike | borrowed), (RATIOS, borrowed), (PLAIN, borrowed)):
        table, weight = _pooled(rows[chosen & rows["metric"].isin(scale.metrics)], scale, estimator)
        rows.loc[weight.index, "weight"] = weight
        pooled.append(table)
    return POOLED["performance"].conform(pd.concat([rows, *filter(len, pooled)], ignore_index=True))


def _pooled(rows: pd.DataFrame, scale: Scale, estimator: str) -> tuple[pd.DataFrame, pd.Series]:
    least, most = scale.bounds
    rows = rows[(rows["estimate"] < most) & (rows["ci_low"] > least)]
    coef, low = scale.onto(rows["estimate"]), scale.onto(rows["ci_low"])
    high = scale.onto(rows["ci_high"].where(rows["ci_high"] < most)).fillna(2 * coef - low)
    rows = rows.assign(coef=coef.where(high > low), se=(high - low) / (2 * Z), pool=_pools(rows))
    fit, weight = pooled_by(rows, "pool", estimator)

    parts = rows.loc[weight.index].groupby("pool")
    pooled = parts[["outcome", "metric", "model", "chance", "source", "digest"]].first().join(fit[["tau2", "i2"]])
    return pooled.assign(
        model=pooled["model"].where((parts["model"].nunique() == 1) | pooled["digest"].notna()),
        kind=parts["kind"].first().where(parts["kind"].nunique() == 1),
        n=parts["n"].sum(skipna=False),
        sites=parts.size(),
        status=np.where(parts["status"].agg(lambda each: each.eq("exact").all()).astype(bool), "exact", "rounded"),
        estimate=scale.back(fit["coef"]),
        **{limit: scale.back(fit[limit]) for limit in LIMITS},
    ), weight


def _pools(rows: pd.DataFrame) -> pd.Series:
    """Like with like: the tests of one published equation, whatever each site calls it, or models of one name.

    But sites with one model of their own each are pooled whatever it is, since the default follows size.
    """
    column = rows["kind"].isin(("score", "risk"))  # these are not the site's own, and go by name alone
    own = rows["digest"].isna() & ~column
    twice = own & rows.assign(own=own).duplicated(["outcome", "metric", "site", "own"])
    several = twice.groupby(rows["outcome"]).transform("any")
    return rows.groupby(
        ["outcome", "metric", rows["digest"].fillna(""), column, rows["model"].where(column | (own & several), "")],
        sort=False,
    ).ngroup()
