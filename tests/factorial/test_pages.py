import html
import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.privacy.earlier import held_against
from reportgen.results.report import Report
from reportgen.site.charts.traces import BROKEN, DIGITS, STEPS, line_set
from reportgen.site.factorial.axis import level_axis
from reportgen.site.findings.factor_effects import bin_position
from reportgen.site.pages import render
from tests.factorial.sweeps import grid

FIVE = [1, 2, 3, 4, 5]
RAW = ["design", "traces", "main_effects", "moderators", "sensitivity", "explorer"]
QUICK = {"models": {"forest": "decision_tree"}, "validation": {"folds": 3}}


def analysed(runs, methods=RAW, **settings):
    outcomes = [name for name in runs if name.startswith("y")]
    return reportgen.analyze(
        data=runs, outcome=outcomes, design="factorial", methods={"run": methods}, **QUICK, **settings
    )


def files(results):
    return {path: content.decode() for path, content in render(results) if path.endswith(".html")}


def words(page):
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", " ", page, flags=re.S)).split())


def test_the_overview_gives_direction_size_and_condition():
    runs = grid(a=FIVE, b=[0, 1, 2], c=[0, 1, 2], inert=[1, 2])
    text = words(files(analysed(runs.assign(y=runs["a"] * runs["b"] - 2.0 * runs["c"])))["index.html"])
    assert "y rises as a increases. The mean goes from −1 (at 1) to 3 (at 5)." in text
    assert "It has no effect when b is 0, and the most when that is 2 (a rise of 8)." in text
    assert "y falls as c increases." in text
    assert "inert matters little." in text


def test_peaks_and_reversals_are_not_called_trends():
    runs = grid(a=FIVE, b=[0, 1], c=["down", "up"])
    y = -((runs["a"] - 3.0) ** 2) + (2 * runs["b"] - 1) * np.where(runs["c"] == "up", 1, -1)
    text = words(files(analysed(runs.assign(y=y)))["index.html"])
    assert "y is highest when a is 3." in text
    assert "b changes y only together with other factors." in text
    assert "Its effect goes one way when c is up (a rise of 2), and the other when that is down (a fall of 2)." in text


def untidy(name):
    rng = np.random.default_rng(0)
    runs = grid(2, a=FIVE, b=[0, 0.01, 0.1, 1], c=["low", "high", "None"])
    runs = {
        "lost runs": runs.sample(frac=0.6, random_state=0),
        "controls": pd.concat([runs, grid(a=[0], b=[0.5], c=["low"]), grid(a=[9], b=[1], c=["low"])]),
        "blank levels": runs.assign(b=runs["b"].mask(runs["b"] == 0)),
        "locked": runs.assign(d=runs["a"] ** 2),
        "hypercube": pd.DataFrame(rng.random((60, 3)), columns=list("abc")),
        "half sampled": runs.assign(b=rng.random(len(runs))),
        "one factor": grid(3, a=FIVE),
        "three runs": grid(a=[1, 2, 3]),
        "one at a time": pd.concat([grid(a=FIVE, b=[1]), grid(a=[1], b=FIVE[1:])]),
        "many levels": grid(a=range(300), b=[1, 2]),
        "constant once snapped": runs.assign(d=np.resize([0.3, 0.1 + 0.2], len(runs))),
    }.get(name, runs)
    y = runs["a"] * (1 + runs.get("b", runs["a"]).fillna(0)) + rng.normal(0, 0.1, len(runs))
    return runs.assign(y=y.mask(y > 4) if name == "never reached" else y, y_event=(y > y.median()).astype(int))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("lost runs", "Runs are missing for"),
        ("controls", "Off the grid: 2 runs"),
        ("blank levels", "missing"),
        ("locked", "a and d move together"),
        ("hypercube", "do not form a grid"),
        ("half sampled", "no set levels for b"),
        ("one factor", "y rises as a increases"),
        ("three runs", "y rises as a increases"),
        ("one at a time", "do not form a grid"),
        ("many levels", "y rises as a increases"),
        ("constant once snapped", "y rises as a increases"),
        ("never reached", "y is never reached in"),
    ],
)
def test_an_untidy_sweep_builds_and_says_what_was_untidy(name, said):
    pages = files(analysed(untidy(name), [*RAW, "partial_dependence"]))
    assert said in words(pages["index.html"])
    for path, page in pages.items():
        assert not re.search(r"\b(nan|NaN|inf)\b|is None|−0\b(?!\.)", words(page).replace("c is None", "")), path
        assert len(page) < 150_000


