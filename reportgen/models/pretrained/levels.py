"""Matching a feature's levels with those that a model was fitted on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Feature
from reportgen.models.pretrained.estimator import KnownLevels
from reportgen.stats.arrays import Array

MOST_UNKNOWN, MOST_RENAMED = 0.5, 0.05
"""The share of rows with levels that a model does not know: in all, and where some of its own levels never occur."""


def plain_text(value: object) -> str:
    """A class or level in a form that ignores case and type: 1, 1.0 and "1" are equal, as are True and "yes"."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)


def spellings(feature: Feature) -> dict[str, tuple[Any, ...]]:
    """A file with labels can be read in two ways."""
    return {"labels": feature.raw_levels, "codes": feature.stored_codes or feature.raw_levels}


def respelt(feature: Feature, known: KnownLevels) -> list[Any]:
    """Each level as the model spells it, and last a missing value."""
    own = {plain_text(level): level for level in known.values} | {level: level for level in known.values}

    def matched(levels: tuple[Any, ...]) -> list[Any]:
        return [own.get(level, own.get(plain_text(level), level)) for level in levels]

    best = max(map(matched, spellings(feature).values()), key=lambda levels: len(set(levels) & set(known.values)))
    return [*best, None if None in own else np.nan]


def unknown_levels(levels: list[Any], codes: Array, known: KnownLevels) -> tuple[list[Any], bool]:
    """The levels in `codes` that the model does not know, and whether they are more than some rare new ones."""
    rows = np.bincount(np.nan_to_num(codes, nan=len(levels) - 1).astype(np.intp), minlength=len(levels))
    stored = {level for level in known.values if not pd.isna(level)}
    unknown = np.array([*(level not in stored for level in levels[:-1]), not known.takes_missing]) & (rows > 0)
    never_seen = stored - {level for level, count in zip(levels, rows, strict=True) if count}
    # A handful of rows, or gaps in a column whose levels all occur, are no sign of another coding.
    suspect = rows[unknown].sum() > max((MOST_RENAMED if never_seen else MOST_UNKNOWN) * len(codes), 4)
    names = ["missing" if k == len(levels) - 1 else levels[k] for k in np.flatnonzero(unknown)]
    return names, bool(suspect and (never_seen or unknown[:-1].any()))
