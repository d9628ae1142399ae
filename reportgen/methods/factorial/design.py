"""What was run: the levels and replicates of a sweep, and all that was untidy about it."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.factorial.numerics.cells import factorial, publishable
from reportgen.methods.factorial.numerics.design import prepare
from reportgen.methods.factorial.numerics.layout import layout_tables


def run(context: Context, options: NoOptions) -> Tables:
    sweep = prepare(context.all_rows)
    tables, design = layout_tables(sweep), sweep.design
    if publishable(context):
        return tables
    whole, levels = tables["design"], tables["design_levels"]
    whole[["n", "fewest_replicates", "most_replicates"]] = np.nan
    whole["off_grid"] = whole["off_grid"].where(whole["off_grid"] == 0)
    tables["design_outcomes"][["n", "missing"]] = np.nan
    tables["design_gaps"] = tables["design_gaps"].iloc[:0]
    named = [factor.name for j, factor in enumerate(design.factors) if publishable(context, design.codes[j])]
    tables["design_levels"] = levels[levels["feature"].isin(named) & levels["on_grid"].eq(True)].assign(n=np.nan)
    return tables


METHOD = Method(
    name="design",
    title="Design",
    citation="Box GEP, Hunter JS, Hunter WG (2005). Statistics for Experimenters, 2nd edition. Wiley.",
    run=run,
    tables={
        "design": "other",
        "design_factors": "other",
        "design_levels": "other",
        "design_gaps": "other",
        "design_outcomes": "other",
    },
    describe=lambda options: (
        "Runs with the same level of every factor were taken as replicates, after levels that differed only by "
        "floating-point error were joined. Runs at levels outside an otherwise regular grid were set apart, and "
        "factors whose levels depended on each other were treated as one."
    ),
    scope="study",
    applies=factorial,
)
