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
from reportgen.methods.phrases import Account, Label, listed, sentences
from reportgen.methods.subgroups import check_split
from reportgen.outcomes.scoring import Estimate
from reportgen.study.section import Section
from reportgen.study.settings import Study

UNDEFINED = "Not defined: the predictions or the outcomes do not vary, or the predictions part the outcomes perfectly."
PAIRS = (
    "Any two models were compared by their paired differences on the rows that tested both, and one is called "
    "better only where that interval leaves out 0."
)
DELONG = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 44, 837–845."
)
_SCORES = {
    "c_index": "Harrell's C",
    "auc": "the area under the ROC curve (AUC, averaged within folds)",
    "auprc": "the area under the precision-recall curve",
    "log_loss": "log loss",
    "brier": "the Brier score",
    "calibration_slope": "the calibration slope",
    "calibration_intercept": "the calibration intercept",
    "observed_expected": "observed / expected",
    "r2": "R²",
    "mse": "mean squared error",
    "mae": "mean absolute error",
    "deviance_explained": "the share of deviance explained",
    "poisson_deviance": "Poisson deviance",
}
_WIDENED = {"auc": "the AUC", "c_index": "C", "calibration_slope": "the slope", "r2": "R²"}
CITATION = (
    "Steyerberg EW, Vickers AJ, Cook NR, et al. (2010). Assessing the performance of prediction models: "
    "a framework for traditional and novel measures. Epidemiology 21, 128–138."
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


def account(options: Section, data: Dataset, label: Label) -> Account:
    scorings = [outcome.kind.scoring for outcome in data.outcomes]
    metrics = [metric for scoring in scorings for metric in scoring.metrics]
    scores = listed(_SCORES[metric] for metric in metrics)
    delong = any(scoring.gives_risks and not scoring.hazards for scoring in scorings)
    widened = [_WIDENED[metric] for metric in metrics if metric in _WIDENED]
    risks = any(scoring.gives_risks for scoring in scorings)
    curves = "Calibration, ROC, precision-recall and decision curves" if risks else "Calibration curves"
    return sentences(
        f"Each model was judged on rows that it had not been trained on, by {scores}.",
        any(scoring.hazards for scoring in scorings)
        and "Risks were scored at the horizon, weighted by the inverse probability of remaining uncensored.",
        f"The 95% intervals come from each row's own contribution{' (DeLong’s method for the AUC)' * delong}"
        f"{', and are clustered' * (data.clusters is not None)}.",
        bool(widened) and f"For {listed(widened)}, they are widened for any dependence between folds.",
        f"{curves} were computed from bins of the predictions.",
        PAIRS,
    ), sentences(CITATION, delong and DELONG)


METHOD = Method(
    name="performance",
    title="Model performance",
    citation=CITATION,
    run=run,
    tables={
        "performance": "other",
        "performance_calibration": "other",
        "performance_thresholds": "other",
        "performance_pairs": "other",
        "performance_subgroups": "other",
    },
    account=account,
    scope="model",
    weights=True,
    for_model=lambda spec: True,
    across_models=pairs,
    stated=stated,
    check=check,
)
