"""Partial dependence and ICE: the prediction as one feature is set to each value of a grid."""

from __future__ import annotations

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
from reportgen.methods.model.parts.reliance import curve_features, ranking_for_curves
from reportgen.methods.model.parts.sample import SAMPLED

MOST_LINES = 30


def run(context: Context, options: CurveOptions) -> Tables:
    sample, curves = individual_curves(context, "partial_dependence", curve_features(context), options)
    means, crowds = [], []
    for j, grid, ice in curves:
        feature = context.data.features[j]
        means.append(located(feature, grid) | {"estimate": sample.mean(ice), "n": sample.people})
        if context.fit.used[j]:
            crowds.append(lines(feature, grid, *crowd_means(context.gate, ice, sample.index, MOST_LINES)))
    return {"partial_dependence": stacked(means, CURVE), "partial_dependence_ice": stacked(crowds, LINES)}


METHOD = Method(
    name="partial_dependence",
    title="Partial dependence and ICE",
    citation=(
        "Goldstein A, Kapelner A, Bleich J, Pitkin E (2015). Peeking inside the black box: visualizing statistical "
        "learning with plots of individual conditional expectation. Journal of Computational and Graphical Statistics "
        "24, 44–65."
    ),
    run=run,
    tables={
        "partial_dependence": "curve",
        "partial_dependence_ice": "other",
    },
    describe=lambda options: (
        f"Each feature was set, in held-out rows, to each of its levels or to up to {options.points} quantiles of its "
        "observed values, with all else unchanged. A row's predictions form its individual conditional expectation "
        "(ICE) curve, and their mean is the partial dependence. Each ICE line shown is the mean of a group of rows "
        f"with similar curves. {SAMPLED}"
    ),
    scope="model",
    weights=True,
    options=CurveOptions,
    uses=ranking_for_curves,
)
