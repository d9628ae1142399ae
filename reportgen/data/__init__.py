"""Files, or a DataFrame, into a Dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reportgen.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from reportgen.data.dataset import Dataset
    from reportgen.study.settings import Study


def read_dataset(study: Study, frame: pd.DataFrame | None = None) -> Dataset:
    """Read the study's table, or `frame` in its place, and type its columns."""
    from reportgen.data.assemble import load

    try:
        return load(study, frame)
    except InputError as error:
        if frame is not None:
            raise
        raise InputError(f"{study.source}: {error}") from None
