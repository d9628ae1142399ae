"""A table on its way through the gate: what is decided for each row, and the columns that follow from that."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from reportgen.stats.arrays import Array

NAMES = ("outcome", "model", "feature", "level", "metric", "x", "x_low", "x_high")
"""Columns that say what a row is about, in any table."""
UNCOUNTED = "The count is withheld, since it would reveal very few people by subtraction."
ROUNDED = "Approximate: exact figures would reveal very few people by subtraction."


class Draft:
    def __init__(self, table: pd.DataFrame, counts: tuple[str, ...]) -> None:
        self.table = table.reset_index(drop=True)
        self.notes, self.reasons = objects(table, "note"), objects(table, "withheld")
        self.approximate = objects(table, "approximate").astype(bool)
        self.counts = {name: table[name].to_numpy(float, True, np.nan) for name in ("n", *counts) if name in table}

    def withhold(self, rows: Array, reason: str | Array) -> None:
        """These rows publish no number. A row keeps the first reason that it was given."""
        self.reasons = np.where(rows & pd.isna(self.reasons), reason, self.reasons)

    def hide_counts(self, rows: Array) -> None:
        """These rows keep their estimates."""
        for values in self.counts.values():
            values[rows & ~self.approximate] = np.nan

    def explain_hidden_counts(self) -> None:
        if "n" in self.counts and "estimate" in self.table:
            estimated = self.table["estimate"].notna().to_numpy()
            self._add_note(np.isnan(self.counts["n"]) & estimated & ~self.approximate, UNCOUNTED)

    def published(self, keys: tuple[str, ...]) -> pd.DataFrame:
        """Withheld rows keep only their names and `keys`. Approximate numbers move to columns named `rounded_*`."""
        withheld = pd.notna(self.reasons)
        approximate = self.approximate & ~withheld
        self._add_note(approximate, ROUNDED)
        columns: dict[str, Any] = {
            name: pd.Series(self.counts[name]) if name in self.counts else self.table[name]
            for name in self.table
            if name not in ("note", "withheld", "approximate")
        }
        for name in [name for name in columns if name not in (*NAMES, *keys)]:
            values = columns[name].astype("boolean") if columns[name].dtype == bool else columns[name]
            moved = approximate.any() and values.dtype.kind in "fi"
            if moved:
                columns[f"rounded_{name}"] = _masked(values, ~approximate)
            columns[name] = _masked(values, withheld | approximate if moved else withheld)
        columns |= {name: columns[name].astype("Int64") for name in self.counts}
        return pd.DataFrame(columns | {"note": pd.array(np.where(withheld, self.reasons, self.notes), dtype="str")})

    def _add_note(self, rows: Array, sentence: str) -> None:
        self.notes[rows] = [f"{note} {sentence}" if note else sentence for note in self.notes[rows]]


def objects(table: pd.DataFrame, column: str) -> Array:
    """A copy of the column, with None for null, or all None if the table lacks it."""
    return table[column].to_numpy(object, True, None) if column in table else np.full(len(table), None)


def _masked(values: pd.Series, rows: Array) -> pd.Series:
    if not rows.any():
        return values
    return pd.Series(np.where(rows, np.nan, values.to_numpy())) if values.dtype == float else values.mask(rows)
