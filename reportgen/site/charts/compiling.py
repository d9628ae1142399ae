"""Altair to Vega, once per kind of chart. Kept on disk too, so that most builds load neither library."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from reportgen.runtime.cache import Cache, key_of
from reportgen.site.charts.theme import THEME, config

LICENCE_FILE = re.compile(r"licen[cs]e|notice|third.?party", re.IGNORECASE)
TEXT = "$"
"""A title of "$name" shows the signal `name`. Vega-Lite's schema allows no expression there."""


@dataclass(frozen=True)
class Kind:
    build: Callable[..., Any]
    """Makes the Altair chart from `flags`, over named data. Its parameters are the chart's signals."""
    flags: tuple[bool | str, ...] = ()
    """What a signal cannot change, such as a log scale or the presence of a legend."""

    @property
    def name(self) -> str:
        return "-".join([self.build.__name__.strip("_"), *(str(flag).lower() for flag in self.flags)])


def vega_lite_spec(kind: Kind, text: Callable[[str], Any] = lambda name: TEXT + name) -> dict[str, Any]:
    from altair.utils.schemapi import debug_mode

    with debug_mode(False):  # validating each part as it is made would take longer than all the pages
        spec = kind.build(*kind.flags).to_dict(validate=False)
    spec["params"] = [
        *({"name": name, "value": value} for name, value in THEME["light"].items()),
        *spec.get("params", []),
    ]
    spec.update(config=config(), autosize={"type": "fit-x", "contains": "padding"}, width=640, height=300)
    return _with_text(spec, text)


def _with_text(node: Any, text: Callable[[str], Any]) -> Any:
    if isinstance(node, dict):
        return {key: _with_text(value, text) for key, value in node.items()}
    if isinstance(node, list):
        return [_with_text(value, text) for value in node]
    return text(node[1:]) if isinstance(node, str) and node.startswith(TEXT) and node[1:].isidentifier() else node


@cache
def vega_spec(kind: Kind) -> dict[str, Any]:
    def compiled() -> str:
        import vl_convert

        return json.dumps(_with_text(vl_convert.vegalite_to_vega(vega_lite_spec(kind)), lambda name: {"signal": name}))

    return json.loads(_kept(key_of(kind.name, _builders()), compiled))


@cache
def runtime() -> str:
    """Vega for the browser, as one script."""

    def bundled() -> str:
        import vl_convert

        return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed; window.vega = vega;")

    return _kept("runtime", bundled)


def runtime_licences() -> str:
    """The licence files of the package that supplies the runtime, each under its name."""
    package = metadata.distribution("vl-convert-python")
    files = [file for file in package.files or [] if LICENCE_FILE.search(file.as_posix())]
    return "\n\n".join(
        f"{file.name}, from vl-convert {package.version}:\n\n{file.read_text(encoding='utf-8')}" for file in files
    )


@cache
def _libraries() -> tuple[str, ...]:
    return metadata.version("altair"), metadata.version("vl-convert-python")


@cache
def _builders() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _kept(name: str, make: Callable[[], str]) -> str:
    store, key = Cache.private("charts"), key_of(name, _libraries())
    if (text := store.get(key)) is None:
        store.put(key, text := make())
    return text
