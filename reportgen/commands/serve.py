"""`serve`: build, serve, and build again whenever something that a study reads has changed."""

from __future__ import annotations

import sys
import tempfile
import threading
import traceback
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import watchfiles

from reportgen.api.analyze import analyze
from reportgen.commands.server import PreviewServer, listening
from reportgen.errors import InputError
from reportgen.pipeline.authored import IMAGE_TYPES
from reportgen.releases.store.publish import check_target, publish_all
from reportgen.study.file import load_study, study_path
from reportgen.study.paths import wildcards


@dataclass(frozen=True)
class Inputs:
    """What one study reads."""

    study: Path
    named: tuple[Path, ...]
    """Files, globs of files, and the folder of templates."""

    @property
    def folders(self) -> set[Path]:
        return {next(up for up in path.parents if up.is_dir()) for path in (self.study, *self.named)}

    def include(self, changed: Path) -> bool:
        # Markdown can show any image in the study's folder.
        image = changed.suffix.lower() in IMAGE_TYPES and changed.is_relative_to(self.study.parent)
        named = any(changed.is_relative_to(path) or fnmatch(str(changed), str(path)) for path in self.named)
        return changed == self.study or image or named


def inputs_of(path: Path) -> Inputs:
    study = load_study(path)
    long, site = study.data.long, study.site
    names = [study.data.path, wildcards(study.data.path), study.data.dictionary]
    names += [*study.narrative, *site.pages, site.templates, *(model.file for model in study.models)]
    names += [long.path, long.names] if long else []
    return Inputs(study_path(path).resolve(), tuple((study.folder / name).resolve() for name in names if name))


def preview(studies: list[Path], port: int | None, out: Path | None, trust_pickle: bool) -> None:
    """Runs until Ctrl-C."""
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="reportgen-") as temporary,
        listening(out or Path(temporary), port) as server,
    ):
        watched = {path: inputs_of(path) for path in studies}
        changes = _changes(watched)
        next(changes)  # watching starts now, so that an edit during the first build is not lost
        _build(studies, server, trust_pickle)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            print(f"Serving at {server.url} and watching for changes. Ctrl-C stops.", flush=True)
            _rebuild_on(changes, watched, server, trust_pickle)
        finally:
            server.shutdown()


def _rebuild_on(changes: Iterator[set[Path]], watched: dict[Path, Inputs], server: PreviewServer, trust: bool) -> None:
    stale: set[Path] = set()
    for changed in changes:
        if not (edited := {path for path, inputs in watched.items() if any(map(inputs.include, changed))}):
            continue
        stale |= edited
        try:
            watched.update({path: inputs_of(path) for path in stale})
            _build(sorted(stale), server, trust)
        except Exception as error:  # no edit may stop the preview
            message = f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc()
            server.state = server.state | {"error": message}
            print(message, file=sys.stderr, flush=True)
        else:
            stale.clear()
            print("Rebuilt.", flush=True)


def _build(paths: list[Path], server: PreviewServer, trust_pickle: bool) -> None:
    names = [load_study(path).name for path in paths]
    for name in names:
        check_target(server.site, name)
    print(f"Building {', '.join(names)}...", flush=True)
    publish_all([analyze(path, trust_pickle=trust_pickle) for path in paths], server.site)
    server.state = {"build": uuid.uuid4().hex, "error": None}


def _changes(watched: dict[Path, Inputs]) -> Iterator[set[Path]]:
    """Changed files, or none after a quiet moment. Follows a study that comes to read from another folder."""

    def folders() -> set[Path]:
        return {folder for inputs in watched.values() for folder in inputs.folders}

    while True:
        current = folders()
        batches = watchfiles.watch(
            *current,
            watch_filter=None,
            step=100,
            rust_timeout=300,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for batch in batches:
            yield {Path(path) for _, path in batch}
            if folders() != current:
                break
