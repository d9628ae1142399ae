import numpy as np
import pytest

import reportgen
from tests.studies_on_disk import WITHOUT_MODELS, cohort


def analyze(table, **settings):
    return reportgen.analyze(data=table, methods=WITHOUT_MODELS, **{"outcome": "died"} | settings)


def without_outcome(rows, column="died"):
    table = cohort().assign(stay=lambda t: t.noise + t.age / 10)
    table[column] = table[column].mask(table.index < rows)
    return table


def test_rows_without_the_outcome_are_dropped_and_counted():
    rows = analyze(without_outcome(40)).table("rows").set_index("step").n
    assert rows.to_dict() == {"Read": 600, "No outcome recorded": 40, "Analysed": 560}


def test_a_few_dropped_rows_cannot_be_counted_by_subtraction():
    rows = analyze(without_outcome(3)).table("rows").set_index("step").n
    assert rows.dropna().to_dict() == {"Analysed": 597}


@pytest.mark.parametrize(
    ("lacking", "min_cell", "expected"), [(40, 5, [560, 600]), (3, 5, [595, 600]), (3, 1, [597, 600])]
)
def test_two_outcomes_that_differ_by_a_few_people_are_not_both_exact(lacking, min_cell, expected):
    results = analyze(without_outcome(lacking), outcome=["died", "stay"], min_cell=min_cell)
    assert results.table("outcomes").n.tolist() == expected
    assert results.table("outcomes").status.tolist() == ["rounded" if expected[0] == 595 else "exact", "exact"]


def test_where_ids_repeat_the_counts_are_of_people():
    found = analyze(cohort().assign(patient=np.arange(600) // 3), id="patient").table("outcomes").iloc[0]
    assert (found.n, found.rows) == (200, 600)
