"""Odds ratios: one logistic regression per feature."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Tables
from reportgen.methods.phrases import Account, Label, listed, robust_errors, sentences
from reportgen.methods.regression.associations import associations
from reportgen.methods.regression.per_feature import Q_VALUES, Adjusted, adjustment, per_feature

CITATION = (
    "Heinze G, Schemper M (2002). A solution to the problem of separation in logistic regression. "
    "Statistics in Medicine 21, 2409-2419."
)


class Options(Adjusted):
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


METHOD = replace(
    per_feature("odds_ratios", "Odds ratios", "logistic regression per feature", CITATION),
    run=run,
    account=account,
    options=Options,
)
