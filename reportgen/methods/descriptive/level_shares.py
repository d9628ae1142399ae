"""Each level's share of an ordered scale, among everyone and in a few groups of each feature."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.descriptive.few_groups import drawn_features, effects_if_many, few_groups, naming
from reportgen.outcomes.tally import Tally
from reportgen.privacy.people import EVERYONE, Basis, People, among


def run(context: Context, options: NoOptions) -> Tables:
    outcome = context.data.outcome
    at_level = {score: among("level of the outcome", outcome.values == score) for _, score in outcome.levels}

    def shares(about: Row, rows: Tally, people: People) -> list[Row]:
        return [
            about
            | {"group": name, "score": score, "n": rows.people(rows.total == score)}
            | {"estimate": np.average(rows.total == score, weights=rows.weight)}
            | {
                "basis": Basis(
                    {"n": people & at_level[score]}, sizes_of=(people & at_level[score], people), recount=_share
                )
            }
            for name, score in outcome.levels
        ]

    table = shares({}, context.gate.everyone, EVERYONE)
    for profile in map(context.gate.profile, drawn_features(context)):
        for group in few_groups(profile):
            table += shares(naming(profile, group), profile.part(group), group.people)
    return {"level_shares": pd.DataFrame(table)}


def _share(part: int, whole: int) -> Row:
    return {"estimate": min(part / whole, 1.0)}


METHOD = Method(
    name="level_shares",
    title="Levels of the scale",
    citation="Agresti A (2010). Analysis of Ordinal Categorical Data, 2nd edition. Wiley.",
    run=run,
    tables={"level_shares": "other"},
    describe=lambda options: (
        "The share at each level of the ordered scale was given for everyone, for each level of a category, and for "
        "each number in about thirds, or on each side of its declared cutoffs."
    ),
    uses=effects_if_many,
    kinds=("ordinal",),
    weights=True,
)
