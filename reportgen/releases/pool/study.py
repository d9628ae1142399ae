"""Several sites' releases as one study. It reads their tables alone, so it can publish nothing that they did not."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.errors import InputError, printable, quoted
from reportgen.pipeline.versions import versions
from reportgen.releases.pool.effects import adjusters, pooled_effects
from reportgen.releases.pool.random_effects import ESTIMATORS
from reportgen.releases.pool.ranks import EFFECTS, rank_tables
from reportgen.releases.pool.sites import Site, conflict, read_sites, refuse_conflicts, refuse_repeats, stacked
from reportgen.results.gated import About, MethodRecord, Results
from reportgen.site.formats import counted, listed

CITATIONS = {
    "paule-mandel": "Paule RC, Mandel J (1982). Consensus values and weighting factors. "
    "Journal of Research of the National Bureau of Standards 87, 377-385.",
    "dersimonian-laird": "DerSimonian R, Laird N (1986). Meta-analysis in clinical trials. "
    "Controlled Clinical Trials 7, 177-188.",
}


def pool_releases(paths: Sequence[Path], name: str, estimator: str = "paule-mandel") -> Results:
    sites = read_sites(paths)
    by_site = _sites_table(sites)
    features = stacked(sites, "columns", "feature role kind label unit").query("role == 'feature'")
    features = features.drop_duplicates(["site", "feature"]).assign(unit=lambda rows: rows["unit"].str.strip())
    uses = features.groupby("feature")["site"].transform("size")
    if not (uses > 1).any():
        raise InputError("No feature is in more than one of these releases. Sites must use the same column names.")

    tables = {table: pooled_effects(sites, table, features, estimator) for table in EFFECTS}
    if not any(map(len, tables.values())):
        raise InputError(
            "These releases share no estimate. Each site must run odds_ratios, or slopes, and build again."
        )
    refuse_repeats(sites)
    tables["performance"] = _performance(sites).merge(by_site[["outcome", "site"]])
    tables["columns"] = _columns(features[uses > 1])
    tables |= rank_tables(sites, by_site[["outcome"]].drop_duplicates().merge(tables["columns"]["feature"], "cross"))
    tables |= {"sites": by_site, "outcomes": _outcomes(by_site)}
    tables = {key: table for key, table in sorted(tables.items()) if len(table)}

    label = listed(list(tables["outcomes"]["label"]), 3)
    about = About(
        name=name,
        kind="pooled",
        study={"title": f"{label}: {len(sites)} sites pooled", "sites": [site.name for site in sites]},
        min_cell=min(site.results.about.min_cell for site in sites),
        date=max(site.results.about.date for site in sites),
        versions=versions(frozenset()),
        methods=_methods(sites, list(tables), estimator),
        notices=_notices(sites, by_site, list(features.loc[uses == 1, "feature"])),
    )
    renamed = [f'"{site.name}" is {site.path}.' for site in sites if site.name != site.results.about.name]
    return Results(about, tables, private_notices=tuple(renamed))


def _sites_table(sites: list[Site]) -> pd.DataFrame:
    """One row for each shared outcome at each site."""
    every = stacked(sites, "outcomes", "outcome label unit kind event", "n rows events estimate")
    rows = every[every.duplicated("outcome", keep=False)].drop_duplicates(["outcome", "site"])
    if lonely := [site.name for site in sites if site.name not in set(rows["site"])]:
        own = quoted(every.loc[every["site"] == lonely[0], "outcome"])
        message = (
            f'The outcome of "{lonely[0]}", {own}, is at no other site. Sites must give the outcome one column name.'
        )
        raise InputError(printable([message]))
    by_name, found = {site.name: site for site in sites}, []
    for outcome, part in rows.groupby("outcome", sort=False):
        found += [
            conflict(str(outcome), key, dict(zip(part["site"], part[key], strict=True))) for key in ("kind", "unit")
        ]
        events = dict(zip(part["site"], part["event"], strict=True))
        # A site may lack one of the listed values, and "yes" is 1.
        declared = {_declared_event(by_name[site], str(outcome)) for site in events}
        spelt = {"1" if (text := str(event).casefold()) in ("true", "yes") else text for event in events.values()}
        if len(spelt) > 1 and (len(declared) > 1 or None in declared):
            found.append(conflict(str(outcome), "event", events))
    refuse_conflicts(found, "Each site must define the outcome alike in its study file, and build again.")
    abouts = [site.results.about for site in sites]
    origins = pd.DataFrame(
        [(each.name, each.release, each.date, each.min_cell, each.data_sha256) for each in abouts],
        columns=["study", "release", "date", "min_cell", "data_sha256"],
    ).assign(site=list(by_name))
    rows = rows.merge(origins, on="site").astype(dict.fromkeys(["n", "rows", "events"], "Int64"))
    return rows[["outcome", "site", *rows.columns.drop(["outcome", "site"])]]


def _declared_event(site: Site, outcome: str) -> str | None:
    specs = site.results.about.study.get("outcomes", [])
    event = next((spec.get("event") for spec in specs if spec.get("column") == outcome), None)
    return json.dumps(sorted(map(str, event))) if isinstance(event, list) else None


def _outcomes(by_site: pd.DataFrame) -> pd.DataFrame:
    groups = by_site.assign(total=by_site["estimate"] * by_site["rows"]).groupby("outcome", sort=False)
    table = groups[["label", "unit", "kind", "event"]].first().join(groups[["n", "rows", "events"]].sum(skipna=False))
    table["estimate"] = (groups["total"].sum(skipna=False) / table["rows"]).astype(float)
    return table.reset_index()


def _columns(features: pd.DataFrame) -> pd.DataFrame:
    """A label that some site wrote is better than a column's name. The widest kind speaks for all."""
    features = features.assign(label=features["label"].mask(features["label"] == features["feature"]))
    table = features.groupby("feature", sort=False)[["role", "label", "unit"]].first()
    table["kind"] = features.groupby("feature")["kind"].max()  # binary < category < number
    return table.reset_index().assign(label=lambda rows: rows["label"].fillna(rows["feature"]))


