"""Columns that an outcome's formula gives away."""

from __future__ import annotations

from collections.abc import Mapping

from reportgen.study.formulas.ordered import Formula
from reportgen.study.paths import NAME
from reportgen.study.settings import Study

SOURCE = "An outcome is derived from it."
RESULT = "It is a result of each run, not a factor."


def formula_leaks(study: Study, formulas: Mapping[str, Formula]) -> dict[str, str]:
    """Why each is no feature, unless data.features names it."""
    outcomes = study.outcome_columns
    sources = {source for name in outcomes & formulas.keys() for source in formulas[name].sources}
    reasons = dict.fromkeys(sources - _factors(study, formulas, sources), SOURCE)
    for name, formula in formulas.items():
        if formula.sources & outcomes:
            reasons.setdefault(name, "It is derived from an outcome.")
        elif study.factorial and (formula.summaries or "baseline" in formula.functions):
            reasons[name] = RESULT  # it could never be a factor, so leaving it out needs no warning
        # A summary may rest on other rows than the outcome does, as a first value does beside a last.
        elif formula.root.columns and reasons.keys() >= set(formula.root.columns) and not formula.summaries:
            reasons.setdefault(name, "It is derived from the same columns as an outcome.")
    return {name: why for name, why in reasons.items() if name not in outcomes and name not in study.data.features}


def _factors(study: Study, formulas: Mapping[str, Formula], sources: set[str]) -> set[str]:
    """A factor is set before its run, so it is no leak even where an outcome's formula names it."""
    if not study.factorial:
        return set()
    if study.collapses:  # what changes within a run is left out for that
        return sources - formulas.keys()
    calls = (node for formula in formulas.values() for node in formula.root.walk() if node.op == "baseline")
    return {name for node in calls for name in node.args[1].columns} | set(NAME.findall(study.data.path))
