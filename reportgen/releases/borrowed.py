"""The releases whose equations a study tests."""

from __future__ import annotations

from reportgen.errors import InputError
from reportgen.releases.store.archive import open_release
from reportgen.results.gated import Results
from reportgen.study.settings import Study

TABLES = ("outcomes", "columns", "summary", "equation")


def borrowed_releases(study: Study) -> dict[str, Results]:
    """By the path that the study file gives."""
    releases = {}
    for spec in study.models:
        if spec.release and spec.release not in releases:
            try:
                with open_release(study.folder / spec.release) as release:
                    releases[spec.release] = release.results(TABLES)
            except InputError as error:
                raise InputError(f'Model "{spec.name}": {error}') from None
    return releases
