"""Sites' effects, brought to one step for each number and one reference for each category.

Here `coef`, `ci_low` and `ci_high` are all on the coefficient's scale: a ratio's are logarithms.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from reportgen.stats.inference import Z

FEATURE = ["outcome", "feature"]
FIT = ["site", "outcome", "analysis", "feature"]
"""The levels of one feature in one regression at one site."""
NUMBERS = ["coef", "se", "ci_low", "ci_high", "p_value", "n", "exposed"]
NO_CORRELATION = (
    "This site has another reference level, and its release lacks what is needed to change it. "
    "Set the same reference there, and build again."
)


def one_step(rows: pd.DataFrame) -> pd.DataFrame:
    """Per the step that most sites' authors chose, or per unit if none chose one."""
    rows = _two_values_as_number(rows)
    chosen = rows.loc[(rows["kind"] == "number") & (rows["per"] != 1), ["feature", "per"]].value_counts()
    commonest = chosen.sort_index().sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("feature")
    per = rows["feature"].map(commonest.set_index("feature")["per"]).astype(float).fillna(1)
    per = per.where(rows["kind"] == "number")
    return _scaled(rows, (per / rows["per"]).fillna(1)).assign(per=per)


def _two_values_as_number(rows: pd.DataFrame) -> pd.DataFrame:
    """A number that takes just two values at one site is read there as yes/no. Its slope follows exactly."""
    gap = pd.to_numeric(rows["level"], errors="coerce") - pd.to_numeric(rows["reference"], errors="coerce")
    number_elsewhere = (rows["kind"] == "number").groupby(rows["feature"]).transform("any")
    change = (rows["kind"] == "binary") & number_elsewhere & np.isfinite(gap) & (gap != 0)
    rows = _scaled(rows, (1 / gap).where(change, 1))
    rows.loc[change, ["kind", "per", "level", "reference", "exposed"]] = ["number", 1.0, np.nan, np.nan, np.nan]
    return rows


def _scaled(rows: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    low, high = rows["ci_low"] * times, rows["ci_high"] * times
    return rows.assign(
        coef=rows["coef"] * times,
        se=rows["se"] * abs(times),
        ci_low=np.minimum(low, high),
        ci_high=np.maximum(low, high),
    )


def one_reference(rows: pd.DataFrame, correlations: pd.DataFrame) -> pd.DataFrame:
    """Against the level in the new column `wanted`, at each site that has an estimate for it.

    `correlations` has FIT, `level`, `other` and `estimate`, with each pair in both orders.
    """
    rows = rows.merge(_common_references(rows), on=FEATURE, how="left")
    pivots = rows[rows["level"].eq(rows["wanted"]) & rows["coef"].notna()]
    turned = _scaled(pivots, pd.Series(-1.0, pivots.index))
    turned = turned.assign(level=pivots["reference"], reference=pivots["wanted"], exposed=np.nan)

    others = rows.drop(index=pivots.index).reset_index()
    others = others.merge(pivots[[*FIT, "coef", "se", "status"]], on=FIT, suffixes=("", "_wanted"))
    between = correlations.rename(columns={"other": "wanted", "estimate": "correlation"})
    others = others.merge(between, on=[*FIT, "level", "wanted"], how="left").set_index("index")
    own, theirs = others["se"], others["se_wanted"]
    variance = own**2 + theirs**2 - 2 * others["correlation"] * own * theirs
    se = np.sqrt(variance.where(variance > 0))
    coef = (others["coef"] - others["coef_wanted"]).where(se.notna())
    others = others.assign(
        note=others["note"].mask(others["coef"].notna() & coef.isna(), NO_CORRELATION),
        status=others["status"].mask(coef.notna() & others["status_wanted"].eq("rounded"), "rounded"),
        reference=others["wanted"],
        coef=coef,
        se=se,
        ci_low=coef - Z * se,
        ci_high=coef + Z * se,
        p_value=2 * special.ndtr(-abs(coef / se)),
        q_value=np.nan,  # the site's was for another comparison
    )
    unchanged = rows.drop(index=[*pivots.index, *others.index])
    return pd.concat([unchanged, turned, others[rows.columns]]).sort_index()


def _common_references(rows: pd.DataFrame) -> pd.DataFrame:
    """The level that every site chose; else the one that most sites have, and of those the one that most chose."""
    given = rows[rows["coef"].notna() & rows["reference"].notna()]
    chosen = given[[*FEATURE, "site"]].assign(wanted=given["reference"], chose=1)
    had = given[[*FEATURE, "site"]].assign(wanted=given["level"], chose=0)
    candidates = pd.concat([chosen, had]).drop_duplicates([*FEATURE, "site", "wanted"])
    votes = candidates.groupby([*FEATURE, "wanted"], sort=False)["chose"].agg(sites="size", chose="sum").reset_index()
    return votes.sort_values(["sites", "chose"], ascending=False, kind="stable").drop_duplicates(FEATURE)[
        [*FEATURE, "wanted"]
    ]


def implied_correlations(rows: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """For crude effects in releases of format 1, which store none. `groups` has each level's `n` and `events`.

    Between independent groups, two levels' effects share just the reference's variance. Each level's error then
    implies that variance, and where they all imply the same, the groups were indeed independent and unweighted.
    """
    place = ["site", *FEATURE, "level"]
    n, events = groups["n"], groups["events"]
    size = groups[place].assign(variance=(1 / events + 1 / (n - events)).fillna(1 / n)).drop_duplicates(place)
    crude = rows[~rows["adjusted"] & rows["level"].notna() & rows["coef"].notna() & rows["status"].eq("exact")]
    crude = crude.merge(size, on=place).merge(
        size.rename(columns={"level": "reference", "variance": "shared"}), on=["site", *FEATURE, "reference"]
    )
    crude["share"] = crude["shared"] / (crude["variance"] + crude["shared"])
    crude["implied"] = crude["se"] ** 2 * crude["share"]
    wanted = crude.merge(_common_references(rows), on=FEATURE).query("level == wanted")
    pairs = crude.merge(wanted[[*FIT, "level", "share", "implied"]], on=FIT, suffixes=("", "_other"))
    pairs = pairs[np.isclose(pairs["implied"], pairs["implied_other"], rtol=1e-9, atol=0)]
    pairs = pairs.assign(other=pairs["level_other"], estimate=np.sqrt(pairs["share"] * pairs["share_other"]))
    return pairs[[*FIT, "level", "other", "estimate"]]
