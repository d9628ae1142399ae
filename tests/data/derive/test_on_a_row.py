import operator
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({name: rng.choice([-2.5, -1, 0, 0.5, 1, 3, np.nan], 80) for name in "abc"})
NULLABLE = FRAME.astype("Float64")
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow}
COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">": operator.gt}
FUNCTIONS = {"log": np.log, "log10": np.log10, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs, "round": np.round}


def finite(compute, *args):
    with np.errstate(all="ignore"):
        values = compute(*args).to_numpy(float, na_value=np.nan)
    return pd.Series(np.where(np.isfinite(values), values, np.nan)).astype("Float64")


@st.composite
def numbers(draw, depth=3):
    """A formula, and pandas' answer to it."""
    form = draw(st.sampled_from(["column", "constant", *["operator", "function", "where", "coalesce"] * bool(depth)]))
    if form == "column":
        return (name := draw(st.sampled_from("abc"))), NULLABLE[name]
    if form == "constant":
        return f"({(value := draw(st.sampled_from([0, 1, 2, -0.5])))})", pd.Series(value, FRAME.index, "Float64")
    (left, a), (right, b) = draw(numbers(depth - 1)), draw(numbers(depth - 1))
    if form == "operator":
        return f"({left} {(sign := draw(st.sampled_from(list(ARITHMETIC))))} {right})", finite(ARITHMETIC[sign], a, b)
    if form == "function":
        return f"{(name := draw(st.sampled_from(list(FUNCTIONS))))}({left})", finite(FUNCTIONS[name], a)
    if form == "coalesce":
        return f"coalesce({left}, {right})", a.fillna(b)
    condition, holds = draw(conditions(depth - 1))
    return f"where({condition}, {left}, {right})", a.where(holds.fillna(False), b).mask(holds.isna())


@st.composite
def conditions(draw, depth=3):
    form = draw(st.sampled_from(["compare", "missing", "in", "between", *["and", "or", "not"] * bool(depth)]))
    if form in ("and", "or", "not"):
        (left, a), (right, b) = draw(conditions(depth - 1)), draw(conditions(depth - 1))
        return (
            (f"(not {left})", ~a) if form == "not" else (f"({left} {form} {right})", a & b if form == "and" else a | b)
        )
    (left, a), (right, b) = draw(numbers(max(depth - 1, 0))), draw(numbers(0))
    if form == "compare":
        return f"({left} {(sign := draw(st.sampled_from(list(COMPARISONS))))} {right})", COMPARISONS[sign](a, b)
    return {
        "missing": (f"missing({left})", a.isna().astype("boolean")),
        "in": (f"({left} not in [0, 1])", ~((a == 0) | (a == 1))),
        "between": (f"(0 <= {left} < {right})", (a >= 0) & (a < b)),
    }[form]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(numbers() | conditions())
def test_formulas_equal_pandas(derived, example):
    formula, expected = example
    result = np.array(derived(FRAME, {"y": formula})[0]["y"], float)
    np.testing.assert_allclose(result, expected.to_numpy(float, na_value=np.nan), rtol=1e-12, err_msg=formula)


def test_cut_equals_pandas_and_keeps_its_order(read, decoded):
    frame = FRAME.assign(y=np.arange(80) % 2)
    dataset = read(frame, derive={"band": "cut(a, [-1, 1])", "named": 'cut(a, [0], ["low", "high"])'})
    names = ["≤ -1", "> -1 to 1", "> 1"]
    expected = pd.cut(frame.a, [-np.inf, -1, 1, np.inf], labels=names).astype(object)
    assert decoded(dataset)["band"] == expected.where(expected.notna(), None).tolist()
    assert dataset.features[dataset.position["band"]].levels == tuple(names)


def test_results_that_do_not_exist_are_counted(derived):
    frame = pd.DataFrame({"a": [1, 2, 0, None, 5], "n": [0, 0, 0, 0, 2]})
    columns, notices = derived(frame, {"ratio": "a / n", "guarded": "where(n > 0, a / n, 0)", "logged": "log(a)"})
    assert columns["ratio"] == [None] * 4 + [2.5] and columns["guarded"] == [0] * 4 + [2.5]
    assert '"ratio" divides by zero in 3 rows' in notices and "logarithm of zero or less in 1 row." in notices
    assert "guarded" not in notices


def test_text_and_labels_compare_as_people_write_them(derived):
    frame = pd.DataFrame({"sex": [1, 2, None], "arm": ["Drug", "placebo ", None], "smokes": ["Yes", "no", "yes"]})
    formulas = {"a": 'sex == "Female"', "b": "sex == 1", "c": 'arm in ["Placebo"]', "d": "smokes and sex == 1"}
    formulas |= {"e": 'where(smokes, arm, "none")', "f": 'arm == "plcebo"'}
    columns, notices = derived(frame, formulas, {"sex": {"labels": {"1": "Male", "2": "Female"}}})
    assert [columns[name] for name in "abcd"] == [[0, 1, None], [1, 0, None], [0, 1, None], [1, 0, None]]
    assert columns["e"] == ["Drug", "none", None] and '"plcebo", which no row holds' in notices


