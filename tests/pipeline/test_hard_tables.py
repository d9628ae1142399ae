"""Synthetic tables on which a default study must neither fail nor say too much."""

import warnings

import numpy as np

import reportgen
from tests.studies_on_disk import cohort


def test_a_column_that_hardly_anyone_has_does_not_stop_the_default_model():
    table = cohort(300).assign(**{f"rare{i}": lambda t, i=i: t.noise.where(t.index // 2 == i) for i in range(8)})
    results = reportgen.analyze(data=table, outcome="died", methods={"run": ["performance"]}, min_cell=1)
    assert results.table("performance").set_index("metric").estimate["auc"] > 0.65


def test_few_events_among_the_test_rows_withhold_all_that_rests_on_the_loss():
    table = cohort(300)
    held = (table.died.cumsum() <= 2) & (table.died == 1) | (table.index > 240) & (table.died == 0)
    table["split"] = np.where(held, "test", "train")
    results = reportgen.analyze(data=table, outcome="died", validation={"column": "split"}, models={"m": "linear"})
    for name in ("performance", "permutation", "partial_importance"):
        assert results.table(name).estimate.isna().all(), name


def test_fitting_in_threads_prints_no_warning_and_leaves_the_callers_filters_alone(recwarn):
    settings = {"data": cohort(300), "outcome": "died", "methods": {"run": ["performance"]}, "cache": False}
    models = {kind: kind for kind in ("random_forest", "gradient_boosting", "neural_network")}
    reportgen.analyze(**settings, models=models, jobs=1, validation={"folds": 2})  # importing a library adds filters
    before = list(warnings.filters)
    reportgen.analyze(**settings, models=models, jobs=4)
    assert warnings.filters == before
    assert [str(each.message) for each in recwarn] == []
