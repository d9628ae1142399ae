"""The regressions' paragraph of the methods, with the study's own terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from reportgen.data.dataset import Dataset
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
Label = Callable[[str], str]


def of_regressions(question: Question, data: Dataset, label: Label) -> tuple[str, str]:
    """The paragraph, and its citations."""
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
        sentences.append(
            f"Effects within subgroups of {_listed(map(label, question.subgroups))} came from adding each, with its "
            "interaction with the exposure, to the first regression."
        )
    sentences.append(_tests(data, bool(imputing)))
    if imputing:
        times = _listed(dict.fromkeys(str(spec.impute) for spec in imputing), "or")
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
    regressions = _listed(dict.fromkeys(outcome.kind.regression for outcome in data.outcomes))
    as_suits = ", as suited each outcome" if len({outcome.kind for outcome in data.outcomes}) > 1 else ""
    yield f"Effects and their 95% intervals came from {regressions}{as_suits}."
    if any(outcome.competing is not None for outcome in data.outcomes):
        yield "Hazard ratios were cause-specific, and risks allowed for competing events."
    if not question.regressions:
        yield "No adjustment was made."
        return
    yield "Crude effects came from each term alone, on the rows that had it."
    for spec in question.regressions:
        yield f"The regression “{spec.name}” held {_listed(map(label, spec.terms))}."
        if spec.splines:
            yield (
                f"In it, {_listed(map(label, spec.splines))} entered through restricted cubic splines, with four knots "
                "at about the 5th, 35th, 65th and 95th percentiles, or three where those were tied."
            )


def _tests(data: Dataset, imputing: bool) -> str:
    subject, clustered = "Whole categories, splines and interactions were tested by", data.clusters is not None
    if data.weights is not None or clustered:
        weighted = "Estimates were weighted, and standard" if data.weights is not None else "Standard"
        t = ", clustered, with Student’s t on one degree of freedom fewer than the clusters" if clustered else ""
        return f"{weighted} errors were the sandwich’s{t}. {subject} Wald tests."
    tests = ("likelihood ratio" if each.kind.likelihood_holds else "Wald tests" for each in data.outcomes)
    return f"{subject} {_listed(dict.fromkeys(tests), 'or')}{', and after imputation by Wald tests' * imputing}."


def _lacks_values(data: Dataset, spec: RegressionSpec) -> bool:
    return any(np.isnan(data.column(data.position[name])).any() for name in spec.terms)


def _listed(names: Iterable[str], joint: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {joint} {last}" if first else last
