"""Odds ratios: one logistic regression per feature."""

from __future__ import annotations

from typing import Literal

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, Tables, observational
from reportgen.methods.phrases import Account, Label, listed, robust_errors, sentences
from reportgen.methods.regression.associations import associations, check_adjusters
from reportgen.methods.regression.per_feature import Q_VALUES, adjustment
from reportgen.study.settings import Names, Section

CITATION = (
    "Heinze G, Schemper M (2002). A solution to the problem of separation in logistic regression. "
    "Statistics in Medicine 21, 2409-2419."
)


class Options(Section):
    adjust: Names = []  # noqa: RUF012
    """Features to adjust for. Each feature then gets an adjusted row beside its crude one."""
    fit: Literal["auto", "firth"] = "auto"
    """With "auto", Firth's fit is used only where the outcome is separated."""


def run(context: Context, options: Options) -> Tables:
    return associations("odds_ratios", context.gate, options.adjust, options.fit == "firth")


def account(options: Options, data: Dataset, label: Label) -> Account:
    kinds = [outcome.kind for outcome in data.outcomes if outcome.kind.effects_table == "odds_ratios"]
    regressions = listed((kind.regression for kind in kinds), "or")
    firth = "Firth's penalised likelihood with 95% profile-likelihood intervals"
    fit = "maximum likelihood with 95% Wald intervals"
    if all(kind.splits_people for kind in kinds) and options.fit == "firth":
        fit = firth
    elif any(kind.splits_people for kind in kinds):
        where = "for a yes/no outcome" if options.fit == "firth" else "where the outcome was separated"
        fit += f", or, {where}, by {firth}"
    return sentences(
        f"Odds ratios came from one {regressions} per feature, on the rows where it was measured, fitted by {fit}.",
        adjustment("odds ratios", options.adjust, label),
        robust_errors(data),
        Q_VALUES,
    ), CITATION


METHOD = Method(
    name="odds_ratios",
    title="Odds ratios",
    citation=CITATION,
    run=run,
    tables={"odds_ratios": "ranking", "odds_ratios_pairs": "other"},
    account=account,
    options=Options,
    applies=lambda context: observational(context) and context.data.outcome.kind.effects_table == "odds_ratios",
    weights=True,
    check=lambda data, options: check_adjusters(data, options.adjust, "odds_ratios"),
)
