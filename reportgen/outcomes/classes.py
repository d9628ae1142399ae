"""Classes with no order. Each becomes a yes/no outcome of its own, against the rest."""

from __future__ import annotations

import numpy as np

from reportgen.outcomes import binary
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source

MOST_CLASSES = 20


class Classes(binary.Binary):
    name = "classes"
    read_as = "classes"
    keys = ()

    def read(self, source: Source) -> list[Outcome]:
        column, (codes, texts) = source.spec.column, source.levels()
        if not 1 < len(texts) <= MOST_CLASSES:
            raise source.error(
                f'"{column}" must have 2 to {MOST_CLASSES} classes, and has {len(texts):,}. '
                "Group them into fewer, or replace type with event, the values that count."
            )
        return [
            Outcome(f"{column}: {text}", binary.KIND, np.where(np.isnan(codes), np.nan, codes == code), text, of=column)
            for code, text in enumerate(texts)
        ]


KIND = Classes()
