"""Rule 7: what a reader of two releases of one study can work out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from reportgen.privacy.anchoring import counterparts
from reportgen.privacy.earlier import as_published, held_against
from reportgen.releases.diff.differences import changed_tables
from reportgen.results.tables import SCHEMAS
from tests.releases.cohorts import QUICK, analysed, command, patients, study_in

ROWS = patients(401)
METHODS = {"run": [*QUICK, "cutoffs", "smd", "shapes"]}


@pytest.fixture(scope="module")
def first():
    return analysed(ROWS, methods=METHODS)


def beside(old, rows, **options):
    """The exact results, and those that may be published."""
    exact = analysed(rows, **{"methods": METHODS} | options)
    return exact, held_against(exact, [old])


def counts(results):
    return {name: table[SCHEMAS[name].names("count")] for name, table in results.tables.items()}


def with_one_more(**values):
    return pd.concat([ROWS, ROWS[:1].assign(**values)], ignore_index=True)


def test_the_counts_are_the_same_whoever_joined(first):
    one, other = (
        beside(first, with_one_more(**values))[1]
        for values in ({"died": 0, "sex": "F", "unit": "cardiac"}, {"died": 1, "sex": "M", "unit": "medical"})
    )
    assert one.about.coarsened == ["latest"] and "--out" in one.about.notices[-1]
    for name, table in counts(one).items():
        theirs = counterparts(one.tables[name], other.tables[name], SCHEMAS[name])
        shared = theirs["status"].notna()  # a suggested cutoff may have moved
        assert shared.sum() >= len(table) / 2 and table[shared].equals(theirs.loc[shared, table.columns])
        assert (table.dropna(axis=1, how="all").fillna(0) % 5 == 0).all(axis=None)


def test_without_the_rule_two_releases_give_the_outcome_of_the_one_who_joined(first):
    def joined(results):
        now, before = (
            each.table("risk_curves").query("feature == 'sex'")[["n", "events"]] for each in (results, first)
        )
        return (now.to_numpy() - before.to_numpy()).tolist()

    exact, safe = beside(first, with_one_more(died=1, sex="F"))
    assert [1, 1] in joined(exact) and [1, 1] not in joined(safe)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_two_means_do_not_give_one_persons_value(seed, extreme, joined):
    rng = np.random.default_rng(seed)
    rows = patients(300, seed).assign(died=rng.lognormal(7, 0.5, 300), lactate=rng.lognormal(7, 0.5, 300))
    rows.loc[0, ["died", "lactate"]] = 9000 if extreme else 1500
    old, new = (rows[1:], rows) if joined else (rows, rows[1:])
    earlier = analysed(old)
    exact, safe = beside(earlier, new, methods={"run": QUICK})
    for table, query in (("outcomes", "n > 0"), ("summary", "feature == 'lactate'")):
        before, truth, published = (
            each.table(table).query(query)["estimate"].item() for each in (earlier, exact, safe)
        )
        # The figure is round at a grain that is larger than this person's effect on it, and the old one rounds to it.
        grains = [step * 2**j for step in (1, 2, 5, 10, 20, 50) for j in range(6)]
        fitting = [grain for grain in grains if published % grain == 0 and abs(published - before) <= grain / 2]
        assert max(fitting) > abs(truth - before) / 1.5 and abs(published - truth) < max(fitting)


def test_one_corrected_value_coarsens_its_feature_alone(first):
    rows = ROWS.copy()
    rows.loc[0, "lactate"] += 0.4
    exact, safe = beside(first, rows)
    for name in ("summary", "odds_ratios", "risk_curves"):
        table, own = safe.table(name), exact.table(name)["feature"] == "lactate"
        assert set(table["status"][own]) == {"rounded"}
        pd.testing.assert_frame_equal(table[~own], exact.table(name)[~own])


def test_another_cutoff_does_not_give_the_outcomes_of_those_between():
    old = analysed(ROWS, methods=METHODS, features={"age": {"cutoffs": [65]}})
    exact, safe = beside(old, ROWS, features={"age": {"cutoffs": [64]}})
    cutoff = safe.table("cutoffs").query("feature == 'age' and x == 64").iloc[0]
    assert cutoff["status"] == "rounded" and cutoff["n_above"] % 5 == 0
    assert round(cutoff["risk_above"] / 0.05, 6) % 1 == 0
    bins = safe.table("risk_curves").query("feature == 'age' and (x_low == 64 or x_high == 64)")
    assert set(bins["status"]) <= {"rounded"}
    assert set(changed_tables(exact.tables, safe.tables)) <= {"cutoffs", "risk_curves"}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS.sample(frac=1, random_state=0), {}),
        (ROWS.assign(extra=np.arange(len(ROWS)) % 7), {}),
        (ROWS.drop(columns="sex"), {}),
        (ROWS, {"methods": METHODS | {"odds_ratios": {"adjust": ["age"]}}, "features": {"age": {"per": 10}}}),
        (ROWS[5:], {}),
        (ROWS[1:], {"min_cell": 1}),
    ],
    ids=["other order", "a new column", "a column fewer", "other settings", "five removed", "unprotected"],
)
def test_the_same_people_or_many_others_stay_exact(first, rows, options):
    exact, safe = beside(first, rows, **options)
    assert safe is exact


def test_thirty_leave_and_thirty_two_join_and_every_figure_is_still_near_the_truth(first):
    joining = patients(32, seed=9).assign(died=[*ROWS["died"][:30], 0, 1])
    exact, safe = beside(first, pd.concat([ROWS[30:], joining], ignore_index=True))
    assert safe.about.coarsened
    for name, table in counts(safe).items():
        assert ((table - counts(exact)[name]).abs().fillna(0) < 5).all(axis=None)
    truth, published = exact.table("odds_ratios"), safe.table("odds_ratios")
    assert (abs(published["coef"] - truth["coef"]) < 1.5 * truth["se"]).all()
    assert (published["q_value"] < 0.05).equals(truth["q_value"] < 0.05)
    assert changed_tables(safe.tables, as_published(exact, safe).tables) == {}
    assert counterparts(truth, first.tables["odds_ratios"], SCHEMAS["odds_ratios"])["coef"].notna().all()


def test_a_close_build_says_what_it_did_and_still_verifies(tmp_path, capsys):
    site, study = tmp_path / "site", study_in(tmp_path / "icu", ROWS, METHODS["run"])
    assert command("build", study, "--out", site) == 0
    study_in(study, ROWS[1:], METHODS["run"])
    assert command("build", study, "--out", site, "--release", "v1") == 0
    assert "rounded" not in capsys.readouterr().out  # `latest` is replaced, so it does not count

    study_in(study, ROWS[2:], METHODS["run"])
    assert command("build", study, "--out", site, "--release", "v2") == 0
    assert "release v1 by fewer than 5 people" in capsys.readouterr().out
    assert reportgen.load(site / "icu/latest").table("outcomes")["n"].item() == 400
    (site / "icu/v2").rename(tmp_path / "sent")
    assert command("verify", tmp_path / "sent", "--study", study) == 0
    study_in(study, ROWS[2:].assign(lactate=ROWS["lactate"] * 1.3), METHODS["run"])
    assert command("verify", tmp_path / "sent", "--study", study) == 1
