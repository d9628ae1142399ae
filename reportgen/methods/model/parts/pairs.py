"""Paired differences between models, on the rows that tested both (for the AUC: DeLong et al. 1988)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Row, Tables
from reportgen.methods.model.parts.losses import loss_withheld, on_rows
from reportgen.methods.model.parts.tested import tested_by, variances, widening
from reportgen.models.fit import Fit
from reportgen.outcomes.scoring import Tested
from reportgen.stats.arrays import Array
from reportgen.stats.comparing import p_of

UNDEFINED = "Not defined: too few rows tested both models, or their outcomes do not vary."


class Entrant:
    """A model, with what each of its comparisons would otherwise work out again."""

    def __init__(self, data: Dataset, name: str, fit: Fit) -> None:
        self.name, self.rows, self.tested = name, fit.tested, tested_by(data, fit)
        self.from_training = variances(data, fit)[0]
        self._scored: dict[bytes, tuple[Tested, dict[str, Array]]] = {}

    def on(self, shared: Array) -> tuple[Tested, dict[str, Array]]:
        """For the rows of a mask, in the data's order."""
        if (key := np.packbits(shared).tobytes()) not in self._scored:
            order = np.argsort(self.rows)
            tested = self.tested.take(order[shared[self.rows[order]]])
            self._scored[key] = tested, tested.outcome.kind.scoring.per_row(tested)
        return self._scored[key]


def pairs(context: Context, options: object) -> Tables:
    """Each model minus each later one. A model whose own scores are withheld is compared with none."""
    data = context.data
    fits = {name: fit for name, fit in context.fits.items() if not loss_withheld(replace(context, fitted=fit))}
    entrants = [Entrant(data, name, fit) for name, fit in fits.items()]
    rows = [row for one, other in combinations(entrants, 2) for row in _compared(data, one, other)]
    return {"performance_pairs": pd.DataFrame(rows)} if rows else {}


def _compared(data: Dataset, one: Entrant, other: Entrant) -> Iterator[Row]:
    shared = data.mask(one.rows) & data.mask(other.rows)
    if shared.sum() < 2:
        return
    (tested, own), (rival, theirs) = one.on(shared), other.on(shared)
    # Two models may differ by little more than the noise of their training, so it is weighed against their difference.
    wider = widening(one.from_training + other.from_training, float(np.var(tested.explained - rival.explained)))
    about = {"model": one.name, "other": other.name, "n": data.people(shared), "basis": on_rows(shared)}
    for metric in own:
        difference = own[metric] - theirs[metric]
        known = ~np.isnan(difference)
        if known.sum() < 2:
            yield about | {"metric": metric, "note": UNDEFINED}
            continue
        estimate, (margin, df) = float(difference[known].mean()), tested.margin(metric, difference, known)
        margin *= wider
        interval = {"estimate": estimate, "ci_low": estimate - margin, "ci_high": estimate + margin}
        yield about | interval | {"metric": metric, "p_value": p_of(estimate, margin, df)}
