import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.results.calendars import in_calendar_order

MIXED = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OKT", "NOV", "DEZ"]


def shown(levels, settled=()):
    table = pd.DataFrame({"feature": ["age", *["when"] * len(levels)], "level": [None, *levels]})
    return in_calendar_order(table, settled).level.tolist()[1:]


@pytest.mark.parametrize(
    "levels",
    [
        MIXED,
        ["janv.", "févr.", "mars", "avril", "juin", "juil.", "août", "déc."],
        ["lunes", "martes", "miércoles", "jueves", "sábado"],
        ["Mon", "Tues", "Wed", "Thurs", "Fri", "Not known"],
    ],
)
def test_months_and_weekdays_are_put_in_order(levels):
    assert shown(sorted(levels, key=str.casefold)) == levels


def test_an_order_that_was_chosen_stays_and_so_do_other_words():
    assert shown(["Oct", "Nov", "Dec", "Jan"]) == ["Oct", "Nov", "Dec", "Jan"]
    assert shown(sorted(MIXED), settled=["when"]) == sorted(MIXED)
    names = ["Ann", "April", "Bob", "Eve", "Jan", "June", "Tom"]
    assert shown(names) == names


def test_charts_follow_the_calendar_and_each_level_keeps_its_numbers():
    month = np.arange(1200) % 12
    data = pd.DataFrame({"month": np.array(MIXED)[month], "y": month + np.random.default_rng(0).normal(0, 0.3, 1200)})
    methods = {"run": ["risk_curves", "partial_dependence"]}
    results = reportgen.analyze(data=data, outcome="y", models={"line": "linear"}, methods=methods, jobs=1)
    for name in methods["run"]:
        datasets = results.chart(name, feature="month").to_dict()["datasets"]
        assert [mark["tip"][:3] for mark in datasets["marks"]] == MIXED
        for mark in datasets["marks"]:
            assert mark["estimate"] == pytest.approx(mark["y"], abs=0.4)
    assert datasets["cloud"] and all(abs(dot["x"] - dot["y"]) < 0.4 for dot in datasets["cloud"])
