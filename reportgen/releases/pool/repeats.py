"""Whether two releases hold the same people, who must not be counted twice."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.releases.pool.sites import Site, stacked

FEWEST_EFFECTS = 3
"""With fewer, strangers too often agree by luck, so the effects must be equal."""


def refuse_repeats(sites: list[Site], tables: Iterable[str]) -> None:
    rows = pd.concat([stacked(sites, table) for table in tables])
    keys = ["outcome", "feature", "level", "reference", "per"]
    rows = rows[rows["adjusted"].eq(False) & (rows["se"] > 0)].drop_duplicates(["site", *keys])
    rows["effect"] = rows.groupby(keys, dropna=False).ngroup()
    names = [site.name for site in sites]
    coef, se = (rows.pivot(index="effect", columns="site", values=key).reindex(columns=names) for key in ("coef", "se"))
    totals = {site.name: _totals(site) for site in sites}
    for a, b in combinations(sites, 2):
        k = max(a.results.about.min_cell, b.results.about.min_cell)
        apart = (totals[a.name] - totals[b.name]).abs().max(axis=1).dropna()
        if not (apart < k).any():
            continue
        shifts = ((coef[a.name] - coef[b.name]) / se[a.name]).dropna().to_numpy()
        same_file = a.results.about.data_sha256 == b.results.about.data_sha256 and not apart.any()
        if (same_file and _filters(a) == _filters(b)) or _too_alike(shifts, k / totals[a.name]["n"].max()):
            raise InputError(
                f"{a.path} and {b.path} hold the same people, or all but a few, who would be counted twice. "
                "Give one release for each site."
            )


def _totals(site: Site) -> pd.DataFrame:
    return site.results.tables["outcomes"].set_index("outcome")[["n", "events"]].astype(float)


def _filters(site: Site) -> object:
    return site.results.about.study.get("data", {}).get("keep")


def _too_alike(shifts: np.ndarray, share: float) -> bool:
    """Strangers' effects differ by about 1.4 standard errors. Changing a share of the people moves them by its root."""
    limit = min(2 * np.sqrt(share), 0.35) if len(shifts) >= FEWEST_EFFECTS else 1e-9
    return bool(len(shifts) and np.sqrt(np.mean(shifts**2)) < limit)
