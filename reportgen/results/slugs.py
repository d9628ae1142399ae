"""File names for users' names: safe on any file system, and distinct even where it ignores case."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|index|)")
LONGEST = 60


def slugs(names: Iterable[str]) -> dict[str, str]:
    """A slug does not depend on the names' order, so links to a feature outlive edits to the study."""
    plain = {name: plain_slug(name) for name in names}
    uses = Counter(plain.values())

    def distinct(name: str, slug: str) -> str:
        if uses[slug] == 1 and not RESERVED.fullmatch(slug):
            return slug
        # No plain slug holds two hyphens in a row, so this cannot collide with one.
        return f"{slug or 'x'}--{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:10]}"

    return {name: distinct(name, slug) for name, slug in plain.items()}


def plain_slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", letters)[:LONGEST].strip("-_")
