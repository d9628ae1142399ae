"""A table of effects, such as odds ratios: each site's row for every comparison, and the pooled row."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.privacy.names import MERGED_LEVELS
from reportgen.releases.pool.conversion import FEATURE, FIT, NUMBERS, implied_correlations, one_reference, one_step
from reportgen.releases.pool.random_effects import LIMITS, pooled_by
from reportgen.releases.pool.sites import Site, conflict, refuse_conflicts, stacked
from reportgen.results.steps import round_step
from reportgen.results.tables import EFFECTS, POOLED
from reportgen.stats.inference import q_values

COMPARISON = ["outcome", "analysis", "feature", "level"]
ANALYSIS = ("model", "adjusted", "imputed")
"""The keys that tell one regression of a feature from another, where a table has them."""
FIX = "Each site must set the same unit and type for the feature in its study file, or exclude it, and build again."
ABSENT = "Not in this site's results."
NO_LEVEL = "This level is absent here, or was merged with another to protect a few people."
OTHER_REFERENCE = "The reference level is absent here, or was merged or withheld to protect a few people."
OTHER_ADJUSTERS = "This site did not adjust for the same features."
OTHER_ANALYSIS = "This site did not fit the same regression, or did not impute."
TOO_FEW_SITES = "Fewer than two sites could contribute."


def pooled_effects(
    sites: list[Site], table: str, features: pd.DataFrame, ratios: dict[str, bool], estimator: str
) -> pd.DataFrame:
    """`features` has each site's feature, kind and unit. `ratios` says of each outcome whether its effects are."""
    rows, correlations = _site_rows(sites, table, ratios)
    rows = rows.merge(features[["site", "feature", "kind", "unit"]], on=["site", "feature"])
    rows = rows[rows.groupby(FEATURE)["site"].transform("nunique") > 1].drop_duplicates([*COMPARISON, "site"])
    if rows.empty:
        return POOLED[table].frame([])
    rows = one_step(rows)
    _refuse_other_definitions(rows[rows["coef"].notna()])
    correlations = pd.concat([correlations, implied_correlations(rows, _groups(sites))])
    rows = one_reference(rows, correlations.drop_duplicates([*FIT, "level", "other"]))
    alike = ~rows["adjusted"] | rows["site"].isin(adjusters(sites, table)[1]) | (table not in EFFECTS)
    rows = _every_site(_comparable(rows[alike]), rows.assign(alike=alike), [site.name for site in sites])
    pooled, rows["weight"] = _pooled_rows(rows, estimator)

    both = pd.concat([rows, pooled], ignore_index=True).sort_values("comparison", kind="stable", ignore_index=True)
    both["step"] = both["comparison"].map(pooled["step"])
    both["estimate"], ratio = both["coef"], both["outcome"].map(ratios).astype(bool)
    for column in ("estimate", *LIMITS):
        both[column] = both[column].mask(ratio, np.exp(both[column].where(abs(both[column]) < 700)))
    return POOLED[table].conform(both.filter(POOLED[table].columns))


def site_adjusters(site: Site, table: str) -> tuple[str, ...]:
    given = next((each.options.get("adjust") for each in site.results.about.methods if each.name == table), None)
    return tuple(sorted(set(map(str, given)))) if isinstance(given, list) else ()


def adjusters(sites: list[Site], table: str) -> tuple[list[str], list[str]]:
    """The commonest set of adjusters, and the sites that used it."""
    users: dict[tuple[str, ...], list[str]] = {}
    for site in sites:
        if own := site_adjusters(site, table):
            users.setdefault(own, []).append(site.name)
    names, alike = max(users.items(), key=lambda item: len(item[1]), default=((), []))
    return (list(names), alike) if len(alike) > 1 else ([], [])


