"""The kinds of outcome. Each is one module that holds one `KIND`, and nothing else asks which kind an outcome has."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.outcomes.kind import Kind

# Module names, not imports, so that a study loads only the kinds that it has.
KINDS: dict[str, str] = {
    "binary": "reportgen.outcomes.binary",
    "continuous": "reportgen.outcomes.continuous",
    "survival": "reportgen.outcomes.survival",
    "count": "reportgen.outcomes.count",
    "ordinal": "reportgen.outcomes.ordinal",
    "classes": "reportgen.outcomes.classes",
}


def kind_named(name: str) -> Kind:
    return import_module(KINDS[name]).KIND


def implied_kind(timed: bool, quantity: bool) -> Kind:
    """For an outcome whose type the study does not give."""
    return kind_named("survival" if timed else "continuous" if quantity else "binary")
