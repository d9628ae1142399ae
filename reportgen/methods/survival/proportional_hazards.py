"""Whether each feature's unadjusted hazard ratio stays the same over time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.descriptive.few_groups import drawn_features, effects_if_many
from reportgen.outcomes.kind import level_design
from reportgen.outcomes.survival import KIND
from reportgen.privacy.people import Basis
from reportgen.privacy.profile import Profile
from reportgen.stats.inference import q_values
from reportgen.stats.regression import ENDLESS, NotEstimable, centred_and_scaled


def run(context: Context, options: NoOptions) -> Tables:
    profiles = map(context.gate.profile, drawn_features(context))
    table = pd.DataFrame([{"feature": each.feature.name, "p_value": np.nan} | _row(each) for each in profiles])
    return {"proportional_hazards": table.assign(q_value=q_values(table["p_value"].to_numpy()))}


def _row(profile: Profile) -> Row:
    if profile.withheld:
        return {"withheld": profile.withheld}
    try:
        return _test(profile) | {"basis": Basis(fitted_on=(profile.measured,))}
    except NotEstimable as reason:
        return {"note": str(reason)}


def _test(profile: Profile) -> Row:
    if profile.feature.numeric:
        rows = profile.known
        design = np.array([np.ones(len(rows)), centred_and_scaled(rows.x, rows.rows)[0]])
    elif len(profile.comparable) < 2 or profile.reference not in profile.comparable:
        raise NotEstimable("Its levels have too few events to compare.")
    else:
        parts = [profile.part(profile.groups[i]) for i in profile.comparable]
        design, rows = level_design(parts, profile.comparable.index(profile.reference))
    fitted = KIND.regress(design, rows)
    terms = [term for term in range(1, len(design)) if term not in fitted.endless]
    if not terms:
        raise NotEstimable(ENDLESS)
    drift = KIND.drift(design, rows, fitted, terms)
    trend = np.sign(drift.slopes[0]) if len(design) == 2 else None
    return {"estimate": drift.chi_square, "df": len(terms), "p_value": drift.p_value, "trend": trend}


METHOD = Method(
    name="proportional_hazards",
    title="Proportional hazards",
    citation="Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on weighted "
    "residuals. Biometrika 81, 515-526.",
    run=run,
    tables={"proportional_hazards": "other"},
    describe=lambda options: (
        "Whether each feature's unadjusted hazard ratio stayed the same over time was tested on its Schoenfeld "
        "residuals, with time on the Kaplan-Meier scale and the false discovery rate across features held at 5%."
    ),
    uses=effects_if_many,
    kinds=("survival",),
    weights=True,
)
