"""The releases to pool, as named sites whose tables have the columns and types that pooling counts on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from reportgen.errors import InputError, printable, quoted
from reportgen.releases.store.archive import open_release
from reportgen.releases.store.manifest import table_path
from reportgen.results.gated import Results
from reportgen.results.tables import EFFECTS, SCHEMAS
from reportgen.site.catalogue import natural_order

IMPORTANCES = ("native_importance", "permutation", "shap", "loco")
PAIRS = tuple(f"{table}_pairs" for table in EFFECTS)
STATED = ("regressions", "regressions_pairs", "regressions_fits")
TABLES = (
    "outcomes",
    "columns",
    "risk_curves",
    "models",
    "performance",
    "external",
    *STATED,
    *EFFECTS,
    *PAIRS,
    *IMPORTANCES,
)


@dataclass(frozen=True)
class Site:
    name: str
    path: Path
    results: Results


def read_sites(paths: Sequence[Path]) -> list[Site]:
    """In the order of their names, so that the order of the arguments changes nothing."""
    if len(paths) < 2:
        raise InputError("Pooling needs the releases of two sites or more. Give one release for each site.")
    sites = []
    for path in paths:
        with open_release(path) as release:
            for table in release.manifest.tables:  # damage anywhere casts doubt on the rest
                release.checked(table_path(table))
            results = release.results(TABLES)
        if results.about.kind != "observational":
            raise InputError(
                f"{path} is a {results.about.kind} study, which cannot be pooled. "
                "Give each site's own release of an observational study."
            )
        sites.append(Site(results.about.name, path, results))
    return _one_spelling(sorted(_distinct(sites), key=lambda site: natural_order(site.name)))


def _distinct(sites: list[Site]) -> list[Site]:
    """Hospitals often run one study file under one name. Titles, releases or places in the list then part them."""
    namings: list[Callable[[int, Site], str]] = [
        lambda i, site: site.name,
        lambda i, site: site.results.about.study.get("title") or site.name,
        lambda i, site: f"{site.name} ({site.results.about.release})",
        lambda i, site: f"{site.name} ({i})",
    ]
    uses, names = Counter(site.name for site in sites), []
    for naming in namings:
        names = [naming(i, site) if uses[site.name] > 1 else site.name for i, site in enumerate(sites, 1)]
        if len(set(names)) == len(names):
            break
    else:
        names = [f"{site.name} ({i})" for i, site in enumerate(sites, 1)]
    return [replace(site, name=name) for site, name in zip(sites, names, strict=True)]


def _one_spelling(sites: list[Site]) -> list[Site]:
    """Levels that differ only in case are one level, spelt as the first site spells it."""
    spellings: dict[tuple[str, str], str] = {}

    def respelt(table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy(deep=False)
        for column in table.filter(("level", "reference", "other") if "level" in table else ()):
            named = table.loc[table[column].notna(), ["feature", column]]
            table.loc[named.index, column] = [
                spellings.setdefault((feature, level.casefold()), level) for feature, level in named.to_numpy()
            ]
        return table

    def alike(results: Results) -> Results:
        return replace(results, tables={name: respelt(table) for name, table in results.tables.items()})

    return [replace(site, results=alike(site.results)) for site in sites]


def stacked(sites: list[Site], table: str) -> pd.DataFrame:
    """All sites' rows of a table, with `site`. Counts are floats."""
    schema = SCHEMAS[table]
    parts = [site.results.tables[table].assign(site=site.name) for site in sites if table in site.results.tables]
    rows = pd.concat(parts or [schema.frame([]).assign(site="")], ignore_index=True)[[*schema.columns, "site"]]
    return rows.astype(dict.fromkeys(schema.names("count"), "float") | {"site": "str"})


def conflict(subject: str, what: str, by_site: Mapping[str, object]) -> str | None:
    """Such as: the unit of "lactate" is "mmol/L" at "north", but "mg/dL" at "south"."""
    sites: dict[str, list[str]] = {}
    for site, value in by_site.items():
        shown = "not set" if pd.isna(value) else f"{value:.12g}" if isinstance(value, float) else f'"{value}"'
        sites.setdefault(shown, []).append(site)
    sides = [f"{value} at {quoted(names, 3)}" for value, names in sites.items()]
    return f'the {what} of "{subject}" is {", but ".join(sides[:4])}' if len(sides) > 1 else None


def refuse_conflicts(sentences: Sequence[str | None], fix: str) -> None:
    if conflicts := list(dict.fromkeys(filter(None, sentences))):
        more = f"; and {len(conflicts) - 8:,} more" if len(conflicts) > 8 else ""
        raise InputError(printable([f"These sites cannot be pooled: {'; '.join(conflicts[:8])}{more}. {fix}"]))
