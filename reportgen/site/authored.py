"""The author's own words on the pages."""

from __future__ import annotations

import re

from markupsafe import Markup

from reportgen.results.report import Report
from reportgen.results.slugs import slugs
from reportgen.site import formats
from reportgen.site.blocks import Page, Section, Text
from reportgen.site.drawing import DATA_URI
from reportgen.study.prose import image_file, to_html

TITLE = re.compile(r"\s*# +(.+?)#*\s*(\n|$)")


def prose(report: Report, text: str | None, document: str = "study", top: int = 3) -> Text | None:
    def image(address: str) -> str | None:
        uri = report.results.files.get(image_file(document, address), b"").decode("ascii", "replace")
        return uri if DATA_URI.fullmatch(uri) else None

    return Text(Markup(to_html(text, image, top)), "prose") if text else None


def byline(report: Report) -> str:
    about = report.about
    release = f"Built {about.date}" if about.release == "latest" else f"Release {about.release}, {about.date}"
    return " · ".join(filter(None, [formats.listed(report.study.get("authors", []), 12), release]))


def narrative(report: Report) -> list[Section]:
    return [Section(title or "Background", [text]) for title, text in _documents(report, "narrative", 3)]


def own_pages(report: Report) -> list[tuple[str, Page]]:
    titled = [(title or f"Page {i}", text) for i, (title, text) in enumerate(_documents(report, "pages", 2), 1)]
    return [
        (title, Page(f"pages/{i}-{slugs([title])[title]}.html", title, [Section("", [text])]))
        for i, (title, text) in enumerate(titled, 1)
    ]


def _documents(report: Report, folder: str, top: int) -> list[tuple[str | None, Text | None]]:
    """Each file's opening heading, and the rest."""
    files, documents = report.results.files, []
    for name in sorted((name for name in files if name.startswith(f"{folder}/")), key=lambda name: (len(name), name)):
        text = files[name].decode(errors="replace")
        title = TITLE.match(text)
        documents.append((title and title[1].strip(), prose(report, text[title.end() :] if title else text, name, top)))
    return documents
