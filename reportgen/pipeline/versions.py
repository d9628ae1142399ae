"""The versions that a result depends on."""

from __future__ import annotations

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import reportgen

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "statsmodels", "numba", "altair")
EXTRAS = {"xgboost": ("xgboost", "xgboost-cpu"), "lightgbm": ("lightgbm",)}
DRAWING = {"commands", "releases", "site"}


@cache
def _installed(*distributions: str) -> str | None:
    return next((package.version for name in distributions for package in metadata.distributions(name=name)), None)


def versions(kinds: frozenset[str | None] = frozenset(EXTRAS)) -> dict[str, str]:
    """Of reportgen, Python and the libraries, with the extras that these model kinds use."""
    own = {"reportgen": reportgen.__version__, "python": platform.python_version()}
    libraries = {name: (name,) for name in LIBRARIES} | {kind: EXTRAS[kind] for kind in EXTRAS if kind in kinds}
    return own | {name: version for name, names in libraries.items() if (version := _installed(*names))}


@cache
def code_digest() -> str:
    """Covers our own source too, since an install from git changes without changing its version."""
    digest, package = hashlib.sha256(repr(versions()).encode()), Path(reportgen.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in DRAWING:
            digest.update(path.read_bytes())
    return digest.hexdigest()
