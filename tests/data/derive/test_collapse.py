import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError

VISITS = st.lists(
    st.tuples(st.integers(1, 5), st.integers(0, 9), st.sampled_from([None, -1.0, 0.0, 2.5, 4.0, 7.0])),
    min_size=1,
    max_size=30,
    unique_by=lambda visit: visit[:2],
)


def by_pandas(visits):
    visits = visits.sort_values("day")
    gaps = visits.day.diff().shift(-1).fillna(visits.day.diff().iloc[-1]).fillna(0)
    known, early = visits.dropna(), visits[visits.day <= 4].x
    if known.empty:
        return {"count(x)": 0, "count()": len(visits), "count(x, day <= 4)": 0}
    high = known.x > 2
    return {
        **{f"{name}(x)": known.x.agg(name) for name in ("min", "max", "mean", "sum", "count")},
        **{f"{name}(x, day <= 4)": early.agg(name) for name in ("max", "mean", "count")},
        "count()": len(visits),
        "first(x)": known.x.iloc[0],
        "last(x)": known.x.iloc[-1],
        "area(x)": np.trapezoid(known.x, known.day),
        "any(x > 2)": float(high.any()),
        "duration(x > 2)": gaps[visits.x > 2].sum(),
        "first_time(x > 2)": known.day[high].min(),
        "last_time(x > 2)": known.day[high].max(),
        "max(x - first(x))": (known.x - known.x.iloc[0]).max(),
    }


FORMULAS = list(by_pandas(pd.DataFrame({"day": [1], "x": [1.0]})))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VISITS)
def test_summaries_equal_pandas_in_any_order_of_rows(derived, rows):
    frame = pd.DataFrame(rows, columns=["id", "day", "x"]).astype({"x": float})
    columns, _ = derived(frame, {text: text for text in FORMULAS}, id="id", series="day")
    expected = pd.DataFrame([by_pandas(visits) for _, visits in frame.groupby("id")], columns=FORMULAS)
    assert columns["id"] == sorted(set(frame.id))
    for text in FORMULAS:
        np.testing.assert_allclose(np.array(columns[text], float), expected[text].astype(float), err_msg=text)


def test_row_order_changes_nothing_even_with_ties(derived):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": rng.integers(0, 20, 300), "day": rng.integers(0, 4, 300), "x": rng.integers(0, 9, 300)})
    frame["ward"] = rng.choice(["b", "a", "c"], 300)
    formulas = {text: text for text in [*FORMULAS, "first(ward)", "last(ward)"]}
    first, second = (
        derived(rows, formulas, id="id", series="day") for rows in (frame, frame.sample(frac=1, random_state=1))
    )
    assert first == second and "the first time has several values for" in first[1]


EVENTS = pd.DataFrame(
    {
        "id": np.repeat(np.arange(8), 3),
        "day": [0, 1, 2] * 8,
        "weight": [value for i in range(8) for value in (60 + i, None, None)],
        "height": [value for i in range(8) for value in (None, 2, 2)],
        "sex": [value for i in range(8) for value in (("F", "f ", "NA") if i % 2 else (None, "M", None))],
        "sbp": np.arange(24.0) ** 2,
        "y": [value for i in range(8) for value in (None, None, i % 2)],
    }
)


def test_values_on_different_rows_meet_and_what_varies_is_left_out(read, decoded):
    dataset = read(
        EVENTS, data={"id": "id", "collapse": True}, derive={"bmi": "weight / height ** 2", "top": "max(sbp)"}
    )
    columns = {column.name: column for column in dataset.reading.columns}
    assert decoded(dataset)["bmi"] == [(60 + i) / 4 for i in range(8)] and decoded(dataset)["y"] == [0, 1] * 4
    assert [text.upper() for text in decoded(dataset)["sex"]] == ["M", "F"] * 4
    assert (dataset.reading.rows_read, dataset.reading.ids_read, dataset.person) == (24, 8, None)
    assert "several values" in columns["sbp"].reason


def test_without_collapse_a_feature_on_other_rows_than_the_outcome_says_so(read):
    dataset = read(EVENTS, data={"id": "id"})
    assert "weight" not in dataset.position
    assert any(notice.headline and "collapse = true" in notice.text for notice in dataset.reading.notices)


def test_keep_picks_visits_by_what_varies_and_people_by_the_rest(read, decoded):
    keep = [{"column": "day", "min": 1}, {"column": "n", "min": 2}, {"column": "sex", "values": "F"}]
    derive = {"n": "count()", "start": "first(sbp)", "y": "last(sbp) > 200"}
    dataset = read(
        EVENTS.assign(sex=np.repeat(["M", "F"] * 4, 3)),
        data={"id": "id", "series": "day", "keep": keep, "features": "start"},
        derive=derive,
    )
    assert decoded(dataset)["start"] == [4**2, 10**2, 16**2, 22**2]
    assert dataset.reading.dropped == (("sex other than F", 4),)


def test_dates_and_named_visits_give_the_order(derived):
    frame = pd.DataFrame({"id": 1, "on": ["3 Feb 2020", "31 Jan 2020"], "visit": ["end", "start"], "x": [5, 1]})
    columns, _ = derived(frame, {"a": "first(x)", "b": "area(x)", "c": "first_time(x > 2)"}, id="id", series="on")
    assert (columns["a"], columns["b"], columns["c"][0].day) == ([1], [9], 3)
    order = {"visit": {"levels": ["start", "end"]}}
    assert derived(frame, {"a": "last(x)"}, order, id="id", series="visit")[0]["a"] == [5]
    with pytest.raises(InputError, match="List them all in order"):
        derived(frame, {"a": "last(x)"}, id="id", series="visit")


@pytest.mark.parametrize(
    ("frame", "data", "derive", "words"),
    [
        (EVENTS.assign(y=EVENTS.sbp), {"id": "id", "series": "day"}, {}, 'y = "last(y)"'),
        (EVENTS, {"id": "id", "series": "day"}, {"y": "sbp > 3"}, "in a summary"),
        (EVENTS, {"id": "id", "collapse": True}, {"a": "first(sbp)"}, "series ="),
        (EVENTS, {"id": "id", "series": "day"}, {"sbp": "max(sbp)", "a": "first(sbp)"}, "already summarised"),
        (EVENTS, {"collapse": True}, {}, "set id"),
        (EVENTS.assign(id=EVENTS.id.mask(EVENTS.index == 4)), {"id": "id", "collapse": True}, {}, "index 4"),
        (EVENTS, {"id": "id", "series": "dya"}, {}, 'Did you mean "day"'),
    ],
)
def test_messages(refusal, frame, data, derive, words):
    assert words in refusal(frame, data=data, derive=derive)
