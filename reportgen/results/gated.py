"""All that is known of a study after the gate. Pages, diffs, pools and exports read this alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict

from reportgen.errors import InputError, suggest
from reportgen.results.doubts import Doubt


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class MethodRecord(Record):
    """A method that ran."""

    name: str
    title: str
    paragraph: str
    citation: str
    options: dict[str, Any] = {}
    tables: dict[str, str] = {}
    """Each of its tables' shape."""


class LeftOut(Record):
    """A method that the study asked for, and that cannot take its data."""

    name: str
    title: str
    outcome: str | None
    reason: str


class Caution(Record):
    """Something about the data that changes how to read the whole report."""

    headline: str
    detail: str
    drifting: list[tuple[str, str]] = []
    """Pairs of an outcome and a feature that only drift together."""


class About(Record):
    """What a release's manifest says of the study."""

    name: str
    kind: Literal["observational", "factorial", "pooled"]
    study: dict[str, Any]
    """The study file's settings, without folders or filters on the id."""
    min_cell: int
    date: str
    data_sha256: str = ""
    data_format: str = ""
    versions: dict[str, str] = {}
    methods: list[MethodRecord] = []
    left_out: list[LeftOut] = []
    notices: list[str] = []
    """What the author was told about the data, where it is safe to publish."""
    cautions: list[Caution] = []
    doubts: dict[str, Doubt] = {}
    """Those of the notices that the overview repeats."""
    coarsened: list[str] = []
    """The named releases beside which figures were rounded, because few people differ."""
    release: str = "latest"

    @property
    def unprotected(self) -> bool:
        """Whether its figures may reveal single people. A simulation's runs need no protection."""
        return self.min_cell == 1 and self.kind != "factorial"


@dataclass(frozen=True, repr=False)
class Results:
    """Beside the methods' tables, four describe the study itself.

    outcomes: outcome, label, unit, kind (binary or continuous), event, n, rows, events, estimate (risk or mean).
    columns: feature (the column's name), role, kind (number, binary or category), read_as, label, unit, whole, note.
    rows: step, n, note: rows read, and dropped for each reason.
    models: outcome, model, kind, settings, validation, held_out, scale, note.
    """

    about: About
    tables: dict[str, pd.DataFrame]
    files: dict[str, bytes] = field(default_factory=dict)
    """The author's Markdown and images, by their path in a release's `content/` folder."""
    timings: list[dict[str, Any]] = field(default_factory=list)
    """For each task: step (a method's name, or "fit"), outcome, model, seconds, cached."""
    templates: Path | None = None
    """The author's own templates. Never stored, so that opening a release runs no one else's."""
    private_notices: tuple[str, ...] = ()
    """For the author alone: the notices in full, even those that rest on few people. Never stored."""

    def table(self, name: str) -> pd.DataFrame:
        """A copy of one tidy table."""
        if name not in self.tables:
            raise InputError(f'These results have no table "{name}". {suggest(name, self.tables)}')
        return self.tables[name].copy()

    def __repr__(self) -> str:
        return f"<Results of {self.about.name!r}: {', '.join(self.tables)}>"
