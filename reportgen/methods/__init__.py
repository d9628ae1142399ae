"""The registry of methods, in the order of the methods page. Each module holds one `METHOD`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.methods.contract import Method

# Module names, not imports, so that checking a study file's method names loads no numeric library.
REGISTRY: dict[str, str] = {
    # from the data alone
    # from a factorial simulation
    # from a model
    "native_importance": "reportgen.methods.native_importance",
    "permutation": "reportgen.methods.permutation",
}


def method(name: str) -> Method:
    return import_module(REGISTRY[name]).METHOD
