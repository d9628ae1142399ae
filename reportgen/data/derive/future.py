"""Features that are summarised over visits after follow-up began, and so know the future."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from reportgen.data.dataset import Notice
from reportgen.errors import quoted
from reportgen.outcomes.outcome import Outcome
from reportgen.study.formulas.language import SUMMARIES, Node
from reportgen.study.formulas.ordered import Formula, parse_formulas
from reportgen.study.settings import Study

EARLY_EVENTS = 0.05
"""A window of visits is a baseline if it closes before more than this share of the events."""


def future_notices(study: Study, features: Iterable[str], outcomes: Iterable[Outcome]) -> list[Notice]:
    events = [each.time[each.values == 1] for each in outcomes if each.horizon is not None and each.time is not None]
    if not any(map(len, events)) or not study.derive or study.factorial:
        return []
    early = min(float(np.quantile(times, EARLY_EVENTS)) for times in events if len(times))
    formulas = parse_formulas(study.derive)
    ends = study.outcome_columns
    names = [name for name in features if name in formulas and _looks_ahead(formulas[name], early, ends, study)]
    if not names:
        return []
    text = (
        "A summary over all visits takes in those after follow-up began, and people who are followed for longer have "
        "more of them. Its hazard ratio can be far off, and it flatters the models. Use first(...), or give the "
        "summary a condition on the time, such as day <= 0, or with dates, days(enrolled, seen) <= 0."
    )
    verb = "is" if len(names) == 1 else "are each"
    return [Notice(text, headline=f"{quoted(names, 4)} {verb} summarised over visits, and may know the future.")]


def _looks_ahead(formula: Formula, early: float, ends: set[str], study: Study) -> bool:
    def is_late(summary: Node) -> bool:
        if len(summary.args) < 2:
            return summary.op != "first"
        return not _closes_early(summary.args[1], formula.earlier, early, ends, study.data.series)

    own = (node for node in formula.root.walk() if node.op in SUMMARIES)
    return any(map(is_late, own)) or any(_looks_ahead(each, early, ends, study) for each in formula.earlier.values())


def _closes_early(test: Node, earlier: Mapping[str, Formula], early: float, ends: set[str], series: str | None) -> bool:
    """Whether a condition keeps to visits up to an early time, or up to a column that is not the end of follow-up."""
    if test.op in ("and", "or"):
        parts = (_closes_early(part, earlier, early, ends, series) for part in test.args)
        return any(parts) if test.op == "and" else all(parts)
    if test.op == "column" and test.value in earlier:
        formula = earlier[str(test.value)]
        return _closes_early(formula.root, formula.earlier, early, ends, series)
    if test.op not in ("<", "<=", "==", ">", ">="):
        return False
    time, limit = test.args[::-1] if test.op.startswith(">") else test.args
    if series is not None and series not in time.columns and not earlier.keys() & set(time.columns):
        return False
    if limit.op == "number":
        return float(limit.value or 0) <= max(early, 0)
    return not any(node.op in SUMMARIES - {"first", "min"} for node in limit.walk()) and not ends & set(limit.columns)
