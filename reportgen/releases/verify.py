"""Is a release as it was written, and does its study still give its numbers?"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from reportgen.errors import InputError, printable
from reportgen.pipeline.selection import check_methods
from reportgen.privacy.earlier import as_published
from reportgen.releases.borrowed import borrowed_releases
from reportgen.releases.diff.differences import (
    TOLERANCE,
    changed_settings,
    changed_tables,
    comparable_tables,
    headed_list,
)
from reportgen.releases.store.archive import Release, open_release
from reportgen.releases.store.manifest import MANIFEST, DamagedError, table_path
from reportgen.results.gated import Results
from reportgen.study.file import load_study


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str


def verify_release(path: Path, study: Path | None = None, trust_pickle: bool = False) -> Verdict:
    chosen = None if study is None else load_study(study)
    if chosen is not None:
        check_methods(chosen)
    with open_release(path) as release:
        try:
            faults = _faults(release)
        except DamagedError as error:
            return Verdict(False, printable([str(error)]))
        if faults:
            fix = "Restore changed or missing files from a copy, and move out any others."
            return Verdict(False, printable([*headed_list(f"{path} does not match its manifest", faults, 50), fix]))
        lines = [
            f"{path} is intact: all {len(release.manifest.files):,} files match the manifest.",
            f"The manifest's SHA-256 is {hashlib.sha256(release.read(MANIFEST)).hexdigest()}.",
        ]
        if chosen is None:
            return Verdict(True, printable(lines))
        published = release.results()
    if published.about.kind == "pooled":
        raise InputError(f"{path} is pooled, so no study file gives it. Verify each site's release with its study.")

    from reportgen.pipeline.analysis import analyze_study

    again = analyze_study(chosen, cache=False, trust_pickle=trust_pickle, releases=borrowed_releases(chosen))
    passed, comparison = _compare(published, as_published(again, published))
    return Verdict(passed, printable(lines + comparison))


def _faults(release: Release) -> list[str]:
    manifest, present = release.manifest, set(release.paths())
    faults = [f"not in the manifest: {path}" for path in sorted(present) if not manifest.owns(path)]
    for path in dict.fromkeys([*manifest.files, *map(table_path, manifest.tables)]):
        try:
            release.checked(path)
        except DamagedError:
            faults.append(f"{'changed' if path in present else 'missing'}: {path}")
    return sorted(faults)


def _compare(published: Results, again: Results) -> tuple[bool, list[str]]:
    old, new = published.about, again.about
    tables = changed_tables(*comparable_tables(published, again))
    rounded = f"Figures that were rounded beside release {', '.join(old.coarsened)} are checked as roundings."
    lines = [
        *([rounded] if old.coarsened else []),
        "The data are the same."
        if old.data_sha256 == new.data_sha256
        else f"The data differ: their SHA-256 was {old.data_sha256[:12]}, and is now {new.data_sha256[:12]}.",
        *headed_list("Settings that differ (release -> now)", changed_settings(old.study, new.study)),
        *headed_list("Versions that differ (release -> now)", changed_settings(old.versions, new.versions)),
        *headed_list("Numbers that differ (release -> now)", [f"{name}: {how}" for name, how in tables.items()], 100),
        f"The study does not reproduce this release: {len(tables)} of its tables differ."
        if tables
        else f"The study reproduces this release: all {len(published.tables)} tables agree to {TOLERANCE:g}.",
    ]
    return not tables, lines
