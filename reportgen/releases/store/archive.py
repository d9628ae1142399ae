"""Opening a release, as a folder or a zip. It may come from anyone, so all of it is checked and none of it is run."""

from __future__ import annotations

import hashlib
import stat
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ConfigDict, Field, ValidationError

from reportgen.errors import InputError
from reportgen.outcomes import KINDS
from reportgen.releases.store.manifest import CONTENT, MANIFEST, RUN, DamagedError, Manifest, parse_manifest, table_path
from reportgen.releases.store.migration import ROUNDED, current
from reportgen.releases.store.names import LATEST, stays_inside
from reportgen.releases.store.swap import entries, recover
from reportgen.results.gated import Record, Results
from reportgen.results.schema import Schema
from reportgen.results.tables import SHARED, schema_of

MOST_JSON_BYTES = 64 * 2**20
MOST_FILE_BYTES = 2 * 2**30
MOST_ZIP_BYTES = 8 * 2**30
MOST_CONTENT_BYTES = 2**29
MOST_CELLS = 500_000_000
# Files that desktops leave in any folder that someone has looked at.
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_UNREADABLE = (OSError, EOFError, RuntimeError, UnicodeError, zipfile.BadZipFile, zlib.error)


class Timing(Record):
    model_config = ConfigDict(extra="allow")

    step: str
    outcome: str | None = None
    model: str | None = None
    seconds: float | None = Field(ge=0, allow_inf_nan=False)
    cached: bool = False


class Run(Record):
    timings: list[Timing]


class Release:
    """A release in a folder."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def paths(self) -> list[str]:
        """Every file that is there, whether or not the manifest lists it."""
        return [path for path in entries(self.path) if not path.endswith("/") and not _litter(path)]

    def read(self, path: str, most: int = MOST_FILE_BYTES) -> bytes:
        try:
            size = self._size(path)
            if size > most:
                raise DamagedError(self.path, f"{path} has {size:,} bytes, and the limit is {most:,}")
            return self._bytes(path, size)
        except (FileNotFoundError, KeyError):
            raise DamagedError(self.path, f"{path} is missing") from None
        except _UNREADABLE as error:
            raise DamagedError(self.path, f"{path} cannot be read ({error})") from None

    def _size(self, path: str) -> int:
        status = (self.path / path).lstat()
        if not stat.S_ISREG(status.st_mode) or any((self.path / up).is_symlink() for up in Path(path).parents[:-1]):
            raise DamagedError(self.path, f"{path} is a link or a folder, not a file")
        return status.st_size

    def _bytes(self, path: str, size: int) -> bytes:
        return (self.path / path).read_bytes()

    @cached_property
    def manifest(self) -> Manifest:
        return parse_manifest(self.read(MANIFEST, MOST_JSON_BYTES), self.path)

    @property
    def readable(self) -> bool:
        with suppress(InputError):
            return bool(self.manifest)
        return False

    def checked(self, path: str, most: int = MOST_FILE_BYTES) -> bytes:
        """A file's content, which is as the manifest says."""
        content = self.read(path, most)
        if hashlib.sha256(content).hexdigest() != self.manifest.files.get(path):
            raise DamagedError(self.path, f"{path} does not match its checksum")
        return content

    def table(self, name: str) -> pd.DataFrame:
        path = table_path(name)
        content, schema = self.checked(path), schema_of(name, self.manifest.kind)
        try:
            file = pq.ParquetFile(pa.BufferReader(content))
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            cells = file.metadata.num_rows * file.metadata.num_columns
            if cells > MOST_CELLS or sum(group.total_byte_size for group in groups) > MOST_ZIP_BYTES:
                raise ValueError("it is too large")
            if odd := [column.name for column in file.schema_arrow if not _plausible(column, schema)]:
                raise ValueError(f"its column {odd[0]!r} has the wrong type")
            if schema and (subject := schema.names("key")[0]) not in file.schema_arrow.names:
                raise ValueError(f"it has no column {subject!r}")
            return current(file.read().to_pandas().reset_index(drop=True), schema)
        except (pa.ArrowException, OSError, ValueError, TypeError, LookupError) as error:
            raise DamagedError(self.path, f"{path} is not a table of results ({error})") from None

    def timings(self) -> list[dict[str, Any]]:
        """run.json is outside the checksums, and nothing but the methods' cost rests on it."""
        try:
            run = Run.model_validate_json(self.read(RUN, MOST_JSON_BYTES))
        except (DamagedError, ValidationError):
            return []
        return [timing.model_dump(exclude_unset=True) for timing in run.timings]

    def results(self, only: Collection[str] | None = None) -> Results:
        """Everything, or `only` some tables and none of the author's files."""
        manifest = self.manifest
        tables = {name: self.table(name) for name in manifest.tables if only is None or name in only}
        if fault := _inconsistency(tables):
            raise DamagedError(self.path, fault)
        if "outcomes" in tables and (unknown := set(tables["outcomes"]["kind"]) - set(KINDS)):
            raise InputError(f"{self.path} has an outcome of the unknown kind {min(unknown)!r}. Upgrade reportgen.")
        content = [path for path in manifest.files if path.startswith(CONTENT) and only is None]
        files, room = {}, MOST_CONTENT_BYTES
        for path in content:
            files[path.removeprefix(CONTENT)] = text = self.checked(path, room)
            room -= len(text)
        return Results(manifest.about, tables, files, self.timings())


