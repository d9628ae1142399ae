"""When a model's loss may not be published."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context
from reportgen.privacy.cells import safe
from reportgen.privacy.profile import TOO_FEW
from reportgen.stats.tally import tally

SEEN = (
    "Withheld: the model may have been trained on these rows. "
    "Mark its test rows with validation.column, or set held_out = true if it has seen none of them."
)


def loss_withheld(context: Context) -> str | None:
    """Why nothing that rests on the test rows' outcomes may be published, if so."""
    data, outcome = context.data, context.data.outcome
    if not context.fit.held_out:
        return SEEN
    tested = np.zeros(len(data))
    tested[context.fit.tested] = 1
    parts = tally(tested, outcome.values, outcome.binary, data.person)
    return None if all(safe(parts[parts.x == side], context.gate.min_cell) for side in set(parts.x)) else TOO_FEW
