import os
import stat

import pandas as pd
import pytest

import reportgen
from reportgen.runtime.cache import Cache
from tests.studies_on_disk import cohort, write_study

MODELS = [{"name": "Linear", "kind": "linear"}]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def analyze(tmp_path, table=None, cache=True, **settings):
    study = write_study(tmp_path / "trial", cohort(300) if table is None else table, **{"models": MODELS} | settings)
    return reportgen.analyze(study, cache=cache)


def computed(results):
    return {timing["step"] for timing in results.timings if not timing["cached"]}


def assert_same(one, other):
    assert list(one.tables) == list(other.tables)
    for name in one.tables:
        pd.testing.assert_frame_equal(one.tables[name], other.tables[name], check_exact=True, obj=name)


def test_editing_prose_and_labels_recomputes_nothing(tmp_path):
    assert {"fit", "shap", "odds_ratios"} <= computed(analyze(tmp_path))
    edited = analyze(
        tmp_path, title="New", summary="Words.", features={"age": {"label": "Age", "unit": "years", "note": "Hm."}}
    )
    assert computed(edited) == set()
    assert edited.table("columns").set_index("feature").label["age"] == "Age"
    assert all(timing["seconds"] is not None for timing in edited.timings)


@pytest.mark.parametrize(
    ("change", "touched", "untouched"),
    [
        (
            {"methods": {"permutation": {"repeats": 2}}},
            {"permutation", "agreement"},
            {"fit", "odds_ratios", "performance", "shap", "partial_dependence"},
        ),
        ({"features": {"age": {"cutoffs": [65], "per": 10}}}, {"odds_ratios", "cutoffs"}, {"fit", "permutation"}),
        ({"methods": {"risk_curves": {"bins": 4}}}, {"risk_curves"}, {"fit", "permutation"}),
        ({"cases": [{"name": "Old", "values": {"age": 90}}]}, {"shap", "lime"}, {"fit", "smd"}),
        ({"privacy": {"min_cell": 10}}, {"summary", "partial_dependence"}, {"fit"}),
        ({"validation": {"folds": 3}}, {"fit", "performance"}, {"odds_ratios"}),
        ({"models": [{"name": "Renamed", "kind": "linear"}]}, set(), {"fit", "shap"}),
        ({"seed": 1}, {"fit", "permutation"}, set()),
        ({"table": cohort(300, seed=1)}, {"fit", "odds_ratios"}, set()),
    ],
)
def test_a_change_recomputes_what_it_touches_and_the_cache_never_changes_a_result(tmp_path, change, touched, untouched):
    analyze(tmp_path)
    changed = analyze(tmp_path, **change)
    assert touched <= computed(changed)
    assert not untouched & computed(changed)
    assert_same(changed, analyze(tmp_path, cache=False, **change))


def test_table_one_follows_the_limit_on_features_whatever_is_cached(tmp_path):
    asked = {"exposure": "smoker", "methods": {"run": ["summary"]}}
    few = analyze(tmp_path, **asked, site={"feature_pages": 1}).table("summary_by_exposure")
    every = analyze(tmp_path, **asked).table("summary_by_exposure")
    assert set(few.feature) < set(every.feature)


def test_damaged_entries_are_recomputed(tmp_path, own_cache):
    first = analyze(tmp_path)
    for i, entry in enumerate(sorted((own_cache / "steps").iterdir())):
        stored = entry.read_bytes()
        entry.write_bytes([b"", stored[:-9], stored[:-1] + b"!"][i % 3])
    again = analyze(tmp_path)
    assert computed(again) == computed(first)
    assert_same(first, again)


def test_an_interrupted_build_resumes(tmp_path, monkeypatch):
    def interrupt(self, workspace):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("reportgen.pipeline.tasks.MethodTask.__call__", interrupt)
        with pytest.raises(KeyboardInterrupt):
            reportgen.analyze(write_study(tmp_path / "trial", cohort(300), models=MODELS), jobs=1)
    resumed = computed(analyze(tmp_path))
    assert "shap" in resumed
    assert "fit" not in resumed


def test_the_cache_is_private_and_nothing_is_kept_beside_the_study(tmp_path, own_cache):
    analyze(tmp_path, cache=False)
    assert not own_cache.exists()
    analyze(tmp_path)
    assert sorted(path.name for path in (tmp_path / "trial").iterdir()) == ["study.toml", "table.csv"]
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in (own_cache, own_cache / "steps")} == {0o700}


def test_the_entries_used_longest_ago_go_first(own_cache, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE_MB", "0.25")
    cache = Cache.private()
    for age, key in enumerate("abc"):
        cache.put(key, bytes(100_000))
        os.utime(cache.folder / key, (age, age))
    cache.get("a")
    cache.trim()
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]
