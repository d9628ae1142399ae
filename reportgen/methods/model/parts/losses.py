"""When a model's loss may not be published."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context
from reportgen.outcomes.tally import tally
from reportgen.privacy.cells import safe
from reportgen.privacy.profile import TOO_FEW

SEEN = (
    "Withheld: the model may have been trained on these rows. "
    "Mark its test rows with validation.column, or set held_out = true if it has seen none of them."
)


def loss_withheld(context: Context) -> str | None:
    """Why nothing that rests on the test rows' outcomes may be published, if so."""
    data = context.data
    if not context.fit.held_out:
        return SEEN
    tested = np.zeros(len(data))
    tested[context.fit.tested] = 1
    parts = tally(data.sample, tested)
    return None if all(safe(parts[parts.x == side], context.gate.min_cell) for side in parts.distinct()) else TOO_FEW
