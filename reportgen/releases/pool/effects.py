"""Odds ratios or slopes: each site's row for every comparison, and the pooled row."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from reportgen.privacy.grouping import MERGED_LEVELS
from reportgen.releases.pool.random_effects import random_effects
from reportgen.releases.pool.sites import Site, conflict, refuse_conflicts, stacked
from reportgen.stats.inference import Z, q_values

KEYS = ["outcome", "feature", "level", "adjusted"]
NUMBERS = ["estimate", "ci_low", "ci_high", "n", "exposed", "coef", "se", "p_value"]
COLUMNS = [
    *KEYS,
    "site",
    *NUMBERS,
    "q_value",
    "per",
    "reference",
    "fit",
    "iqr",
    "fragile",
    "weight",
    "tau2",
    "i2",
    "sites",
]
FIX = (
    "Each site must set the same unit, per, type and reference for the feature in its study file, or exclude it, and "
    "build again."
)
ABSENT = "Not in this site's results."
NO_LEVEL = "This level is absent here, or was merged with another to protect a few people."
OTHER_REFERENCE = "The reference level was merged with another here, to protect a few people."
OTHER_ADJUSTERS = "This site did not adjust for the same features."
TOO_FEW_SITES = "Fewer than two sites could contribute."


def pooled_effects(sites: list[Site], table: str, features: pd.DataFrame, estimator: str) -> pd.DataFrame:
    """`features` has each site's feature, kind and unit."""
    rows = _site_rows(sites, table).merge(features[["site", "feature", "kind", "unit"]], on=["site", "feature"])
    rows = rows[rows.groupby(["outcome", "feature"])["site"].transform("nunique") > 1]
    if rows.empty:
        return rows.reindex(columns=[*COLUMNS, "note"])
    rows = _two_values_as_number(rows.drop_duplicates([*KEYS, "site"]), table == "odds_ratios")
    _refuse_other_definitions(rows[rows["coef"].notna()])
    comparable = rows[~rows["adjusted"] | rows["site"].isin(adjusters(sites, table)[1])]
    rows = _every_site(_one_reference(comparable), rows, [site.name for site in sites])
    pooled, rows["weight"] = _pooled_rows(rows, estimator, table == "odds_ratios")

    # What a site gave only as a rounded figure stays marked as one.
    for column in NUMBERS if rows["approximate"].any() else ():
        rows[f"rounded_{column}"] = rows[column].where(rows["approximate"])
        rows[column] = rows[column].mask(rows["approximate"])
    both = pd.concat([rows, pooled], ignore_index=True).sort_values("comparison", kind="stable", ignore_index=True)
    both = both.reindex(columns=[*COLUMNS, *both.filter(like="rounded_"), "note"])
    counts = dict.fromkeys(["n", "exposed", "sites"], "Int64")
    return both.round(dict.fromkeys(counts, 0)).astype(counts | dict.fromkeys(["site", "level", "fit", "note"], "str"))


def adjusters(sites: list[Site], table: str) -> tuple[list[str], list[str]]:
    """The commonest set of adjusters, and the sites that used it."""
    users: dict[tuple[str, ...], list[str]] = {}
    for site in sites:
        given = next((each.options.get("adjust") for each in site.results.about.methods if each.name == table), None)
        if given and isinstance(given, list):
            users.setdefault(tuple(sorted(set(map(str, given)))), []).append(site.name)
    names, found = max(users.items(), key=lambda item: len(item[1]), default=((), []))
    return (list(names), found) if len(found) > 1 else ([], [])


