"""Reads the sentences of seeded synthetic studies as a reviewer would: by their words and printed numbers alone."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from reportgen.results.report import Report
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.features import feature_finding
from reportgen.site.findings.overview import findings

METHODS = ["odds_ratios", "slopes", "risk_curves", "shapes", "cutoffs"]
NUMBER = r"≈?[<>]?(−?[\d,]*\.?\d+)"
CLAIM = re.compile(r"(is|are) associated with|predict the outcome \w|predict better|adjustment it is clear")


def study(rows, outcomes, planted, seed, model=False):
    """Each outcome is a report of its own. They are common, rare, normal and skewed in turn."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 12, rows).round(),
            "sodium": rng.normal(140, 5, rows).round(1),
            "lactate": np.where(rng.random(rows) < 0.3, np.nan, rng.lognormal(0.5, 0.7, rows).round(1)),
            "visits": rng.poisson(0.7, rows),
            "smoker": rng.choice(["yes", "no"], rows, p=[0.25, 0.75]),
            "ward": rng.choice(["East", "North", "West"], rows),
            "region": np.random.default_rng(seed + 1).choice(list("ABCDEFGHIJKL"), rows),
        }
    )
    signals = np.c_[(table.age - 60) / 12, ((table.sodium - 140) / 5) ** 2 - 1, table.smoker == "yes"]
    for i in range(outcomes):
        signal = signals @ rng.uniform(-0.8, 0.8, 3) if planted else np.zeros(rows)
        table[f"y{i}"] = [
            (rng.random(rows) < expit(signal - 0.5)).astype(int),
            (rng.random(rows) < expit(signal - 1.5)).astype(int),
            signal + rng.normal(10, 2, rows),
            np.exp(signal / 3 + rng.normal(0, 0.8, rows)),
        ][i % 4]
    results = reportgen.analyze(
        data=table,
        outcome=[f"y{i}" for i in range(outcomes)],
        features={"age": {"cutoffs": [65]}},
        models=["linear"] if model else None,
        methods={"run": [*METHODS, "performance"] if model else METHODS},
        jobs=1,
        cache=False,
    )
    return Report(results)


def sentences(report):
    """For each outcome, those of the overview and of each feature's page."""
    return [
        [*findings(report, outcome), *(feature_finding(report, each) for each in evidence(report, outcome).values())]
        for outcome in report.outcomes.values()
    ]


@pytest.fixture(scope="module")
def null():
    plans = [(90, 60, False), (400, 60, False), (3000, 40, False), (250, 40, True)]
    return [each for rows, outcomes, model in plans for each in sentences(study(rows, outcomes, False, rows, model))]


@pytest.fixture(scope="module")
def planted():
    plans = [(120, 32, False), (500, 32, False), (4000, 24, False), (300, 12, True)]
    return [each for rows, outcomes, model in plans for each in sentences(study(rows, outcomes, True, rows, model))]


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def check_association(headline, detail):
    q = re.search(r"\b[pq] [=<>] ([\d.]*\d)", detail)
    effect = re.search(rf"(Odds ratio|Difference) {NUMBER} \({NUMBER} to {NUMBER}\)", detail)
    groups = re.match(r"(?:Risk|Mean \w+) is (.*?)(?:\. |\.$| \()", detail)
    values = (
        [number(each) for each in re.findall(rf"{NUMBER}%? (?:at|above|between|with|against)", groups[1])]
        if groups
        else []
    )
    if not CLAIM.search(headline):
        assert number(q[1]) >= 0.05 or "could be chance" in detail or "few extreme values" in detail
        return
    second_look = "of the curve" in detail or "measured at all" in headline
    assert number(q[1]) < (0.005 if second_look else 0.05)
    if "both low and high" in headline:
        assert values[0] > values[1] < values[2]
    elif "middle values" in headline:
        assert values[0] < values[1] > values[2]
    elif direction := re.search("associated with (higher|lower)", headline):
        sign = 1 if direction[1] == "higher" else -1
        if "higher values" in headline and values:
            assert sign * (values[-1] - values[0]) >= 0
        if effect and not second_look:
            none = 1 if effect[1] == "Odds ratio" else 0
            assert all(sign * (number(each) - none) >= 0 for each in effect.groups()[1:])


def check_model(headline, detail):
    if "failed" in headline:
        own, guess = re.search(rf"is {NUMBER}, worse than the {NUMBER}", detail).groups()
        assert number(own) > number(guess)
        return
    name, _, low, _ = re.search(rf"(AUC|R²) is {NUMBER} \({NUMBER} to {NUMBER}\)", detail).groups()
    chance = 0.5 if name == "AUC" else 0
    assert number(low) >= chance if CLAIM.search(headline) else number(low) <= chance or "narrow a margin" in detail


def test_each_claim_agrees_with_the_numbers_beside_it(null, planted):
    for finding in (finding for report in null + planted for finding in report):
        assert not re.search(r"\bnan\b|None|no effect|matches|causes", finding.text), finding.text
        if finding.href == "features.html" or "is not given" in finding.headline:
            continue
        try:
            (check_model if finding.href == "models.html" else check_association)(finding.headline, finding.detail)
        except (AssertionError, TypeError, IndexError) as error:
            raise AssertionError(finding.text) from error


def test_about_one_report_of_noise_in_twenty_claims_anything(null):
    claims = sum(any(CLAIM.search(finding.text) for finding in report) for report in null)
    assert len(null) == 200
    assert claims <= 15  # of a true 5%, 96 samples in 100 have no more


def test_planted_associations_of_every_shape_are_told(planted):
    # The effects are drawn from a range that includes zero, so only the largest studies must find them.
    assert np.mean([any(CLAIM.search(finding.text) for finding in report) for report in planted[64:88]]) > 0.9
    headlines = " ".join(finding.headline for report in planted for finding in report)
    for words in ("both low and high", "middle values", "too few events", "not enough data", "predict the outcome"):
        assert words in headlines


def test_levels_that_differ_among_themselves_are_told_though_none_differs_from_the_reference():
    sizes, means = [13, 12, 12, 12, 12, 12, 12], [0, -0.8, -0.8, -0.8, 0.8, 0.8, 0.8]
    table = pd.DataFrame({"ward": np.repeat(list("ABCDEFG"), sizes), "stay": 9 + np.repeat(means, sizes)})
    table["stay"] += np.concatenate([np.linspace(-1.7, 1.7, size) for size in sizes])
    results = reportgen.analyze(data=table, outcome="stay", methods={"run": METHODS}, jobs=1, cache=False)
    assert results.table("slopes").q_value.min() > 0.05
    finding = sentences(Report(results))[0][0]
    assert finding.headline == "ward is associated with stay, which differs between its levels."
    assert re.match(r"Mean stay is 8.2 for “[BCD]” and 9.8 for “[EFG]”.*test of all its levels, q", finding.detail)
