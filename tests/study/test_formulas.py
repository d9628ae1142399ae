import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.study.file import validated
from reportgen.study.settings import Study


def refusal(derive, **data):
    with pytest.raises(InputError) as caught:
        validated(Study, {"data": {"path": "t.csv", **data}, "derive": derive, "outcomes": [{"column": "y"}]}, "s.toml")
    return str(caught.value)


def marked(message):
    *_, excerpt, marks = message.splitlines()
    return excerpt[marks.index("^") : len(marks)]


@pytest.mark.parametrize(
    ("formula", "spot", "words"),
    [
        ("1 + lg(a)", "lg", 'Did you mean "log"'),
        ("µ + a.b", "a.b", 'col("a.b")'),
        ("a ^ 2", "a ^ 2", "**"),
        ("a > 2020-01-31", "0", 'date("2020-01-31")'),
        ("(a > 1) & (b > 1)", "(a > 1) & (b > 1)", '"and"'),
        ("1 if a else 2", "1 if a else 2", "where("),
        ("a[0]", "a[0]", "cannot hold"),
        ("open('t.csv')", "open", "no function"),
        ("(lambda: 1)()", "(lambda: 1)()", "cannot hold"),
        ("[x for x in a]", "[x for x in a]", "cannot hold"),
        ("f'{a}'", "f'{a}'", "cannot hold"),
        ("a = 1", "=", "=="),
        ("a == “x”", "“", "straight quotes"),
        ("a # + b", "#", "comment"),
        ("log(a, 2)", "log(a, 2)", "log(crp)"),
        ("round(a, digits=1)", "round(a, digits=1)", "round(bmi, 1)"),
        ('2 * "a"', '"a"', "col("),
        ('log(date("2020-01-01"))', 'date("2020-01-01")', "is a date"),
        ('days(a, "2020-02-30")', '"2020-02-30"', "does not exist"),
        ('date("01/02/2020")', '"01/02/2020"', "year first"),
        ('where(a, 1, "b")', "1", "alike"),
        ("a == None", "a == None", "missing(x)"),
        ("max(a, 0)", "0", "where(a > b, a, b)"),
        ("count(a > 1)", "count(a > 1)", "use sum"),
        ("cut(a, [3, 2])", "[3, 2]", "rise"),
        ("a in b", "b", "list"),
        ("1e999", "1e999", "too large"),
        ("duration(a > 1)", "duration(a > 1)", "series"),
        ("baseline(a, b == 0)", "baseline(a, b == 0)", "factorial"),
    ],
)
def test_a_fault_is_pointed_at(formula, spot, words):
    message = refusal({"new": formula})
    assert message.startswith('s.toml: [derive] "new"') and words in message and marked(message) == spot


def test_kinds_carry_from_one_formula_to_the_next():
    assert marked(refusal({"band": "cut(age, [65])", "twice": "2 * band"})) == "band"


def test_a_cycle_is_named():
    assert "cycle" in refusal({"a": "b + 1", "b": "c + 1", "c": "a + 1"})


@pytest.mark.parametrize(
    "formula",
    ["a+" * 5000 + "a", "(" * 900 + "a" + ")" * 900, "-" * 1900 + "a", "a+" * 900 + "a", "0<(" * 40 + "a" + ")<1" * 40],
    ids=["long", "nested", "signs", "deep", "doubling"],
)
def test_a_huge_formula_is_refused(formula):
    message = refusal({"new": formula})
    assert "over the limit" in message and len(message) < 400


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"ab1()[],.+-*<=\"'é\n\0#", " in ", " not ", "max(", "cut(", "date(", "col(", "None"]))
)
def test_any_text_is_a_formula_or_gets_a_message(parts):
    settings = {"data": {"path": "t.csv"}, "derive": {"x": "".join(parts)}, "outcomes": [{"column": "y"}]}
    try:
        assert validated(Study, settings, "s.toml").derive == settings["derive"]
    except InputError as error:
        assert str(error).endswith("^")


def test_formulas_are_checked_without_a_numeric_library():
    code = "import sys, reportgen.study.file; assert not {'numpy', 'pandas', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
