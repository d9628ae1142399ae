"""Columns that are never filled in on a row that has the outcome, as in an export with a row for each event."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from reportgen.data.columns.features import Verdict, left_out
from reportgen.data.dataset import Notice
from reportgen.data.readers.table import RawTable, blank
from reportgen.errors import quoted
from reportgen.outcomes.outcome import Outcome, has_any

REASON = "It is on other rows than the outcome. With collapse = true under [data], it would be a feature."


def on_other_rows(table: RawTable, outcomes: Sequence[Outcome], settled: Collection[str]) -> dict[str, Verdict]:
    with_outcome = has_any(outcomes)
    if with_outcome.all():
        return {}
    unsettled = [name for name in table.columns if name not in settled and not name.startswith("redcap_")]
    filled = ((name, ~blank(table.columns[name].values)) for name in unsettled)
    names = [name for name, rows in filled if rows.any() and (rows & with_outcome).sum() * 20 < rows.sum()]
    text = (
        f"These are recorded on other rows of each person than the outcome, and so are left out: {quoted(names, 8)}. "
        "To bring each person's rows together, set collapse = true under [data]."
    )
    notice = Notice(text, headline="Some columns could not be studied.")
    return {name: left_out(name, "not read", REASON, notice) for name in names}