def _site_rows(sites: list[Site], table: str, ratios: dict[str, bool]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The effects on the coefficient's scale, and the correlations of their levels."""
    rows = stacked(sites, table)
    rows = rows[rows["outcome"].isin(ratios)].assign(adjusted=lambda rows: rows["adjusted"].fillna(False).astype(bool))
    rows.loc[~(np.isfinite(rows["coef"]) & np.isfinite(rows["se"]) & (rows["se"] > 0)), NUMBERS] = np.nan
    ratio = rows["outcome"].map(ratios).astype(bool)
    for column in ("ci_low", "ci_high"):
        rows[column] = rows[column].mask(ratio, np.log(rows[column].where(rows[column] > 0)))
    rows["analysis"] = _analysis(rows)

    pairs = stacked(sites, f"{table}_pairs")
    pairs["analysis"] = _analysis(pairs)
    pairs = pd.concat([pairs, pairs.rename(columns={"level": "other", "other": "level"})], ignore_index=True)
    return rows, pairs.loc[pairs["estimate"].notna(), [*FIT, "level", "other", "estimate"]]


def _analysis(rows: pd.DataFrame) -> pd.Series:
    """One key in place of several. A crude analysis sorts before its adjusted one."""
    key = pd.Series("", index=rows.index, dtype="str")
    for _, values in rows.filter(ANALYSIS).items():
        key += values.astype("str").fillna("") + "/"
    return key


def _groups(sites: list[Site]) -> pd.DataFrame:
    groups = stacked(sites, "risk_curves")
    return groups[groups["level"].notna() & groups["status"].eq("exact")]


def _refuse_other_definitions(rows: pd.DataFrame) -> None:
    rows = rows.assign(type=rows["kind"].where(rows["kind"] == "number", "category"))
    conflicts = []
    for key, about in (("type", rows), ("unit", rows[rows["type"] == "number"])):
        values = about.drop_duplicates([*FEATURE, key])
        differing = values.loc[values.duplicated(FEATURE), "feature"]
        for feature, part in about[about["feature"].isin(differing)].groupby("feature", sort=False):
            conflicts.append(conflict(str(feature), key, dict(zip(part["site"], part[key], strict=True))))
    refuse_conflicts(conflicts, FIX)


def _comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """Only the rows that compare a named level with the common reference, or that have no level.

    The merged level stands for other levels at each site.
    """
    named = rows["level"].ne(MERGED_LEVELS) & rows["reference"].ne(MERGED_LEVELS)
    kept = (rows["reference"].eq(rows["wanted"]) & named) | ((rows["kind"] == "number") & rows["wanted"].isna())
    # A feature with no usable row anywhere keeps one, to say why.
    lost = ~kept.groupby([rows["outcome"], rows["feature"], rows["analysis"]]).transform("any")
    blank = rows[lost].assign(level=np.nan, **dict.fromkeys(NUMBERS, np.nan))
    blank["note"] = blank["note"].mask(rows["coef"].notna(), NO_LEVEL)
    return pd.concat([rows[kept], blank.drop_duplicates([*COMPARISON, "site"])]).sort_index().astype({"level": "str"})


def _every_site(rows: pd.DataFrame, given: pd.DataFrame, sites: list[str]) -> pd.DataFrame:
    """A row for each comparison at each site, which says why wherever it has no number."""
    shared = [*rows.filter(ANALYSIS), "wanted"]
    comparisons = rows.drop_duplicates(COMPARISON)[[*COMPARISON, *shared]]
    order = np.lexsort([comparisons[key].factorize()[0] for key in ("analysis", "feature", "outcome")])
    comparisons = comparisons.iloc[order].assign(comparison=np.arange(len(order)))
    grid = comparisons.merge(pd.DataFrame({"site": sites}), how="cross")
    grid = grid.merge(rows.drop(columns=shared), on=[*COMPARISON, "site"], how="left", indicator=True)

    at_site = [*FEATURE, "site"]
    whole = given.groupby(at_site)[["note", "coef", "reference", "status"]].first().reset_index()
    own = grid[at_site].merge(whole, how="left", indicator=True)
    analyses = given.loc[given["alike"], ["site", "analysis"]].drop_duplicates().assign(ran=True)
    ran = grid[["site", "analysis"]].merge(analyses, how="left")["ran"].notna()
    why = pd.Series(NO_LEVEL, index=grid.index).case_when(
        [
            ((own["_merge"] == "left_only") & ("model" not in given), ABSENT),
            (~ran, OTHER_ANALYSIS if "model" in given else OTHER_ADJUSTERS),
            (own["coef"].isna(), own["note"]),
            (own["reference"].ne(grid["wanted"]), OTHER_REFERENCE),
        ]
    )
    grid["note"] = grid["note"].mask(grid["_merge"] == "left_only", why)
    grid["note"] = grid["note"].mask(grid["coef"].isna() & grid["note"].isna(), "This site could not estimate it.")
    status = grid["status"].fillna(own["status"].where(own["coef"].isna())).fillna("exact")
    return grid.assign(reference=grid["wanted"], status=status)


def _steps(pooled: pd.DataFrame) -> pd.Series:
    """The authors' step, or else a round one near the interquartile range at a typical site."""
    spreads = pooled["iqr"].where(pooled["iqr"] > 0).groupby(pooled["feature"]).transform("first")
    return spreads.map(round_step, na_action="ignore").where(pooled["per"] == 1, pooled["per"]).astype(float)


def _pooled_rows(rows: pd.DataFrame, estimator: str) -> tuple[pd.DataFrame, pd.Series]:
    """With each site's share of the weight."""
    keys = [*COMPARISON, *rows.filter(ANALYSIS), "reference", "comparison"]
    fit, weight = pooled_by(rows, "comparison", estimator)
    pooled = rows.drop_duplicates("comparison").set_index("comparison", drop=False)[keys].rename_axis(None).join(fit)
    given, used = rows[rows["coef"].notna()], rows.loc[weight.index]
    pooled["sites"] = given.groupby("comparison").size().reindex(pooled.index, fill_value=0)
    pooled[["per", "iqr"]] = given.groupby("comparison")[["per", "iqr"]].median()
    pooled["step"] = _steps(pooled)
    pooled["q_value"] = pooled.groupby(["outcome", "analysis"])["p_value"].transform(lambda p: q_values(p.to_numpy()))
    pooled[["n", "exposed"]] = used.groupby("comparison")[["n", "exposed"]].sum(skipna=False)
    rounded = used[used["status"] == "rounded"].groupby("comparison")["site"].agg(", ".join)
    pooled["note"] = rounded.map("Uses rounded figures from {}.".format).astype("str")
    pooled["status"] = np.where(pooled["note"].isna(), "exact", "rounded")
    pooled["note"] = pooled["note"].mask(pooled["sites"] < 2, TOO_FEW_SITES)
    return pooled, weight
