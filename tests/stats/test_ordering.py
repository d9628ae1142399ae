import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.ordering import coded, rising

AWKWARD = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 5e-324, -5e-324, -1e-300, np.finfo(float).max, 1, 1 + 2e-16]


def assert_as_numpy(x):
    order, ordered = rising(x)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(x)))
    np.testing.assert_array_equal(ordered, x[order])
    np.testing.assert_array_equal(ordered, np.sort(x))
    for found, expected in zip(coded(x), np.unique(x, return_inverse=True), strict=True):
        np.testing.assert_array_equal(found, expected)


@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([1, 7, 1024, 5000]),
    planted=st.lists(st.sampled_from(AWKWARD) | st.floats(), min_size=1, max_size=5),
    digits=st.sampled_from([0, 2, 15]),
)
def test_any_values_are_ordered_and_coded_as_numpy_does(seed, rows, planted, digits):
    rng = np.random.default_rng(seed)
    assert_as_numpy(np.where(rng.random(rows) < 0.2, rng.choice(planted, rows), rng.normal(size=rows).round(digits)))
