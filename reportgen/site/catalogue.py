"""The site's front page: every study, with its releases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from reportgen.results.gated import About
from reportgen.site.drawing import environment, stock_asset
from reportgen.site.formats import listed
from reportgen.study.prose import to_html

KINDS = {"observational": "Observational study", "factorial": "Simulation study", "pooled": "Pooled across sites"}


def render_catalogue(releases: Sequence[About]) -> bytes:
    by_study: dict[str, list[About]] = {}
    for about in releases:
        by_study.setdefault(about.name, []).append(about)
    studies = [_entry(by_study[name]) for name in sorted(by_study)]
    return (
        environment().get_template("catalogue.html").render(studies=studies, style=Markup(stock_asset(".css"))).encode()
    )


def _entry(releases: list[About]) -> dict[str, Any]:
    releases = sorted(releases, key=lambda about: (about.release == "latest", about.date, about.release), reverse=True)
    newest = releases[0]
    links = [
        ("Latest build" if about.release == "latest" else about.release, about.date, _href(about)) for about in releases
    ]
    unprotected = [about.release for about in releases if about.min_cell == 1 and about.kind != "factorial"]
    return {
        "title": newest.study.get("title") or newest.name,
        "href": _href(newest),
        "byline": " · ".join(filter(None, [KINDS[newest.kind], listed(newest.study.get("authors", []), 6)])),
        "summary": Markup(to_html(newest.study.get("summary") or "", top=3)),
        "releases": links,
        "unprotected": listed(unprotected),
    }


def _href(about: About) -> str:
    return f"{quote(about.name, safe='')}/{quote(about.release, safe='')}/index.html"
