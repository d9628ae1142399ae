"""The rows of the performance table that the bootstrap corrects."""

from __future__ import annotations

import pandas as pd

from reportgen.methods.contract import Context
from reportgen.methods.model.parts.final_model import developed_on, final_rows
from reportgen.privacy.people import Basis
from reportgen.study.models import EQUATION_KINDS


def with_corrected(table: pd.DataFrame, context: Context) -> pd.DataFrame:
    data, spec, resamples = context.data, context.fit.spec, context.validation.bootstrap
    if not resamples or spec.kind not in EQUATION_KINDS:
        return table

    from reportgen.models.equations.optimism import corrected
    from reportgen.models.training import offered_features

    rows, people = final_rows(context), developed_on(context)
    more = {
        "metric": [f"{data.outcome.kind.words.score.metric}_corrected", "calibration_slope_corrected"],
        "estimate": corrected(data, spec, rows, offered_features(data, spec), resamples, context.seed),
        "n": data.people(rows),
        "note": f"On the rows that it was fitted to, less the optimism found in {resamples:,} bootstrap resamples.",
        "basis": Basis({"n": people}, outcomes_of=(people,)),
    }
    return pd.concat([table, pd.DataFrame(more)], ignore_index=True)
