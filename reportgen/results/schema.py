"""How a table declares its columns. Typing, the gate, pages and the manual all read this one declaration."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd

Role = Literal["key", "count", "statistic"]
DTYPES = {"text": "str", "number": "float64", "integer": "Int64", "flag": "boolean"}
USUAL_TYPE: dict[Role, str] = {"key": "text", "count": "integer", "statistic": "number"}


MODEL = "outcome model"
INTERVAL = "estimate ci_low ci_high"


class Column(NamedTuple):
    role: Role
    dtype: str


class UnknownColumnError(AttributeError):
    """A fault in our code, such as a misspelt name."""


@dataclass(frozen=True)
class Schema:
    """Names are separated by spaces. A column of another type than its role's is written as in "x:number".

    Every table ends with `status` and `note`.
    """

    row: str
    """What one row is, for the manual."""
    keys: str
    """They say what a row is about, and stay when its numbers are withheld. Text, unless typed."""
    statistics: str = ""
    counts: str = ""
    """Of people, or of runs."""
    numbered: str = ""
    """The stem of any further keys, such as `factor` for factor_1, factor_2 and so on."""

    @cached_property
    def columns(self) -> dict[str, Column]:
        by_role: list[tuple[Role, str]] = [
            ("key", self.keys),
            ("statistic", self.statistics),
            ("count", self.counts),
            ("key", "status note"),
        ]
        columns = {}
        for role, declared in by_role:
            for name, _, kind in (each.partition(":") for each in declared.split()):
                columns[name] = Column(role, DTYPES[kind or USUAL_TYPE[role]])
        return columns

    def names(self, role: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role == role]

    def declares(self, name: str) -> bool:
        return name in self.columns or bool(self.numbered and re.fullmatch(rf"{self.numbered}_\d+", name))

    def frame(self, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
        return self.conform(pd.DataFrame(list(rows)))

    def conform(self, table: pd.DataFrame) -> pd.DataFrame:
        """With every declared column, in order and of its type. What the table lacks is null."""
        numbered = [name for name in table if name not in self.columns]
        if unknown := [name for name in numbered if not self.declares(name)]:
            raise UnknownColumnError(f"a table of {self.row!r} does not declare the columns {unknown}")
        dtypes = dict.fromkeys(self.names("key")[:-2] + numbered, "str")
        dtypes |= {name: column.dtype for name, column in self.columns.items()}
        return table.reindex(columns=list(dtypes)).astype(dtypes)
