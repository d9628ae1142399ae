"""A method's paragraph goes into a paper, so it names nothing that the study does not have."""

import pytest

import reportgen
from tests.test_weights import OUTCOMES, analysed, survey

METHODS = ["odds_ratios", "hazard_ratios", "rate_ratios", "slopes", "leaks", "performance", "permutation"]
METHODS += ["risk_curves"]
ONLY_FOR = {
    "Wilson interval": {"binary", "classes"},
    "horizon": {"survival"},
    "Firth": {"binary", "classes"},
    "DeLong": {"binary", "classes"},
    "proportional odds": {"ordinal"},
    "Poisson": {"count"},
    "Harrell's C": {"survival"},
    "competing": {"survival"},
    "log loss": {"binary", "classes", "survival"},
}


def paragraphs(frame, kind, methods=METHODS, **settings):
    quick = {"models": ["linear"], "validation": {"folds": 2}, "cache": False}
    results = analysed(frame, kind, methods, **quick, **settings)
    return " ".join(f"{each.paragraph} {each.citation}" for each in results.about.methods)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_other_kinds_of_outcome_weights_and_clusters_go_unmentioned(kind):
    text = paragraphs(survey(n=150).drop(columns="w"), kind, weights=None)
    assert {words for words in ONLY_FOR if words in text} == {words for words in ONLY_FOR if kind in ONLY_FOR[words]}
    assert "Estimates were weighted" not in text
    assert "clustered" not in text


def test_weights_and_a_questions_own_tests_are_mentioned():
    question = {"exposure": "smokes", "regressions": [{"terms": ["smokes", "ward"]}]}
    text = paragraphs(survey(n=150), "binary", ["odds_ratios"], **question)
    assert text.count("Estimates were weighted") == 2
    assert "Whole categories were tested by Wald tests." in text
    assert "averaged over pairs" not in text


@pytest.mark.parametrize("competing", [False, True])
def test_curves_name_the_estimate_that_was_used(competing):
    frame = survey(n=150).drop(columns="w")
    outcome = OUTCOMES["survival"] if competing else {"column": "ill", "time": "years"}
    study = {"features": ["smokes"], "methods": {"run": ["survival", "hazard_ratios"]}, "jobs": 1, "cache": False}
    methods = reportgen.analyze(data=frame, outcomes=[outcome], **study).about.methods
    text = " ".join(f"{each.paragraph} {each.citation}" for each in methods)
    assert ("Aalen" in text) == ("competing" in text) == competing
    assert "thirds" not in text
