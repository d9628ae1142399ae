"""Whole releases of synthetic cohorts, and one real one, read as their recipient would."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.methods import REGISTRY, method
from reportgen.privacy import close_groups, dominance, names, positions, small_cells, subtraction
from reportgen.results.tables import EFFECTS, FACTORIAL, SCHEMAS
from tests.privacy.recipient import READERS, K, Recipient
from tests.releases.cohorts import stored

DESCRIPTIVE = {"run": ["summary", "smd", "odds_ratios", "risk_curves", "cutoffs"]}
CROWDS = ["partial_dependence_ice", "partial_importance_ici", "performance_calibration"]
"""Their counts are of people whom a model finds alike, and a recipient cannot tell who those are."""
OTHER_KINDS = {*EFFECTS, "survival", "proportional_hazards", "level_shares"} - {"odds_ratios"}
"""Methods that a yes/no outcome does not run. test_curves.py reads their curves and counts."""
RELATED = [("diabetes", "type2"), ("age", "old"), ("smoker", "nearly"), ("ward", "surgical"), ("lab", "lab2")]


def awkward(seed):
    """Nested, derived and nearly equal columns, small levels, an outlier, and a few missing values."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([150, 400]))

    def some(rows, most=4):
        return rng.choice(np.flatnonzero(rows), rng.integers(1, most + 1), replace=False)

    frame = pd.DataFrame({"age": rng.normal(60, 12, n).round(3), "lab": rng.lognormal(size=n).round(4)})
    frame["died"] = (rng.random(n) < rng.choice([0.15, 0.4])) * 1.0
    for name in ("diabetes", "smoker", "sex"):
        frame[name] = (rng.random(n) < 0.4) * 1.0
    frame["ward"] = rng.choice(["North", "South", "East", "West"], n, p=[0.5, 0.3, 0.14, 0.06])
    frame["type2"], frame["nearly"] = frame.diabetes, frame.smoker
    frame.loc[some(frame.diabetes, rng.choice([4, 12])), "type2"] = 0
    flipped = some(frame.age)
    frame.loc[flipped, "nearly"] = 1 - frame.smoker[flipped]
    frame["old"] = (frame.age > frame.age.quantile(0.5 + rng.choice([0, 2, 3]) / n)) * 1.0
    frame["surgical"] = frame.ward.isin(["South", "East"]) * 1.0
    frame.loc[some(frame.ward == "North"), "surgical"] = 1
    frame.loc[some(frame.ward == "West", 2), "ward"] = "Leprosy"
    frame.loc[rng.random(n) < 0.3, "lab"] = np.nan
    frame["lab2"] = frame.lab * rng.lognormal(size=n)
    frame.loc[some(frame.lab.notna()), "lab2"] = np.nan
    frame.loc[some(frame.age), "sex"] = np.nan
    frame["charges"] = np.r_[987654.0, rng.normal(5000, 500, n - 1)]
    frame.loc[some(frame.charges < 1e5), "charges"] = np.nan
    frame["treated"] = (rng.random(n) < 0.5) * 1.0
    return frame


def recipient(seed, second=None, methods=DESCRIPTIVE, **settings):
    frame, outcomes = awkward(seed), ["died"]
    if second:
        rng, outcomes = np.random.default_rng(seed), ["died", "worse"]
        extra = frame.index.isin(rng.choice(np.flatnonzero(frame.died == 0), rng.choice([2, 9, 30]), replace=False))
        frame["worse"] = {
            "nested events": np.maximum(frame.died, extra),
            "fewer people": np.where(extra, np.nan, rng.random(len(frame)) < 0.3),
        }[second]
    settings |= {"outcome": outcomes, "features": {"age": {"cutoffs": [50, 80]}}}
    results = reportgen.analyze(data=frame, methods=methods, jobs=1, cache=False, **settings)
    terms = {each["name"]: each["terms"] for each in settings.get("regressions", ())}
    return Recipient(results.tables, frame, {name: frame[name] for name in outcomes}, settings.get("exposure"), terms)


def question(exposure="smoker"):
    """With regressions of levels alone, and of numbers, on those who are left by a few missing values and by many."""
    levels = {"name": "Levels", "terms": [exposure, "sex", "diabetes"]}
    numbers = {"name": "Numbers", "terms": [exposure, "age", "lab"], "splines": ["age"], "impute": 2}
    return {"exposure": exposure, "subgroups": ["ward", "type2", "age"], "regressions": [levels, numbers]}


def crossed(exposure):
    """The sets of columns that a question's tables cross."""
    others = ["age", "lab", "diabetes", "sex", "ward", "type2", "nearly", "charges"]
    gaps = [(name, gap) for name in ("ward", "type2", "age") for gap in ("sex", "lab")]
    return [(exposure, *each) for each in (*zip(others), *gaps, ("diabetes", "type2"), ("lab", "lab2"))]


