"""Each level's share of an ordered scale, among everyone and in a few groups of each feature."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.descriptive.few_groups import drawn_features, effects_if_many, few_groups, naming
from reportgen.methods.descriptive.summary import share
from reportgen.outcomes.tally import Tally
from reportgen.privacy.people import EVERYONE, Basis, People, among


def run(context: Context, options: NoOptions) -> Tables:
    outcome = context.data.outcome
    at_level = {score: among("level of the outcome", outcome.values == score) for _, score in outcome.levels}

    def shares(about: Row, rows: Tally, people: People) -> Iterator[Row]:
        for name, score in outcome.levels:
            here, own = rows.total == score, people & at_level[score]
            row = {"group": name, "score": score, "n": rows.people(here)}
            basis = Basis({"n": own}, sizes_of=(own, people), recount=share)
            yield about | row | {"estimate": np.average(here, weights=rows.weight), "basis": basis}

    table = list(shares({}, context.gate.everyone, EVERYONE))
    for profile in map(context.gate.profile, drawn_features(context)):
        for group in few_groups(profile):
            table += shares(naming(profile, group), profile.part(group), group.people)
    return {"level_shares": pd.DataFrame(table)}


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
