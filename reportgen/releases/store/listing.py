"""The files that a site keeps outside its releases: the catalogue, and each study's news of later releases."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import InputError
from reportgen.releases.store.archive import Release
from reportgen.releases.store.manifest import CONTENT, MANIFEST
from reportgen.releases.store.names import CATALOGUE, NEWS

if TYPE_CHECKING:
    from reportgen.site.catalogue import Edition

SIGNATURE = b"Written by reportgen. Each build replaces this file."


def site_releases(out: Path) -> Iterator[Release]:
    """The releases in a site. Any other folder is the user's own business."""
    for path in sorted(out.glob(f"[!.]*/*/{MANIFEST}")):
        if (release := Release(path.parent)).readable:
            yield release


def listing(releases: Iterable[Release]) -> dict[str, bytes]:
    """The content of each such file, by its path in the site."""
    from reportgen.site.catalogue import by_study, render_catalogue, render_superseded

    editions = [_edition(release) for release in releases]
    files = {CATALOGUE: render_catalogue(editions) + b"<!-- " + SIGNATURE + b" -->\n"}
    for study, own in by_study(editions).items():
        if any(edition.named for edition in own):
            files[f"{study}/{NEWS}"] = render_superseded(own) + b"\n/* " + SIGNATURE + b" */\n"
    return files


def _edition(release: Release) -> Edition:
    """Links lead to where a release is, even if someone has copied it there under another name."""
    from reportgen.site.catalogue import Edition

    manifest = release.manifest
    about = manifest.about.model_copy(update={"name": release.path.parent.name, "release": release.path.name})
    sources = {path: sha for path, sha in manifest.files.items() if path.startswith(("results/", CONTENT))}
    return Edition(about, json.dumps([manifest.study, sources], sort_keys=True))


def check_replaceable(file: Path) -> None:
    if os.path.lexists(file) and (file.is_symlink() or not file.is_file() or SIGNATURE not in file.read_bytes()):
        raise InputError(
            f"{file} is in the way: reportgen did not write it, so it will not be replaced. "
            "Move it away, or choose another --out."
        )
