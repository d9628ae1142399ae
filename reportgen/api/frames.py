"""Any library's DataFrame, as pandas'."""

from __future__ import annotations

from typing import Any

import pandas as pd


def as_pandas(table: Any) -> Any:
    """What narwhals does not read is returned as it is."""
    if table is None or isinstance(table, pd.DataFrame | pd.Series | str):
        return table
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(table, pass_through=True, allow_series=True)
    wrapped = wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped
    return wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame | nw.Series) else table
