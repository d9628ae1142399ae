"""Partial importance and ICI: the change in loss as one feature is set to each value of a grid."""

from __future__ import annotations

import numpy as np

from reportgen.methods.contract import Context, Method, Table, Tables
from reportgen.methods.model.parts.curves import (
    CURVE,
    LINES,
    CurveOptions,
    crowd_means,
    individual_curves,
    lines,
    located,
    stacked,
)
from reportgen.methods.model.parts.losses import loss_withheld
from reportgen.methods.model.parts.reliance import curve_features, ranking_for_curves
from reportgen.methods.model.parts.sample import SAMPLED, Sample
from reportgen.privacy.gate import Protection
from reportgen.stats.arrays import Array
from reportgen.stats.metrics import row_loss

MOST_LINES = 30
MAIN, CROWDS = CURVE | {"metric": "str"}, LINES | {"metric": "str", "event": "float"}


def run(context: Context, options: CurveOptions) -> Tables:
    data, gate = context.data, context.gate
    metric = "log_loss" if data.outcome.binary else "mse"
    if reason := loss_withheld(context):
        names = [feature.name for feature in data.features]
        blank = stacked([{"feature": names, "metric": metric, "estimate": [np.nan] * len(names)}], MAIN)
        return {"partial_importance": blank.assign(withheld=reason), "partial_importance_ici": stacked([], CROWDS)}

    # Setting a rare level's few people to the usual level would tell their outcomes.
    features = [j for j in curve_features(context) if not gate.profile(j).withheld]
    sample, curves = individual_curves(context, "partial_importance", features, options, balanced=True)
    y = data.outcome.values[sample.index]
    own_loss, classes = row_loss(metric, y, sample.predictions)[:, None], _classes(context, sample)
    means, crowds = [], []
    for j, grid, predictions in curves:
        feature, ici = data.features[j], row_loss(metric, y, predictions) - own_loss
        parts = [(event, rows, share, ici[rows]) for event, rows, share in classes]
        estimate = sum(share * part.mean(axis=0) for _, _, share, part in parts)
        means.append(located(feature, grid) | {"metric": metric, "estimate": estimate, "n": sample.people})
        drawn = 0
        for event, rows, _, part in parts if context.fit.used[j] else ():
            block = lines(feature, grid, *crowd_means(gate, part, sample.index[rows], MOST_LINES // len(classes)))
            crowds.append(block | {"metric": metric, "event": event, "line": block["line"] + drawn})
            drawn += block["line"].max(initial=0)
    return {"partial_importance": stacked(means, MAIN), "partial_importance_ici": stacked(crowds, CROWDS)}


def _classes(context: Context, sample: Sample) -> list[tuple[float, Array, float]]:
    """Those with and without the event: their value, their rows of the sample, and their share of all test rows.

    Crowds never mix the two, since a mixed crowd's loss would tell how many events it holds.
    """
    outcome = context.data.outcome
    if not outcome.binary:
        return [(np.nan, np.arange(len(sample.index)), 1.0)]
    y, everyone = outcome.values[sample.index], outcome.values[context.fit.tested]
    return [(event, np.flatnonzero(y == event), float(np.mean(everyone == event))) for event in (0.0, 1.0)]


METHOD = Method(
    name="partial_importance",
    title="Partial importance and ICI",
    citation=(
        "Casalicchio G, Molnar C, Bischl B (2018). Visualizing the feature importance for black box models. "
        "ECML PKDD 2018, Lecture Notes in Computer Science 11051, 655–670."
    ),
    run=run,
    tables={
        "partial_importance": Table(Protection("grid"), "curve"),
        "partial_importance_ici": Table(Protection("crowds", keys=("line", "event"))),
    },
    describe=lambda options: (
        f"Each feature was set, in held-out rows, to each of its levels or to up to {options.points} quantiles of its "
        "observed values. The change in a row's log loss (squared error for a continuous outcome) forms its individual "
        "conditional importance (ICI) curve, and their mean is the partial importance. Each ICI line shown is the mean "
        f"of a group of rows with similar curves, either all with the event or all without. {SAMPLED} Such a sample "
        "favours the rarer outcome, and is weighted back."
    ),
    scope="model",
    options=CurveOptions,
    uses=ranking_for_curves,
)
