"""Several sites' releases as one study. It reads their tables alone, so it can publish nothing that they did not."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.errors import InputError, printable, quoted
from reportgen.pipeline.versions import versions
from reportgen.releases.pool.effects import adjusters, pooled_effects, site_adjusters
from reportgen.releases.pool.paragraphs import method_records
from reportgen.releases.pool.ranks import rank_tables
from reportgen.releases.pool.regressions import TABLE, stated_alike
from reportgen.releases.pool.repeats import refuse_repeats
from reportgen.releases.pool.scores import pooled_scores
from reportgen.releases.pool.sites import Site, conflict, read_sites, refuse_conflicts, stacked
from reportgen.results.gated import About, Results
from reportgen.results.report import Report
from reportgen.results.tables import POOLED, SCHEMAS
from reportgen.site.formats import counted, listed
from reportgen.site.wording import words


def pool_releases(paths: Sequence[Path], name: str, estimator: str = "paule-mandel") -> Results:
    sites = read_sites(paths)
    by_site = _sites_table(sites)
    features = stacked(sites, "columns").query("role == 'feature'")
    features = features.drop_duplicates(["site", "feature"]).assign(unit=lambda rows: rows["unit"].str.strip())
    uses = features.groupby("feature")["site"].transform("size")
    if not (uses > 1).any():
        raise InputError("No feature is in more than one of these releases. Sites must use the same column names.")

    outcomes = {name: each for site in sites for name, each in Report(site.results).outcomes.items()}
    said = {name: words(outcomes[name]) for name in by_site["outcome"]}
    ratios = {name: each.ratio for name, each in said.items()}
    effects = {each.effects_table: each.effect for each in said.values()}
    tables = {table: pooled_effects(sites, table, features, ratios, estimator) for table in effects}
    stated = stated_alike(sites)
    if stated.shared:
        tables[TABLE] = pooled_effects(stated.sites, TABLE, features, ratios, estimator)
    if not any(map(len, tables.values())):
        raise InputError(
            f"These releases share no estimate. Each site must run {listed(list(effects))}, and build again."
        )
    refuse_repeats(sites, effects)
    tables["performance"] = pooled_scores(sites, list(said), estimator)
    tables["columns"] = _columns(features[uses > 1])
    tables |= rank_tables(sites, by_site[["outcome"]].drop_duplicates().merge(tables["columns"]["feature"], "cross"))
    tables |= {"sites": by_site, "outcomes": _outcomes(by_site)}
    tables = {key: _declared(key, table) for key, table in sorted(tables.items()) if len(table)}

    label = listed(list(tables["outcomes"]["label"]), 3)
    study: dict[str, Any] = {"title": f"{label}: {len(sites)} sites pooled", "sites": [site.name for site in sites]}
    if TABLE in tables:
        study["regressions"] = [spec.model_dump(exclude_none=True) for spec in stated.shared]
        study |= {"exposure": stated.exposure} if stated.exposure else {}
    about = About(
        name=name,
        kind="pooled",
        study=study,
        min_cell=min(site.results.about.min_cell for site in sites),
        date=max(site.results.about.date for site in sites),
        versions=versions(frozenset()),
        methods=method_records(sites, list(tables), effects, estimator),
        notices=_notices(sites, list(effects), list(features.loc[uses == 1, "feature"])) + stated.notices,
    )
    renamed = [f'"{site.name}" is {site.path}.' for site in sites if site.name != site.results.about.name]
    return Results(about, tables, private_notices=tuple(renamed))


def _declared(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return (SCHEMAS | POOLED)[name].conform(table).fillna({"status": "exact"})


def _sites_table(sites: list[Site]) -> pd.DataFrame:
    """One row for each shared outcome at each site."""
    every = stacked(sites, "outcomes")
    rows = every[every.duplicated("outcome", keep=False)].drop_duplicates(["outcome", "site"])
    if lonely := [site.name for site in sites if site.name not in set(rows["site"])]:
        own = quoted(every.loc[every["site"] == lonely[0], "outcome"])
        message = (
            f'The outcome of "{lonely[0]}", {own}, is at no other site. Sites must give the outcome one column name.'
        )
        raise InputError(printable([message]))
    by_name, conflicts = {site.name: site for site in sites}, []
    for outcome, part in rows.groupby("outcome", sort=False):
        conflicts += [
            conflict(str(outcome), key, dict(zip(part["site"], part[key], strict=True))) for key in ("kind", "unit")
        ]
        events = dict(zip(part["site"], part["event"], strict=True))
        # A site may lack one of the listed values, and "yes" is 1.
        declared = {_declared_event(by_name[site], str(outcome)) for site in events}
        spelt = {"1" if (text := str(event).casefold()) in ("true", "yes") else text for event in events.values()}
        if len(spelt) > 1 and (len(declared) > 1 or None in declared):
            conflicts.append(conflict(str(outcome), "event", events))
    refuse_conflicts(conflicts, "Each site must define the outcome alike in its study file, and build again.")
    abouts = [site.results.about for site in sites]
    origins = pd.DataFrame(
        [(each.name, each.release, each.date, each.min_cell, each.data_sha256) for each in abouts],
        columns=["study", "release", "date", "min_cell", "data_sha256"],
    ).assign(site=list(by_name))
    return rows.merge(origins, on="site")


def _declared_event(site: Site, outcome: str) -> str | None:
    specs = site.results.about.study.get("outcomes", [])
    event = next((spec.get("event") for spec in specs if spec.get("column") == outcome), None)
    return json.dumps(sorted(map(str, event))) if isinstance(event, list) else None


def _outcomes(by_site: pd.DataFrame) -> pd.DataFrame:
    """A rate is averaged over time at risk. Risks at different horizons have no average."""
    is_rate = by_site["time"].notna() & by_site["horizon"].isna()
    weight = by_site["rows"].mask(is_rate, by_site["events"] / by_site["estimate"])
    groups = by_site.assign(weight=weight, total=by_site["estimate"] * weight).groupby("outcome", sort=False)
    schema = SCHEMAS["outcomes"]
    keys = [key for key in schema.names("key") if key not in ("outcome", "note")]
    table = groups[keys].first().join(groups[schema.names("count")].sum(skipna=False))
    table["status"] = groups["status"].max()  # exact < rounded < withheld
    table["estimate"] = groups["total"].sum(skipna=False) / groups["weight"].sum(skipna=False)
    table.loc[groups["horizon"].nunique() > 1, ["horizon", "estimate"]] = None
    return table.reset_index()


def _columns(features: pd.DataFrame) -> pd.DataFrame:
    """A label that some site wrote is better than a column's name. The widest kind speaks for all."""
    features = features.assign(label=features["label"].mask(features["label"] == features["feature"]))
    table = features.groupby("feature", sort=False)[["role", "label", "unit"]].first()
    table["kind"] = features.groupby("feature")["kind"].max()  # binary < category < number
    return table.reset_index().assign(label=lambda rows: rows["label"].fillna(rows["feature"]))


def _notices(sites: list[Site], tables: list[str], lonely: list[str]) -> list[str]:
    notices = []
    if lonely:
        verb = "is" if len(lonely) == 1 else "are"
        notices.append(
            f"{counted(len(lonely), 'feature')} {verb} at one site only, and so left out: {listed(lonely, 8)}. "
            "To pool a feature, give it the same column name at each site."
        )
    if weighted := [site.name for site in sites if Report(site.results).weights]:
        where = "each site" if len(weighted) == len(sites) else f"{listed(weighted, 8)}, and not at the other sites"
        notices.append(f"Estimates are weighted at {where}. The overall figure averages the sites by their rows.")
    for table in tables:
        alike = adjusters(sites, table)[1]
        adjusting = [site.name for site in sites if site_adjusters(site, table)]
        if odd := [name for name in adjusting if name not in alike]:
            notices.append(
                f"The adjusted estimates of {listed(odd, 8)} are left out, because they allow for other features than "
                "the other sites’. To pool them, set the same adjust at each site."
            )
    return notices