def test_codes_for_missing_apply_to_the_inputs_and_not_to_the_result(read, decoded):
    dataset = read("a,y\n-1,0\n1,1\n4,0\n6,1\n", data={"missing": [-1]}, derive={"b": "a - 2"})
    assert decoded(dataset)["b"] == [None, -1, 2, 4]


@pytest.mark.parametrize(
    ("formulas", "words"),
    [
        ({"new": "1 + wieght"}, 'Did you mean "weight"'),
        ({"new": "new + 1"}, "itself"),
        ({"new": "later + 1", "later": "weight"}, "move that above"),
        ({"new": "arm * 2"}, '"arm" is text'),
        ({"new": 'weight == "heavy"'}, "is a number"),
        ({"new": "weight and true"}, "where a condition is needed"),
        ({"new": "years(weight, seen)"}, "date(...)"),
        ({"new": "seen / 2"}, "use days or years"),
        ({"new": "max(weight)"}, "set id"),
    ],
)
def test_faults_that_only_the_data_show(derived, formulas, words):
    frame = pd.DataFrame({"weight": [60, 70], "arm": ["a", "b"], "seen": ["2020-01-01", "2020-01-02"]})
    with pytest.raises(InputError, match=r"\^$") as caught:
        derived(frame, formulas)
    assert words in str(caught.value)


SPELLINGS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%b %d, %Y",
    "%d%b%Y",
    "%Y/%m/%d",
    "%a, %d %b %Y",
]
CLOCKS = ["", " %H:%M", "T%H:%M:%S", " %I:%M %p"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(1960, 1, 1), datetime(2024, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(SPELLINGS),
    st.sampled_from(CLOCKS),
)
def test_dates_are_read_as_people_type_them(derived, moments, spelling, clock):
    moments = pd.Series(moments).dt.floor("min" if clock else "D")
    frame = pd.DataFrame({"seen": [*moments.dt.strftime(spelling + clock), None]})
    formulas = {"d": 'days("1950-03-01", seen)', "y": 'years(date("1950-03-01"), seen)'}
    columns, _ = derived(frame, formulas, day_first=not spelling.startswith("%m"))
    expected = [*((moments - pd.Timestamp("1950-03-01")) / pd.Timedelta(days=1)), np.nan]
    np.testing.assert_allclose(np.array(columns["d"], float), expected)
    np.testing.assert_allclose(np.array(columns["y"], float) * 365.25, expected)


def test_day_and_month_are_never_guessed(derived):
    def months(texts, **data):
        return [moment and moment.month for moment in derived(pd.DataFrame({"d": texts}), {"y": "d"}, **data)[0]["y"]]

    assert months(["01/02/2020", "13/03/2020"]) == [2, 3] and months(["01/02/2020", "03/13/2020"]) == [1, 3]
    assert months(["01/02/2020"], day_first=True) == [2] and months(["01/02/2020"], day_first=False) == [1]
    firsts = [f"01/{month:02}/{year}" for month in range(2, 13) for year in (2020, 2021)]
    for texts in (["01/02/2020"], ["13/01/2020", "01/13/2020"], [*firsts, "01/13/2020"]):
        with pytest.raises(InputError, match=r"index \d.*day_first = true"):
            months(texts)


def test_impossible_dates_are_counted_and_other_text_stops(derived):
    frame = pd.DataFrame({"d": ["2020-02-30", "2020-02-29", "0000-00-00", "2021-01-01"], "day": [31, 30, 1, 2]})
    columns, notices = derived(frame, {"y": "d", "made": "date(2021, 4, day)", "serial": "date(43831 + 0 * day)"})
    assert [moment and moment.date() for moment in columns["y"][:3]] == [None, date(2020, 2, 29), None]
    assert "impossible date in 2 rows" in notices and "does not exist in 1 row." in notices
    assert columns["made"][1].date() == date(2021, 4, 30) and columns["serial"][0].date() == date(2020, 1, 1)
    with pytest.raises(InputError, match=r'index 2.*"unknown", which is not a date'):
        derived(frame.replace("0000-00-00", "unknown"), {"y": "d"})


def test_keep_takes_dates_and_derived_columns_and_words_them(read, decoded):
    rows = [f"{i},2020-01-{i + 1:02} 09:00,{1995 + i}-06-01,{i % 2}\n" for i in range(12)]
    keep = [{"column": "seen", "min": "2020-01-02", "max": "2020-01-10"}, {"column": "age", "min": 18}]
    settings = {"data": {"keep": keep}, "derive": {"age": "years(born, seen)"}, "features": {"age": {"label": "Age"}}}
    dataset = read("x,seen,born,y\n" + "".join(rows), **settings)
    assert decoded(dataset)["x"] == [1, 2, 3, 4, 5, 6]
    assert dataset.reading.dropped == (
        ("seen before 2 January 2020 or after 10 January 2020", 3),
        ("Age below 18 years", 3),
    )


def test_what_the_outcome_is_made_from_is_left_out_unless_named(read):
    frame = FRAME.assign(start=np.arange(80.0) % 7)
    derive = {"sum": "a + b", "y": "sum > 0", "twice": "2 * sum", "again": "y + c", "fair": "a + start"}
    assert [feature.name for feature in read(frame, derive=derive).features] == ["c", "start", "fair"]
    assert "a" in read(frame, derive=derive, data={"features": ["*", "a"]}).position
