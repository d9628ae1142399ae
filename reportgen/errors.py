"""The one error that users can fix, and the wording that its messages share."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message names the cause and the fix; commands exit with status 2."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    by_folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Choose from {quoted(by_folded.values())}."


def locale_fix(name: str) -> str:
    """What to do about a file name that the locale's encoding cannot hold, if this is one."""
    try:
        name.encode(sys.getfilesystemencoding())
    except UnicodeError:
        return "This locale cannot spell that name: set the environment variable PYTHONUTF8=1."
    return ""


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: quoted, and cut short where there are many."""
    listed = [f'"{name}"' for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def printable(lines: list[str]) -> str:
    """Lines for a terminal, which would obey control characters in a release's text."""
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
