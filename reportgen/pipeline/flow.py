"""The account of how the study came to its rows."""

from __future__ import annotations

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.cohort import total_of
from reportgen.results.stages import ANALYSED, COMBINED, READ


def rows_table(data: Dataset, min_cell: int) -> pd.DataFrame:
    reading = data.reading
    dropped = [{"step": reason, "n": count} for reason, count in reading.dropped if count]
    total = total_of([count for _, count in reading.dropped if count], min_cell)
    start = [{"step": READ, "n": reading.rows_read} | total]
    if reading.ids_read:
        start.append({"step": COMBINED, "n": reading.ids_read} | total)
    return pd.DataFrame([*start, *dropped, {"step": ANALYSED, "n": len(data)}])
