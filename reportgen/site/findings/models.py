"""How good a model is, and what it relies on."""

from __future__ import annotations

from itertools import takewhile

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.evidence import any_clear, effects_ran, evidence
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.population import counted_as
from reportgen.site.findings.verdicts import ALL_BUT_PERFECT
from reportgen.site.wording import estimate_text, marked_count, outcome_text, words

METRICS = {
    "auc": "AUC",
    "auprc": "Area under precision-recall",
    "c_index": "C-index",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "observed_expected": "Observed / expected",
    "poisson_deviance": "Deviance",
    "r2": "R²",
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
}
CORRECTED = "_corrected"
MADE_ELSEWHERE = ("pretrained", "release", "risk")
HELD_OUT = "A model is scored only on rows that it was not trained on."
CHECK_CODING = "First check that the outcome’s event, and each feature’s coding, mean what they did where it was made."


def metric_name(metric: str) -> str:
    if metric.endswith(CORRECTED):
        return f"{metric_name(metric.removesuffix(CORRECTED))}, bootstrap-corrected"
    return METRICS.get(metric, metric.replace("_", " ").capitalize())


def kind_of(report: Report, model: str) -> str:
    return str(report.rows("models", model=model).first.kind)


def is_column(report: Report, model: str) -> bool:
    """It is a score or a column of risks, which is tested and never explained."""
    return kind_of(report, model) in ("score", "risk")


def predictor_label(report: Report, model: str) -> str:
    """For whatever rests on its predicted values, and not on their order alone."""
    label = report.model_label(model)
    return f"{label} (recalibrated)" if kind_of(report, model) == "score" else label


def metric_row(report: Report, outcome: Variable, model: str, metric: str) -> Row:
    return report.rows("performance", outcome=outcome.name, model=model, metric=metric).first


@per_report
def quality(report: Report, outcome: Variable, model: str) -> Row:
    """The model's main score, such as its AUC."""
    return metric_row(report, outcome, model, words(outcome).score.metric)


def quality_text(score: Row) -> str:
    return estimate_text(score, 3 if (score.ci_low or 0) > 0.97 else 2)


def _score_is(report: Report, outcome: Variable, model: str) -> str:
    """Such as "AUC is 0.81 (0.77 to 0.85)", for the middle of a sentence."""
    return f"{words(outcome).score.phrase} is {quality_text(quality(report, outcome, model))}"


def _squared_error(report: Report, outcome: Variable, model: str) -> Row:
    return metric_row(report, outcome, model, "brier") or metric_row(report, outcome, model, "mse")


@per_report
def skill(report: Report, outcome: Variable, model: str) -> verdicts.Skill:
    # Where features were tested and none is clear, a model is a second look at the same question.
    second_look = effects_ran(report, outcome) and not any_clear(report, outcome)
    score, error = quality(report, outcome, model), _squared_error(report, outcome, model)
    error = Row() if kind_of(report, model) == "score" else error  # its errors are those of our recalibration
    return verdicts.skill(score, error, words(outcome).score.chance, second_look)


def calibration(report: Report, outcome: Variable, model: str) -> tuple[verdicts.Calibration | None, str]:
    """The verdict, and the figures that decided it. Without a slope or an intercept, a model can only be off."""
    if kind_of(report, model) == "score":
        return None, "a recalibrated score agrees on average by construction"
    rows = {name: metric_row(report, outcome, model, f"calibration_{name}") for name in ("slope", "intercept")}
    given = {name: row for name, row in rows.items() if row.estimate is not None}
    figures = [f"{name} {estimate_text(row, 2)}" for name, row in given.items()]
    verdict = verdicts.calibration(*rows.values()) if given else None
    groups = report.rows("performance_calibration", outcome=outcome.name, model=model).estimated
    astray = verdicts.groups_astray(groups)
    if verdict is None or (verdict != "off" and astray >= verdicts.MANY_ASTRAY):
        return "off" if astray >= verdicts.MANY_ASTRAY else None, f"{astray} of {len(groups)} groups clearly off"
    return verdict, ", ".join(figures)


