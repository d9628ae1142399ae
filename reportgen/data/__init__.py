"""Files, or a DataFrame, into a Dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from reportgen.dataset import Dataset
    from reportgen.study import Study


def read_dataset(study: Study, frame: pd.DataFrame | None = None) -> Dataset:
    """Read the study's table, or `frame` in its place, and type its columns."""
    from reportgen.data.assemble import load

    return load(study, frame)
