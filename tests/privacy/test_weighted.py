"""Weighted releases of synthetic cohorts, read as their recipient would."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.privacy import subtraction
from tests.privacy.recipient import K, Recipient
from tests.privacy.test_recipient import DESCRIPTIVE, RELATED, awkward, crossed, question

WEIGHTS = {
    "each their own": lambda frame: np.random.default_rng(0).lognormal(0, 0.5, len(frame)),
    "by stratum": lambda frame: np.where(frame.diabetes == 1, 44.21, 15.1),
    "cases and controls": lambda frame: np.where(frame.died == 1, 1.0, 7.5),
}


def recipient(seed, weights, **settings):
    """It is taken to solve every exact weighted share for its counts, as it can where the weights are few."""
    frame = awkward(seed).assign(w=WEIGHTS[weights])
    study = {"outcome": "died", "weights": "w", "features": {"age": {"cutoffs": [50, 80]}}, "methods": DESCRIPTIVE}
    results = reportgen.analyze(data=frame, jobs=1, cache=False, **study, **settings)
    terms = {each["name"]: each["terms"] for each in settings.get("regressions", ())}
    reader = Recipient(results.tables, frame, {"died": frame.died}, settings.get("exposure"), terms)
    reader.largest = []  # its formula holds for unweighted means; the weighted kind has its own test below
    return reader


@pytest.mark.parametrize("weights", WEIGHTS)
def test_nothing_small_follows_from_weighted_figures(weights):
    assert recipient(1, weights).breaches(RELATED) == []


@pytest.mark.parametrize("seed", [1, 4])
def test_an_exact_weighted_risk_solved_for_each_stratum_gives_no_small_count(seed):
    reader = recipient(seed, "by stratum")
    risks, frame = reader.tables["risk_curves"], reader.frame
    for row in risks[risks.status.eq("exact") & risks.estimate.notna()].itertuples():
        for diabetes, died in product((0, 1), repeat=2):
            people = (reader.group(row) & frame.diabetes.eq(diabetes) & frame.died.eq(died)).sum()
            assert not 0 < people < K, row


def test_nothing_small_follows_from_a_weighted_question():
    assert recipient(3, "by stratum", **question("treated")).breaches(crossed("treated")) == []


def test_the_recipient_finds_a_breach_in_weighted_figures_that_are_not_rounded(monkeypatch):
    monkeypatch.setattr(subtraction, "round_enough", lambda *_: None)
    assert recipient(1, "each their own").breaches(RELATED)


def test_a_mean_that_one_person_carries_by_value_and_weight_together_is_not_given():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"cost": rng.normal(100, 10, 300), "ill": rng.random(300) < 0.4, "w": 1.0})
    frame.loc[:14, "w"], frame.loc[0, "cost"] = 40.0, 300.0
    squares = frame.w * (frame.cost - np.average(frame.cost, weights=frame.w)) ** 2
    assert squares[0] > 0.85 * squares.sum()

    def tables(outcome, **weights):
        return reportgen.analyze(data=frame, outcome=outcome, methods={"run": ["summary"]}, jobs=1, **weights).tables

    def cost(**weights):
        return tables("ill", **weights)["summary"].query("feature == 'cost'").iloc[0]

    assert cost().status == "exact"
    assert cost(weights="w").status == "withheld"
    assert tables("cost", weights="w")["privacy"].query("action == 'pulled in'").times.item() == 1


def test_a_rounded_risk_within_a_stratum_is_that_of_the_rounded_counts():
    arms = recipient(1, "by stratum", exposure="diabetes", privacy={"round": True}).tables["summary_by_exposure_groups"]
    assert len(arms) == 2
    assert np.allclose(arms.estimate, (arms.events / arms.n).astype(float))
