"""How the coefficients of a feature's levels are correlated. With their errors, that gives any other contrast.

A correlation, unlike a covariance, keeps its meaning when the gate rounds it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

from reportgen.methods.contract import Row
from reportgen.privacy.people import Basis

MOST_PAIRED = 30
COVARIANCES = "covariances"
"""In a level's row: its `Effect.covariances`."""


def level_pairs(rows: list[Row]) -> Iterator[Row]:
    """`rows` are those of one fit of one feature."""
    fitted = [row for row in rows if COVARIANCES in row]
    if len(fitted) > MOST_PAIRED:
        return
    known = [(i, row) for i, row in enumerate(fitted) if len(row[COVARIANCES]) == len(fitted)]
    for (i, one), (j, other) in combinations(known, 2):
        if not (variances := one[COVARIANCES][i] * other[COVARIANCES][j]) > 0:
            continue
        first, second = one["basis"], other["basis"]
        basis = Basis(
            outcomes_of=tuple(dict.fromkeys(first.outcomes_of + second.outcomes_of)),
            fitted_on=tuple(dict.fromkeys(first.fitted_on + second.fitted_on)),
        )
        keys = {key: one[key] for key in ("feature", "adjusted", "level")} | {"other": other["level"]}
        yield keys | {"estimate": one[COVARIANCES][j] / math.sqrt(variances), "basis": basis}
