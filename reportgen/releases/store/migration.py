"""A stored table as this version declares it, whichever version wrote it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.results.schema import Schema

ROUNDED = "rounded_"


def current(table: pd.DataFrame, schema: Schema | None) -> pd.DataFrame:
    """Columns that were declared later are null. Those that are no longer declared stay, at the end."""
    if "status" not in table:
        table = _from_format_1(table)
    if schema is None:
        return table
    undeclared = [name for name in table if not schema.declares(name)]
    return schema.conform(table.drop(columns=undeclared)).join(table[undeclared])


def _from_format_1(table: pd.DataFrame) -> pd.DataFrame:
    """It kept rounded numbers in columns of their own, and marked a withheld row only by the first word of its note."""
    beside = {name.removeprefix(ROUNDED): table[name] for name in table if name.startswith(ROUNDED)}
    rounded = pd.DataFrame(beside, index=table.index).notna().any(axis=1)
    notes = table.get("note", pd.Series(index=table.index)).astype("str")
    status = np.select([notes.str.startswith("Withheld"), rounded], ["withheld", "rounded"], "exact")
    merged = {name: values.astype(float).fillna(table[name].astype(float)) for name, values in beside.items()}
    return table.drop(columns=[ROUNDED + name for name in beside]).assign(**merged, status=status)