@per_report
def ranked_models(report: Report, outcome: Variable) -> list[str]:
    """The best first; then any that failed, and the untested last. Scores and columns of risks follow them."""

    def place(model: str) -> tuple[bool, bool, bool, float]:
        verdict = skill(report, outcome, model)
        score = quality(report, outcome, model).estimate or 0
        return is_column(report, model), verdict == "untested", verdict == "failed", -score

    return sorted(report.models_of(outcome), key=place)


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
    label, about = report.model_phrase(model, opening=True), f" for {outcome.label}" if len(report.outcomes) > 1 else ""
    score = _score_is(report, outcome, model)
    # One trained here has this coding, and cross-validation alone can put its score under one half.
    if kind_of(report, model) in MADE_ELSEWHERE and verdicts.backwards(quality(report, outcome, model)):
        return Finding(
            f"{label} ranks people backwards{about}: do not use its predictions.",
            f"Its {score}, where guessing gives 0.5. The outcome may be coded the opposite way here.",
            "models.html",
            CHECK_CODING,
        )
    if skill(report, outcome, model) == "failed":
        return Finding(
            f"{label} failed its test{about}: do not use its predictions.",
            _failure(report, outcome, model),
            "models.html",
            "If the test rows differ from the training rows, recalibrate the model; otherwise try a simpler one.",
        )
    if skill(report, outcome, model) == "chance" and not is_column(report, model):
        return Finding(
            f"{label} may be no better than chance{about}.",
            f"Its {score}, so what it relies on may be noise.",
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


def _failure(report: Report, outcome: Variable, model: str) -> str:
    error = _squared_error(report, outcome, model)
    own, guess = formats.numbers([error.estimate, error.chance])
    name = "Brier score" if error.metric == "brier" else "mean squared error"
    groups, averages = report.rows("performance_calibration", outcome=outcome.name, model=model).estimated, ""
    if groups and groups["n"].sum() == error.n and not report.weights:
        predicted, seen = (outcome_text(outcome, groups[key] @ groups["n"] / error.n) for key in ("x", "estimate"))
        averages = f"It predicted {predicted} on average, where {seen} was observed." if predicted != seen else ""
    worse = f"Its {name} is {own}, worse than the {guess} of giving everyone the observed average."
    return formats.sentences(averages, worse)


def model_finding(report: Report, outcome: Variable) -> Finding | None:
    model = best_model(report, outcome)
    if model is None or (verdict := skill(report, outcome, model)) == "untested":
        return None
    score, said, label = quality(report, outcome, model), words(outcome).score, report.model_phrase(model)
    column, too_few = is_column(report, model), verdicts.too_few(report, outcome)
    count = sum(is_column(report, each) == column for each in report.models_of(outcome))
    which = (
        f"The highest-scoring of {count} models, {label}," if count > 1 else report.model_phrase(model, opening=True)
    )
    whose = f"Of {count} models, {label} scores highest. Its" if count > 1 else f"{which}’s"
    tested = f"{marked_count(score)} {counted_as(report)}" if score.n else "rows"
    validation = report.rows("models", outcome=outcome.name, model=model).first.validation
    together, predict = f"Taken together, the {report.noun}s", "predict"
    whether = f"the {report.noun}s together predict"
    if column or _reads_some(report, model):
        together, predict, whether = report.model_phrase(model, opening=True), "predicts", f"{label} predicts"
        if label == model and not column:  # a name such as "First day" is no subject for a sentence
            together, whether = f"The model “{model}”", f"the model “{model}” predicts"
        whose = whose if count > 1 else "Its"
    detail = [f"{whose} {_score_is(report, outcome, model)} on {tested}, from {validation}."]
    if verdict == "failed":
        headline = f"{which} failed on the {tested} that it was tested on."
        detail = [_failure(report, outcome, model), f"Its {_score_is(report, outcome, model)}."]
    elif verdict == "chance":
        headline = f"{together} may predict no better than chance."
        if (score.ci_high or 0) >= said.grades[0] and report.about.kind != "factorial":
            headline = f"There are {too_few} whether {whether} the outcome."
        if (score.ci_low or 0) > said.chance:
            detail.append("With no feature clearly associated, so narrow a margin over guessing could be chance.")
    else:
        how = verdicts.grade(score, outcome)
        headline = f"{together} {predict} the outcome {how}."
        if how is None:
            headline = f"{together} {predict} better than chance, but there are {too_few} how well."
        calibrated, figures = calibration(report, outcome, model)
        if calibrated == "off":
            detail.append(f"Its predictions cannot be taken at face value (calibration: {figures}).")
        if _may_leak(report, outcome, score):
            headline = f"{headline[:-1]}, but that may be due to a leak."
        detail.append(_reliance(report, outcome, model))
    return Finding(headline, formats.sentences(*detail), "models.html", terms=(said.meaning, HELD_OUT))


def _may_leak(report: Report, outcome: Variable, score: Row) -> bool:
    """Several features can give the outcome away together, as a baseline and a change do, where none does alone."""
    perfect = report.about.kind == "observational" and (score.ci_low or 0) > ALL_BUT_PERFECT
    return bool(perfect or report.rows("leaks", outcome=outcome.name) or "follow_up" in report.about.doubts.values())


def _reads_some(report: Report, model: str) -> bool:
    """The study gives it only some of the features, so it does not speak for them all."""
    specs = report.study.get("models", [])
    return any(spec.get("name") == model and 0 < len(spec.get("features", ())) < len(report.features) for spec in specs)


def _reliance(report: Report, outcome: Variable, model: str) -> str:
    top = importance(report, "permutation", outcome, model).largest(3)
    # Stop at the first that is uncertain: one below it is not what the model relies on most.
    relied = [row.feature for row in takewhile(lambda row: (row.ci_low or 0) > 0, top)]
    if not relied:
        return ""
    differs = effects_ran(report, outcome) and relied != list(evidence(report, outcome))[: len(relied)]
    why = "Its order is not that of the findings, as it weighs what a feature adds to the rest."
    return formats.sentences(
        formats.ended(f"It relies most on {formats.listed([report.label(name) for name in relied])}"),
        differs and why,
    )
