import pandas as pd
import pytest

from reportgen.results.gated import About, Results
from reportgen.results.report import Report, Row
from reportgen.results.schema import Schema, UnknownColumnError

SCHEMA = Schema("a test", "feature x:number", "estimate", "n", numbered="factor")


def test_a_table_has_every_declared_column_with_its_type_whatever_it_holds():
    expected = {"feature": "str", "x": "float64", "estimate": "float64", "n": "Int64", "status": "str", "note": "str"}
    for rows in ([], [{"n": 3.0}], [{"feature": None, "estimate": 1}]):
        assert list(SCHEMA.frame(rows).dtypes.astype(str).items()) == list(expected.items())


def test_numbered_keys_follow_the_other_keys():
    table = SCHEMA.conform(pd.DataFrame({"estimate": [1.0], "factor_1": ["a"]}))
    assert list(table)[:4] == ["feature", "x", "factor_1", "estimate"]


def test_a_method_that_misspells_a_column_fails():
    with pytest.raises(UnknownColumnError, match="estimat"):
        SCHEMA.frame([{"estimat": 1.0}])


def test_a_page_that_misspells_a_column_or_table_fails():
    about = About(name="s", kind="observational", study={}, min_cell=5, date="2020-01-01")
    report = Report(Results(about, {"smd": pd.DataFrame({"feature": ["age"], "estimate": [0.5]})}))
    rows = report.rows("smd", feature="age")
    assert (rows.first.estimate, rows.first.n, Row().estimate) == (0.5, None, None)
    mistakes = [
        lambda: rows.first.estimat,
        lambda: Row().estimat,
        lambda: rows["estimat"],
        lambda: report.rows("smd", featur="age"),
        lambda: report.rows("sdm"),
    ]
    for mistake in mistakes:
        with pytest.raises((UnknownColumnError, KeyError)):
            mistake()
