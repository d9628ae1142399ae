"""The regressions' paragraph of the methods, with the study's own terms."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.methods.phrases import Account, Label, has_competing_events, is_robust, listed, robust_errors
from reportgen.methods.question.asked import Question
from reportgen.stats.imputation import ROUNDS
from reportgen.study.settings import RegressionSpec

HARRELL = "Harrell FE (2015). Regression Modeling Strategies, 2nd edition. Springer."
STANDARDISING = (
    "Muller CJ, MacLehose RF (2014). Estimating predicted probabilities from logistic regression: different methods "
    "correspond to different target populations. International Journal of Epidemiology 43, 962-970."
)
IMPUTING = (
    "White IR, Royston P, Wood AM (2011). Multiple imputation using chained equations: issues and guidance for "
    "practice. Statistics in Medicine 30, 377-399."
)


def of_regressions(question: Question, data: Dataset, label: Label) -> Account:
    exposure = question.exposure
    has_levels = exposure is not None and not data.features[data.position[exposure]].numeric
    imputing = [spec for spec in question.regressions if spec.impute and _lacks_values(data, spec)]
    sentences = list(_models(question, data, label))
    if has_levels:
        sentences.append(
            "For the absolute effect, everyone’s outcome was predicted at each level of the exposure and averaged "
            "(standardisation), with intervals by the delta method."
        )
    if exposure and question.subgroups:
        each, first = "each" if len(question.subgroups) > 1 else "it", "first " * (len(question.regressions) > 1)
        sentences.append(
            f"Effects within subgroups of {listed(map(label, question.subgroups))} came from adding {each}, with its "
            f"interaction with the exposure, to the {first}regression."
        )
    sentences += filter(None, [robust_errors(data), _tests(question, data, bool(imputing))])
    if imputing:
        times = listed((str(spec.impute) for spec in imputing), "or")
        sentences.append(
            f"Missing terms were taken to be missing at random, and imputed {times} times by chained equations "
            f"({ROUNDS} rounds of predictive mean matching) from the other terms and the outcome"
            f"{', and within each subgroup for its analysis' if exposure and question.subgroups else ''}. Estimates "
            "were combined by Rubin’s rules, with Barnard and Rubin’s degrees of freedom, and are shown beside those "
            "of the complete rows."
        )
    if any(_lacks_values(data, spec) for spec in question.regressions if not spec.impute):
        sentences.append(f"{'Otherwise, rows' if imputing else 'Rows'} that lacked a term were left out.")
    return " ".join(sentences), " ".join([HARRELL, *[STANDARDISING] * has_levels, *[IMPUTING] * bool(imputing)])


def _models(question: Question, data: Dataset, label: Label) -> Iterator[str]:
    if question.exposure:
        yield f"The exposure was {label(question.exposure)}, judged by its own two-sided p-value at 0.05."
    regressions = listed(outcome.kind.regression for outcome in data.outcomes)
    as_suits = ", as suited each outcome" if len({outcome.kind for outcome in data.outcomes}) > 1 else ""
    yield f"Effects and their 95% intervals came from {regressions}{as_suits}."
    if has_competing_events(data):
        yield "Hazard ratios were cause-specific, and risks allowed for competing events."
    if not question.regressions:
        yield "No adjustment was made."
        return
    yield "Crude effects came from each term alone, on the rows that had it."
    for spec in question.regressions:
        yield f"The regression “{spec.name}” held {listed(map(label, spec.terms))}."
        if spec.splines:
            yield (
                f"In it, {listed(map(label, spec.splines))} entered through restricted cubic splines, with four knots "
                "at about the 5th, 35th, 65th and 95th percentiles, or three where those were tied."
            )


def _tests(question: Question, data: Dataset, imputing: bool) -> str:
    terms = {question.exposure, *(name for spec in question.regressions for name in spec.terms)}
    tested = {
        "whole categories": any(len(each.levels) > 2 for each in data.features if each.name in terms),
        "splines": any(spec.splines for spec in question.regressions),
        "interactions": bool(question.exposure and question.subgroups),
    }
    if not any(tested.values()):
        return ""
    subject = listed(name for name, present in tested.items() if present).capitalize()
    if is_robust(data):
        return f"{subject} were tested by Wald tests."
    tests = ("likelihood ratio" if each.kind.likelihood_holds else "Wald tests" for each in data.outcomes)
    return f"{subject} were tested by {listed(tests, 'or')}{', and after imputation by Wald tests' * imputing}."


def _lacks_values(data: Dataset, spec: RegressionSpec) -> bool:
    return any(np.isnan(data.column(data.position[name])).any() for name in spec.terms)
