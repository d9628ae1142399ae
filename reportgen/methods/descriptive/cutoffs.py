"""People above a cutoff against the rest, for declared cutoffs and for the best bin edge."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables, observational
from reportgen.methods.phrases import Account, Label, sentences
from reportgen.methods.regression.associations import effect_columns
from reportgen.outcomes.tally import Tally
from reportgen.privacy.people import Basis
from reportgen.privacy.profile import Profile
from reportgen.stats.inference import LEVEL, normal_p, q_values
from reportgen.stats.regression import NotEstimable

EXPLORATORY = "Exploratory: chosen from these data. The p-value allows for the search; the interval does not."
CITATION = "Worsley KJ (1982). An improved Bonferroni inequality and applications. Biometrika 69, 297-302."


def run(context: Context, options: NoOptions) -> Tables:
    gate, rows, searched = context.gate, [], []
    for j, feature in enumerate(context.data.features):
        if feature.cutoffs:
            rows += [_row(gate.profile(j), cutoff) for cutoff in sorted(set(feature.cutoffs))]
        elif feature.numeric and (best := best_edge(gate.profile(j))):
            searched.append((j, *best))
    significant = q_values(np.array([p for _, _, p in searched])) <= LEVEL
    for (j, cutoff, p), suggest in zip(searched, significant, strict=True):
        row = _row(gate.profile(j), cutoff, p) if suggest else {}
        # One side may not have been followed to the horizon.
        if "estimate" in row and not np.isnan(row["risk_above"] + row["risk_below"]):
            rows.append(row | {"suggested": True, "note": EXPLORATORY})
    return {"cutoffs": pd.DataFrame(rows)}


def _row(profile: Profile, cutoff: float, searched_p: float | None = None) -> Row:
    row: Row = {"feature": profile.feature.name, "x": cutoff, "suggested": False}
    if profile.withheld or (sides := profile.sides(cutoff)) is None:
        return row | {"withheld": profile.reason("No one lies on one side of this cutoff.")}
    below, above = map(profile.part, sides)
    counts = {"n": profile.measured, "n_below": sides[0].people, "n_above": sides[1].people}
    row["basis"] = Basis(counts, (sides[0].people, sides[1].people), recount=partial(_figures, searched_p is None))
    try:
        row |= _figures(searched_p is None, below, above) | ({} if searched_p is None else {"p_value": searched_p})
    except NotEstimable as reason:
        return row | {"note": str(reason)}
    return row | {"n": profile.known.people(), "n_above": above.people(), "n_below": below.people()}


def _figures(with_p: bool, below_rows: Tally, above_rows: Tally) -> Row:
    kind, below, above = below_rows.kind, below_rows.sums(), above_rows.sums()
    effect = effect_columns(kind.level_effects([below_rows, above_rows], 0)[0], kind)
    wanted = ["estimate", "ci_low", "ci_high", *(["p_value"] if with_p else [])]
    row = {name: effect[name] for name in wanted} | {"risk_above": above.mean, "risk_below": below.mean}
    if kind.splits_people:
        flagged, cleared = (above, below) if above.mean >= below.mean else (below, above)
        false_alarms, truly_cleared = flagged.weight - flagged.total, cleared.weight - cleared.total
        row["sensitivity"] = flagged.total / (flagged.total + cleared.total)
        row["specificity"] = truly_cleared / (truly_cleared + false_alarms)
    return row


def best_edge(profile: Profile) -> tuple[float, float] | None:
    """The bin edge that parts the outcome best, and a p-value for the best of all edges."""
    shown = [i for i, sums in enumerate(profile.sums) if sums.weight]
    if len(shown) < 3:
        return None
    sums = [profile.sums[i] for i in shown]
    weights = np.array([each.effective for each in sums], dtype=float)
    moments = np.cumsum(profile.tally.kind.deviations(sums) * np.sqrt(weights))
    share = np.cumsum(weights)[:-1] / weights.sum()
    z = np.abs(moments[:-1] - share * moments[-1]) / np.sqrt(weights.sum() * share * (1 - share))
    best = int(z.argmax())
    # Worsley's bound: the chance at the first edge, plus that of crossing the line between each two neighbours.
    odds = share / (1 - share)
    rho = np.sqrt(odds[:-1] / odds[1:])
    crossings = 4 * special.owens_t(z[best], np.sqrt((1 - rho) / (1 + rho))).sum()
    return profile.groups[shown[best]].high, min(1.0, normal_p(z[best]) + crossings)


def account(options: NoOptions, data: Dataset, label: Label) -> Account:
    declared = any(feature.cutoffs for feature in data.features)
    return sentences(
        declared and "People strictly above each declared cutoff were compared with the rest.",
        f"For each {'other ' * declared}number, the bin edge that best parted the outcome was suggested as an "
        "exploratory cutoff if it stayed significant after correcting for the search over edges (Worsley's bound) and "
        "for a false discovery rate of 5% across features.",
    ), CITATION


METHOD = Method(
    name="cutoffs",
    title="Cutoffs",
    citation=CITATION,
    run=run,
    tables={"cutoffs": "other"},
    account=account,
    applies=observational,
    weights=True,
)
