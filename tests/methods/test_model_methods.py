"""What holds for every method that explains a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from reportgen.methods.model.parts.sample import affordable_rows, held_out_sample
from reportgen.pipeline.tasks import Workspace
from tests.known_models import events, known
from tests.synthetic import dataset, run

METHODS = ("performance", "partial_dependence", "ale", "partial_importance", "shap", "lime", "interactions")


def every_table(data, fit, **settings):
    workspace = Workspace(data, **settings)
    return {key: table for name in METHODS for key, table in run(name, workspace, fit).items()}


def model(rows):
    rows = np.nan_to_num(rows).clip(-3, 3)
    return rows.sum(axis=1) / 3 + rows[:, 0] * rows[:, -1] / 2


def untidy(n, seed, binary=True, repeats=1, missing=0.3):
    rng = np.random.default_rng(seed)
    columns = {
        "a": np.r_[123456.0, rng.normal(size=n - 1)],
        "count": np.where(rng.random(n) < missing, np.nan, rng.poisson(0.6, n)),
        "ward": ["secret", *rng.choice(["x", "y", "z"], n - 1)],
        "flag": np.arange(n) % 3 == 0,
    }
    y = np.arange(n) % 2 if binary else rng.normal(size=n)
    return dataset(columns, y, person=np.arange(n) // repeats if repeats > 1 else None)


@pytest.fixture(scope="module")
def usual():
    data = untidy(300, 0)
    return every_table(data, known(data, model, folds=2))


@settings(max_examples=25)
@given(
    st.integers(8, 150), st.booleans(), st.sampled_from([1, 3]), st.sampled_from([0, 0.03, 0.9, 1]), st.integers(0, 4)
)
def test_any_small_table_gives_stable_types_and_no_secret(usual, n, binary, repeats, missing, used):
    data = untidy(n, n, binary, repeats, missing)
    fit = known(data, model if used else lambda rows: np.zeros(len(rows)), used=range(used), folds=2)
    for name, table in every_table(data, fit).items():
        assert table.dtypes.equals(usual[name].dtypes), name
        assert "secret" not in (text := table.to_csv()) and ",123456" not in text
        assert not np.isinf(table.select_dtypes(float)).any(axis=None)
        assert "n" not in table or (table["n"].dropna() >= 5).all()


def test_sparse_data_gives_the_same_tables(usual):
    data = untidy(300, 0)
    data = replace(data, values=sparse.csc_array(data.values))
    for name, table in every_table(data, known(data, model, folds=2)).items():
        pd.testing.assert_frame_equal(table, usual[name], obj=name)


def test_a_factorial_design_stays_on_its_levels():
    rng, levels = np.random.default_rng(0), [0.001, 0.1, 1, 2]
    cell = np.repeat(np.arange(16), 20)
    columns = {"a": np.take(levels, cell % 4), "b": np.take(levels, cell // 4)}
    data = replace(dataset(columns, events(rng, columns["a"] - columns["b"])), cell=cell)
    tables = every_table(data, known(data, model, folds=2), min_cell=1, factorial=True)
    assert all(len(table) for table in tables.values())
    for name in ("partial_dependence", "ale", "shap_dependence", "shap_cases", "interactions_surface"):
        assert set(tables[name]["x"]) <= set(levels), name


@given(st.integers(30, 400), st.integers(10, 400), st.sampled_from([1, 2, 9]), st.booleans())
def test_a_sample_is_never_a_few_people_short_of_everyone(n, size, repeats, balanced):
    data = untidy(n, 0, repeats=repeats)
    context = replace(Workspace(data).context("y"), fitted=known(data, model, folds=3))
    sample = held_out_sample(context, "any", size, balanced)
    assert not 0 < data.people() - sample.people < 5
    assert len(set(sample.index)) == len(sample.index) <= 1.5 * max(size, 20) + 20
    assert sample.predictions.tolist() == pytest.approx(context.fit.folds[0].model.predict(data.rows(sample.index)))


def test_a_slow_model_is_explained_on_a_smaller_sample_whose_size_is_given():
    data = untidy(1500, 0)
    quick, slow = (known(data, model, microseconds=cost) for cost in (0.1, 2000))
    assert affordable_rows(slow, 30) == 100 < 1500 < affordable_rows(quick, 30)
    assert [set(run("shap", data, fit)["shap"]["n"]) for fit in (quick, slow)] == [{1500}, {100}]
