"""Writing one file that the user has named, without losing anything that was there."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from reportgen.errors import InputError
from reportgen.releases.store.archive import Release
from reportgen.releases.store.manifest import MANIFEST
from reportgen.releases.store.swap import writing_to

MARK = b"Exported by reportgen"
"""Ends each exported file, so that the next export knows what it may replace. Saving from Word or Excel drops it."""
HTML_MARK = b"<!-- " + MARK + b" -->\n"


def check_outside_releases(target: Path) -> None:
    for folder in (target.resolve(), *target.resolve().parents):
        if os.path.isfile(folder / MANIFEST) and Release(folder).readable:  # noqa: PTH113 (never raises)
            raise InputError(f"{target} is inside the release {folder}, which must not change. Choose another --out.")


def check_output(target: Path) -> None:
    with writing_to(target):
        check_outside_releases(target)
        if os.path.lexists(target) and not _ours(target):
            raise InputError(
                f"{target} exists, and is not an earlier export, so it will not be replaced. "
                "Delete it, or choose another --out."
            )


def _ours(target: Path) -> bool:
    if target.is_symlink() or not target.is_file():
        return False
    with target.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 2 * len(HTML_MARK), 0))
        return size == 0 or MARK in file.read()


def mark_zip(file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = MARK


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `target` once it is complete."""
    partial = target.with_name(f".reportgen-{os.getpid()}.part")
    with writing_to(target):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("w+b") as file:
                yield file
            partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