class ZippedRelease(Release):
    """A release in a zip, at any depth. Nothing is ever unpacked to disk."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        super().__init__(path)
        self.archive = archive
        files: dict[str, zipfile.ZipInfo] = {}
        for entry in archive.infolist():
            # Windows PowerShell writes zips with backslashes.
            name = entry.filename.replace("\\", "/").removeprefix("./")
            if name and not stays_inside(name.removesuffix("/")):
                raise DamagedError(path, f"the entry {name!r} would leave its folder")
            if stat.S_ISLNK(entry.external_attr >> 16) or name in files:
                raise DamagedError(path, f"the entry {name!r} is a link, or is there twice")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
                raise InputError(f"{path} is packed in an unusual way. Make the zip with `reportgen export`.")
            if name and not name.endswith("/") and not _litter(name):
                files[name] = entry
        if sum(entry.file_size for entry in files.values()) > MOST_ZIP_BYTES:
            raise DamagedError(path, f"it unpacks to more than {MOST_ZIP_BYTES // 2**30} GB")
        roots = [name.removesuffix(MANIFEST) for name in files if name.rpartition("/")[2] == MANIFEST]
        if len(roots) != 1:
            raise InputError(f"{path} holds {len(roots)} releases, not one. Make the zip with `reportgen export`.")
        self.entries = {name.removeprefix(roots[0]): files[name] for name in files if name.startswith(roots[0])}

    def paths(self) -> list[str]:
        return sorted(self.entries)

    def _size(self, path: str) -> int:
        return self.entries[path].file_size

    def _bytes(self, path: str, size: int) -> bytes:
        with self.archive.open(self.entries[path]) as file:
            return file.read(size)


def _plausible(column: pa.Field, schema: Schema | None) -> bool:
    declared = (SHARED.columns | (schema.columns if schema else {})).get(column.name.removeprefix(ROUNDED))
    if declared and declared.dtype in ("float64", "Int64"):
        return pa.types.is_floating(column.type) or pa.types.is_integer(column.type) or pa.types.is_null(column.type)
    return not pa.types.is_nested(column.type)


def _inconsistency(tables: dict[str, pd.DataFrame]) -> str | None:
    """Pages rely on the study's outcomes and columns being named, and on every table being about those outcomes."""
    for name, keys in (("outcomes", ["outcome", "kind"]), ("columns", ["feature", "role"])):
        if name in tables and (tables[name].empty or tables[name][keys].isna().any(axis=None)):
            return f"{table_path(name)} does not name the study's {name}"
    for name, table in tables.items():
        about = set(table["outcome"].dropna().unique()) if "outcome" in table and "outcomes" in tables else set()
        if about and (unknown := about - set(tables["outcomes"]["outcome"])):
            return f"{table_path(name)} is about {min(unknown)!r}, which is not among the study's outcomes"
    return None


def _litter(path: str) -> bool:
    return path.rpartition("/")[2] in LITTER or path.startswith("__MACOSX/")


@contextmanager
def open_release(given: str | Path) -> Iterator[Release]:
    path = Path(given).expanduser()
    if path.name in (MANIFEST, "index.html"):
        path = path.parent
    if not path.exists():
        recover(path.absolute().parent.parent)
    if path.is_file():
        try:
            archive = zipfile.ZipFile(path)
        except _UNREADABLE:
            raise InputError(f"{path} is not a release, or is damaged. Give a release's folder or its zip.") from None
        with archive:
            yield ZippedRelease(path, archive)
    elif (path / MANIFEST).exists():
        yield Release(path)
    elif len(inside := [*path.glob(f"[!.]*/{MANIFEST}"), *path.glob(f"[!.]*/*/{MANIFEST}")]) == 1:
        yield Release(inside[0].parent)
    else:
        cause = f"is not a release: it has no {MANIFEST}" if path.exists() else "does not exist"
        example = min(inside).parent if inside else Path("site", "my-study", LATEST)
        raise InputError(f"{path} {cause}. Give a release's folder, such as {example}, or its zip.")


def read_results(path: str | Path) -> Results:
    with open_release(path) as release:
        return release.results()
