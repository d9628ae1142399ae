"""A report as one HTML file. The first page is there as it is; the others lie gzipped behind a hash router."""

from __future__ import annotations

import base64
import gzip
import hashlib
import posixpath
import re
from collections.abc import Iterable, Mapping

import pandas as pd
from markupsafe import Markup

from reportgen.releases.store.contents import csv_bytes
from reportgen.releases.store.manifest import table_path
from reportgen.site.drawing import TEMPLATES, environment

HOME = "index.html"
MAIL_BYTES = 4_800_000
"""Tables join the file, smallest first, while it stays under this size."""
LEAST_TABLE_BYTES = 300_000

# These run on our own templates' output, in which users' text is escaped and so holds no tag.
_BODY = re.compile(r"<title>(.*?)</title>.*?<body[^>]*>(.*)</body>", re.DOTALL)
_LINK = re.compile(r'(<a\b[^<>]*?\bhref=")(?![a-zA-Z]+:)([^"#]*)([^"]*)"')
_CATALOGUE_LINK = re.compile(r'<a class="catalogue".*?</a>')


def single_file(files: Iterable[tuple[str, bytes]], tables: Mapping[str, pd.DataFrame]) -> bytes:
    """`files` are a release's pages and assets, freshly drawn."""
    packed, assets, home, charts = {}, {}, ("", ""), False
    for path, content in files:
        text = content.decode()
        if path.startswith("assets/"):
            assets[posixpath.basename(path)] = text
            continue
        title, body = _routed(path, text)
        packed[path] = _packed(f"<title>{title}</title>{body}".encode())
        charts = charts or 'assets/vega.js"' in text
        if path == HOME:
            home = title, body

    names = sorted(
        (name for name in assets if name.endswith(".js") and (charts or name != "vega.js")),
        key=lambda name: name != "report.js",
    )
    router = (TEMPLATES / "single" / "router.js").read_text(encoding="utf-8")
    scripts = [_inline(script) for script in (*(assets[name] for name in names), router)]
    values = {
        "title": Markup(home[0]),
        "body": Markup(home[1]),
        "style": Markup(assets["report.css"]),
        "scripts": scripts,
        "hashes": [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        "licences": assets["LICENSES.txt"] if charts else "",
    }
    template = environment().get_template("single/page.html")
    room = max(MAIL_BYTES - len(template.render(values, packed=packed).encode()), LEAST_TABLE_BYTES)
    for name, table in sorted(tables.items(), key=lambda item: item[1].size):
        # Even a well-packed cell takes a bit or so, so a table far past the room need not be tried.
        if table.size < 8 * room and len(text := _packed(csv_bytes(table))) + 200 < room:
            packed[table_path(name, "csv")] = text
            room -= len(text) + 200
    return template.render(values, packed=packed).encode()


def _routed(path: str, page: str) -> tuple[str, str]:
    """The page's title and body, with its links turned into routes."""

    def route(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[2])) if link[2] else path
        return f'{link[1]}#/{target}{link[3]}"'

    parts = _BODY.search(page)
    assert parts, "every page has a title and a body"
    return parts[1], _LINK.sub(route, _CATALOGUE_LINK.sub("", parts[2]))


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _inline(script: str) -> Markup:
    """As the HTML parser will hand it on, since the security policy names it by its hash."""
    script = script.replace("\r\n", "\n").replace("\r", "\n").replace("\0", r"\x00")
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", script, flags=re.IGNORECASE))
