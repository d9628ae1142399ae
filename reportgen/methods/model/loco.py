"""Leave one covariate out: how much worse the model is when it is trained without a feature."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.curves import Block, stacked
from reportgen.methods.model.parts.losses import loss_withheld
from reportgen.methods.model.parts.reliance import top_features
from reportgen.methods.model.parts.sample import held_out_target
from reportgen.stats.arrays import at_rows
from reportgen.stats.metrics import mean_interval
from reportgen.study.section import Section

PRETRAINED = "Not computed: a model that was fitted beforehand cannot be trained again without a feature."
COLUMNS = {"metric": "str"} | dict.fromkeys(["estimate", "ci_low", "ci_high", "n"], "float") | {"withheld": "str"}


class Options(Section):
    top: int = Field(default=10, ge=1)
    """How many features to refit without, from the top of the permutation ranking."""


def run(context: Context, options: Options) -> Tables:
    """One feature and one group: there are no more groups than top features."""
    top, own = top_features(context, options.top).tolist(), slice(context.part, context.part + 1)
    reason = loss_withheld(context) if context.fit.spec.kind else PRETRAINED
    metric = context.data.outcome.kind.scoring.loss

    def without(columns: tuple[int, ...]) -> Block:
        rise = {"estimate": [np.nan], "withheld": reason} if reason else _rise_in_loss(context, metric, columns)
        return rise | {"metric": metric}

    features = [without((j,)) | {"feature": context.data.features[j].name} for j in top[own]]
    twins = context.tables.get("correlations_groups")
    members = {} if twins is None else twins["feature"].map(context.data.position).groupby(twins["group"]).agg(tuple)
    touched = [(group, columns) for group, columns in members.items() if set(columns) & set(top)]
    groups = [without(columns) | {"group": group} for group, columns in touched[own]]
    return {
        "loco": stacked(features, {"feature": "str"} | COLUMNS),
        "loco_groups": stacked(groups, {"group": "int"} | COLUMNS),
    }


def _rise_in_loss(context: Context, metric: str, left_out: tuple[int, ...]) -> Block:
    from reportgen.models.training import fit_fold

    data, fit = context.data, context.fit
    columns, target = np.delete(np.arange(len(data.features)), left_out), held_out_target(context)[fit.tested]
    refitted = [
        fit_fold(data, fit.spec_of(fold), fold.train, fold.test, context.seed, columns).predictions
        for fold in fit.folds
    ]
    rise = target.losses(metric, np.concatenate(refitted)) - target.losses(metric, fit.predictions)
    estimate, low, high = mean_interval(rise, at_rows(data.clusters, fit.tested))
    return {"estimate": [estimate], "ci_low": low, "ci_high": high, "n": data.people(fit.tested)}


METHOD = Method(
    name="loco",
    title="Leave one covariate out",
    citation=(
        "Lei J, G'Sell M, Rinaldo A, Tibshirani RJ, Wasserman L (2018). Distribution-free predictive inference for "
        "regression. Journal of the American Statistical Association 113, 1094–1111."
    ),
    run=run,
    tables={
        "loco": "ranking",
        "loco_groups": "other",
    },
    describe=lambda options: (
        f"The model was trained again, on the same folds, without each of the {options.top} features that ranked "
        "highest by permutation importance. A feature's importance is the rise in held-out log loss (mean squared "
        "error for a continuous outcome), with a 95% interval from each row's own change. One of two correlated "
        "features can be left out at no loss, so their groups were also left out together."
    ),
    scope="model",
    weights=True,
    options=Options,
    needs=("permutation", "correlations"),
    parts=lambda context, options: min(options.top, len(context.data.features)),
    refits=True,
    by_default=False,
)
