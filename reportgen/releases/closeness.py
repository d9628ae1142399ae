"""Releases that are a few people apart, and so reveal those people by subtraction."""

from __future__ import annotations

from collections.abc import Iterable

from reportgen.errors import InputError
from reportgen.releases.archive import Release
from reportgen.results import Results


def refuse_near_twins(new: Results, others: Iterable[Release]) -> None:
    for other in others:
        old = other.results(only=["outcomes"])
        if old.about.name != new.about.name or "outcomes" not in old.tables or "outcomes" not in new.tables:
            continue
        both = old.tables["outcomes"].merge(new.tables["outcomes"], on="outcome")
        if (both["n_x"] - both["n_y"]).abs().between(1, new.about.min_cell - 1).any():
            raise InputError(f"This build and {other.path} are a few people apart. Choose another --out.")
