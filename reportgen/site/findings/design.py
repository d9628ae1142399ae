"""The design tables as sentences. Reads tables alone, so that a release can be drawn again without its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import pandas as pd

from reportgen.results.report import Row
from reportgen.site.findings.finding import Finding
from reportgen.site.formats import count, counted, listed, sentences
from reportgen.site.wording import marked

Tables = Mapping[str, pd.DataFrame]
Label = Callable[[str], str]


def _quoted(name: str) -> str:
    return f'"{name}"'


def level_sentences(tables: Tables) -> list[str]:
    texts = tables["design_levels"].groupby("feature", sort=False)["text"].agg(list)
    return [
        f"{_quoted(row.feature)} has {counted(row.levels, 'level')}: {listed(texts[row.feature], most=12)}."
        if row.feature in texts
        else f"{_quoted(row.feature)} takes {counted(row.levels, 'different value')}."
        for row in tables["design_factors"].itertuples()
    ]


def design_sentences(tables: Tables, label: Label = _quoted, outcome_label: Label = _quoted) -> list[str]:
    cautions = [caution.text for caution in design_cautions(tables, label)]
    return [size_sentence(tables), *cautions, *unreached_sentences(tables, outcome_label)]


def size_sentence(tables: Tables) -> str:
    design = tables["design"].iloc[0]
    size = f"{counted(design.combinations, 'combination')} of {counted(len(tables['design_factors']), 'factor')}"
    size = f"The design is a full grid: {size}" if design.kind == "full" else f"The design has {size}"
    fewest, most = design.fewest_replicates, design.most_replicates
    if pd.isna(fewest):
        return f"{size}."
    if most == 1:
        return f"{size}, each run once."
    if fewest == most:
        return f"{size}, with {int(most):,} replicates of each."
    return f"{size}, with {int(fewest):,} to {int(most):,} replicates of each. Combinations weigh equally."


def design_cautions(tables: Tables, label: Label = _quoted) -> list[Finding]:
    """The ways in which the runs fall short of a full grid."""
    design, factors, levels = tables["design"].iloc[0], tables["design_factors"], tables["design_levels"]
    cautions = []
    if design.kind == "incomplete":
        lost = int(design.possible - design.combinations)
        missing = f"Runs are missing for {lost:,} of the grid's {int(design.possible):,} combinations."
        detail = "Traces have gaps there, and the indices need the surrogate model."
        cautions.append(Finding(sentences(missing, _named_gaps(tables, lost, label)), detail))
    if design.kind == "scattered":
        detail = "So few or none differ in one factor alone, and each factor’s share of the variance is an estimate."
        cautions.append(Finding("The runs do not form a grid.", detail))
        drawn = factors[factors["sampled"].eq(True)]
        if 0 < 2 * len(drawn) <= len(factors):
            names = listed([label(name) for name in drawn["feature"]])
            detail = "A run number, seed or result belongs in exclude."
            cautions.append(Finding(f"There are no set levels for {names}.", detail))
    if pd.isna(design.off_grid) or design.off_grid:
        stray = levels[levels["on_grid"].eq(False)]
        where = listed([f"{label(row.feature)} is {row.text}" for row in stray.itertuples()], joint="or")
        runs = "a few runs" if pd.isna(design.off_grid) else counted(design.off_grid, "run")
        headline = f"Off the grid: {runs}, where {where}." if where else f"Off the grid: {runs}."
        cautions.append(Finding(headline, "Main effects, moderators and indices leave such runs out."))
    for _, together in factors[factors["axis"].duplicated(keep=False)].groupby("axis"):
        names = listed([label(name) for name in together["feature"]], 8)
        headline = f"{names} move together, in {counted(together['steps'].iloc[0], 'combination')}."
        cautions.append(Finding(headline, "They count as one factor in the indices."))
    return cautions


def _named_gaps(tables: Tables, lost: int, label: Label) -> str:
    if (gaps := tables.get("design_gaps")) is None or gaps.empty:
        return ""
    runs = [
        listed([f"{label(row.feature)} is {row.text}" for row in levels.itertuples()], most=len(levels))
        for _, levels in gaps.groupby("gap")
    ]
    more = f"; and {lost - len(runs):,} more" if lost > len(runs) else ""
    return f"There is none where {'; or where '.join(runs)}{more}."


def unreached_sentences(tables: Tables, label: Label = _quoted) -> list[str]:
    # The tables that `check` reads have not been through the gate, and so have no status.
    outcomes = tables["design_outcomes"].dropna(subset="missing").reindex(columns=["outcome", "n", "missing", "status"])
    return [
        f"{label(row.outcome)} is empty (never reached) in {marked(row, count(row.missing))} of "
        f"{marked(row, counted(row.n, 'run'))}. "
        "Such runs are counted apart, and never averaged as zero."
        for row in map(Row, outcomes[outcomes["missing"] > 0].to_dict("records"))
    ]
