"""Names that are safe as files and folders on every system."""

import re
import unicodedata

from reportgen.errors import InputError, locale_fix

LATEST = "latest"
CATALOGUE = "index.html"
NEWS = "releases.js"
"""Beside a study's releases. It tells their pages whether a later one has replaced them."""
MOST_BYTES = 200

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.IGNORECASE)


def folded(name: str) -> str:
    """The name as a file system that ignores case sees it."""
    return unicodedata.normalize("NFC", name).casefold()


def name_fault(name: str) -> str | None:
    """Why `name` cannot be one file or folder."""
    if not name:
        return "it is empty"
    if forbidden := _FORBIDDEN.search(name):
        return f"it holds {forbidden.group()!r}"
    if name[0] in ". " or name[-1] in ". ":
        return "it starts or ends with a dot or a space"
    if _DEVICE.fullmatch(name):
        return "Windows reserves it"
    if len(name.encode()) > MOST_BYTES:
        return "it is too long"
    return None


def stays_inside(path: str) -> bool:
    """Whether a relative path with forward slashes stays in its folder on every system."""
    return not any(part in ("", ".", "..") or _FORBIDDEN.search(part) for part in path.split("/"))


def check_study_name(name: str) -> None:
    if fix := locale_fix(name):
        raise InputError(f'"{name}" cannot name a study\'s folder. {fix}')
    if fault := "the catalogue has that name" if folded(name) == CATALOGUE else name_fault(name):
        raise InputError(
            f'"{name}" cannot name a study\'s folder: {fault}. Give the study a name such as "icu-mortality" '
            "(its folder or file names it; for pool, use --name)."
        )


def check_release_name(name: str) -> None:
    if fault := "each build replaces what has that name" if folded(name) in (LATEST, NEWS) else name_fault(name):
        raise InputError(f'--release "{name}" cannot name a folder: {fault}. Use a name such as "v1" or "2026-03".')
