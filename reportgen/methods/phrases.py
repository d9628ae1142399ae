"""Parts of the methods' paragraphs, which say only what applied to the study."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from reportgen.data.dataset import Dataset

Label = Callable[[str], str]
"""From a feature's name, what readers call it."""
Account = tuple[str, str]
"""A paragraph, and its citations."""


def sentences(*parts: str | bool | None) -> str:
    """Write `condition and "text"` for a part that may not apply."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def listed(names: Iterable[str], joint: str = "and") -> str:
    """Each name once."""
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} {joint} {last}" if first else last


def is_robust(data: Dataset) -> bool:
    return data.weights is not None or data.clusters is not None


def has_competing_events(data: Dataset) -> bool:
    return any(outcome.competing is not None for outcome in data.outcomes)


def robust_errors(data: Dataset) -> str:
    if not is_robust(data):
        return ""
    weighted = "Estimates were weighted, and standard" if data.weights is not None else "Standard"
    clustered = ", clustered, with Student’s t on one degree of freedom fewer than the clusters"
    return f"{weighted} errors were the sandwich’s{clustered if data.clusters is not None else ''}."
