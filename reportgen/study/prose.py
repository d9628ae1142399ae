"""Markdown to HTML that cannot run script or load anything."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from xml.etree.ElementTree import Element

import markdown
import nh3
from markdown.treeprocessors import Treeprocessor

Images = Callable[[str], str | None]
"""From an image's address as the author wrote it, to its data URI."""
TAGS = nh3.ALLOWED_TAGS - {"area", "map", "header", "footer", "nav", "article", "aside"}


def image_file(document: str, address: str) -> str:
    """Where Results keep an image: as a data URI in a text file, which no browser will run as an SVG could be."""
    return f"images/{hashlib.sha256(f'{document}|{address}'.encode()).hexdigest()[:16]}.txt"


class _Embed(Treeprocessor):
    def __init__(self, images: Images, top: int) -> None:
        self.images, self.top = images, top

    def run(self, root: Element) -> None:
        for image in root.iter("img"):
            if data_uri := self.images(image.get("src", "")):
                image.set("src", data_uri)
            else:
                image.tag, image.text, image.attrib = "em", image.get("alt", ""), {}
        headings = [element for element in root.iter() if element.tag in ("h1", "h2", "h3", "h4", "h5", "h6")]
        shift = self.top - min((int(heading.tag[1]) for heading in headings), default=0)
        for heading in headings:
            heading.tag = f"h{min(int(heading.tag[1]) + shift, 6)}"


def _embedded_only(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if value.startswith("data:image/") else None
    if attribute == "href":
        return value if value.lower().startswith(("https://", "http://", "mailto:")) else None
    return value


def to_html(text: str, images: Images = lambda address: None, top: int = 2) -> str:
    """The highest heading becomes level `top`, to fit under the page's own."""
    converter = markdown.Markdown(extensions=["tables", "fenced_code", "sane_lists"])
    converter.treeprocessors.register(_Embed(images, top), "embed", 1)
    schemes = {"http", "https", "mailto", "data"}
    return nh3.clean(converter.convert(text), tags=TAGS, attribute_filter=_embedded_only, url_schemes=schemes)
