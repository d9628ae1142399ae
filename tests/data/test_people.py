"""Who is a person, and which rows are independent. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

SEEDS = st.integers(0, 10_000)
SPELLINGS = {
    "serial": lambda who, rng: who + 1,
    "register": lambda who, rng: rng.choice(900_000, who.max() + 1, replace=False)[who] + 100_000,
    "text": lambda who, rng: [f"P-{each:03}" for each in who],
}


def visits(seed, name="record_id", spelling="serial", people=40):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rng.integers(2, 7, people))
    traits = {"age": rng.integers(20, 90, people), "bmi": rng.normal(27, 4, people).round(1)}
    traits["y"] = rng.permutation(people) % 2
    frame = pd.DataFrame({key: values[who] for key, values in traits.items()})
    return frame.assign(pulse=rng.integers(50, 110, len(who)), **{name: SPELLINGS[spelling](who, rng)})


def names(dataset):
    return [feature.name for feature in dataset.features]


def headlines(dataset):
    return " ".join(notice.headline for notice in dataset.reading.notices)


@given(
    SEEDS,
    st.sampled_from(["record_id", "Fallnummer", "k", "MRN"]),
    st.sampled_from(list(SPELLINGS)),
    st.booleans(),
    st.booleans(),
)
def test_an_id_that_repeats_is_found_whatever_its_name(read, seed, name, spelling, shuffled, excluded):
    frame = visits(seed, name, spelling)
    frame = frame.sample(frac=1, random_state=seed) if shuffled else frame
    dataset = read(frame.to_csv(index=False), data={"exclude": [name] * excluded})
    assert dataset.people() == 40 and names(dataset) == ["age", "bmi", "pulse"]
    assert f'"{name}" are taken to be one person' in headlines(dataset)


@given(SEEDS, st.sampled_from([("ref", "register"), ("ref", "text"), ("case", "serial")]))
def test_a_register_s_numbers_are_ids_with_nothing_else_to_go_by(read, seed, column):
    frame = visits(seed, *column)
    assert read(frame[[column[0], "pulse"]].assign(y=np.random.default_rng(0).normal(size=len(frame)))).people() == 40


def test_each_key_that_the_notice_offers_settles_it(read):
    frame = visits(0)
    confirmed, grouped, neither = (
        read(frame, data=keys) for keys in ({"id": "record_id"}, {"cluster": "record_id"}, {"id": False})
    )
    assert confirmed.people() == 40 and grouped.people() == neither.people() == len(frame)
    assert len(set(grouped.clusters)) == 40 and neither.clusters is None
    assert not any(map(headlines, (confirmed, grouped, neither)))


def test_an_id_for_each_visit_does_not_hide_the_patient_s(read):
    frame = visits(1, "patient_id")
    assert read(frame.assign(visit_id=range(len(frame))), data={"id": "visit_id"}).people() == 40


def test_an_id_that_repeats_is_found_in_a_long_shuffled_table(read):
    assert read(visits(2, "k", people=5000).sample(frac=1, random_state=0)).people() == 5000


@given(SEEDS, st.sampled_from([None, "years", "y", "code", "site_id"]), st.integers(100, 600))
def test_ordinary_columns_that_repeat_are_no_ids(read, seed, sorted_by, n):
    rng = np.random.default_rng(seed)
    years, code, site = rng.integers(18, 90, n), rng.integers(1, 25, n), rng.integers(1, 9, n)
    frame = pd.DataFrame(
        {
            "years": years,
            "k": years,
            "band": years // 10,
            "code": code,
            "diagnosis": [f"E{each}" for each in code],
            "chapter": code // 5,
            "tariff": rng.uniform(1, 5, 25).round(2)[code] if n > 400 else code // 3,
            "site_id": site,
            "beds": rng.integers(100, 900, 9)[site],
            "y": (rng.random(n) < years / 100).astype(int),
        }
    )
    dataset = read(frame.sort_values(sorted_by) if sorted_by else frame)
    assert dataset.person is None
    if not (sorted_by == "code" and n > 400):  # sorted, with a tariff of their own, the codes may be groups
        assert dataset.cluster is None and names(dataset) == list(frame)[:-1]


@given(SEEDS, st.booleans(), st.booleans())
def test_blank_ids_among_repeating_ones_stop_the_build(read, refusal, seed, first_rows_only, declared):
    frame = visits(seed, "patient_id")
    blanks = frame.patient_id.duplicated() if first_rows_only else frame.index == 1
    content = frame.assign(patient_id=frame.patient_id.astype("Int64").mask(blanks)).to_csv(index=False)
    assert 'line 3: "patient_id" is empty' in refusal(content, data={"id": "patient_id"} if declared else {})
    assert read(content, data={"id": False}).person is None


def test_ids_with_an_exponent(read, refusal):
    assert read("id,x,y\n1e+05,1,0\n100000,2,1\n100001,3,1\n", data={"id": "id"}).people() == 2
    assert "rounded the ids" in refusal("id,x,y\n1.23457E+11,1,0\n1.23457E+11,2,1\n7,3,1\n", data={"id": "id"})


def test_hospitals_are_clusters_and_not_people(read, refusal):
    frame = visits(3, "hospital_id").rename(columns={"age": "beds", "bmi": "staff"})
    for keys in ({}, {"cluster": "hospital_id"}):
        dataset = read(frame, data=keys)
        assert dataset.person is None and len(set(dataset.cluster)) == 40 and "hospital_id" not in names(dataset)
    assert "fewer than 4" in refusal(frame.assign(ward=frame.index % 3), data={"cluster": "ward"})


def test_a_person_stays_in_one_cluster(read):
    frame = visits(4)
    dataset = read(frame.assign(ward=frame.index % 5), data={"id": "record_id", "cluster": "ward"})
    assert (pd.Series(dataset.cluster).groupby(dataset.person).nunique() == 1).all()


def series(seed, memory, n=240):
    noise = np.random.default_rng(seed).normal(size=(2, n))
    return pd.DataFrame(lfilter([1], [1, -memory], noise).T, columns=["a", "y"])


DAYS = pd.date_range("2023-01-01", periods=240)
CLOCKS = [
    {"when": DAYS},
    {"when": DAYS.strftime("%d/%m/%Y")},
    {"when": DAYS.strftime("%m/%d/%Y")},
    {"week": range(240)},
    {"when": pd.period_range("1960", periods=240, freq="Q").astype(str)},
    {"year": 2000 + np.arange(240) // 12, "month": np.arange(240) % 12 + 1},
]


@given(SEEDS, st.sampled_from([0.6, 0.9, 1]), st.sampled_from(CLOCKS), st.booleans())
def test_a_time_series_is_taken_in_blocks(read, seed, memory, clock, shuffled):
    frame = series(seed, memory).assign(**clock)
    frame = frame.sample(frac=1, random_state=seed) if shuffled and len(clock) == 1 else frame
    dataset = read(frame.to_csv(index=False))
    in_time_order = dataset.cluster[np.argsort(frame.index)]
    assert (np.diff(in_time_order) >= 0).all() and 10 <= len(set(in_time_order)) <= 50 and dataset.person is None
    assert "time series" in headlines(dataset)
    assert read(frame, data={"order": False}).cluster is None


@given(SEEDS)
def test_neither_a_date_nor_the_file_s_order_alone_makes_a_series(read, seed):
    rng, noise = np.random.default_rng(seed), series(seed, 0)
    assert read(noise.assign(when=DAYS)).cluster is None
    assert read(noise.sort_values("y").assign(row=range(240))).cluster is None
    followed = np.sort(rng.integers(1, 285, 240))
    assert read(noise.assign(time=followed, y=(followed < rng.normal(100, 30, 240)).astype(int))).cluster is None


def test_a_stated_order_always_gives_blocks(read, refusal):
    frame = series(0, 0).assign(shift=np.arange(240) // 2)
    assert len(set(read(frame, data={"order": "shift"}).cluster)) >= 6
    assert "holds no time" in refusal(
        frame.assign(shift=frame["shift"].mask(frame.index == 7)), data={"order": "shift"}
    )


def test_a_feature_that_only_drifts_beside_the_outcome_is_named(read):
    frame = series(0, 1).assign(when=DAYS)
    said = headlines(read(frame.assign(cause=frame.y + series(1, 0).a / 2)))
    assert '"a" drifts' in said and "cause" not in said


def test_random_walks_give_no_clear_finding():
    from reportgen import analyze
    from reportgen.results.report import Report
    from reportgen.site.findings.cautions import cautions
    from reportgen.site.findings.evidence import evidence

    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 7)).cumsum(axis=0), columns=[*"abcdefy"])
    methods = {"run": ["slopes", "shapes"]}
    report = Report(analyze(data=walks.assign(when=DAYS), outcome="y", methods=methods, jobs=1, cache=False))
    features = evidence(report, report.outcomes["y"]).values()
    assert any(each.effect.q_value < 0.05 for each in features) and not any(each.clear for each in features)
    assert cautions(report)[0].headline == "The rows are a time series."


@pytest.mark.parametrize(("study", "blocks"), [("bike", 10), ("air_quality", 27)])
def test_public_time_series(shared_data, study, blocks):
    from reportgen.data import read_dataset
    from reportgen.study.file import load_study

    assert len(set(read_dataset(load_study(shared_data / study / "study.toml")).cluster)) == blocks


def test_a_trait_of_matched_sets_is_no_finding():
    """Each set has one event in four rows, so nothing that is constant within a set can go with it."""
    from reportgen import analyze

    frame = pd.DataFrame({"set": np.arange(240) // 4, "y": [1, 0, 0, 0] * 60})
    frame["income"] = np.random.default_rng(0).normal(50, 10, 60)[frame["set"]]
    results = analyze(data=frame, outcome="y", id="set", methods={"run": ["odds_ratios"]}, jobs=1, cache=False)
    assert results.table("odds_ratios").p_value.min() > 0.9


def test_a_group_within_one_cluster_counts_for_little():
    from reportgen.outcomes import kind_named
    from reportgen.outcomes.outcome import Outcome, Sample
    from reportgen.outcomes.tally import each_row

    rng, cluster = np.random.default_rng(0), np.arange(4000) // 20
    y = rng.normal(size=200)[cluster] + rng.normal(size=4000)  # half of the variance lies between clusters
    sample = Sample(Outcome("y", kind_named("continuous"), y), cluster=cluster)
    assert each_row(sample, np.arange(20)).sums().effective == pytest.approx(1 / (0.5 / 20 + 0.5), rel=0.15)


@given(SEEDS, st.booleans())
def test_small_numbers_under_any_name_are_the_id_where_their_rows_are_alike(read, seed, shuffled):
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(60), 5)
    y = rng.normal(size=60)[who] + rng.normal(0, 0.25, 300)
    frame = pd.DataFrame({"k": who + 1, "a": rng.normal(size=300), "y": y})
    dataset = read(frame.sample(frac=1, random_state=seed) if shuffled else frame)
    assert dataset.people() == 60 and names(dataset) == ["a"]


@given(SEEDS, st.booleans())
def test_visits_without_their_id_and_copied_rows_stay_together(read, seed, copied):
    frame = visits(seed, people=60)
    if copied:
        frame = frame.assign(pulse=frame.groupby("record_id").pulse.transform("first")).sample(frac=1, random_state=0)
    who = frame.pop("record_id").to_numpy()
    dataset = read(frame)
    assert "repeat the same person" in headlines(dataset)
    assert (pd.Series(dataset.cluster).groupby(who).nunique() == 1).all() and dataset.cluster.max() > 50
    assert read(frame, data={"id": False}).clusters is None


@given(SEEDS, st.sampled_from([200, 3000]))
def test_a_sorted_file_of_whole_numbers_has_no_twins(read, seed, n):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.integers(40, 70, n), "y": rng.integers(0, 2, n)})
    frame = frame.assign(bmi=(frame.age / 5 + rng.normal(18, 4, n)).round(), twice=frame.age * 2)
    assert read(frame.sort_values(["age", "bmi"])).clusters is None


@given(SEEDS, st.sampled_from(["wk", "Jahr", "obs"]))
def test_series_that_wander_along_a_count_are_in_time_order_whatever_its_name(read, seed, name):
    rng, count = np.random.default_rng(seed), {name: np.arange(300) + 1600}
    walks = pd.DataFrame(rng.normal(size=(300, 2)).cumsum(axis=0), columns=["a", "y"])
    assert "time series" in headlines(read(walks.assign(**count)))
    size = rng.normal(size=300)
    people = pd.DataFrame({key: size + rng.normal(0, 0.1, 300) for key in ("age", "height", "y")})
    for key in ("age", "y"):
        assert read(people.sort_values(key).assign(**count)).clusters is None
