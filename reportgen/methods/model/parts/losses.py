"""When a model's loss may not be published."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context
from reportgen.privacy.people import Basis, People, among
from reportgen.privacy.profile import TOO_FEW
from reportgen.stats.arrays import Array

TEST_ROWS = "test rows"
SEEN = (
    "Withheld: the model may have been trained on these rows. "
    "Mark its test rows with validation.column, or set held_out = true if it has seen none of them."
)


def loss_withheld(context: Context) -> str | None:
    """Why nothing that rests on the test rows' outcomes may be published, if so."""
    data = context.data
    if not context.fit.held_out:
        return SEEN
    sides = [context.fit.tested]
    if context.fit.column is None:  # the few who lack a score are no reason to give none: the gate rounds for them
        sides.append(np.delete(np.arange(len(data)), context.fit.tested))
    return TOO_FEW if any(len(rows) and context.gate.is_small(rows) for rows in sides) else None


def on_tested(context: Context, counts: tuple[str, ...] = ("n",)) -> Basis:
    """The basis of a row that tells the outcomes of all the test rows."""
    return on_rows(context.data.mask(context.fit.tested), counts)


def on_rows(rows: Array, counts: tuple[str, ...] = ("n",)) -> Basis:
    people = among(TEST_ROWS, rows)
    return Basis(dict.fromkeys(counts, people), outcomes_of=(people,))


def tested_people(context: Context) -> People:
    return among(TEST_ROWS, context.data.mask(context.fit.tested))
