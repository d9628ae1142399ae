"""Cells grouped by a factor: by its levels, or in bins where it has too many."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reportgen.methods.factorial.numerics.design import Design
from reportgen.methods.factorial.numerics.grid import MOST_PAIRED
from reportgen.methods.factorial.numerics.layout import sampled
from reportgen.methods.factorial.numerics.levels import BLANK, typed
from reportgen.stats.arrays import Array

BINS = 10


@dataclass(frozen=True)
class LevelGroups:
    code: Array
    """For each cell."""
    level: Array
    """For each group, the position of its level, or of its middle one."""
    texts: list[str]
    binned: bool = False

    def __len__(self) -> int:
        return len(self.level)


def groups_of(design: Design, j: int, most: int) -> LevelGroups:
    factor, codes = design.factors[j], design.codes[j]
    if not factor.feature.numeric or (len(factor) <= most and not sampled(design, j)):
        return LevelGroups(codes, np.arange(len(factor)), factor.texts.tolist())
    cells, blank = np.bincount(codes), np.isnan(factor.values)
    bins = int(np.clip(len(design) // 4, 2, BINS))
    place = np.where(blank, bins, (np.cumsum(cells) - cells) * bins // cells[~blank].sum())
    _, first, group, size = np.unique(place, return_index=True, return_inverse=True, return_counts=True)
    middle = first + size // 2
    values = factor.values[middle]
    digits = next(d for d in range(3, 18) if len({f"{value:.{d}g}" for value in values}) == len(values))
    texts = [BLANK if np.isnan(value) else f"about {typed(float(f'{value:.{digits}g}'))}" for value in values]
    return LevelGroups(group.astype(np.uint8)[codes], middle, texts, True)


def held_columns(design: Design, cells: Array, moving: tuple[int, ...] = ()) -> dict[str, object]:
    """The levels of these cells, as columns `factor_1` and so on. A factor's own name could be anything."""
    return {
        f"factor_{j + 1}": factor.text_column(np.full(len(cells), -1) if j in moving else design.codes[j][cells])
        for j, factor in enumerate(design.factors[:MOST_PAIRED])
    }
