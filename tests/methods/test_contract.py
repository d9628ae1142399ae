"""What every method in the registry must do."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.methods import REGISTRY, method
from reportgen.outcomes import KINDS, kind_named
from reportgen.pipeline.tasks import Workspace
from reportgen.results.tables import EFFECTS
from tests.factorial.test_known_answers import GENE_DRIVE
from tests.releases.cohorts import stored
from tests.studies_on_disk import cohort, of_every_kind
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
    "x_high",
    "group",
    "region",
    "part",
    "imputed",
    "series",
]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    people, outcomes = of_every_kind(400)
    people["leak"] = people.died * 10 + np.cos(people.index)
    runs = pd.DataFrame(itertools.product(range(4), range(3), range(3), range(2)), columns=["a", "b", "c", "again"])
    runs = runs.assign(y=runs.a * runs.b + runs.c + 0.1 * np.sin(runs.index)).drop(columns="again")
    every = {"run": list(REGISTRY), "loco": {"top": 2}}
    of_people = every | {"run": [name for name in REGISTRY if name not in ("regions", "trajectories")]}
    tree, target = {"tree": "decision_tree"}, {"regions": {"targets": [{"outcome": "y", "above": 3}]}}
    small = {"data": cohort(), "outcome": "died", "methods": {"run": ["coefficients"]}, "validation": {"folds": 2}}
    developed = reportgen.analyze(**small, exposure="smoker", models=[{"kind": "regression", "publish": True}])
    release = str(stored(developed, tmp_path_factory.mktemp("developed")))
    return [
        reportgen.analyze(data=people, outcomes=outcomes, methods=of_people, validation={"folds": 2}, models=tree),
        reportgen.analyze(data=runs, outcome="y", design="factorial", methods=every | target, models=tree),
        developed,
        reportgen.analyze(GENE_DRIVE, methods={"run": ["trajectories"]}),
        reportgen.analyze(**small, models=[{"name": "theirs", "release": release}]),
    ]


@pytest.mark.parametrize("name", REGISTRY)
def test_a_method_declares_itself(name):
    found = method(name)
    assert found.name == name
    assert found.title
    assert found.account or len(found.describe(found.options())) > 60
    assert name in found.tables
    assert all(table == name or table.startswith(f"{name}_") for table in found.tables)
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
        if name == "equation":  # a range is a part with no estimate
            table = table[table.part != "range"]
        if "estimate" in table and name not in ("shapes", "sensitivity", "design"):
            assert (table.estimate.notna() | table.note.notna()).all()


@pytest.mark.parametrize("name", REGISTRY)
def test_a_method_runs_on_every_kind_of_outcome_or_the_manifest_says_why_not(studies, name):
    results = studies[0]
    kinds, table = results.table("outcomes").set_index("outcome").kind, results.tables.get(name)
    assert set(kinds) == set(KINDS) - {"classes"}
    if (
        table is None or "outcome" not in table or name in ("leaks", "cutoffs", "interactions")
    ):  # these may have nothing to report
        return
    left_out = {each.outcome for each in results.about.left_out if each.name == name}
    for outcome, kind in kinds.items():
        stands_in = name in EFFECTS and kind_named(kind).effects_table != name
        assert (outcome in set(table.outcome)) + (outcome in left_out) + stands_in == 1, outcome


def test_every_kind_gets_its_pages(studies, tmp_path):
    studies[0].write_site(tmp_path)
    pages = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.glob("*/latest/**/*.html")}
    for words in ("Hazard ratio", "Rate ratio", "Odds ratio", "median follow-up", "The levels of grade", "cause: flu"):
        assert words in pages["index.html"]
    assert "proportional hazards" in pages["age.html"]
    assert "because it does not suit this kind of outcome" in pages["methods.html"]
    assert not [name for name, page in pages.items() if re.search(r"\bnan\b|\bNone\b|\{(label|horizon|chance)\}", page)]
