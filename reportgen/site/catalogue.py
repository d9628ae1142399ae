"""What a site says of its releases: the front page, and the notice on a release that a later one has replaced."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from reportgen.results.gated import About
from reportgen.site.drawing import environment, stock_asset
from reportgen.site.formats import listed
from reportgen.study.prose import to_html

KINDS = {"observational": "Observational study", "factorial": "Simulation study", "pooled": "Pooled across sites"}


@dataclass(frozen=True)
class Edition:
    """A study's latest build, or one of its named releases."""

    about: About
    content: str
    """Equal where two editions hold the same results, settings and text."""

    @property
    def named(self) -> bool:
        return self.about.release != "latest"


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A key by which v10 follows v9."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def by_study(editions: Iterable[Edition]) -> dict[str, list[Edition]]:
    """Each study's editions, the newest first."""
    studies: dict[str, list[Edition]] = {}
    for edition in sorted(editions, key=_age, reverse=True):
        studies.setdefault(edition.about.name, []).append(edition)
    return {name: studies[name] for name in sorted(studies, key=natural_order)}


def _age(edition: Edition) -> tuple[object, ...]:
    return not edition.named, edition.about.date, natural_order(edition.about.release)


def _current(editions: Sequence[Edition]) -> Edition:
    """The newest named release that says what the last build says, or else that build."""
    return next((each for each in editions if each.named and each.content == editions[0].content), editions[0])


def _older(editions: Sequence[Edition]) -> list[Edition]:
    current = _current(editions)
    return [each for each in editions if each.named and each is not current]


def render_catalogue(editions: Iterable[Edition]) -> bytes:
    studies = [_entry(study) for study in by_study(editions).values()]
    template = environment().get_template("catalogue.html")
    return template.render(studies=studies, style=Markup(stock_asset(".css"))).encode()


def render_superseded(editions: Sequence[Edition]) -> bytes:
    """The script by which a study's older releases say so. `editions` are one study's, the newest first."""
    current = _current(editions)
    name = f"release {current.about.release}" if current.named else "the latest build"
    news = {
        "older": [unicodedata.normalize("NFC", each.about.release) for each in _older(editions)],
        "current": f"{name}, {current.about.date}",
        "href": f"./{quote(current.about.release, safe='')}/index.html",
    }
    return environment().get_template("superseded.js").render(news=news).encode()


def _entry(editions: list[Edition]) -> dict[str, Any]:
    newest, older = editions[0].about, _older(editions)
    links = [
        (each.about.release if each.named else "Latest build", each.about.date, _href(each.about), each in older)
        for each in editions
    ]
    unprotected = [each.about.release for each in editions if each.about.unprotected]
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