def _site_rows(sites: list[Site], table: str) -> pd.DataFrame:
    rounded = [f"rounded_{column}" for column in NUMBERS]
    numbers = " ".join([*NUMBERS, *rounded, "adjusted per iqr fragile"])
    rows = stacked(sites, table, "outcome feature level reference fit note", numbers)
    rows["adjusted"], rows["approximate"] = rows["adjusted"].eq(1), rows["rounded_coef"].notna()
    rows["fragile"] = rows["fragile"].eq(1).astype("boolean")
    for column in NUMBERS:
        rows[column] = rows[column].fillna(rows.pop(f"rounded_{column}"))
    rows.loc[~(np.isfinite(rows["coef"]) & np.isfinite(rows["se"]) & (rows["se"] > 0)), NUMBERS] = np.nan
    # "Male" and "male" are one level, spelt as the first site spells it.
    levels = pd.concat([rows["level"], rows["reference"]], ignore_index=True)
    levels = levels.groupby([np.tile(rows["feature"], 2), levels.str.casefold()]).transform("first")
    rows["level"], rows["reference"] = levels.array[: len(rows)], levels.array[len(rows) :]
    return rows


def _two_values_as_number(rows: pd.DataFrame, ratio: bool) -> pd.DataFrame:
    """A number that takes just two values at one site is read there as yes/no. Its slope follows exactly."""
    per = rows["per"].where(rows["kind"] == "number").groupby(rows["feature"]).transform("first")
    steps = (pd.to_numeric(rows["level"], errors="coerce") - pd.to_numeric(rows["reference"], errors="coerce")) / per
    change = (rows["kind"] == "binary") & np.isfinite(steps) & (steps != 0)
    found, steps = rows[change].copy(), steps[change]
    ends = (
        found[["ci_low", "ci_high"]].pow(1 / steps, axis=0)
        if ratio
        else found[["ci_low", "ci_high"]].div(steps, axis=0)
    )
    found = found.assign(
        coef=found["coef"] / steps, se=found["se"] / abs(steps), ci_low=ends.min(axis=1), ci_high=ends.max(axis=1)
    )
    found = found.assign(estimate=np.exp(found["coef"]) if ratio else found["coef"], per=per[change], kind="number")
    found.loc[:, ["level", "reference", "exposed"]] = np.nan
    return pd.concat([rows[~change], found]).sort_index()


def _is_merged(levels: pd.Series) -> pd.Series:
    return levels.eq(MERGED_LEVELS) | levels.str.contains(" + ", regex=False)


def _refuse_other_definitions(rows: pd.DataFrame) -> None:
    rows = rows.assign(type=rows["kind"].where(rows["kind"] == "number", "category"))
    found = []
    for key, about in (
        ("type", rows),
        ("unit", rows[rows["type"] == "number"]),
        ("per", rows[rows["type"] == "number"]),
        ("reference", rows[(rows["type"] != "number") & ~_is_merged(rows["reference"])]),
    ):
        values = about.drop_duplicates(["outcome", "feature", key])
        differing = values.loc[values.duplicated(["outcome", "feature"]), "feature"]
        for feature, part in about[about["feature"].isin(differing)].groupby("feature", sort=False):
            found.append(conflict(str(feature), key, dict(zip(part["site"], part[key], strict=True))))
    refuse_conflicts(found, FIX)


def _one_reference(rows: pd.DataFrame) -> pd.DataFrame:
    """Only the rows that compare a named level with the common reference, or that have no level."""
    named = rows[rows["coef"].notna() & rows["reference"].notna() & rows["reference"].ne(MERGED_LEVELS)]
    named = named.iloc[np.argsort(_is_merged(named["reference"]).to_numpy(), kind="stable")]
    common = named.drop_duplicates(["outcome", "feature"])[["outcome", "feature", "reference"]]
    wanted = rows[["outcome", "feature"]].merge(common, how="left")["reference"].set_axis(rows.index)
    rows = rows.assign(wanted=wanted)
    shared = rows.groupby(KEYS, dropna=False)["coef"].transform("count") > 1
    fits = rows["reference"].eq(wanted) & rows["level"].ne(MERGED_LEVELS) & (shared | ~_is_merged(rows["level"]))
    numeric = (rows["kind"] == "number") & wanted.isna()
    kept = fits | numeric
    # A feature with no usable row anywhere keeps one, to say why.
    lost = ~kept.groupby([rows["outcome"], rows["feature"], rows["adjusted"]]).transform("any")
    blank = rows[lost].assign(level=np.nan, approximate=False, **dict.fromkeys(NUMBERS, np.nan))
    blank["note"] = blank["note"].mask(rows["coef"].notna(), NO_LEVEL)
    return pd.concat([rows[kept], blank.drop_duplicates([*KEYS, "site"])]).sort_index().astype({"level": "str"})


