"""A time and its status, where the study does not declare them. All data are synthetic."""

import numpy as np
import pytest

from tests.data.test_roles import cohort, names, said


@pytest.mark.parametrize(
    ("name", "plain"), [("followup_months", True), ("futime", True), ("weeks", True), ("v3", False)]
)
def test_what_is_plainly_follow_up_is_left_out_unless_the_study_names_it(read, name, plain):
    frame, rng = cohort(0)
    death = rng.exponential(40, 200).round(1)
    frame = frame.assign(y=(death < 36).astype(int), **{name: np.minimum(death, 36)})
    assert (name not in names(read(frame))) == plain
    assert f'Set time = "{name}"' in said(read(frame))
    assert name in names(read(frame, data={"features": ["*", name]}))


@pytest.mark.parametrize("name", ["5-FU dose", "survival_score", "sleep_duration", "time"])
def test_a_number_that_only_may_be_follow_up_stays_a_feature(read, name):
    frame, rng = cohort(0)
    frame[name] = rng.normal(20, 3, 200) - (0.3 if name == "time" else 4) * frame.y
    assert name in names(read(frame))


@pytest.mark.parametrize(("time", "status"), [("time", "status"), ("t3d30", "dth30"), ("os_months", "died")])
def test_a_censored_time_that_is_read_as_a_quantity_is_a_caution(read, time, status):
    frame, rng = cohort(0)
    death = rng.exponential(40, 200).round(1)
    frame = frame.drop(columns="y").assign(**{time: np.minimum(death, 30), status: (death < 30).astype(int)})
    assert f'set column = "{status}", its event, and time = "{time}"' in said(read(frame, outcome={"column": time}))
    assert not said(read(frame, outcome={"column": time}, data={"features": ["*", status]}))
    assert not said(read(frame, outcome={"column": "bmi"}))


def test_a_status_with_several_codes_beside_its_time_is_a_caution(read):
    frame, rng = cohort(0)
    frame = frame.drop(columns="y").assign(status=rng.integers(1, 4, 200), months=rng.exponential(40, 200))
    assert 'looks like a status, with "months" as its time' in said(read(frame, outcome={"column": "status"}))
    assert "months" not in names(read(frame, outcome={"column": "status", "event": 1}))


def test_a_calendar_year_is_no_follow_up_and_a_timed_status_needs_no_partner(read):
    frame, rng = cohort(0)
    frame = frame.rename(columns={"y": "event"}).assign(year=rng.integers(1990, 2005, 200))
    assert "year" in names(read(frame, outcome={"column": "event"}))
    frame = frame.assign(month=rng.integers(1, 13, 200), futime=rng.exponential(40, 200))
    assert {"year", "month"} <= set(names(read(frame, outcome={"column": "event", "time": "futime"})))


@pytest.mark.parametrize(("name", "others"), [("futime", ["age"]), ("lenfol", ["age", "sex"])])
def test_tied_days_of_follow_up_are_no_id(read, name, others):
    frame, rng = cohort(0, 1200)
    frame = frame.assign(y=(rng.random(1200) < 0.1) * 1, sex=rng.choice(["F", "M"], 1200))
    frame[name] = np.where(frame.y, rng.integers(1, 4000, 1200), rng.integers(4400, 5000, 1200))
    assert read(frame[[*others, name, "y"]]).person is None
