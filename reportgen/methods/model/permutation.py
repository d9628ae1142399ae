"""Permutation importance: how much worse the model predicts held-out rows once a feature is shuffled."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from reportgen.data.dataset import Dataset
from reportgen.engine.permuting import Permuted, check_metric, permute
from reportgen.errors import InputError
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.losses import loss_withheld
from reportgen.methods.model.parts.sample import SAMPLED, held_out_sample, held_out_target
from reportgen.methods.phrases import Account, Label, listed
from reportgen.models.fit import Fit
from reportgen.stats.arrays import at_rows
from reportgen.study.section import Section, as_list

MOST_ROWS = 25_000
LEAST_ROWS = 500
BUDGET = 15e6
"""Microseconds, by the model's own rough cost."""
SCORING_COST = 0.2
PART_FEATURES, MOST_PARTS = 1000, 8
_WORDS = {
    "log_loss": "rise in log loss",
    "auc": "drop in AUC",
    "accuracy": "drop in accuracy at a risk of one half",
    "brier": "rise in the Brier score",
    "mse": "rise in mean squared error",
    "mae": "rise in mean absolute error",
    "poisson_deviance": "rise in Poisson deviance",
}
CITATION = "Breiman L (2001). Random forests. Machine Learning 45, 5–32."


class Options(Section):
    repeats: int = Field(default=5, ge=1, le=1000)
    """How often each feature is shuffled."""
    metrics: Annotated[
        list[Literal["log_loss", "auc", "brier", "accuracy", "mse", "mae", "poisson_deviance"]],
        BeforeValidator(as_list),
    ] = Field(default=[])
    """The first one ranks. Default: log_loss and auc for a risk, poisson_deviance for a count, and else mse."""


def run(context: Context, options: Options) -> Tables:
    data, fit, scoring = context.data, context.fit, context.data.outcome.kind.scoring
    asked = [name for name in dict.fromkeys(options.metrics) if name in scoring.importance_metrics]
    metrics = [*(asked or scoring.usual_importance_metrics)]
    own = _own_features(context, options)
    features = {feature.name: (j,) for j, feature in enumerate(data.features[own], own.start)}
    if reason := loss_withheld(context):
        table = pd.MultiIndex.from_product([list(features), metrics], names=["feature", "metric"]).to_frame(index=False)
        blank = dict.fromkeys(["estimate", "ci_low", "ci_high", "n"], np.nan)
        return {"permutation": table.assign(**blank, withheld=reason)}

    groups = _correlated_groups(context)
    sample = held_out_sample(
        context, "permutation", _affordable_rows(fit, options.repeats * (fit.used.sum() + len(groups)))
    )
    target, n = held_out_target(context)[sample.index], sample.people
    folds = zip(sample.fit.folds, sample.rows, sample.spans, strict=True)
    parts = [
        Permuted(fold.model, rows, fold.model.at(rows), at_rows(sample.weights, span)) for fold, rows, span in folds
    ]

    table, by_repeat = permute(parts, target, features, metrics, options.repeats, sample.clusters, context.seed)
    used = np.repeat(fit.used[own], len(metrics))
    table = table.rename(columns={"name": "feature"}).assign(n=n)
    table["note"] = pd.Series("The model does not use this feature.", table.index).mask(used)
    table.loc[table["estimate"].isna(), "note"] = "The sampled rows do not hold both outcomes, so there is no AUC."
    repeats = table.loc[np.repeat(np.flatnonzero(used), options.repeats), ["feature", "metric"]].assign(
        repeat=np.tile(np.arange(1, options.repeats + 1), used.sum()), estimate=by_repeat[used].ravel(), n=n
    )
    tables = {"permutation": table, "permutation_repeats": repeats}
    if groups and context.part == 0:
        together, _ = permute(parts, target, groups, metrics, options.repeats, sample.clusters, context.seed)
        tables["permutation_groups"] = together.rename(columns={"name": "group"}).assign(n=n)
    return tables


def _parts(context: Context, options: Options) -> int:
    return min(len(context.data.features) // PART_FEATURES, MOST_PARTS) or 1


def _own_features(context: Context, options: Options) -> slice:
    """This part's run of features. The runs hold about equally many that the model uses, and none is empty."""
    work = np.cumsum(context.fit.used + 0.01)
    ends = work.searchsorted(work[-1] * np.linspace(0, 1, _parts(context, options) + 1), side="right")
    return slice(*ends[context.part : context.part + 2].tolist())


def _correlated_groups(context: Context) -> dict[object, tuple[int, ...]]:
    table = context.tables.get("correlations_groups")
    if table is None:
        return {}
    members = table[table["feature"].isin(context.data.position)].groupby("group")["feature"]
    return {
        group: tuple(sorted(map(context.data.position.__getitem__, names)))
        for group, names in members
        if len(names) > 1
    }


def _affordable_rows(fit: Fit, answers_per_row: int) -> int:
    """More than curves get, since these rows set the width of intervals."""
    cost = max(fold.model.cost for fold in fit.folds) + SCORING_COST
    return int(np.clip(BUDGET / (cost * max(answers_per_row, 1)), LEAST_ROWS, MOST_ROWS).round(-2))


def check(data: Dataset, options: Options) -> None:
    kinds = {outcome.kind.scoring.importance_metrics for outcome in data.outcomes}
    if len(kinds) == 1:
        try:
            for metric in options.metrics:
                check_metric(metric, *kinds)
        except InputError as error:
            raise InputError(f"methods.permutation.metrics: {error}") from None


def account(options: Options, data: Dataset, label: Label) -> Account:
    usual = (metric for outcome in data.outcomes for metric in outcome.kind.scoring.usual_importance_metrics)
    measured = listed(f"the {_WORDS[metric]}" for metric in options.metrics or usual)
    times = "once" if options.repeats == 1 else f"{options.repeats} times"
    clustered = ", and are clustered" * (data.clusters is not None)
    return (
        f"Each feature was shuffled {times} among rows that the model had not been trained on, and its importance is "
        f"{measured}. The 95% intervals come from each row's own change{clustered}. "
        "They describe the fitted models, not refitting. Correlated features can stand in for each other, so their "
        f"groups were also shuffled together. {SAMPLED}"
    ), CITATION


METHOD = Method(
    name="permutation",
    title="Permutation importance",
    citation=CITATION,
    run=run,
    tables={
        "permutation": "ranking",
        "permutation_repeats": "other",
        "permutation_groups": "other",
    },
    account=account,
    scope="model",
    weights=True,
    options=Options,
    check=check,
    uses=("correlations",),
    parts=_parts,
)
