import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.results.slugs import slugs
from reportgen.site import formats


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (formats.ratio(1.169367, 1.117684, 1.223440), "1.17 (1.12 to 1.22)"),
        (formats.ratio(1.0003, 1.0001, 1.0005), "1.0003 (1.0001 to 1.0005)"),
        (formats.ratio(22.1, 2.17, 3075.2), "22.1 (2.17 to 3,075)"),
        (formats.ratio(0.074, 0.0127, 0.29), "0.074 (0.013 to 0.29)"),
        (formats.p_value(1e-9, "p"), "p < 0.001"),
        (formats.p_value(0.0496), "0.0496"),
        (formats.fixed(-0.001, 2), "0.00"),
        (formats.number(2011.0), "2011"),
        (formats.number(1234567.0), "1,234,567"),
        (formats.percent(0.9996), "99.96%"),
        (formats.percent(0.1385, 1), "13.9%"),
        (formats.interval(4504.3, 4363.7, 4645.0), "4,504 (4,364 to 4,645)"),
        (formats.numbers([7.351, 7.354, None]), ["7.351", "7.354", "–"]),
        (formats.listed(["Area, mean", "b", "c"]), "Area, mean; b; and c"),
        (formats.listed(list("abcdef")), "a, b, c and 3 more"),
    ],
)
def test_numbers_read_as_a_journal_prints_them(found, expected):
    assert found == expected


@given(
    st.lists(st.none() | st.floats(-1e300, 1e300) | st.sampled_from([math.nan, math.inf, -0.0]), min_size=3, max_size=3)
)
def test_no_value_prints_as_nan_none_or_negative_zero(values):
    texts = [
        formats.interval(*values),
        formats.percent_interval(*values),
        *formats.numbers(values),
        *formats.column(values),
    ]
    assert not re.search(r"nan|None|inf|−0(\.0+)?(?![\d.])", " ".join(texts))


@given(
    st.sets(
        st.text(max_size=400) | st.sampled_from(["Age", "age", "AGE ", "aux", "index", "../x", "a.b", "a b", "é", "e"])
    )
)
def test_slugs_are_safe_and_distinct_where_case_is_ignored(names):
    found = slugs(names)
    assert len({slug.casefold() for slug in found.values()}) == len(names)
    assert all(
        re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", slug) and slug not in ("aux", "index") for slug in found.values()
    )
    assert slugs(sorted(names, reverse=True)) == found


def test_an_exact_fit_has_no_interval():
    assert formats.interval(1.7, 1.7 - 2e-16, 1.7 + 2e-16) == "1.7"
    assert formats.interval(-3e-17, -9e-17, 4e-17) == "0"


def test_rounding_never_hides_which_side_of_a_line_a_figure_is_on():
    assert formats.p_value(0.04996) == "0.04996"
    assert formats.ratio(1.2, 1.003, 1.44) == "1.200 (1.003 to 1.440)"