@pytest.mark.parametrize("seed", [1, 4, 17])
def test_nothing_small_follows_from_nested_derived_or_nearly_equal_columns(seed):
    assert recipient(seed).breaches(RELATED) == []


@pytest.mark.parametrize(("seed", "second"), [(1, "nested events"), (1, "fewer people"), (3, "fewer people")])
def test_nothing_small_follows_from_two_outcomes(seed, second):
    reader = recipient(seed, second)
    assert [each for name in ("sex", "ward", "diabetes", "old") for each in reader.pinned((name,))] == []


@pytest.mark.parametrize(("seed", "exposure"), [(3, "treated"), (24, "smoker")])
def test_nothing_small_follows_from_table_one_regressions_and_subgroups(seed, exposure):
    assert recipient(seed, **question(exposure)).breaches(crossed(exposure)) == []


def test_every_method_passes_and_each_count_is_one_that_the_recipient_reads(tmp_path):
    own = {"kind": "regression", "publish": True, "features": ["age", "smoker", "diabetes"]}
    quick = {"validation": {"folds": 2}, "jobs": 1, "cache": False}
    other = reportgen.analyze(data=awkward(0), outcome="died", models=[own], methods={"run": ["summary"]}, **quick)
    models = [own, {"name": "lab2", "score": "lab2"}, {"name": "theirs", "release": str(stored(other, tmp_path))}]
    observational = [name for name in REGISTRY if not method(name).tables.keys() & FACTORIAL.keys()]
    methods = {"run": observational, "loco": {"top": 2}, "odds_ratios": {"adjust": ["age", "sex"]}}
    reader = recipient(4, methods=methods, models=models, validation={"folds": 2}, **question("treated"))
    expected = set(observational) - OTHER_KINDS
    assert expected <= set(reader.tables), "give this study the settings that run the new method"
    assert reader.breaches([*RELATED, *crossed("treated")]) == []
    for name, table in reader.tables.items():
        counts = table.loc[table.status == "exact", SCHEMAS[name].names("count")]
        known = counts.isna() | counts.isin([len(reader.frame), reader.frame.lab2.count()])
        known |= (counts % 50 == 0) & ("model" in table)  # the size of a random sample
        assert name in (*READERS, *CROWDS) or known.all(axis=None), f"teach the recipient {name}"
    counting = {table for name in expected for table in method(name).tables if SCHEMAS[table].counts}
    assert counting - set(reader.tables) == set(), "give this study the settings that make the new table"


def test_with_round_every_count_is_a_multiple_and_no_share_undoes_it():
    reader = recipient(
        6, methods={"skip": ["lime"]}, models=["linear"], validation={"folds": 2}, privacy={"round": True}
    )
    assert reader.breaches(RELATED) == []
    for name, table in reader.tables.items():
        assert not (table[SCHEMAS[name].names("count")].fillna(0) % K).any(axis=None), name
    risks = pd.concat([reader.tables["risk_curves"], reader.tables["outcomes"]]).dropna(subset=["n", "events"])
    assert len(risks) > 20 and np.allclose(risks.estimate, (risks.events / risks.n).astype(float))


SWITCHES = {
    "small cells": (small_cells, "small_counts", lambda counts, k: np.zeros(counts.shape, dtype=bool)),
    "subtraction": (subtraction, "round_enough", lambda *_: None),
    "subtraction across columns": (close_groups, "close_counts", lambda census, small, *_: small & False),
    "names": (names, "common_levels", lambda people, k: tuple(people)),
    "dominance": (dominance, "is_dominated", lambda *_: False),
    "positions": (positions, "positions", lambda values, *_: values),
}


@pytest.mark.parametrize("rule", SWITCHES)
def test_the_recipient_finds_a_breach_when_one_rule_is_off(rule, monkeypatch):
    monkeypatch.setattr(*SWITCHES[rule])
    assert recipient(1).breaches(RELATED)


def test_two_nested_diagnoses_do_not_reveal_one_womans_biopsy(shared_data):
    frame = pd.read_csv(shared_data / "cervical" / "risk_factors_cervical_cancer.csv", na_values="?").astype(float)
    results = reportgen.analyze(data=frame, outcome="Biopsy", methods=DESCRIPTIVE, jobs=1, cache=False)
    reader = Recipient(results.tables, frame, {"Biopsy": frame.Biopsy})
    flags = results.table("odds_ratios").dropna(subset="level").feature.unique()
    nested = [pair for pair in combinations(flags, 2) if (pd.crosstab(*map(frame.get, pair)) == 0).any(axis=None)]
    assert ("STDs:condylomatosis", "STDs:vulvo-perineal condylomatosis") in nested
    assert reader.breaches(nested) == []
