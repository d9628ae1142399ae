"""What a kind may ask of the table, as it reads its outcome. The data layer answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.section import Value
from reportgen.study.settings import OutcomeSpec


class Source(Protocol):
    @property
    def spec(self) -> OutcomeSpec: ...

    def numbers(self, column: str) -> Array:
        """NaN is missing."""

    def levels(self) -> tuple[Array, list[str]]:
        """The outcome's column as codes, with NaN for missing, and each code's text."""

    def stored_levels(self) -> list[Value]:
        """What the file holds for each of those levels: its code, where a label stands for one."""

    def events(self) -> tuple[Array, str | None]:
        """1 for the event, 0 for any other value and NaN for none; and the event as text."""

    def rows_with(self, key: str, values: Sequence[Value]) -> Array:
        """Where the outcome's column holds one of the values that a key of the study lists."""

    def level_of(self, value: Value) -> int | None:
        """The code, among `levels`, that a value in the study names."""

    def error(self, text: str, rows: Array | None = None) -> InputError:
        """It names the file, and the line of the first of the marked rows."""
