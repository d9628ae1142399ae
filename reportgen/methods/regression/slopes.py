"""Slopes: one linear regression per feature, for a continuous outcome."""

from __future__ import annotations

from reportgen.errors import quoted
from reportgen.methods.contract import Context, Method, Table, Tables, observational
from reportgen.methods.regression.associations import PROTECTION, associations, check_adjusters
from reportgen.study.settings import Names, Section


class Options(Section):
    adjust: Names = []  # noqa: RUF012
    """Features to adjust for. Each feature then gets an adjusted row beside its crude one."""


def run(context: Context, options: Options) -> Tables:
    return {"slopes": associations(context.gate, options.adjust)}


def describe(options: Options) -> str:
    adjusted = f" Adjusted slopes came from models that also held {quoted(options.adjust, 100)}."
    return (
        "Slopes came from one least-squares regression per feature, with an intercept, on the rows where it was "
        f"measured, with 95% intervals.{adjusted if options.adjust else ''} "
        "Intervals were clustered by person where people had several rows. "
        "The q-values control the false discovery rate across features (Benjamini-Hochberg)."
    )


METHOD = Method(
    name="slopes",
    title="Slopes",
    citation="Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach "
    "to multiple testing. Journal of the Royal Statistical Society B 57, 289-300.",
    run=run,
    tables={"slopes": Table(PROTECTION, "ranking")},
    describe=describe,
    options=Options,
    applies=lambda context: observational(context) and context.data.outcome.kind.effects_table == "slopes",
    weights=True,
    check=lambda data, options: check_adjusters(data, options.adjust, "slopes"),
)
