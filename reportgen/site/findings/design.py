"""The design tables as sentences. Reads tables alone, so that a release can be drawn again without its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import pandas as pd

from reportgen.site.formats import counted, listed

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
    return [size_sentence(tables), *untidy_sentences(tables, label), *unreached_sentences(tables, outcome_label)]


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


def untidy_sentences(tables: Tables, label: Label = _quoted) -> list[str]:
    design, factors, levels = tables["design"].iloc[0], tables["design_factors"], tables["design_levels"]
    sentences = []
    if design.kind == "incomplete":
        lost = design.possible - design.combinations
        sentences.append(
            f"Runs are missing for {int(lost):,} of the grid's {int(design.possible):,} combinations. "
            f"{_named_gaps(tables, int(lost), label)}Traces have gaps there, and the indices need the surrogate model."
        )
    if design.kind == "scattered":
        sentences.append("The runs do not form a grid. Traces are few or none, and the indices are estimates.")
        drawn = factors[factors["sampled"].eq(True)]
        if 0 < 2 * len(drawn) <= len(factors):
            names = listed([label(name) for name in drawn["feature"]])
            sentences.append(f"There are no set levels for {names}. A run number, seed or result belongs in exclude.")
    if pd.isna(design.off_grid) or design.off_grid:
        stray = levels[levels["on_grid"].eq(False)]
        where = listed([f"{label(row.feature)} is {row.text}" for row in stray.itertuples()], joint="or")
        runs = "a few runs" if pd.isna(design.off_grid) else counted(design.off_grid, "run")
        sentences.append(
            f"Off the grid: {runs}{f', where {where}' if where else ''}. "
            "Main effects, moderators and indices leave such runs out."
        )
    for _, together in factors[factors["axis"].duplicated(keep=False)].groupby("axis"):
        sentences.append(
            f"{listed([label(name) for name in together['feature']], 8)} move together, in "
            f"{counted(together['steps'].iloc[0], 'combination')}. They count as one factor in the indices."
        )
    return sentences


def _named_gaps(tables: Tables, lost: int, label: Label) -> str:
    if (gaps := tables.get("design_gaps")) is None or gaps.empty:
        return ""
    runs = [
        listed([f"{label(row.feature)} is {row.text}" for row in levels.itertuples()], most=len(levels))
        for _, levels in gaps.groupby("gap")
    ]
    more = f"; and {lost - len(runs):,} more" if lost > len(runs) else ""
    return f"There is none where {'; or where '.join(runs)}{more}. "


def unreached_sentences(tables: Tables, label: Label = _quoted) -> list[str]:
    outcomes = tables["design_outcomes"].dropna(subset="missing")
    return [
        f"{label(row.outcome)} is empty (never reached) in {row.missing:,} of {counted(row.n, 'run')}. "
        "Such runs are counted apart, and never averaged as zero."
        for row in outcomes[outcomes["missing"] > 0].itertuples()
    ]
