"""Likely leaks: features that alone predict the outcome almost perfectly."""

from __future__ import annotations

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, NoOptions, Tables, observational
from reportgen.methods.phrases import Account, Label, listed, sentences
from reportgen.outcomes.leaks import LEAK_AUC, LEAK_R2, leak_metric, leak_score

FEW_VALUES = 10
CITATION = (
    "Kaufman S, Rosset S, Perlich C, Stitelman O (2012). Leakage in data mining: formulation, detection, and "
    "avoidance. ACM Transactions on Knowledge Discovery from Data 6, 15."
)


def run(context: Context, options: NoOptions) -> Tables:
    rows = []
    for profile in context.gate.profiles():
        if (score := leak_score(profile.tally, profile.feature.numeric)) is None:
            continue
        # With few values, the exact score tells how many people are the exceptions.
        few_values = profile.withheld or len(profile.known.distinct()) <= FEW_VALUES
        shown = min(context.gate.coarse(score, 1 / profile.tally.size), 1.0) if few_values else score
        row = {"feature": profile.feature.name, "metric": leak_metric(profile.known), "estimate": shown}
        rows.append(row | {"status": "exact" if shown == score else "rounded"})
    return {"leaks": pd.DataFrame(rows)}


def account(options: NoOptions, data: Dataset, label: Label) -> Account:
    auc, r2 = f"an AUC of at least {LEAK_AUC}", f"an R² of at least {LEAK_R2}"
    limits = listed((auc if outcome.kind.has_events else r2 for outcome in data.outcomes), "or")
    return sentences(
        "A feature was flagged as a likely leak if its values alone, or whether it was measured, predicted the outcome "
        f"with {limits}.",
        data.weights is not None and "This check counted every row alike.",
    ), CITATION


METHOD = Method(
    name="leaks",
    title="Likely leaks",
    citation=CITATION,
    run=run,
    tables={"leaks": "ranking"},
    account=account,
    applies=observational,
    weights=True,
)