def _performance(sites: list[Site]) -> pd.DataFrame:
    rows = stacked(sites, "performance", "outcome model metric note", "estimate ci_low ci_high n")
    rows = rows.merge(stacked(sites, "models", "outcome model kind validation"), how="left")
    columns = ["outcome", "site", "model", "kind", "validation", "metric", "estimate", "ci_low", "ci_high", "n", "note"]
    return rows[columns].astype({"n": "Int64"})


def _notices(sites: list[Site], by_site: pd.DataFrame, lonely: list[str]) -> list[str]:
    notices = []
    if lonely:
        verb = "is" if len(lonely) == 1 else "are"
        notices.append(
            f"{counted(len(lonely), 'feature')} {verb} at one site only, and so left out: {listed(lonely, 8)}. "
            "To pool a feature, give it the same column name at each site."
        )
    for table in EFFECTS:
        alike = adjusters(sites, table)[1]
        adjusting = [site.name for site in sites if adjusters([site, site], table)[0]]
        if odd := [name for name in adjusting if name not in alike]:
            notices.append(
                f"The adjusted estimates of {listed(odd, 8)} are left out, because they allow for other features than "
                "the other sites’. To pool them, set the same adjust at each site."
            )
    return notices


def _methods(sites: list[Site], tables: list[str], estimator: str) -> list[MethodRecord]:
    def effects(table: str, title: str, what: str) -> MethodRecord:
        adjust = adjusters(sites, table)[0]
        paragraph = (
            f"Each site’s {what} and their standard errors were combined by inverse-variance random-effects "
            f"meta-analysis, with the {ESTIMATORS[estimator]} estimate of the variance between sites (τ²), floored at "
            "zero, and 95% Wald intervals. I² came from Cochran’s Q. Estimates that a site had withheld were left out, "
            "and those that it had rounded were used as rounded. The q-values control the false discovery rate across "
            "comparisons (Benjamini-Hochberg)."
        ) + (f" Adjusted estimates allowed for {quoted(adjust, 100)}." if adjust else "")
        options = {"estimator": estimator, "adjust": adjust}
        return record(table, title, paragraph, CITATIONS[estimator], options=options)

    def record(name: str, title: str, paragraph: str, citation: str = "", **more: Any) -> MethodRecord:
        own = {table: "other" for table in tables if table.startswith(name)}
        return MethodRecord(name=name, title=title, paragraph=paragraph, citation=citation, tables=own, **more)

    records = [
        effects("odds_ratios", "Pooled odds ratios", "log odds ratios"),
        effects("slopes", "Pooled slopes", "slopes"),
        record(
            "performance",
            "Performance by site",
            "Each site assessed its models on its own rows. The scores are set side by side, and are not pooled.",
        ),
        record(
            "agreement",
            "Agreement and cost",
            "At each site, the shared features were ranked by the size of their test statistic, and by each measure of "
            "importance for one model, chosen as the one that most sites had. Agreement is Spearman’s correlation over "
            "the features that both rankings hold. Cost is the processor time that each site recorded.",
            "Spearman C (1904). The proof and measurement of association between two things. "
            "American Journal of Psychology 15, 72-101.",
        ),
    ]
    return [each for each in records if each.name in tables]
