import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.releases.store.closeness import distance
from reportgen.releases.store.publish import publish, publish_all
from reportgen.results.report import Report
from tests.releases.cohorts import QUICK, analysed, patients, snapshot

pytestmark = pytest.mark.usefixtures("plain_pages")
ROWS = patients()


def edited(row, **values):
    rows = ROWS.copy()
    rows.loc[row, list(values)] = list(values.values())
    return rows


FEW = {
    "one removed": ROWS[1:],
    "four added": pd.concat([ROWS, patients(4, seed=9)], ignore_index=True),
    "four replaced": pd.concat([ROWS[4:], patients(4, seed=9)], ignore_index=True),
    "one outcome": edited(0, died=1 - ROWS["died"][0]),
    "one value": edited(0, lactate=400.0),
    "one level": edited(ROWS["unit"].eq("medical").idxmax(), unit="cardiac"),
    "two removed and a unit changed": ROWS[2:].assign(lactate=ROWS["lactate"] * 9),
}


@pytest.mark.parametrize("change", FEW)
def test_a_release_a_few_people_from_another_is_refused(results, tmp_path, change):
    publish(results, tmp_path, "v1")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"fewer than 5 people.*--out.*min_cell"):
        publish(analysed(FEW[change]), tmp_path, None)
    assert snapshot(tmp_path) == before


def test_another_name_for_the_study_or_outcome_does_not_hide_it(results, tmp_path):
    publish(results, tmp_path, None)
    with pytest.raises(InputError, match="latest"):
        publish(analysed(ROWS[1:], "other"), tmp_path, None)
    with pytest.raises(InputError, match="latest"):
        publish(analysed(ROWS[1:].rename(columns={"died": "death"}), "other", "death"), tmp_path, None)


def test_a_filter_that_drops_a_few_people_is_refused(results, tmp_path):
    publish(results, tmp_path, "v1")
    with pytest.raises(InputError, match="fewer than 5"):
        publish(analysed(ROWS, keep=[{"column": "lactate", "max": ROWS["lactate"].nlargest(3).min()}]), tmp_path, "v2")


def test_studies_of_one_cohort_move_on_together(tmp_path):
    for rows in (ROWS, ROWS[1:]):
        publish_all([analysed(rows, "a"), analysed(rows, "b")], tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match='the study "b"'):
        publish_all([analysed(ROWS, "a"), analysed(ROWS[2:], "b")], tmp_path)
    assert snapshot(tmp_path) == before


def test_latest_may_be_replaced_by_its_near_twin(results, tmp_path):
    publish(results, tmp_path, None)
    assert publish(analysed(ROWS[1:]), tmp_path, "v1").exists()


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS, {"min_cell": 11, "methods": {"run": QUICK, "risk_curves": {"bins": 4}}}),
        (ROWS.sample(frac=1, random_state=0), {}),
        (ROWS.assign(extra=np.arange(len(ROWS)) % 7), {}),
        (ROWS.assign(lactate=ROWS["lactate"] * 9), {}),
        (ROWS[5:], {}),
        (ROWS[1:], {"min_cell": 1}),
    ],
    ids=["other settings", "other order", "a new column", "another unit", "five removed", "unprotected"],
)
def test_the_same_people_or_many_others_are_allowed(results, tmp_path, rows, options):
    publish(results, tmp_path, "v1")
    assert publish(analysed(rows, **options), tmp_path, "v2").exists()


@settings(max_examples=8)
@given(st.integers(1, 10_000), st.integers(1, 4), st.booleans())
def test_near_twins_are_told_from_strangers_with_the_same_totals(seed, removed, binary):
    rows = patients(300, seed)
    if not binary:
        rows["died"] += np.random.default_rng(seed + 1).normal(size=300)
    strangers = patients(300, seed + 10_000).assign(died=rows["died"])
    old = Report(analysed(rows))
    assert distance(old, Report(analysed(rows[removed:], "other")), 5) == "near"
    assert distance(old, Report(analysed(strangers, "other")), 5) == "apart"


@settings(max_examples=12)
@given(st.integers(1, 10_000), st.integers(1, 4), st.sampled_from(["age", "lactate"]), st.sampled_from([60, 200]))
def test_replacing_the_most_extreme_people_of_a_small_study_is_caught(seed, replaced, feature, n):
    rows = patients(n + replaced, seed)[[feature, "died"]]
    old = rows[:n].sort_values(feature)
    new = pd.concat([old[replaced:], rows[n:]])
    assert distance(Report(analysed(old)), Report(analysed(new)), 5) != "apart"


def test_many_replaced_people_are_told_by_how_far_the_numbers_shift():
    rows = patients(300, seed=1)
    younger = rows.assign(**{name: rows[name].mask(rows.index < 90, rows[name] * 0.8) for name in ("age", "lactate")})
    younger.loc[:1, ["sex", "unit"]] = ["F", "cardiac"]
    assert distance(Report(analysed(rows)), Report(analysed(younger)), 5) == "apart"


def test_a_narrower_filter_on_the_same_file_is_caught_under_any_name():
    rows = patients(60, seed=4)[["lactate", "died"]]
    keep = [{"column": "lactate", "min": rows["lactate"].nsmallest(5).max()}]
    assert distance(Report(analysed(rows)), Report(analysed(rows, "other", keep=keep)), 5) == "near"
