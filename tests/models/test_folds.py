from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.models.folds import split
from reportgen.study.models import Validation
from tests.synthetic import dataset


def people(y, person=None, test=None):
    return replace(dataset({"x": np.arange(len(y), dtype=float)}, y, person), test=test)


@given(st.integers(0, 2**32), st.integers(2, 200), st.booleans(), st.booleans())
def test_folds_test_each_row_once_and_keep_people_whole(seed, rows, binary, repeated):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.2 if binary else rng.normal(size=rows)
    person = rng.integers(0, rows // 2 + 1, rows) if repeated else np.arange(rows)
    folds = split(people(y, person if repeated else None), Validation(), seed)
    if folds:
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(rows))
    assert folds or rows < 60
    for train, test in folds:
        assert len(train) + len(test) == rows
        assert not set(person[train]) & set(person[test])
        assert np.unique(y[train]).size > 1


@pytest.mark.parametrize(("events", "counts"), [(20, [4] * 5), (3, [1] * 3), (1, [])])
def test_events_are_shared_evenly_over_as_many_folds_as_they_allow(events, counts):
    y = np.arange(100) < events
    assert [y[test].sum() for _, test in split(people(y), Validation(), 0)] == counts


def test_a_holdout_takes_its_share_of_each_class():
    y = np.arange(200) < 40
    ((_, test),) = split(people(y), Validation(holdout=0.25), 0)
    assert (len(test), y[test].sum()) == (50, 10)


def test_the_users_split_is_kept():
    ((train, test),) = split(people(np.arange(20) % 2, test=np.arange(20) >= 14), Validation(column="set"), 0)
    assert (list(train), list(test)) == (list(range(14)), list(range(14, 20)))


@pytest.mark.parametrize(
    ("test", "person", "message"),
    [
        (np.arange(20) < 0, None, "marks no test row"),
        (np.arange(20) >= 0, None, "too few training rows"),
        (np.arange(20) == 3, None, "all have the same value"),
        (np.arange(20) >= 15, np.arange(20) // 2, "same id"),
    ],
)
def test_an_unusable_split_is_refused_by_its_column(test, person, message):
    with pytest.raises(InputError, match=message) as refusal:
        split(people(np.arange(20) % 2, person, test), Validation(column="set"), 0)
    assert '"set"' in str(refusal.value)
