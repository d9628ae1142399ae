"""Each model's own measure of importance."""

from __future__ import annotations

from statistics import mode

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables


def run(context: Context, options: NoOptions) -> Tables:
    table = pd.DataFrame({"feature": [feature.name for feature in context.data.features]})
    natives = [fold.native for fold in context.fit.folds if fold.native is not None]
    if not natives:
        note = "This kind of model has no importance of its own."
        return {"native_importance": table.assign(metric="none", estimate=np.nan, note=note)}
    # Folds that chose different kinds of model have measures that cannot be averaged.
    metric = mode(name for name, _ in natives)
    estimate = np.mean([values for name, values in natives if name == metric], axis=0)
    return {"native_importance": table.assign(metric=metric, estimate=estimate)}


def describe(options: NoOptions) -> str:
    return (
        "Each model's own importance was averaged over the folds. For forests, single trees and AdaBoost it is a "
        "feature's share of the decrease in impurity (Gini, or variance), and for boosting its share of the gain. For "
        "linear models it is the standard deviation of the feature's term, which for a plain number is the size of its "
        "standardized coefficient. Nearest neighbours and neural networks have none. These measures come from the "
        "training rows, and impurity favours features with many values even if they are noise, so read them beside "
        "permutation importance."
    )


METHOD = Method(
    name="native_importance",
    title="The model's own importance",
    citation=(
        "Strobl C, Boulesteix AL, Zeileis A, Hothorn T (2007). Bias in random forest variable importance measures. "
        "BMC Bioinformatics 8, 25."
    ),
    run=run,
    tables={"native_importance": "ranking"},
    describe=describe,
    scope="model",
    weights=True,
)
