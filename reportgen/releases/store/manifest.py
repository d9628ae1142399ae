"""manifest.json: what a release is, and the checksum of each of its files."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator

from reportgen.errors import InputError, printable
from reportgen.releases.store.names import name_fault, stays_inside
from reportgen.results.gated import About, Record

FORMAT = 2
GENERATOR = "reportgen"
MANIFEST = "manifest.json"
RUN = "run.json"
CONTENT = "content/"


def table_path(name: str, suffix: str = "parquet") -> str:
    return f"results/{name}.{suffix}"


class Wording(Record):
    """The part of a study's settings that a catalogue or a pooled study reads, whoever made the release."""

    title: str | None = None
    summary: str | None = None
    authors: list[str] = Field(default_factory=list)
    outcomes: list[dict[str, Any]] = Field(default_factory=list)
    features: dict[str, dict[str, Any]] = Field(default_factory=dict)
    data: dict[str, Any] = Field(default_factory=dict)
    site: dict[str, Any] = Field(default_factory=dict)


class Manifest(About):
    tables: list[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$")]]
    files: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]
    """The SHA-256 of every file but the manifest and run.json."""

    @field_validator("files")
    @classmethod
    def _inside(cls, files: dict[str, str]) -> dict[str, str]:
        if outside := [path for path in files if not stays_inside(path)]:
            raise ValueError(f"{outside[0]!r} would leave the release's folder")
        return files

    @field_validator("study")
    @classmethod
    def _worded(cls, study: dict[str, Any]) -> dict[str, Any]:
        Wording.model_validate(study)
        return study

    @field_validator("name", "release")
    @classmethod
    def _one_folder(cls, name: str) -> str:
        if fault := name_fault(name):
            raise ValueError(f"{name!r} cannot name a folder: {fault}")
        return name

    def unlisted_tables(self) -> list[str]:
        """Those that every release has, or whose file this one has, and that it does not list."""
        stored = [match[1] for path in self.files if (match := re.fullmatch(r"results/(\w+)\.parquet", path))]
        return [name for name in dict.fromkeys(["outcomes", "columns", *stored]) if name not in self.tables]

    @property
    def about(self) -> About:
        return About(**{key: getattr(self, key) for key in About.model_fields})

    def owns(self, path: str) -> bool:
        return path in self.files or path in (MANIFEST, RUN)


def to_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def manifest_bytes(about: About, tables: list[str], files: dict[str, str]) -> bytes:
    manifest = Manifest(**dict(about), tables=tables, files=dict(sorted(files.items())))
    return to_json({"generator": GENERATOR, "format": FORMAT, **manifest.model_dump(mode="json")})


class DamagedError(InputError):
    def __init__(self, source: object, cause: str) -> None:
        fix = "Restore it from a copy, ask for it again, or move it away."
        super().__init__(printable([f"The release {source} is damaged: {cause}. {fix}"]))


def parse_manifest(content: bytes, source: object) -> Manifest:
    try:
        given = json.loads(content)
    except (ValueError, RecursionError):
        raise DamagedError(source, f"{MANIFEST} is not valid JSON") from None
    if not isinstance(given, dict) or given.get("generator") != GENERATOR:
        raise InputError(f"{source} is not a release: reportgen did not write its {MANIFEST}. Give a release's folder.")
    version = given.get("format")
    if type(version) is not int or version < 1:
        raise DamagedError(source, f"{MANIFEST} has no format version")
    if version > FORMAT:
        raise InputError(
            f"The release {source} has format {version}, which is newer than this reportgen reads (up to {FORMAT}). "
            "Upgrade reportgen."
        )
    try:
        manifest = Manifest.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise DamagedError(source, f"{MANIFEST}, {key!r}: {problem['msg'].removeprefix('Value error, ')}") from None
    if unlisted := manifest.unlisted_tables():
        raise DamagedError(source, f"{MANIFEST} does not list the table {unlisted[0]!r}")
    return manifest
