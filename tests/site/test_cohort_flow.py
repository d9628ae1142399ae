import html
import re

import numpy as np
import pandas as pd
import pytest

import reportgen


@pytest.fixture(scope="module")
def visits():
    """Synthetic: three visits for each of 200 people, of whom 30 are children and 3 have no height."""
    rng, people = np.random.default_rng(0), np.arange(200)
    each = {"id": people, "age": np.where(people < 30, 9, rng.integers(20, 90, 200)), "died": rng.integers(0, 2, 200)}
    each |= {"height": np.where(people >= 197, 0, 1.7), "ward": np.where((people >= 30) & (people < 33), 2, 1)}
    return pd.DataFrame(each).loc[np.repeat(people, 3)].assign(day=[0, 1, 2] * 200, kg=rng.normal(70, 9, 600))


def analyze(visits, *keep):
    return reportgen.analyze(
        data=visits,
        outcome="died",
        id="id",
        series="day",
        keep=[{"column": "age", "min": 18}, *keep],
        derive={"bmi": "last(kg) / height ** 2"},
        features={"age": {"label": "Age", "unit": "years"}, "ward": {"labels": {1: "Medical", 2: "Surgical"}}},
        methods={"run": ["summary"]},
    )


def test_the_pages_give_each_criterion_and_formula(visits, tmp_path):
    results = analyze(visits)
    steps = results.table("rows").set_index("step").n.to_dict()
    assert steps == {"Read": 600, "Combined by id": 200, "Age below 18 years": 30, "Analysed": 170}
    results.write_site(tmp_path)
    data, methods = (
        html.unescape(next(tmp_path.glob(f"*/*/{name}.html")).read_text("utf-8")) for name in ("data", "methods")
    )
    assert "170 of 200 people were analysed" in data and "30 excluded" in data
    assert re.search(r"Derived columns.*last\(kg\) / height \*\* 2.*Study file", methods, re.S)
    assert "divides by zero in a few rows" in data and "in 3 rows" not in data
    assert any("divides by zero in 3 rows" in text for text in results.private_notices)


def test_a_small_exclusion_follows_from_no_total(visits):
    steps = analyze(visits, {"column": "ward", "values": 1}).table("rows").set_index("step").n
    assert steps.dropna().to_dict() == {"Age below 18 years": 30, "Analysed": 167}
    assert "ward other than Medical" in steps
