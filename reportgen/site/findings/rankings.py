"""The ways of ranking features: their names, and why two of them part on a feature."""

from __future__ import annotations

from reportgen.results.report import Report, Row
from reportgen.site import formats
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import skill

RANKINGS = {
    "odds_ratios": "Odds ratio",
    "slopes": "Slope",
    "hazard_ratios": "Hazard ratio",
    "rate_ratios": "Rate ratio",
    "native_importance": "Model’s own",
    "permutation": "Permutation",
    "shap": "SHAP",
    "loco": "Refit without",
}


def ranking_name(report: Report, method: str) -> str:
    titles = {record.name: record.title for record in report.about.methods}
    return RANKINGS.get(method) or titles.get(method, method)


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
        "shape": "Its relation to the outcome is not a straight line, which a single figure misses.",
        "rare": "Few people have it, or have it measured: it can matter much to them and little on average.",
        "missingness": "Whether it was measured at all tells the model something, which its values do not.",
        "impurity": f"A tree’s own importance favours {report.noun}s with many distinct values, even noise.",
        "interaction": f"Its effect depends on other {report.noun}s, which a look at it alone misses.",
        "explained_by_others": f"Other {report.noun}s already tell the model most of what this one would.",
    }
    why = reasons.get(row.reason, "No single cause stands out; ranks this far down are unstable.")
    models = filter(None, (row.high_model, row.low_model))
    if any(skill(report, report.outcomes[row.outcome], model) in ("chance", "failed") for model in models):
        why = "The model did not pass its test, so its ranks may be noise."
    return Finding(
        report.label(row.feature), f"ranks {place('high')}, but {place('low')}. {why}", report.href(row.feature)
    )
