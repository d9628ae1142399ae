"""Reading a time to event, a count, an ordered scale and classes."""

import pytest

TIMED = {"time": "t"}


def table(y, t=None):
    t = t or range(10, 10 * len(y) + 1, 10)
    return "x,y,t\n" + "".join(f"{i * 7 % 5},{a},{b}\n" for i, (a, b) in enumerate(zip(y, t, strict=True)))


def test_a_status_and_its_time_are_one_outcome_and_no_features(read):
    data = read(
        table(["dead", "alive", "moved", "other", "dead", ""], [0, 5, 9, 3, 7, ""]),
        outcome={"time": "t", "event": "dead", "competing": "other", "censored": ["alive", "moved"], "horizon": 8},
    )
    assert data.outcome.values[:5].tolist() == [1, 0, 0, 0, 1]
    assert data.outcome.competing.tolist() == [False, False, False, True, False, False]
    assert [feature.name for feature in data.features] == ["x"]


def test_everyone_may_have_the_event(read):
    assert read(table([1, 1, 1, 1]), outcome=TIMED).outcome.values.all()


@pytest.mark.parametrize(
    ("y", "t", "outcome", "said"),
    [
        ([1, 0, 1, 0], [5, -2, 3, -1], TIMED, 'line 3 (and 1 more row): the follow-up time "t" is negative. Correct'),
        ([1, 0, 1, 0], [5, 2, "", 1], TIMED, 'line 4: "y" has a value, but "t" has none. Fill it in.'),
        ([1, 0, 1, 0], [5, 2, "ten", 1], TIMED, 'line 4: column "t" holds numbers, but also "ten"'),
        ([1, 0], ["2020-01-05", "2020-03-01"], TIMED, "where a number is needed"),
        ([1, 2, 1, 2], None, TIMED, "unclear which is the event"),
        ([0, 1, 0, 2], None, TIMED | {"event": 1}, 'line 5: the status "y" also has the values "0", "2"'),
        ([0, 1, 9, 2], None, TIMED | {"event": 1, "censored": 0, "competing": 2}, 'line 4: the status "y" also has'),
        ([0, 1, 0, 2], None, TIMED | {"event": 1, "competing": [1, 2]}, "line 3: this value"),
        ([0, 1, 0, 1], None, TIMED | {"competing": "death"}, 'competing = "death" never occurs'),
        ([0, 0, 0, 0], None, TIMED, 'no one has the event in "y"'),
        ([0, 1, 0, 1], None, TIMED | {"horizon": 365}, "365, is beyond everyone's follow-up. Give one from 20 to 40"),
        ([0, 1, 0, 1], None, TIMED | {"horizon": 1}, "is before the first event"),
        ([0, 1, 0, 1], None, {"horizon": 30}, "horizon is for a time to event, which has time"),
        ([0, 1, 0, 1], None, {"time": "tt"}, 'has no column "tt"'),
        ([0, 1, 0, 1], None, {"time": "y"}, "is also its own time"),
        ([3, 0, 2.5, 1], None, {"type": "count"}, 'line 4: the count "y" is 2.5, which is not a whole number'),
        ([3, -1, 2, 1], None, {"type": "count"}, 'line 3: the count "y" is -1'),
        (
            [3, 0, 2, 1],
            [1, 0, 2, 3],
            TIMED | {"type": "count"},
            'line 3: the person-time "t" is missing, 0 or negative',
        ),
        ([3, 0, 2, 1], None, {"type": "counts"}, '"count"'),
        (["mild", "bad", "none"], None, {"type": "ordinal"}, "list its levels from lowest to highest"),
        (["mild", "bad", "ok"], None, {"type": "ordinal", "levels": ["ok", "mild"]}, 'line 3: "y" has the value "bad"'),
        (range(40), None, {"type": "ordinal"}, "at most 30"),
        (range(40), None, {"type": "classes"}, "must have 2 to 20 classes"),
    ],
)
def test_bad_input_gets_its_line_and_its_fix(refusal, y, t, outcome, said):
    assert said in refusal(table(list(y), t), outcome=outcome)


@pytest.mark.parametrize(
    ("y", "levels", "values"),
    [
        ([5, 1, 3], None, [5, 1, 3]),
        ([5, 1, 3], [5, 4, 3, 2, 1], [1, 5, 3]),
        (["Mild", "severe", "none"], ["none", "mild", "moderate", "severe"], [2, 4, 1]),
    ],
)
def test_a_scale_keeps_rising_numbers_and_counts_any_other_levels_from_one(read, y, levels, values):
    assert read(table(y), outcome={"type": "ordinal", "levels": levels}).outcome.values.tolist() == values


def test_each_class_is_set_against_the_rest(read, decoded):
    outcomes = decoded(read(table(["b", "a", "", "c"]), outcome={"type": "classes"}))
    assert [outcomes[f"y: {name}"] for name in "abc"] == [[0, 1, None, 0], [1, 0, None, 0], [0, 0, None, 1]]


def test_a_copy_of_the_time_and_a_summary_of_later_visits_get_cautions(read):
    rows = [(i, i % 3 == 0, 9 * i + 5, (9 * i + 5) / 30, i * 7 % 11 + day, day) for i in range(60) for day in (0, 1)]
    content = "id,y,t,m,lactate,day\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    derive = {"worst": "max(lactate)", "entry": "first(lactate)", "early": "max(lactate, day <= 0)"}
    data = read(content, data={"id": "id", "series": "day"}, outcome=TIMED, derive=derive)
    assert [notice.headline for notice in data.reading.notices if notice.headline] == [
        '"m" looks like the length of follow-up.',
        '"worst" is summarised over visits, and may know the future.',
    ]
