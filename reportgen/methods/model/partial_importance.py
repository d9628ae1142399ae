"""Partial importance and ICI: the change in loss as one feature is set to each value of a grid."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, Tables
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
from reportgen.methods.model.parts.sample import SAMPLED, HeldOut, held_out_target
from reportgen.methods.phrases import Account, Label, listed, sentences
from reportgen.outcomes.scoring import Target
from reportgen.stats.arrays import Array
from reportgen.stats.metrics import row_loss

MOST_LINES = 30
MAIN, CROWDS = CURVE | {"metric": "str"}, LINES | {"metric": "str", "event": "float"}
_LOSSES = {"log_loss": "log loss", "mse": "squared error", "poisson_deviance": "Poisson deviance"}
CITATION = (
    "Casalicchio G, Molnar C, Bischl B (2018). Visualizing the feature importance for black box models. "
    "ECML PKDD 2018, Lecture Notes in Computer Science 11051, 655–670."
)


def run(context: Context, options: CurveOptions) -> Tables:
    data, gate = context.data, context.gate
    metric = data.outcome.kind.scoring.loss
    if reason := loss_withheld(context):
        names = [feature.name for feature in data.features]
        blank = stacked([{"feature": names, "metric": metric, "estimate": [np.nan] * len(names)}], MAIN)
        return {"partial_importance": blank.assign(withheld=reason), "partial_importance_ici": stacked([], CROWDS)}

    # Setting a rare level's few people to the usual level would tell their outcomes.
    features = [j for j in curve_features(context) if not gate.profile(j).withheld]
    sample, curves = individual_curves(context, "partial_importance", features, options, balanced=True)
    target = held_out_target(context)
    y = target.y[sample.index]
    own_loss, classes = row_loss(metric, y, sample.predictions)[:, None], _classes(context, sample, target)
    means, crowds = [], []
    for j, grid, predictions in curves:
        feature, ici = data.features[j], row_loss(metric, y, predictions) - own_loss
        estimate = sum(weights @ ici[rows] for _, rows, weights in classes)
        means.append(located(feature, grid) | {"metric": metric, "estimate": estimate, "n": sample.people})
        drawn = 0
        for event, rows, _ in classes if context.fit.used[j] else ():
            block = lines(feature, grid, *crowd_means(gate, ici[rows], sample.index[rows], MOST_LINES // len(classes)))
            crowds.append(block | {"metric": metric, "event": event, "line": block["line"] + drawn})
            drawn += block["line"].max(initial=0)
    return {"partial_importance": stacked(means, MAIN), "partial_importance_ici": stacked(crowds, CROWDS)}


def _classes(context: Context, sample: HeldOut, target: Target) -> list[tuple[float, Array, Array]]:
    """Those with and without the event: their value, their rows of the sample, and each row's share of all test rows.

    Crowds never mix the two, since a mixed crowd's loss would tell how many events it holds.
    """
    weights = np.ones(len(target)) if target.weights is None else target.weights
    members = {np.nan: weights > 0}
    if context.data.outcome.kind.scoring.gives_risks:
        members = {event: (target.y == event) & (weights > 0) for event in (0.0, 1.0)}
    tested, classes = context.fit.tested, []
    for event, belongs in members.items():
        rows, share = np.flatnonzero(belongs[sample.index]), np.average(belongs[tested], weights=weights[tested])
        own = weights[sample.index[rows]]
        classes.append((event, rows, share * own / own.sum()))
    return classes


def account(options: CurveOptions, data: Dataset, label: Label) -> Account:
    losses = listed((_LOSSES[outcome.kind.scoring.loss] for outcome in data.outcomes), "or")
    split = any(outcome.kind.has_events for outcome in data.outcomes)
    return sentences(
        f"Each feature was set, in held-out rows, to each of its levels or to up to {options.points} quantiles of its "
        f"observed values. The change in a row's {losses} forms its individual conditional importance (ICI) curve, and "
        "their mean is the partial importance. Each ICI line shown is the mean of a group of rows with similar "
        f"curves{', either all with the event or all without' * split}. {SAMPLED}",
        split and "Such a sample favours the rarer outcome, and is weighted back.",
    ), CITATION


METHOD = Method(
    name="partial_importance",
    title="Partial importance and ICI",
    citation=CITATION,
    run=run,
    tables={
        "partial_importance": "curve",
        "partial_importance_ici": "other",
    },
    account=account,
    scope="model",
    weights=True,
    options=CurveOptions,
    uses=ranking_for_curves,
)
