"""A step of the build, and how the tables of several are put together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reportgen.methods.contract import Tables
from reportgen.pipeline.scope import WHOLE_STUDY, Scope
from reportgen.pipeline.tasks import Workspace

Task = Callable[[Workspace], Any]


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    key: str
    task: Callable[[Mapping[Step, Any]], Task]
    """Makes the task, from the results of the steps in `after`."""
    after: tuple[Step, ...] = ()
    scope: Scope = WHOLE_STUDY
    check: Callable[[], None] = lambda: None
    """Refuses bad input. Called only if the step is not in the cache, and before any step runs."""
    fits: int = 0
    """How many models it fits."""
    preload: Callable[[], None] = lambda: None
    """Loads the libraries that it needs, so that forks inherit them."""


def joined(results: Mapping[Step, Tables], reader: Scope = WHOLE_STUDY) -> Tables:
    """The steps' tables, stacked by name. Columns say what each part is about, where the reader's scope does not."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for step, tables in results.items():
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.assign(**step.scope.beyond(reader).columns()))
    stacked = {}
    for name, frames in parts.items():
        table = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
        first = [column for column in ("outcome", "model") if column in table]
        stacked[name] = table[[*first, *table.columns.drop(first)]]
    return stacked
