"""Changing a site by renames alone, one build at a time.

All unfinished work lies in one hidden folder, which only the holder of the lock touches. So whatever a new holder
finds there was left by a build that died: it puts back any `latest` that was set aside, and clears the rest.
"""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock

from reportgen.errors import InputError
from reportgen.releases.store.names import LATEST

LOCK = ".reportgen-lock"
WORK = ".reportgen-work"
ASIDE = "aside"
NEW = "new"

_NO_ACCESS = "Choose another place with --out, or close any file from there that is open and allow writing."
_FIXES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, or choose another place with --out."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY), _NO_ACCESS),
    **dict.fromkeys((errno.ENAMETOOLONG, errno.EXDEV), "Choose another place with --out."),
    **dict.fromkeys((errno.ENOTDIR, errno.EEXIST), "A file is where a folder is needed. Choose another --out."),
}


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    """Turn the disk's refusals into messages."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.errno not in _FIXES:
            raise
        raise InputError(f"Cannot write to {target}: {os.strerror(error.errno)}. {_FIXES[error.errno]}") from error


def entries(folder: Path, prefix: str = "") -> Iterator[str]:
    """Relative paths of all files and links, and of empty folders with a closing slash. Follows no link."""
    with os.scandir(folder) as scan:
        names = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in scan)
    if prefix and not names:
        yield prefix
    for name, is_folder in names:
        if is_folder:
            yield from entries(folder / name, f"{prefix}{name}/")
        else:
            yield prefix + name


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """Wait for other builds, and lend an empty folder on the site's own disk."""
    made = list(takewhile(lambda folder: not folder.exists(), (out, *out.parents)))
    try:
        with writing_to(out), _locked(out):
            _settle(out)
            try:
                (out / WORK / ASIDE).mkdir(parents=True)
                yield out / WORK
            finally:
                _settle(out)
    finally:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()


def swap_in(out: Path, study: str) -> None:
    """Move a study's new releases from the work folder into the site."""
    new, home = out / WORK / NEW / study, out / study
    if not home.exists():
        new.rename(home)
        return
    if (home / LATEST).exists():
        (home / LATEST).rename(out / WORK / ASIDE / study)
    # Latest goes first: were the build killed after it, the same command could simply be run again.
    (new / LATEST).rename(home / LATEST)
    for rest in sorted(new.iterdir(), key=Path.is_file):  # a release is in place before the news of it
        rest.replace(home / rest.name)


def recover(out: Path) -> None:
    """Undo what a killed build left in the site `out`. Does nothing to a sound site."""
    if (out / WORK).is_dir():
        with workspace(out):
            pass


def _settle(out: Path) -> None:
    work = out / WORK
    for old in sorted((work / ASIDE).glob("*")):
        latest = out / old.name / LATEST
        if not latest.exists():
            latest.parent.mkdir(exist_ok=True)
            old.rename(latest)
    if (work / ASIDE).exists():
        # Renamed first, so that a half-deleted folder is never taken for one to put back.
        (work / ASIDE).rename(work / f"done-{len(list(work.iterdir()))}")
    shutil.rmtree(work, ignore_errors=True)
    if work.exists():  # someone had made part of the old folder read-only
        for path in work.rglob("*"):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
        shutil.rmtree(work)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The holder deletes the lock's file, so a build that waited checks that it locked the file that is there now."""
    path = out / LOCK
    while True:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path)
        with suppress(FileNotFoundError), path.open("ab") as pinned:
            lock.acquire()
            if os.path.samestat(os.fstat(pinned.fileno()), path.stat()):
                break
        lock.release()
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()
