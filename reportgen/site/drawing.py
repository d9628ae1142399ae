"""Pages to HTML, and the assets that they share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
import jinja2.sandbox
import reportgen_templates
from markupsafe import Markup

from reportgen import __version__
from reportgen.errors import InputError
from reportgen.results.report import Report
from reportgen.results.slugs import slugs
from reportgen.runtime.processes import job_count, side_by_side
from reportgen.site.blocks import Figure, Page
from reportgen.site.charts.compiling import Kind, runtime, runtime_licences, vega_spec
from reportgen.site.charts.theme import THEME
from reportgen.site.findings.models import best_model
from reportgen.site.table_rows import table_rows

TEMPLATES = Path(reportgen_templates.__file__).parent
DATA_URI = re.compile(r"data:image/[a-z+]+;base64,[A-Za-z0-9+/=]*")
LEAST_SHARE = 20
"""Pages that repay the start of a process."""
Drawn = tuple[str, bytes, dict[str, Kind]]
"""A page's path, its HTML, and the kinds of chart that it shows."""


@dataclass(frozen=True)
class Outline:
    main: Sequence[tuple[str, Page]]
    """The pages in the menu, with their names there. One with nothing to show is left out."""
    features: Sequence[Callable[[], Page]] = ()
    """Made one at a time, since there may be a thousand."""

    @property
    def menu(self) -> list[tuple[str, Page]]:
        return [(name, page) for name, page in self.main if any(page.sections)]

    def all_pages(self) -> Iterator[Page]:
        yield from (page for _, page in self.menu)
        yield from (make() for make in self.features)


@cache
def environment() -> jinja2.Environment:
    return _environment(jinja2.Environment, jinja2.FileSystemLoader(TEMPLATES))


def _environment(kind: type[jinja2.Environment], loader: jinja2.BaseLoader) -> jinja2.Environment:
    made = kind(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    made.globals["version"] = __version__
    made.filters["macro"] = lambda block: type(block).__name__.lower()
    made.filters["anchor"] = lru_cache(lambda title: slugs([title])[title])
    made.filters["payload"] = lambda chart: Markup(chart.payload())
    made.filters["rows"] = table_rows
    return made


def _own_environment(folder: Path) -> jinja2.Environment:
    """The author's templates run in a sandbox. They can extend a stock one, as "stock/page.html"."""
    stock = jinja2.FileSystemLoader(TEMPLATES)
    loaders = [jinja2.FileSystemLoader(folder), stock, jinja2.PrefixLoader({"stock": stock})]
    return _environment(jinja2.sandbox.ImmutableSandboxedEnvironment, jinja2.ChoiceLoader(loaders))


def draw(report: Report, outline: Outline, jobs: int | None = None) -> Iterator[tuple[str, bytes]]:
    """The path and content of every page and asset, in any order."""
    own, site = report.results.templates, _site(report, outline)
    templates = _own_environment(own) if own else environment()

    def feature_page(make: Callable[[], Page]) -> Drawn:
        return _drawn(make(), site, templates, own)

    calls = [partial(feature_page, make) for make in outline.features]
    calls += [partial(_drawn, page, site, templates, own) for _, page in outline.menu]
    count = max(min(job_count(jobs), len(calls) // LEAST_SHARE), 1)
    kinds: dict[str, Kind] = {}
    # One page goes first, so that forks inherit the compiled templates and the tables' indexes.
    for path, html, charts in chain([call() for call in calls[:1]], side_by_side(calls[1:], count)):
        kinds |= charts
        yield path, html
    for name, text in _assets(report, kinds).items():
        yield f"assets/{name}", text.encode()


def _drawn(page: Page, site: dict[str, Any], templates: jinja2.Environment, own: Path | None) -> Drawn:
    blocks = list(page.blocks())
    charts = {block.chart.kind.name: block.chart.kind for block, _, _ in blocks if isinstance(block, Figure)}
    switches = {
        "outcome": any(outcome for _, outcome, _ in blocks) and len(site["outcomes"]) > 1,
        "model": any(model for _, _, model in blocks) and len(site["models"]) > 1,
    }
    # A switch stands where it is seen to act: at the top if the page opens on one outcome, else in its sections.
    switches["pinned"] = switches["outcome"] and next(filter(None, page.sections)).by_outcome
    values = {"site": site, "page": page, "root": "../" * page.path.count("/"), "switches": switches}
    try:
        return page.path, templates.get_template("page.html").render(values, has_charts=bool(charts)).encode(), charts
    except jinja2.TemplateError as error:
        if own is None:
            raise
        line = f" at line {error.lineno} of {error.name}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(f'A template in "{own.name}" fails{line}: {error.message}. Mend or remove it.') from None


def _site(report: Report, outline: Outline) -> dict[str, Any]:
    """Plain values only, because an author's template can reach all of them."""
    about, model_slugs = report.about, slugs(report.models)
    return {
        "title": report.title,
        "name": about.name,
        "release": about.release,
        "date": about.date,
        "min_cell": about.min_cell,
        "unprotected": about.unprotected,
        "weights": report.weights,
        "logo": "images/logo.txt" in report.results.files,
        "menu": [(name, page.path) for name, page in outline.menu],
        "searchable": bool(report.features),
        "noun": report.noun,
        "outcomes": {name: (outcome.slug, outcome.label) for name, outcome in report.outcomes.items()},
        "models": {name: (model_slugs[name], report.model_label(name)) for name in report.models},
        "best_model": best_model(report, report.first_outcome) if report.models else None,
    }


def stock_asset(suffix: str) -> str:
    """Our scripts or styles, as one text. They are kept as several files, each with one job."""
    paths = sorted((TEMPLATES / "assets").glob(f"*{suffix}"), key=lambda path: (path.stem != "base", path.name))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _assets(report: Report, kinds: dict[str, Kind]) -> dict[str, str]:
    index = [[each.label, each.also, report.href(name)] for name, each in report.features.items()]
    shared = {"index": index, "theme": THEME, "kinds": {name: vega_spec(kinds[name]) for name in sorted(kinds)}}
    notice = (TEMPLATES / "licences.txt").read_text(encoding="utf-8")
    return {
        "report.css": stock_asset(".css") + _author_style(report),
        "report.js": stock_asset(".js"),
        "study.js": "window.reportData = " + json.dumps(shared, separators=(",", ":")).replace("<", "\\u003c") + ";\n",
        "vega.js": runtime(),
        "LICENSES.txt": f"{notice}\n{runtime_licences()}",
    }


def _author_style(report: Report) -> str:
    """Both values are matched whole, since a release may come from anyone."""
    rules = []
    if re.fullmatch(r"#[0-9a-fA-F]{6}", accent := str(report.study.get("site", {}).get("accent"))):
        rules.append(f":root {{ --brand: {accent}; }}")
    if DATA_URI.fullmatch(logo := report.results.files.get("images/logo.txt", b"").decode("ascii", "replace")):
        rules.append(f'.logo::before {{ content: ""; background-image: url("{logo}"); }}')
    return "".join(f"\n{rule}" for rule in rules)