def _every_site(rows: pd.DataFrame, given: pd.DataFrame, sites: list[str]) -> pd.DataFrame:
    """A row for each comparison at each site, which says why wherever it has no number."""
    comparisons = rows.groupby(KEYS, dropna=False, sort=False)[["wanted"]].first().reset_index()
    for key in ("outcome", "feature"):
        comparisons[f"{key}_order"] = comparisons[key].factorize()[0]
    comparisons = comparisons.sort_values(["outcome_order", "feature_order", "adjusted"], kind="stable")
    comparisons["comparison"] = np.arange(len(comparisons))
    grid = comparisons.merge(pd.DataFrame({"site": sites}), how="cross")
    grid = grid.merge(rows.drop(columns="wanted"), on=[*KEYS, "site"], how="left", indicator=True)

    by_feature = ["outcome", "feature", "site"]
    whole = given[~given["adjusted"]].groupby(by_feature)[["note", "coef", "reference"]].first().reset_index()
    own = grid[by_feature].merge(whole, how="left", indicator=True)
    adjusted = grid["site"].isin(rows.loc[rows["adjusted"], "site"])
    why = pd.Series(NO_LEVEL, index=grid.index).case_when(
        [
            (own["_merge"] == "left_only", ABSENT),
            (grid["adjusted"] & ~adjusted, OTHER_ADJUSTERS),
            (own["coef"].isna(), own["note"]),
            (own["reference"].ne(grid["wanted"]), OTHER_REFERENCE),
        ]
    )
    grid["note"] = grid["note"].mask(grid["_merge"] == "left_only", why)
    grid["note"] = grid["note"].mask(grid["coef"].isna() & grid["note"].isna(), "This site could not estimate it.")
    return grid.assign(reference=grid["wanted"], approximate=grid["approximate"].eq(True))


def _pooled_rows(rows: pd.DataFrame, estimator: str, ratio: bool) -> tuple[pd.DataFrame, pd.Series]:
    """With each site's share of the weight."""
    given = rows[rows["coef"].notna()]
    pooled = rows.drop_duplicates("comparison").set_index("comparison", drop=False)[[*KEYS, "reference", "comparison"]]
    pooled = pooled.rename_axis(None).assign(sites=given.groupby("comparison").size()).fillna({"sites": 0})
    pooled[["per", "iqr"]] = given.groupby("comparison")[["per", "iqr"]].median()
    pooled["iqr"] = pooled["iqr"].map(lambda step: float(f"{step:.2g}"))  # only a step to show the estimate by
    used = given[given["comparison"].map(pooled["sites"]) > 1]
    group, comparisons = used["comparison"].factorize()
    fit = random_effects(group, used["coef"].to_numpy(), used["se"].to_numpy(), estimator).set_axis(comparisons)
    pooled = pooled.join(fit)

    for column, z in (("estimate", 0), ("ci_low", -Z), ("ci_high", Z)):
        value = pooled["coef"] + z * pooled["se"]
        pooled[column] = np.exp(value.where(abs(value) < 700)) if ratio else value
    pooled["p_value"] = 2 * special.ndtr(-abs(pooled["coef"] / pooled["se"]))
    pooled["q_value"] = pooled.groupby(["outcome", "adjusted"])["p_value"].transform(lambda p: q_values(p.to_numpy()))
    exact = used[["n", "exposed"]].mask(used["approximate"], axis=0)
    pooled[["n", "exposed"]] = exact.groupby(used["comparison"]).sum(skipna=False)
    rounded = used[used["approximate"]].groupby("comparison")["site"].agg(", ".join)
    pooled["note"] = rounded.map("Uses rounded figures from {}.".format).astype("str")
    pooled["note"] = pooled["note"].mask(pooled["sites"] < 2, TOO_FEW_SITES)
    weight = used["comparison"].map(pooled["se"]) ** 2 / (used["se"] ** 2 + used["comparison"].map(pooled["tau2"]))
    return pooled, weight
