"""What differs between two sets of results, in their settings and in their tables."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.results.gated import Results

TOLERANCE = 1e-6
# Wording is not a result: it changes with the author's labels and with reportgen's version.
WORDING = ("label", "unit", "note", "read_as", "whole", "settings", "validation")
KEYS = ("outcome", "model", "site", "feature", "level", "metric")


@dataclass(frozen=True)
class Setting:
    key: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.key}: {self.old} -> {self.new}"


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Setting]:
    before, after = dict(_flat(old)), dict(_flat(new))
    return [
        Setting(key, before.get(key, "not set"), after.get(key, "not set"))
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        for i, inner in enumerate(value, 1):
            yield from _flat(inner, f"{key}[{inner.get('name') or i}]")
    else:
        yield key, json.dumps(value, ensure_ascii=False)


def comparable_tables(old: Results, new: Results) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Their tables, without any table or column that just one version of reportgen has. That is no change."""
    if old.about.versions.get("reportgen") == new.about.versions.get("reportgen"):
        return old.tables, new.tables
    same_methods = {each.name for each in old.about.methods} & {each.name for each in new.about.methods}
    of_new_methods = {table for each in new.about.methods if each.name not in same_methods for table in each.tables}
    before, now = {}, {name: table for name, table in new.tables.items() if name in of_new_methods}
    for name, table in old.tables.items():
        before[name] = table
        if (other := new.tables.get(name)) is not None:
            shared = [column for column in table if column in other and (table.empty or table[column].notna().any())]
            before[name], now[name] = table[shared], other[shared]
    return before, now


def changed_tables(old: Mapping[str, pd.DataFrame], new: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """For each table whose numbers differ by more than the tolerance, a sentence that says how."""
    changes = {}
    for name in {**old, **new}:
        if name not in old or name not in new:
            changes[name] = "no longer computed" if name in old else "newly computed"
        elif how := _table_change(old[name], new[name]):
            changes[name] = how
    return changes


def _table_change(old: pd.DataFrame, new: pd.DataFrame) -> str | None:
    if len(old) != len(new):
        return f"{len(old):,} rows became {len(new):,}"
    keys = [key for key in KEYS if key in old and key in new]
    columns = [column for column in old.columns.union(new.columns, sort=False) if column not in WORDING]
    old, new = (
        table.reindex(columns=columns).sort_values(keys, kind="stable", ignore_index=True) for table in (old, new)
    )
    differs = pd.DataFrame({column: ~same(old[column], new[column]) for column in columns})
    changed = [column for column in columns if differs[column].any()]
    if not changed:
        return None
    column = "estimate" if "estimate" in changed else changed[0]
    row = int(differs[column].to_numpy().argmax())
    where = ", ".join(str(old.at[row, key]) for key in keys if pd.notna(old.at[row, key])) or f"row {row + 1}"
    example = f"{column} of {where}: {_shown(old.at[row, column])} -> {_shown(new.at[row, column])}"
    return f"{differs.any(axis=1).sum():,} of {len(old):,} rows differ, such as {example}"


def same(old: pd.Series, new: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(old) and pd.api.types.is_numeric_dtype(new):
        before, after = (values.to_numpy(dtype=float, na_value=np.nan) for values in (old, new))
        if old.dtype.kind in "iub" and new.dtype.kind in "iub":
            return np.isclose(before, after, rtol=0, atol=0, equal_nan=True)
        # Rounding noise about zero is judged against the column's usual size, or against 1 if that is larger.
        sizes = np.abs(before[np.isfinite(before) & (before != 0)])
        floor = max(TOLERANCE * min(float(np.median(sizes)), 1), 1e-12) if len(sizes) else 1e-12
        return np.isclose(before, after, rtol=TOLERANCE, atol=floor, equal_nan=True)
    return ((old.astype("str") == new.astype("str")) | (old.isna() & new.isna())).to_numpy()


def _shown(value: Any) -> str:
    return "no value" if pd.isna(value) else f"{value:.8g}" if isinstance(value, float) else str(value)


def headed_list(heading: str, items: list[Any], most: int = 20) -> list[str]:
    rest = [f"  and {len(items) - most:,} more"] if len(items) > most else []
    return [f"{heading}:", *(f"  {str(item)[:300]}" for item in items[:most]), *rest] if items else []
