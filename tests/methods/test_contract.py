"""What every method in the registry must do."""

import itertools

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.methods import REGISTRY, method
from reportgen.pipeline.tasks import Workspace
from reportgen.privacy.gate import Protection
from tests.studies_on_disk import cohort
from tests.synthetic import dataset

KEYS = [
    "outcome",
    "model",
    "feature",
    "metric",
    "level",
    "x",
    "adjusted",
    "trace",
    "moderator",
    "case",
    "cell",
    "other",
    "unmeasured",
]


@pytest.fixture(scope="module")
def studies():
    people = cohort(400).assign(
        stay=lambda t: t.age / 10 + np.sin(t.index), leak=lambda t: t.died * 10 + np.cos(t.index)
    )
    runs = pd.DataFrame(itertools.product(range(4), range(3), range(3), range(2)), columns=["a", "b", "c", "again"])
    runs = runs.assign(y=runs.a * runs.b + runs.c + 0.1 * np.sin(runs.index)).drop(columns="again")
    every = {"run": list(REGISTRY), "loco": {"top": 2}}
    return [
        reportgen.analyze(data=people, outcome=["died", "stay"], methods=every, validation={"folds": 2}),
        reportgen.analyze(data=runs, outcome="y", design="factorial", methods=every, models={"tree": "decision_tree"}),
    ]


@pytest.mark.parametrize("name", REGISTRY)
def test_a_method_declares_itself(name):
    found = method(name)
    assert found.name == name
    assert found.title
    assert len(found.describe(found.options())) > 60
    assert name in found.tables
    assert all(table == name or table.startswith(f"{name}_") for table in found.tables)
    assert all(isinstance(table.protection, Protection) for table in found.tables.values())
    capped = Workspace(dataset({"a": [0.0, 1.0], "b": [1.0, 0.0]}, [0, 1]), most_features=1).context("y")
    assert {*found.needs, *(found.uses(capped) if callable(found.uses) else found.uses)} <= set(REGISTRY)


@pytest.mark.parametrize("name", REGISTRY)
def test_a_main_table_is_tidy_and_gives_a_reason_for_each_absent_number(studies, name):
    tables = [results.tables[name] for results in studies if len(results.tables.get(name, ()))]
    assert tables, "the method gave no rows in either design"
    for table in tables:
        assert not {"withheld", "approximate"} & set(table.columns)
        if name != "design":
            assert not table.duplicated([key for key in KEYS if key in table]).any()
        if "estimate" in table and name not in ("shapes", "sensitivity", "design"):
            assert (table.estimate.notna() | table.note.notna()).all()
