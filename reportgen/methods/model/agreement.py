"""Each feature's rank under each method and model, and how well those rankings agree."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.model.parts.curves import Block, stacked
from reportgen.methods.model.parts.disagreement import REASONS, reasons
from reportgen.methods.model.parts.rankings import MODEL_FREE, MODEL_METHODS, Ranking, among_used, rankings_in

RANKS = {"model": "str", "feature": "str", "metric": "str", "estimate": "float", "share": "float"}
PAIRS = dict.fromkeys(["model", "metric", "other_model", "other_metric"], "str") | {
    "estimate": "float",
    "features": "int",
}
FEWEST_SHARED = 3


def run(context: Context, options: NoOptions) -> Tables:
    rankings = rankings_in(context.tables)
    rankings = [among_used(each, rankings) if each.model in context.confined else each for each in rankings]
    if len(rankings) < 2 or all(each.model is None for each in rankings):
        rankings = []
    ranks = [
        {"model": each.model, "metric": each.method, "feature": each.ranks.index.to_numpy()}
        | {"estimate": each.ranks.to_numpy(), "share": _shares(context, each)}
        for each in rankings
    ]
    return {
        "agreement": stacked(ranks, RANKS),
        "agreement_methods": stacked(_correlations(rankings), PAIRS),
        "agreement_reasons": pd.DataFrame(reasons(context, rankings), columns=list(REASONS)).astype(REASONS),
    }


def _shares(context: Context, ranking: Ranking) -> list[float]:
    """Those of a test's z would give back its counts, which may be rounded."""
    shares = ranking.shares.tolist()
    return shares if ranking.model else [context.gate.coarse(share, 0.005) for share in shares]


def _correlations(rankings: list[Ranking]) -> list[Block]:
    """Spearman's, over the features that both rank. Each pair is listed once."""
    table = pd.DataFrame({i: each.shares for i, each in enumerate(rankings)})
    rho, known = table.corr("spearman", min_periods=FEWEST_SHARED).to_numpy(), table.notna().to_numpy()
    return [
        {"model": a.model, "metric": a.method, "other_model": b.model, "other_metric": b.method}
        | {"estimate": [rho[i, j]], "features": np.count_nonzero(known[:, i] & known[:, j])}
        for (i, a), (j, b) in combinations(enumerate(rankings), 2)
    ]


METHOD = Method(
    name="agreement",
    title="Agreement between methods",
    citation=(
        "Krishna S, Han T, Gu A, Wu S, Jabbari S, Lakkaraju H (2024). The disagreement problem in explainable machine "
        "learning: a practitioner's perspective. Transactions on Machine Learning Research."
    ),
    run=run,
    weights=True,
    tables={
        "agreement": "other",
        "agreement_methods": "other",
        "agreement_reasons": "other",
    },
    describe=lambda options: (
        "Features were ranked under each method and model, with unadjusted odds ratios and slopes ranked by the size "
        "of their z statistic. Features of no importance share the last rank. Rankings were compared by Spearman's "
        "correlation. Where a feature is near the top under one method and far down under another, a likely reason is "
        "given from its shape, its correlations, its frequency and its interactions; it is a suggestion, not a test."
    ),
    uses=(*MODEL_FREE, *MODEL_METHODS, "performance", "shapes", "correlations", "interactions"),
)
