"""How good a model is, and what it relies on."""

from __future__ import annotations

import math

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.finding import Finding
from reportgen.site.wording import words

METRICS = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "r2": "R²",
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
}
RANKINGS = {
    "odds_ratios": "Odds ratio",
    "slopes": "Slope",
    "native_importance": "Model’s own",
    "permutation": "Permutation",
    "shap": "SHAP",
    "loco": "Refit without",
}


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric.replace("_", " ").capitalize())


def ranking_name(report: Report, method: str) -> str:
    titles = {record.name: record.title for record in report.about.methods}
    return RANKINGS.get(method) or titles.get(method, method)


@per_report
def quality(report: Report, outcome: Variable, model: str) -> Row:
    """The model's main score, such as its AUC."""
    return report.rows("performance", outcome=outcome.name, model=model, metric=words(outcome).score.metric).first


def quality_text(found: Row) -> str:
    return formats.interval(found.estimate, found.ci_low, found.ci_high, 3 if (found.ci_low or 0) > 0.97 else 2)


def no_better_than_chance(report: Report, outcome: Variable, model: str) -> bool:
    found = quality(report, outcome, model)
    low = found.estimate if found.ci_low is None else found.ci_low
    return low is not None and low <= words(outcome).score.chance


@per_report
def ranked_models(report: Report, outcome: Variable) -> list[str]:
    """The best first, and the untested last."""
    return sorted(report.models_of(outcome), key=lambda model: -(quality(report, outcome, model).estimate or -math.inf))


def best_model(report: Report, outcome: Variable) -> str | None:
    return next(iter(ranked_models(report, outcome)), None)


@per_report
def importance(report: Report, table: str, outcome: Variable, model: str) -> Rows:
    """By the table's first metric, largest first."""
    rows = report.rows(table, outcome=outcome.name, model=model)
    if metric := rows.first.metric:
        rows = report.rows(table, outcome=outcome.name, model=model, metric=metric)
    return rows.largest(len(rows))


@per_report
def model_caution(report: Report, outcome: Variable, model: str) -> Finding | None:
    """What must be said above anything that explains this model."""
    label, about = report.model_label(model), f" for {outcome.label}" if len(report.outcomes) > 1 else ""
    if no_better_than_chance(report, outcome, model):
        found = quality(report, outcome, model)
        return Finding(
            f"{label} may be no better than chance{about}.",
            f"Its {words(outcome).score.name} is {quality_text(found)}, so what it relies on may be noise.",
            "models.html",
            "Rely on the results from the data alone, or try a simpler model.",
        )
    if report.rows("models", outcome=outcome.name, model=model).first.held_out is False:
        return Finding(
            f"{label} may have been trained on these rows.",
            "Its performance, and the importance that rests on its errors, are therefore withheld.",
            "models.html",
            "Mark the test rows with validation.column, or set held_out = true if it saw none of them.",
        )
    return None


def model_finding(report: Report, outcome: Variable) -> Finding | None:
    model = best_model(report, outcome)
    if model is None or (found := quality(report, outcome, model)).estimate is None:
        return None
    label, several = report.model_label(model), len(report.models_of(outcome)) > 1
    which = f"The best of {len(report.models_of(outcome))} models, {label}," if several else label
    score = f"{which} has {words(outcome).score.name} {quality_text(found)} on rows that it was not trained on."
    terms = (words(outcome).score.meaning,)
    if no_better_than_chance(report, outcome, model):
        return Finding(
            f"Taken together, the {report.noun}s may predict no better than chance.", score, "models.html", terms=terms
        )
    steps = words(outcome).score.grades
    how = ("poorly", "moderately well", "well", "very well")[sum(found.estimate >= step for step in steps)]
    relied = [
        row.feature for row in importance(report, "permutation", outcome, model).largest(3) if (row.ci_low or 0) > 0
    ]
    relies = (
        formats.ended(f" It relies most on {formats.listed([report.label(name) for name in relied])}") if relied else ""
    )
    return Finding(
        f"Taken together, the {report.noun}s predict the outcome {how}.", score + relies, "models.html", terms=terms
    )


def disagreement(report: Report, row: Row) -> Finding:
    """A row of `agreement_reasons`."""

    def place(side: str) -> str:
        model = row[f"{side}_model"]
        by = f" ({report.model_label(model)})" if model and len(report.models) > 1 else ""
        method = row[f"{side}_metric"]
        ranked = report.rows("agreement", outcome=row.outcome, model=model, metric=method, feature=row.feature)
        rank = "nowhere" if ranked.first.share == 0 else formats.count(row[f"{side}_rank"])
        return f"{rank} by “{ranking_name(report, method)}”{by}"

    other = report.label(row.other) if row.other else f"another {report.noun}"
    reasons = {
        "twin": f"It carries much the same information as {other}, so a model can use either in the other’s place.",
        "shape": "Its relation to the outcome is not a straight line, which a single odds ratio or slope misses.",
        "rare": "Few people have it, or have it measured: it can matter much to them and little on average.",
        "missingness": "Whether it was measured at all tells the model something, which its odds ratio leaves out.",
        "impurity": f"A tree’s own importance favours {report.noun}s with many distinct values, even noise.",
        "interaction": f"Its effect depends on other {report.noun}s, which a look at it alone misses.",
        "explained_by_others": f"Other {report.noun}s already tell the model most of what this one would.",
    }
    why = reasons.get(row.reason, "No single cause stands out; ranks this far down are unstable.")
    return Finding(
        report.label(row.feature), f"ranks {place('high')}, but {place('low')}. {why}", report.href(row.feature)
    )
