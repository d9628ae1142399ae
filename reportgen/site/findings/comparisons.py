"""Whether one model is better than another, and whether a model works in every group."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import best_model, kind_of, quality, quality_text, ranked_models, skill
from reportgen.site.findings.population import counted_as
from reportgen.site.wording import estimate_text, marked_count, words

EXISTING = ("score", "risk", "release", "pretrained")
"""The kinds of model that the authors had before the study."""
PAIRED = (
    "Two models are compared on the same rows. One is called better only where the difference’s interval leaves out 0."
)
COMPARED, IN_GROUPS = "models.html#one-model-against-another", "models.html#in-each-group"


def difference(report: Report, outcome: Variable, model: str, other: str, metric: str | None = None) -> Row:
    """`model` minus `other`, whichever way round it is stored. By default on the main score."""
    about = {"outcome": outcome.name, "metric": metric or words(outcome).score.metric}
    if row := report.rows("performance_pairs", model=model, other=other, **about).first:
        return row
    if not (row := report.rows("performance_pairs", model=other, other=model, **about).first):
        return row
    ends = {"estimate": row.estimate, "ci_low": row.ci_high, "ci_high": row.ci_low}
    return Row(row | {key: end and -end for key, end in ends.items()} | {"model": model, "other": other})


def is_better(report: Report, outcome: Variable, model: str, other: str) -> bool:
    scores = quality(report, outcome, model), quality(report, outcome, other)
    return verdicts.better(*scores, difference(report, outcome, model, other))


def score_difference_text(row: Row) -> str:
    """With enough decimals to show on which side of 0 the interval ends."""
    ends = [end for end in (row.ci_low, row.ci_high) if end]
    fewest = 2 if row.status == "rounded" else 3
    decimals = next((decimals for decimals in range(fewest, 5) if all(round(end, decimals) for end in ends)), 5)
    return estimate_text(row, decimals)


def by_score(report: Report, outcome: Variable) -> list[str]:
    """The models that were tested, highest first."""
    scores = {model: quality(report, outcome, model).estimate for model in ranked_models(report, outcome)}
    return sorted((model for model, score in scores.items() if score is not None), key=lambda model: -scores[model])


def comparison_finding(report: Report, outcome: Variable) -> Finding | None:
    """The study's own model against the strongest that the authors had already; or of those, the top two."""
    models = by_score(report, outcome)
    existing = [model for model in models if kind_of(report, model) in EXISTING]
    own = [model for model in ranked_models(report, outcome) if model in models and model not in existing]
    if not existing or len(pair := [*own[:1], *existing][:2]) < 2:
        return None
    if (row := difference(report, outcome, *pair)).ci_low is None:
        return None
    if row.estimate < 0:
        pair.reverse()
        row = difference(report, outcome, *pair)
    (first, second), said = map(report.model_phrase, pair), words(outcome).score
    scores = [quality(report, outcome, model) for model in pair]
    clear = is_better(report, outcome, *pair)
    headline = f"It is not clear whether {first} or {second} has the better {said.phrase}"
    detail = formats.sentences(
        f"{said.name} is {quality_text(scores[0])} for {first} and {quality_text(scores[1])} for {second}.",
        f"On the {marked_count(row)} {counted_as(report)} that tested both, the difference is "
        f"{score_difference_text(row)}, {formats.p_value(row.p_value, 'p')}.",
        not clear and "That does not show that they are equally good.",
        *(f"{report.model_label(each)} failed its test." for each in pair if skill(report, outcome, each) == "failed"),
    )
    headline = (
        f"{report.model_phrase(pair[0], opening=True)} has a better {said.phrase} than {second}" if clear else headline
    )
    return Finding(formats.ended(headline), detail, COMPARED, topic="comparison", terms=(said.meaning, PAIRED))


def group_label(report: Report, row: Row) -> str:
    level = row.subgroup_level
    return f"{report.label(row.subgroup)}{'' if level[0] in '≤>' else ' ='} {level}"


def groups_finding(report: Report, outcome: Variable, model: str | None = None) -> Finding | None:
    """Of this model, or by default of the best."""
    if (model := model or best_model(report, outcome)) is None:
        return None
    said, label = words(outcome).score, report.model_phrase(model)
    about = {"outcome": outcome.name, "model": model}
    every = list(report.rows("performance_subgroups", metric=said.metric, **about))
    if len(scored := [row for row in every if row.estimate is not None]) < 2:
        return None
    splits = [[row for row in scored if row.subgroup == name] for name in dict.fromkeys(row.subgroup for row in scored)]
    uneven = [rows for rows in splits if verdicts.scores_differ(rows)]
    # Groups are compared within a feature, so the range is that of one feature.
    widest = max(splits, key=lambda rows: max(row.estimate for row in rows) - min(row.estimate for row in rows))
    compared = uneven[0] if uneven else widest if len(widest) > 1 else scored
    low, *_, high = sorted(compared, key=lambda row: row.estimate)
    intercepts = report.rows("performance_subgroups", metric="calibration_intercept", **about)
    off = [row for row in intercepts if verdicts.off_on_average(row) and kind_of(report, model) != "score"]
    at_chance = [group_label(report, row) for row in scored if row.ci_low is not None and row.ci_low <= said.chance]
    unscored = [group_label(report, row) for row in every if row.estimate is None]

    headline = f"The {said.phrase} of {label} does not clearly differ between the groups examined."
    if uneven:
        headline = f"The {said.phrase} of {label} differs by {report.label(low.subgroup)}."
    elif off:
        headline = f"The predictions of {label} cannot be taken at face value in every group."
    detail = formats.sentences(
        f"Its {said.phrase} runs from {quality_text(low)} for {group_label(report, low)} to {quality_text(high)} for "
        f"{formats.ended(group_label(report, high))}",
        *(_missed(report, off, way, sign) for way, sign in (("high", -1), ("low", 1))),
        at_chance and formats.ended(f"It may be no better than chance for {formats.listed(at_chance)}"),
        unscored and formats.ended(f"No score can be given for {formats.listed(unscored)}"),
        not (uneven or off) and "That does not show that it works equally well in each.",
    )
    return Finding(headline, detail, IN_GROUPS, topic="groups", terms=(said.meaning,))


def _missed(report: Report, intercepts: list[Row], way: str, sign: int) -> str:
    groups = [
        f"{group_label(report, row)} (calibration intercept {formats.fixed(row.estimate, 1)})"
        for row in intercepts
        if sign * row.estimate > 0
    ]
    return f"Its predictions are too {way} for {formats.listed(groups)}." if groups else ""
