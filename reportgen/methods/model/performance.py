"""How well a model predicts rows that it did not train on."""

from __future__ import annotations

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.losses import loss_withheld, on_tested
from reportgen.methods.model.parts.optimism import with_corrected
from reportgen.methods.model.parts.pairs import pairs
from reportgen.methods.model.parts.performance_curves import curves
from reportgen.methods.model.parts.tested import tested_by
from reportgen.methods.model.parts.within_groups import within_groups
from reportgen.methods.subgroups import check_split
from reportgen.outcomes.scoring import Estimate
from reportgen.study.settings import Section, Study

UNDEFINED = "Not defined: the predictions or the outcomes do not vary, or the predictions part the outcomes perfectly."
PAIRS = (
    " Models were compared by their paired differences on the rows that tested both, and one is called better only "
    "where that interval leaves out 0."
)
DELONG = (
    " DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 44, 837–845."
)


class Asked(Section):
    """What the study's own keys ask of it."""

    subgroups: dict[str, list[float]]
    """Each with its cutoffs."""


def stated(study: Study) -> Asked | None:
    cutoffs = {name: spec.cutoffs for name, spec in study.features.items()}
    return Asked(subgroups={name: cutoffs.get(name, []) for name in study.subgroups}) if study.subgroups else None


def _subgroups(options: Section) -> list[str]:
    return list(options.subgroups) if isinstance(options, Asked) else []


def run(context: Context, options: Section) -> Tables:
    scoring, reason = context.data.outcome.kind.scoring, loss_withheld(context)
    tested = None if reason else tested_by(context.data, context.fit)
    scores = scoring.scores(tested) if tested else {}
    table = pd.DataFrame([scores.get(metric, Estimate()) for metric in scoring.metrics], dtype=float)
    table.insert(0, "metric", scoring.metrics)
    note = pd.Series(UNDEFINED, table.index).where(table["estimate"].isna())
    table = table.assign(
        n=context.data.people(context.fit.tested), note=note, withheld=reason, basis=on_tested(context)
    )
    groups = within_groups(context, tested, _subgroups(options)) if tested else {}
    return {"performance": with_corrected(table, context)} | curves(context, reason) | groups


def check(data: Dataset, options: Section) -> None:
    for name in _subgroups(options):
        check_split(data, name)


METHOD = Method(
    name="performance",
    title="Model performance",
    citation=(
        "Steyerberg EW, Vickers AJ, Cook NR, et al. (2010). Assessing the performance of prediction models: "
        "a framework for traditional and novel measures. Epidemiology 21, 128–138." + DELONG
    ),
    run=run,
    tables={
        "performance": "other",
        "performance_calibration": "other",
        "performance_thresholds": "other",
        "performance_pairs": "other",
        "performance_subgroups": "other",
    },
    describe=lambda options: (
        "Each model was judged on rows that it had not been trained on: for a yes/no outcome by the area under the ROC "
        "curve (AUC, averaged within folds), the area under the precision-recall curve, log loss, Brier score, "
        "observed / expected, and calibration slope and intercept; for a "
        "continuous or ordinal outcome by R², mean squared error and mean absolute error; for a count by the share of "
        "Poisson deviance explained; and for a time to event by Harrell's C, and by the scores of a yes/no outcome at "
        "the horizon, weighted by the inverse probability of remaining uncensored. "
        "The 95% intervals come from each row's "
        "own contribution (DeLong's method for the AUC), and are clustered where rows share an id. Those of the AUC, "
        "C, the slope and R² are widened for the dependence between folds. Calibration, ROC, "
        "precision-recall and decision curves were computed from bins of the predictions." + PAIRS
    ),
    scope="model",
    weights=True,
    for_model=lambda spec: True,
    across_models=pairs,
    stated=stated,
    check=check,
)
