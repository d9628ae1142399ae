"""Odds ratios: one logistic regression per feature."""

from __future__ import annotations

from typing import Literal

from reportgen.errors import quoted
from reportgen.methods.contract import Context, Method, Tables, observational
from reportgen.methods.regression.associations import associations, check_adjusters
from reportgen.methods.regression.per_feature import ERRORS
from reportgen.study.settings import Names, Section


class Options(Section):
    adjust: Names = []  # noqa: RUF012
    """Features to adjust for. Each feature then gets an adjusted row beside its crude one."""
    fit: Literal["auto", "firth"] = "auto"
    """With "auto", Firth's fit is used only where the outcome is separated."""


def run(context: Context, options: Options) -> Tables:
    return associations("odds_ratios", context.gate, options.adjust, options.fit == "firth")


def describe(options: Options) -> str:
    firth = "Firth's penalised likelihood with 95% profile-likelihood intervals"
    fit = f"by maximum likelihood with 95% Wald intervals, or, where the outcome was separated, by {firth}"
    adjusted = f" Adjusted odds ratios came from models that also held {quoted(options.adjust, 100)}."
    return (
        "Odds ratios came from one logistic regression per feature, with an intercept, on the rows where it was "
        f"measured, fitted {f'by {firth}' if options.fit == 'firth' else fit}.{adjusted if options.adjust else ''} "
        f"For an ordered scale, the regression was that of proportional odds, by maximum likelihood. {ERRORS}"
    )


METHOD = Method(
    name="odds_ratios",
    title="Odds ratios",
    citation="Heinze G, Schemper M (2002). A solution to the problem of separation in logistic regression. "
    "Statistics in Medicine 21, 2409-2419.",
    run=run,
    tables={"odds_ratios": "ranking", "odds_ratios_pairs": "other"},
    describe=describe,
    options=Options,
    applies=lambda context: observational(context) and context.data.outcome.kind.effects_table == "odds_ratios",
    weights=True,
    check=lambda data, options: check_adjusters(data, options.adjust, "odds_ratios"),
)