def test_with_a_minimum_cell_the_pages_say_what_is_withheld():
    pages = files(analysed(untidy("tidy"), min_cell=5))
    assert "Traces are withheld." in words(pages["index.html"])
    assert "Explore the runs" not in pages["index.html"]


@pytest.mark.parametrize("method", RAW)
def test_each_method_can_run_alone(method):
    assert "factors" in words(files(analysed(untidy("tidy"), [method]))["index.html"])


def test_row_order_changes_no_table_even_of_the_surrogate():
    runs, methods = untidy("lost runs"), [*RAW, "permutation", "partial_dependence"]
    one, other = (analysed(each, methods, cache=False) for each in (runs, runs.sample(frac=1, random_state=1)))
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=True)


def test_a_large_grid_keeps_its_pages_light_and_says_what_it_leaves_out():
    runs = grid(**dict.fromkeys("abcdef", FIVE))
    pages = files(analysed(runs.assign(**{f"y{i}": runs["a"] ** i * runs["b"] + runs["c"] / 2 for i in range(5)})))
    assert max(len(page.encode()) for path, page in pages.items() if path.startswith("features/")) < 150_000
    assert "of the 3,125 traces is drawn" in words(pages["features/a.html"])
    assert "of its 15,625 combinations are offered here" in words(pages["index.html"])


@pytest.mark.parametrize(
    ("levels", "places", "title"),
    [
        ([1, 10, 100], [0, 0.5, 1], "a, log scale"),
        ([0, 0.01, 0.1, 1], [0, 1 / 3, 2 / 3, 1], "a, log scale after 0"),
        ([0, 25, 50, 100], [0, 0.25, 0.5, 1], "a"),
        ([-1, 1, 99], [0, 0.02, 1], "a"),
        ([1, 2, "missing"], [0, 0.5, 1], "a"),
    ],
)
def test_levels_get_the_axis_that_suits_them(levels, places, title):
    report = Report(analysed(untidy("tidy"), ["design"]))
    axis = level_axis(report, report.features["a"], levels)
    assert (axis.places, axis.title) == (pytest.approx(places), title)


def test_packed_points_are_within_half_a_step_and_keep_their_gaps():
    text = line_set([0, 0.5, 1], np.array([[-3, np.nan, 1.234]]), np.array([0]), [-3, 7], np.zeros(3, bool))["points"]
    steps = [64 * DIGITS.index(text[i]) + DIGITS.index(text[i + 1]) for i in (0, 2, 4)]
    assert steps == [0, BROKEN, pytest.approx(0.4234 * STEPS, abs=0.5)]


def test_a_factor_that_does_more_alone_is_not_called_lesser():
    runs = grid(a=[-1, 1], b=[-1, 1], c=[-1, 1])
    y = 3.0 * runs["a"] + runs["b"] + 2 * runs["a"] * runs["b"] + 1.5 * runs["c"]
    text = words(files(analysed(runs.assign(y1=y, y2=2 * y + 1)))["index.html"])
    assert "The outcome also rises with c." in text and "lesser degree" not in text


@pytest.mark.parametrize(
    ("x", "width", "text"),
    [(0.451, 0.1, "0.45"), (0.451, 0.3, "0.5"), (4512.3, 1000, "4500"), (2021.37, 0.5, "2021.4"), (-0.004, 0.4, "0")],
)
def test_a_bins_position_is_no_finer_than_the_bins(x, width, text):
    assert bin_position(x, [x - width, x, x + width]) == text


def test_rounded_counts_of_runs_are_marked():
    runs = grid(21, a=[1, 2, 3], b=[0, 1])
    runs["y"] = runs["a"] + np.random.default_rng(0).normal(size=len(runs))
    exact = analysed(runs, min_cell=5)
    rounded = held_against(analysed(runs[1:], min_cell=5), [exact])
    for results, mark in ((exact, ""), (rounded, "≈")):
        pages = files(results)
        assert re.search(rf"runs {mark}12\d ", words(pages["index.html"]))
        assert re.search(rf" {mark}4\d ", words(pages["features/a.html"]))
