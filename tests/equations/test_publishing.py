"""The published equation is the fitted model, and gives no one away. All data are synthetic."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

from reportgen.errors import InputError
from reportgen.site.pages import render
from tests.equations.conftest import analysed, equation_in, people, predictions
from tests.studies_on_disk import of_every_kind

PUBLISHED = [{"kind": "regression", "publish": True}]


def test_the_equation_gives_the_risks_of_statsmodels(developed):
    table = people().assign(filled=lambda t: t.sodium.fillna(0), unmeasured=lambda t: t.sodium.isna() * 1)
    expected = smf.logit("died ~ age + filled + unmeasured + smoker + ward", table).fit(disp=0).predict()
    assert predictions(equation_in(developed, "died", "regression"), table) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kind", ["additive", "lasso", "linear"])
def test_with_a_test_set_the_equation_is_the_model_that_was_tested(kind):
    table = people().assign(part=lambda t: np.where(t.index % 3, "train", "test"))
    results = analysed(table, [{"kind": kind, "publish": True}], validation={"column": "part", "test": "test"})
    tested = table[table.part == "test"]
    brier = np.mean((predictions(equation_in(results, "died", kind), tested) - tested.died) ** 2)
    assert brier == pytest.approx(results.table("performance").set_index("metric").estimate["brier"], abs=1e-3)


def test_no_position_is_a_value_that_few_people_have(developed):
    table, rows = people(), developed.table("equation")
    for name in ("age", "sodium"):
        counts = table[name].value_counts()
        places = rows.query("feature == @name and part in ('knot', 'range')")[["x", "x_low", "x_high"]].stack().dropna()
        assert len(places) > 20
        assert not set(places) & set(counts.index[counts < 5])


@pytest.mark.parametrize(("size", "events"), [(3, 1), (40, 2)])
def test_an_equation_with_a_small_level_is_not_published(size, events):
    table = people()
    table.loc[: size - 1, "ward"], table.loc[: size - 1, "died"] = "Burns", (np.arange(size) < events) * 1
    results = analysed(table, PUBLISHED, run=["coefficients"])
    assert results.table("equation").status.tolist() == ["withheld"]
    assert results.table("coefficients").query("level == 'Burns'").estimate.isna().all()
    pages = dict(render(results))
    assert "calculator.html" not in pages
    assert b"Its terms for ward would reveal" in pages["equation.html"]


def test_an_equation_that_is_rounded_beside_a_close_release_is_not_offered(tmp_path):
    analysed(people(), PUBLISHED).write_site(tmp_path, release="v1")
    close = analysed(people()[1:], PUBLISHED).write_site(tmp_path).parent
    assert not (close / "calculator.html").exists()
    assert "is not published" in (close / "equation.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="had to be rounded"):
        analysed(people(300, seed=1), [{"release": str(close)}])


def test_a_few_missing_values_count_as_the_median():
    table = people().assign(age=lambda t: t.age.mask(t.index < 3))
    age = equation_in(analysed(table, [{"kind": "linear", "publish": True}]), "died", "linear").terms[0]
    assert age.missing == age.points(age.median)


def test_competing_events_cannot_be_published():
    table, outcomes = of_every_kind(300)
    with pytest.raises(InputError, match="competing events"):
        analysed(table, PUBLISHED, outcomes[2:3])


def test_the_models_page_has_the_curves_the_coefficients_and_the_sample_size(release):
    page = (release / "models.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("The curve of sodium", "Coefficients of LASSO", "By Riley’s criteria"))
