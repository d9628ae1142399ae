"""Putting a release into a site."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reportgen.errors import InputError, printable
from reportgen.privacy.earlier import held_against, is_close
from reportgen.releases.store.archive import Release
from reportgen.releases.store.contents import write_files, write_manifest, write_results
from reportgen.releases.store.listing import check_replaceable, listing, site_releases
from reportgen.releases.store.manifest import MANIFEST
from reportgen.releases.store.names import CATALOGUE, LATEST, NEWS, check_release_name, check_study_name, folded
from reportgen.releases.store.swap import NEW, entries, swap_in, workspace, writing_to
from reportgen.results.gated import Results


def publish(results: Results, out: Path, release: str | None = None) -> Path:
    """Write the study's `latest`, and the named release if there is one. Returns the page to open."""
    return publish_all([results], out, release)[0]


def publish_all(
    studies: Sequence[Results], out: Path, release: str | None = None, jobs: int | None = None
) -> list[Path]:
    """Several studies as one build: all are checked and drawn before any takes its place."""
    names = [LATEST] if release is None else [LATEST, release]
    homes = [out / results.about.name for results in studies]
    for results in studies:
        check_target(out, results.about.name, release)
    with workspace(out) as work:
        for home in homes:
            check_target(out, home.name, release)  # another build may have finished while this one waited
        replaced = [home / LATEST for home in homes]
        staying = [each for each in site_releases(out) if each.path not in replaced]
        for results, home in zip(studies, homes, strict=True):
            safe = _beside(results, [each for each in staying if each.path.parent == home])
            _write_editions(safe, [work / NEW / home.name / name for name in names], jobs)
            _carry_over(home / LATEST, work / NEW / home.name / LATEST)
        files = listing([*staying, *site_releases(work / NEW)])
        news = [path for home in homes if (path := f"{home.name}/{NEWS}") in files]
        write_files([(path, files[path]) for path in (CATALOGUE, *news)], work / NEW)

        for home in homes:
            swap_in(out, home.name)
        (work / NEW / CATALOGUE).replace(out / CATALOGUE)
    return [home / names[-1] / "index.html" for home in homes]


def _beside(results: Results, releases: list[Release]) -> Results:
    """The results as they may stand beside their study's named releases. Says so if that changes them."""
    close = [each for each in releases if is_close(results, each.results(["outcomes"]))]
    safe = held_against(results, [each.results(each.manifest.tables) for each in close])
    for notice in safe.about.notices[len(results.about.notices) :]:
        print(printable([f"Warning: {notice}"]))
    return safe


def _write_editions(results: Results, folders: list[Path], jobs: int | None) -> None:
    """The same results into each folder, under that folder's name."""
    from reportgen.site.pages import render

    shared = write_results(results, folders[0], jobs)
    for copy in folders[1:]:
        shutil.copytree(folders[0], copy)
    for folder in folders:
        edition = replace(results, about=results.about.model_copy(update={"release": folder.name}))
        write_manifest(edition, shared | write_files(render(edition, jobs), folder), folder)


def check_target(out: Path, study_name: str, release: str | None = None) -> None:
    """Raise every refusal that can be known before computing. Changes nothing."""
    check_study_name(study_name)
    if release is not None:
        check_release_name(release)
    with writing_to(out):
        folder = out / study_name
        for place in (out, folder):
            _check_writable(place)
        check_replaceable(out / CATALOGUE)
        check_replaceable(folder / NEWS)
        if (twin := _existing(out, study_name)) and twin.name != study_name:
            raise InputError(
                f'The study "{study_name}" would share a folder with {twin} on systems that ignore case. '
                "Rename the study, or choose another --out."
            )
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, and builds stay inside the site. Move it, or choose another --out.")
        if release is not None and (taken := _existing(folder, release)):
            raise InputError(f"{taken} already exists, and a release is never changed. Choose a new --release name.")
        if (latest := _existing(folder, LATEST)) and not _replaceable(latest):
            raise InputError(
                f"{latest} is in the way: it has no {MANIFEST} that this reportgen can read, so it will not be "
                "replaced. Move it away, or choose another --out."
            )
        _check_writable(folder / LATEST)


def _existing(folder: Path, name: str) -> Path | None:
    alike = [path for path in folder.iterdir() if folded(path.name) == folded(name)] if folder.is_dir() else []
    return max(alike, key=lambda path: path.name == name, default=None)


def _replaceable(latest: Path) -> bool:
    """Another build may be swapping the folder just now. So its absence is no fault, and its manifest is read last."""
    try:
        return (
            latest.name == LATEST
            and not latest.is_symlink()
            and (not any(latest.iterdir()) or Release(latest).readable or not latest.exists())
        )
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _check_writable(place: Path) -> None:
    nearest = next(path for path in (place, *place.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where the site needs a folder. Move it, or choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {nearest}: it is read-only. Allow writing, or choose another --out.")


def _carry_over(old: Path, new: Path) -> None:
    """Copy what the user has put in the old folder into the new one."""
    if not (old / MANIFEST).exists():
        return
    manifest = Release(old).manifest
    for path in entries(old):
        if manifest.owns(path):
            continue
        target = new / path
        if any((new / up).is_file() for up in (Path(path), *Path(path).parents)) or (
            target.is_dir() and path[-1] != "/"
        ):
            raise InputError(f"{old / path} is in the way: reportgen did not write it, and needs the name. Move it.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.endswith("/"):
            target.mkdir(exist_ok=True)
        else:
            shutil.copy2(old / path, target, follow_symlinks=False)
