"""Rows into a table whose columns and types do not depend on what it holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

Row = dict[str, Any]
TEXT = {"feature", "other", "level", "group", "reference", "fit", "shape", "metric", "note", "withheld"}
FLAGS = {"adjusted", "fragile", "suggested", "unmeasured", "approximate"}


def tidy(rows: Iterable[Row], columns: str) -> pd.DataFrame:
    """`columns` are separated by spaces. The note and the gate's two columns are added; what a row lacks is null."""
    rows = list(rows)

    def column(name: str) -> Any:
        values = [row.get(name) for row in rows]
        return pd.array(values, dtype="str") if name in TEXT else np.array(values, bool if name in FLAGS else float)

    return pd.DataFrame({name: column(name) for name in (*columns.split(), "note", "withheld", "approximate")})
