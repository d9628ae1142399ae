"""What a column is, from its values. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

SEEDS = st.integers(0, 10_000)
SWEEP = {"design": "factorial"}


def cohort(seed, n=200):
    rng = np.random.default_rng(seed)
    columns = {"age": rng.integers(20, 90, n), "bmi": rng.normal(27, 4, n).round(1), "y": rng.integers(0, 2, n)}
    return pd.DataFrame(columns), rng


def names(dataset):
    return [feature.name for feature in dataset.features]


def said(dataset):
    return " ".join(f"{notice.headline} {notice.text}" for notice in dataset.reading.notices)


@given(
    SEEDS,
    st.sampled_from(
        [
            ("x", ["Smith", "García", "Müller", "O'Brien", "Nguyen", "Quill", "Thackeray", "Oduya"]),
            ("x", ["Anna K", "John B", "Maria T", "Zelda P"]),
            ("x", [f"user{i}@example.org" for i in range(12)]),
            ("Mother's name", [f"N{i}" for i in range(9)]),
            ("patient_last_name", [f"N{i}" for i in range(30)]),
        ]
    ),
)
def test_names_are_neither_features_nor_ids(read, seed, column):
    (frame, rng), (name, values) = cohort(seed), column
    dataset = read(frame.assign(**{name: rng.choice(values, 200)}).sort_values(name))
    assert names(dataset) == ["age", "bmi"] and dataset.clusters is None
    assert not any(value in repr(dataset.reading) for value in values)


@pytest.mark.parametrize("levels", [["White", "Black", "Brown"], ["St Mary", "St John", "St Thomas", "General"]])
def test_levels_that_resemble_names_stay(read, levels):
    frame, rng = cohort(0)
    assert "group_name" in names(read(frame.assign(group_name=rng.choice(levels, 200))))


@given(SEEDS, st.integers(5, 9), st.sampled_from(["chart", "Nr KH", "v7"]))
def test_chart_numbers_and_spreadsheet_dates_are_left_out(read, seed, digits, name):
    frame, rng = cohort(seed)
    born = 45_000 - (frame.age + rng.random(200)) * 365.25
    frame = frame.assign(**{name: rng.integers(10 ** (digits - 1), 10**digits, 200)}, v8=born.round())
    dataset = read(frame)
    assert [column.read_as for column in dataset.reading.columns[3:]] == ["id", "date"]
    assert names(read(frame, features={name: {"type": "number"}, "v8": {"type": "number"}}))[2:] == [name, "v8"]


@given(SEEDS)
def test_large_quantities_stay(read, seed):
    frame, rng = cohort(seed)
    large = {
        "platelets": rng.integers(150_000, 450_000, 200),
        "skewed": rng.lognormal(10, 1, 200).round(),
        "rounded": rng.integers(1000, 9000, 200) * 100,
        "telling": rng.integers(100_000, 600_000, 200) + frame.y * 300_000,
        "birth_weight": rng.integers(1500, 4500, 200),
    }
    assert names(read(frame.assign(**large))) == ["age", "bmi", *large]


@given(SEEDS, st.sampled_from([[999], [-99], [9999, 8888], [998, 999], [-999, 999], [-1], [999.9]]))
def test_a_code_far_outside_is_missing_unless_the_study_keeps_it(read, seed, codes):
    frame, _ = cohort(seed)
    frame.loc[: len(codes) - 1, "bmi"] = codes
    dataset = read(frame)
    assert np.isnan(dataset.column(1)).sum() == len(codes) and "missing = []" in said(dataset)
    assert not any(notice.people for notice in dataset.reading.notices)
    for keys in ({"features": {"bmi": {"missing": []}}}, {"data": {"missing": []}}):
        assert read(frame, **keys).column(1).tolist() == frame.bmi.tolist()


@pytest.mark.parametrize(
    "values", [range(20, 100), [1, 3, 9], range(-1, 12), [*range(0, 700, 7), 999], [-100, *range(-60, 30)], range(10)]
)
def test_real_values_that_resemble_codes_stay(read, values):
    frame, _ = cohort(0)
    assert not np.isnan(read(frame.assign(age=np.resize(list(values), 200))).column(0)).any()


def test_a_code_in_the_outcome_does_not_make_it_a_quantity(read):
    frame, _ = cohort(0)
    dataset = read(frame.assign(y=frame.y.mask(frame.index < 3, 9)))
    assert dataset.outcome.kind.has_events and np.isnan(dataset.outcome.values).sum() == 3 and "9 is" in said(dataset)


@given(SEEDS, st.sampled_from([["EU"], ["EU", "APAC"], ["AD", "DA", "VP"]]))
def test_na_among_short_codes_is_pointed_out_and_can_be_kept(read, decoded, seed, others):
    frame, rng = cohort(seed)
    content = frame.assign(region=(regions := rng.choice(["NA", *others], 200))).to_csv(index=False)
    assert 'In "region", NA is read as missing' in said(read(content))
    assert decoded(read(content, features={"region": {"levels": ["NA", *others]}}))["region"] == list(regions)
    assert not said(read(content, features={"region": {"missing": ["NA"]}}))
    assert not said(read(frame.assign(sex=rng.choice(["NA", "Male", "Female"], 200)).to_csv(index=False)))


def test_merged_cells_that_were_saved_as_text_are_named(read):
    frame, _ = cohort(0)
    dataset = read(frame.assign(arm=pd.Series({0: "Drug", 70: "Placebo", 140: "Usual"})))
    assert "arm" not in names(dataset) and "merged cells" in said(dataset)


@given(SEEDS, st.sampled_from([("followup_months", 1), ("futime", 1), ("weeks", 1), ("v3", 0)]))
def test_follow_up_time_is_a_caution(read, seed, column):
    (frame, rng), (name, staggered) = cohort(seed), column
    death, end = rng.exponential(40, 200), 36 + staggered * rng.uniform(0, 24, 200)
    frame = frame.assign(y=(death < end).astype(int), **{name: np.minimum(death, end).round(1)})
    frame = frame.assign(albumin=rng.normal(40, 4, 200) - 5 * frame.y, years_since_onset=rng.exponential(9, 200))
    assert [notice.feature for notice in read(frame).reading.notices if notice.headline] == [name]
    assert not said(read(frame, data={"features": ["*", name]})) and not said(read(frame, data={"exclude": [name]}))


@given(SEEDS, st.sampled_from([(13, 1.5), (140, 4), (1, 0.15)]))
def test_an_absent_measurement_is_missing_and_an_absent_count_is_zero(read, tmp_path, seed, scale):
    frame, rng = cohort(seed)
    values = {"lab": rng.normal(*scale, 80).round(2), "count": rng.poisson(3, 80) + 1, "dose": rng.choice([5, 10], 80)}
    pairs = pd.DataFrame(values).melt(ignore_index=False).reset_index()
    pairs.to_csv(tmp_path / "pairs.csv", index=False)

    def gaps(features=None, **keys):
        long = {"path": "pairs.csv", "id": "index", "feature": "variable", "value": "value", **keys}
        dataset = read(frame.reset_index(), data={"id": "index", "long": long}, features=features or {})
        return [int(np.isnan(dataset.column(dataset.position[name])).sum()) for name in values], said(dataset)

    assert gaps()[0] == [120, 0, 0] and '"lab" is never near 0' in gaps()[1]
    assert gaps(absent="zero") == ([0, 0, 0], "")
    assert gaps({"lab": {"absent": "zero"}, "count": {"absent": "missing"}})[0] == [0, 120, 0]


def grid(seed, replicates):
    rng = np.random.default_rng(seed)
    levels = [[50, 55, 60, 65, 70], [0, 1, 2], ["on", "off"], range(replicates)]
    runs = pd.MultiIndex.from_product(levels, names=["a", "b", "c", "rep"]).to_frame(index=False)
    return runs.assign(y=runs.a + 3 * runs.b + rng.normal(0, 2, len(runs))), rng


@given(SEEDS, st.integers(2, 8), st.randoms(use_true_random=False))
def test_a_grid_s_results_are_not_factors(read, seed, replicates, order):
    runs, rng = grid(seed, replicates)
    runs = runs.assign(
        stopped=(runs.y / 3 + rng.normal(0, 1, len(runs))).round(),
        other=runs.a * rng.lognormal(0, 0.03, len(runs)),
        high=(runs.y > runs.y.median()).astype(int),
        **{"[step]": rng.integers(10, 14, len(runs))},
    )
    runs = runs[order.sample(list(runs), runs.shape[1])]
    dataset = read(runs, data=SWEEP)
    assert sorted(names(dataset)) == ["a", "b", "c"] and "results, not factors" in said(dataset)
    assert "stopped" in names(read(runs, data=SWEEP | {"features": ["*", "stopped"]}))


@given(SEEDS, st.sampled_from([0.5, 0.9]), st.sampled_from(["uniform", "normal"]), st.randoms(use_true_random=False))
def test_sampled_inputs_are_factors_and_a_flag_of_the_outcome_is_not(read, seed, cut, draw, order):
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(getattr(rng, draw)(size=(400, 3)), columns=["a", "b", "c"]).assign(d=rng.integers(0, 2, 400))
    runs = runs.assign(y=3 * runs.a + 2 * runs.b + runs.d / 2)
    runs = runs.assign(flag=(runs.y > runs.y.quantile(cut)).astype(int), other=(runs.a + runs.b) ** 3)
    assert sorted(names(read(runs[order.sample(list(runs), 7)], data=SWEEP))) == ["a", "b", "c", "d"]


@given(SEEDS, st.booleans())
def test_inputs_that_are_correlated_or_add_up_stay_factors(read, seed, mixture):
    rng = np.random.default_rng(seed)
    inputs = rng.dirichlet([1] * 3, 300) if mixture else rng.multivariate_normal([0] * 3, 0.6 + 0.4 * np.eye(3), 300)
    runs = pd.DataFrame(inputs, columns=["a", "b", "c"]).assign(y=inputs @ [1, 2, 4])
    assert names(read(runs, data=SWEEP)) == ["a", "b", "c"]


@given(SEEDS, st.sampled_from(["lost runs", "triangle", "nested", "tied", "dominant", "uneven"]))
def test_untidy_designs_keep_their_factors(read, seed, shape):
    runs, _ = grid(seed, 6)
    runs = {
        "lost runs": runs.sample(frac=0.8, random_state=seed),
        "triangle": runs[runs.a >= 50 + 10 * runs.b],
        "nested": runs.assign(b=runs.b.where(runs.c == "on", 0)).drop_duplicates(["a", "b", "c", "rep"]),
        "tied": runs.assign(area=runs.a**2),
        "dominant": runs.assign(y=runs.y + 100 * runs.b),
        "uneven": pd.concat([runs, *[runs[runs.a == 60]] * 3]),
    }[shape]
    assert names(read(runs, data=SWEEP)) == [name for name in runs if name not in ("rep", "y")]


@given(SEEDS, st.sampled_from([("[run number]", "[step]"), ("run", "n"), ("rep", "tick")]))
def test_steps_are_not_runs(read, refusal, seed, columns):
    (runs, rng), (counter, clock) = grid(seed, 2), columns
    runs = runs if counter == "rep" else runs.drop(columns="rep").assign(**{counter: runs.index})
    steps = runs.loc[runs.index.repeat(rng.integers(10, 20, 60))]
    steps = steps.assign(**{clock: steps.groupby(level=0).cumcount()}, y=rng.normal(size=len(steps)))
    assert f'series = "{clock}"' in refusal(steps, data=SWEEP)
    assert len(read(steps.groupby(level=0).tail(1), data=SWEEP)) == 60
    assert clock in names(read(steps, data=SWEEP | {"features": ["*", clock]}))


def proper_nouns(rng, count):
    stems = rng.choice(["Ash", "Brack", "Culp", "Dun", "Esk", "Fern", "Gar", "Holl", "Ing", "Kett"], 400)
    endings = rng.choice(["by", "combe", "erley", "ington", "shaw", "thwaite", "worth"], 400)
    return list(dict.fromkeys(map(str.__add__, stems.tolist(), endings.tolist())))[:count]


@given(SEEDS, st.sampled_from([("v3", 30, "{}"), ("surgeon", 7, "{}"), ("v3", 8, "{}, K."), ("v3", 8, "J. {}")]))
def test_surnames_that_no_list_holds_are_left_out_until_given_a_type(read, seed, column):
    (frame, rng), (name, count, form) = cohort(seed), column
    frame[name] = rng.choice([form.format(each) for each in proper_nouns(rng, count)], 200)
    assert names(read(frame)) == ["age", "bmi"]
    assert name in names(read(frame, features={name: {"type": "category"}}))


def test_places_and_diagnoses_are_no_surnames(read):
    frame, rng = cohort(0)
    diagnoses = [*proper_nouns(rng, 18), "COPD", "Heart failure", "Type 2 diabetes", "Hip fracture"]
    frame = frame.assign(town=rng.choice(proper_nouns(rng, 30), 200), v3=rng.choice(diagnoses, 200))
    assert names(read(frame)) == ["age", "bmi", "town", "v3"]


@given(SEEDS)
def test_rows_numbered_from_one_are_no_feature_even_in_a_file_sorted_by_outcome(read, seed):
    assert names(read(cohort(seed)[0].sort_values("y").assign(k=range(1, 201)))) == ["age", "bmi"]


@given(SEEDS, st.sampled_from(["Freq", "n", "Anzahl"]))
def test_a_table_of_counts_is_refused_and_its_advice_works(read, refusal, seed, name):
    frame, rng = cohort(seed, 600)
    people = frame[["y"]].assign(sex=rng.choice(["F", "M"], 600), ward=rng.choice(["A", "B", "C"], 600))
    counts = people.value_counts().rename(name).reset_index()
    assert f'"{name}" seems to count the people' in refusal(counts)
    assert len(read(counts.loc[counts.index.repeat(counts[name])].drop(columns=name))) == 600
    assert name in names(read(counts, data={"features": ["*", name]}))


def test_matched_pairs_are_no_table_of_counts(read):
    assert "age" in names(read(cohort(0)[0][["age"]].assign(y=[0, 1] * 100, pair=np.arange(200) // 2)))
