import numpy as np
import pandas as pd
import pytest

import reportgen

SUMMARIES = {
    "worst": ("max(lactate)", True),
    "doubled": ("2 * worst + age", True),
    "late": ("first(lactate, day > 5)", True),
    "long_window": ("mean(lactate, day <= 40)", True),
    "only_high": ("mean(lactate, lactate > 1)", True),
    "at_entry": ("first(lactate)", False),
    "first_day": ("min(lactate, 0 <= day <= 1)", False),
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_summary_of_later_visits_gets_a_caution(name):
    """The visits are synthetic."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(80), "age": rng.integers(40, 80, 80), "days": rng.integers(3, 90, 80)})
    people["died"] = rng.integers(0, 2, 80)
    visits = people.merge(pd.DataFrame({"day": [0, 1, 10, 30, 60]}), how="cross").query("day < days")
    results = reportgen.analyze(
        data=visits.assign(lactate=rng.lognormal(size=len(visits))),
        outcomes=[{"column": "died", "time": "days"}],
        id="id",
        series="day",
        derive={key: text for key, (text, _) in SUMMARIES.items()},
        features=["age", name],
        methods={"run": ["summary"]},
        jobs=1,
    )
    headlines = [caution.headline for caution in results.about.cautions]
    assert (f'"{name}" knows the future.' in headlines) == SUMMARIES[name][1]
