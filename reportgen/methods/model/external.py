"""Another study's equation on these rows: how far off it is, what would correct it, and how the people differ."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.model.parts.losses import loss_withheld, on_tested
from reportgen.models.equations.borrowed import Borrowed, left_out_column, numbers_of
from reportgen.models.equations.response import Response, regressed
from reportgen.models.training import predict_rows
from reportgen.outcomes.tally import each_row
from reportgen.privacy.people import Basis, among
from reportgen.results.equation_tables import THEIRS
from reportgen.stats.inference import critical
from reportgen.stats.regression import NotEstimable


def run(context: Context, options: NoOptions) -> Tables:
    borrowed, data = context.fit.borrowed, context.data
    assert borrowed is not None
    about = {"source": borrowed.source, "digest": borrowed.digest, "n": data.people(context.fit.tested)}
    table = pd.DataFrame([*_on_average(context), *_recalibration(context)])
    equation = pd.DataFrame(borrowed.equation.rows()).rename(columns=THEIRS | {"estimate": "points"})
    return {
        "external": table.assign(**about, withheld=loss_withheld(context), basis=on_tested(context)),
        "external_equation": equation,
        "external_baseline": pd.DataFrame(_their_baseline(borrowed)),
        "external_ranges": pd.DataFrame(_ranges(context, borrowed)),
    }


def _on_average(context: Context) -> Iterator[Row]:
    data, fit = context.data, context.fit
    rows = each_row(data.sample, fit.tested)
    sums = rows.sums()
    low, high = rows.kind.intervals([sums])[0]
    response = Response.of(data.outcome, data.weights, fit.tested)
    predictions = predict_rows(fit.folds[0].model, data, response.rows)
    yield {"metric": "predicted", "estimate": np.average(predictions, weights=response.weights)}
    yield {"metric": "observed", "estimate": sums.mean, "ci_low": low, "ci_high": high}


def _recalibration(context: Context) -> Iterator[Row]:
    """The regression of the outcome on the equation's score: the new score is intercept + slope x the old."""
    data = context.data
    response = Response.of(data.outcome, data.weights, context.fit.tested)
    scores = predict_rows(context.fit.folds[0].model, data, response.rows, additive=True)
    if not np.ptp(scores) > 0:
        return
    centre, spread = scores.mean(), scores.std()
    with suppress(NotEstimable):
        fitted = regressed(data, response, np.array([np.ones(len(scores)), (scores - centre) / spread]))
        if fitted.endless:
            return
        slope, margin = fitted.coef[1] / spread, critical(fitted.df) * np.sqrt(fitted.covariance[1, 1]) / spread
        yield {"metric": "slope", "estimate": slope, "ci_low": slope - margin, "ci_high": slope + margin}
        if response.time is None:
            yield {"metric": "intercept", "estimate": fitted.coef[0] - slope * centre}
        elif data.outcome.competing is None:  # one hazard does not give a risk where another competes
            hazard = response.baseline(slope * scores, np.array([data.outcome.horizon]))[0]
            yield {"metric": "intercept", "estimate": np.log(hazard)}


def _their_baseline(borrowed: Borrowed) -> Iterator[Row]:
    yield {f"their_{key}": borrowed.outcome[key] for key in ("estimate", "n", "status")}
    for row in borrowed.baseline:
        yield {f"their_{key}": row[key] for key in ("feature", "level", "estimate", "sd", "n", "missing", "status")}


def _ranges(context: Context, borrowed: Borrowed) -> Iterator[Row]:
    data = context.data
    tested = data.mask(context.fit.tested)
    for term in borrowed.equation.terms:
        if (j := data.position.get(term.feature)) is None:
            empty = left_out_column(term.feature, data).only is None
            yield {"feature": term.feature, "metric": "empty" if empty else "constant"}
        elif not term.levels:
            x = numbers_of(data.features[j], data.column(j))
            outside = tested & ((x < term.range[0]) | (x > term.range[1]))
            people = among(f"outside the range of {term.feature}", outside)
            basis = Basis({"n": people}, sizes_of=(people,))
            yield {"feature": term.feature, "metric": "outside", "n": data.people(outside), "basis": basis}


METHOD = Method(
    name="external",
    title="External validation",
    citation=(
        "Riley RD, Archer L, Snell KIE, et al. (2024). Evaluation of clinical prediction models (part 2): how to "
        "undertake an external validation study. BMJ 384, e074820."
    ),
    run=run,
    tables=dict.fromkeys(("external", "external_equation", "external_baseline", "external_ranges"), "other"),
    describe=lambda options: (
        "An equation that another study had published was applied unchanged, with its own rule for missing values. "
        "People outside the ranges that it was developed on were scored, and counted. It was recalibrated by "
        "regressing the outcome on its score; for a time to event that is a Cox regression over all follow-up, with a "
        "new baseline hazard."
    ),
    scope="model",
    for_model=lambda spec: bool(spec.release),
    weights=True,
)
