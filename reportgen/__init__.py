"""Study reports as static sites: what drives an outcome, how, and how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.api import analyze
    from reportgen.explainer import explain
    from reportgen.releases.archive import load
    from reportgen.results import Results

__version__ = "0.2.0"
__all__ = ["InputError", "Results", "analyze", "explain", "load"]

# Loaded on first use, so that the command line starts without numeric libraries.
_MODULES = {"analyze": "api", "explain": "explainer", "load": "releases.archive", "Results": "results"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
