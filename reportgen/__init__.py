"""Study reports as static sites: what drives an outcome, how, and how sure that is."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.api.analysis import Analysis as Results
    from reportgen.api.analysis import load
    from reportgen.api.analyze import analyze
    from reportgen.api.explain import explain

__version__ = "0.3.0"
__all__ = ["InputError", "Results", "analyze", "explain", "load"]

# Loaded on first use, so that the command line starts without numeric libraries.
_HOMES = {
    "analyze": "analyze:analyze",
    "explain": "explain:explain",
    "load": "analysis:load",
    "Results": "analysis:Analysis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return resolve_name(f"reportgen.api.{_HOMES[name]}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
