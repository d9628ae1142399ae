"""Features that only a few people have, in synthetic studies."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import reportgen
from reportgen.privacy.gate import Gate
from reportgen.privacy.rare import sets_few_apart
from tests.studies_on_disk import cohort, write_study
from tests.synthetic import dataset

MODELS = {"uses it": "linear", "ignores it": "gradient_boosting"}


def test_no_table_tells_whether_a_model_uses_a_rare_feature():
    table = cohort(200)[["age", "smoker", "died"]].assign(rare=lambda t: (t.died.cumsum() * t.died).between(1, 3) * 1)
    results = reportgen.analyze(data=table, outcome="died", models=MODELS, validation={"folds": 2})
    for name, found in results.tables.items():
        about = found[found.filter(["feature", "other"]).eq("rare").any(axis=1)]
        assert about.select_dtypes("number").drop(columns="per", errors="ignore").isna().all(axis=None), name
    assert (
        results.table("permutation").query("feature == 'rare'").note.str.startswith("Withheld").tolist() == [True] * 4
    )
    assert len(results.table("interactions").query("model == 'uses it'")) == 1


def long_study(folder, visits=1, **settings):
    people = cohort(120)[["age", "died"]].rename_axis("id").reset_index()
    having = {"C-common": people.id[::3], "C-five": people.id[people.died == 0][:5], "C-four": people.id[:4]}
    pairs = pd.concat(pd.DataFrame({"id": ids, "code": code}) for code, ids in having.items())
    long = {"path": "pairs.csv", "id": "id", "feature": "code", "names": "names.csv", "label": "name"}
    rows = people.loc[np.repeat(people.index, visits)]
    settings |= {"models": [{"name": "linear", "kind": "linear"}], "validation": {"folds": 2}}
    write_study(folder, rows, data={"id": "id", "long": long}, **settings)
    pairs.to_csv(folder / "pairs.csv", index=False)
    pd.DataFrame({"code": list(having), "name": ["Asthma", "Gout", "Leprosy"]}).to_csv(
        folder / "names.csv", index=False
    )
    return folder


@pytest.mark.parametrize("visits", [1, 3])
def test_a_long_form_feature_that_few_people_have_is_counted_and_never_named(tmp_path, visits):
    cases = [{"name": "Invented", "values": {"C-four": 1}}]
    study = long_study(tmp_path / "study", visits, cases=cases, features={"C-four": {"note": "Seldom seen"}})
    results = reportgen.analyze(study, jobs=1, methods={"run": ["summary", "odds_ratios", "shap"]})
    assert results.table("privacy").query("action == 'features'").times.tolist() == [1]
    assert "C-five" in set(results.table("odds_ratios").feature)
    parts, ends = results.table("shap_cases"), results.table("shap_totals").iloc[0]
    assert ends.base + parts.estimate.sum() == pytest.approx(ends.estimate)
    results.write_site(tmp_path / "site")
    for path in (path for path in (tmp_path / "site").rglob("*") if path.is_file()):
        assert not re.search(rb"c-four|leprosy|seldom seen", path.name.encode() + path.read_bytes(), re.IGNORECASE), (
            path
        )


@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([6, 12, 60, 900]),
    min_cell=st.sampled_from([2, 5, 11]),
    repeated=st.booleans(),
    thin=st.booleans(),
)
def test_a_glance_never_clears_a_rare_feature(seed, rows, min_cell, repeated, thin):
    rng, values = np.random.default_rng(seed), [0.0, 1.0, -3.5, np.nan]
    person = rng.integers(0, rows // 2, rows) if repeated else None
    who = np.arange(rows) if person is None else person
    columns = {
        f"{usual} but for {few}": np.where(np.isin(who, rng.choice(who, few)), rng.choice(values, rows), usual)
        for usual in values
        for few in (0, 1, min_cell - 1, min_cell + 2, 3 * min_cell, rows)
    }
    data = dataset(columns, np.arange(rows) % 2, person)
    gate = Gate(replace(data, values=sparse.csc_array(data.values)) if thin else data, min_cell)
    exact = [sets_few_apart(each.tally, min_cell) for each in gate.profiles()]
    assert [gate.rare(j) for j in range(len(columns))] == exact
