"""The stated regressions that several sites fitted alike, under one name each."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import pandas as pd
from pydantic import ValidationError

from reportgen.errors import InputError, quoted
from reportgen.releases.pool.sites import Site, stacked
from reportgen.results.question_tables import CRUDE
from reportgen.site.formats import listed
from reportgen.study.settings import RegressionSpec

TABLE = "regressions"
Form = tuple[frozenset[str], frozenset[str]]
"""A regression's terms and splines. Those of one form estimate the same things, whatever they are called."""


@dataclass(frozen=True)
class Stated:
    sites: list[Site]
    """With only the shared regressions in their tables."""
    shared: list[RegressionSpec]
    exposure: str | None
    notices: list[str]


def stated_alike(sites: list[Site]) -> Stated:
    specs = {site.name: _specs(site) for site in sites}
    users: dict[Form, dict[str, RegressionSpec]] = defaultdict(dict)
    for name, own in specs.items():
        for spec in own:
            users[_form(spec)].setdefault(name, spec)
    shared: dict[Form, RegressionSpec] = {}
    uses, notices = Counter[str](), []
    for form, by_site in users.items():
        (site, first), *others = by_site.items()
        if not others:
            notices.append(
                f'The regression "{first.name}" of {site} is left out, because no other site has the same terms and '
                "splines. To pool it, state it alike at each site."
            )
            continue
        uses[first.name] += 1
        name = first.name if uses[first.name] == 1 else f"{first.name} ({site})"
        shared[form] = RegressionSpec(name=name, terms=first.terms, splines=first.splines)
    if splines := list(dict.fromkeys(name for spec in shared.values() for name in spec.splines)):
        notices.append(
            f"The splines of {listed(splines, 8)} are not pooled, because each site has its own knots. "
            "The other terms are still adjusted for them."
        )
    exposures = list(dict.fromkeys(filter(None, (site.results.about.study.get("exposure") for site in sites))))
    if len(exposures) > 1:
        notices.append(f"The sites name different exposures, {quoted(exposures)}, so none is answered for them all.")
    exposure = str(exposures[0]) if len(exposures) == 1 and shared else None
    return Stated([_renamed(site, specs[site.name], shared) for site in sites], [*shared.values()], exposure, notices)


def _form(spec: RegressionSpec) -> Form:
    return frozenset(spec.terms), frozenset(spec.splines)


def _specs(site: Site) -> list[RegressionSpec]:
    study = site.results.about.study
    crude = [{"name": CRUDE, "terms": [study["exposure"]]}] if study.get("exposure") else []
    try:
        return [RegressionSpec.model_validate(each) for each in study.get("regressions") or crude]
    except (ValidationError, TypeError):
        raise InputError(f"{site.path}: its regressions cannot be read. Ask the site to build it again.") from None


def _renamed(site: Site, own: list[RegressionSpec], shared: dict[Form, RegressionSpec]) -> Site:
    names = {spec.name: shared[_form(spec)].name for spec in own if _form(spec) in shared}
    fits = stacked([site], f"{TABLE}_fits")
    # A site that would have imputed, but had no value missing, gives its one fit for both analyses.
    fits = fits[fits["model"].isin([spec.name for spec in own if spec.impute])]
    whole = fits.drop_duplicates(["outcome", "model"], keep=False)[["outcome", "model", "adjusted"]]
    tables = {}
    for name in (TABLE, f"{TABLE}_pairs"):
        if (rows := site.results.tables.get(name)) is not None:
            rows = pd.concat([rows, rows.merge(whole).assign(imputed=True)], ignore_index=True)
            rows = rows[rows["model"].isin(names)]
            rows = rows[~rows["spline"].fillna(False)] if "spline" in rows else rows
            tables[name] = rows.assign(model=rows["model"].map(names).astype("str"))
    return replace(site, results=replace(site.results, tables=site.results.tables | tables))
