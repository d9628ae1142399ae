"""Read every table about a feature as its recipient would, and look for what the gate promises to hide."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.data.dataset import Outcome
from reportgen.methods import method
from reportgen.methods.contract import Context
from reportgen.outcomes import kind_named
from reportgen.privacy.gate import Gate
from reportgen.privacy.merging import Binning
from tests.synthetic import dataset

METHODS = ("summary", "smd", "odds_ratios", "slopes", "risk_curves", "shapes", "cutoffs", "leaks")
COUNTS = ("n", "events", "missing", "exposed", "n_above", "n_below")


def release(data, k, outcome=0, binning=None, names=METHODS):
    gate = Gate(data.for_outcome(data.outcomes[outcome]), k, binning, data)
    context, tables = Context(gate.data, data, gate), {}
    for chosen in map(method, names):
        options = chosen.options(adjust=["helper"]) if "adjust" in chosen.options.model_fields else chosen.options()
        for name, table in chosen.run(context, options).items() if chosen.applies(context) else ():
            tables[name] = gate.release(table, chosen.tables[name].protection)
    return tables


def figures(table, column):
    """Exact where given, and otherwise approximate."""
    exact = table[column].astype(float)
    return exact.fillna(table[f"rounded_{column}"]) if f"rounded_{column}" in table else exact


def awkward(seed, binary=True, repeated=False):
    """Features of every kind, each with its own few or many missing values."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([40, 120, 600]))
    columns = {
        "smooth": rng.lognormal(size=n),
        "ranged": rng.normal(size=n).round(1),
        "cut": rng.normal(size=n).round(2),
        "count": rng.poisson(rng.choice([0.1, 1, 4]), n).astype(float),
        "flag": rng.choice(["no", "yes"], n, p=[share := rng.choice([0.5, 0.9, 0.98]), 1 - share]),
        "ward": rng.choice(list("abcdef"), n, p=[0.5, 0.3, 0.14, 0.04, 0.01, 0.01]),
        "helper": rng.normal(size=n),
    }
    frame = pd.DataFrame(columns)
    for name in frame:
        frame.loc[rng.choice(n, rng.choice([0, 1, 3, 4, 7, n // 4]), replace=False), name] = np.nan
    y = rng.permutation(n) < max(6, n * rng.choice([0.05, 0.3, 0.8])) if binary else rng.normal(size=n)
    person = np.unique(rng.integers(0, n, n), return_inverse=True)[1] if repeated else None
    ranged = {"range": (-2.2, float(rng.choice([1.0, 2.4]))), "cutoffs": (0.0, 2.0)}
    return dataset(frame, y, person, ranged=ranged, cut={"cutoffs": (-0.5, -0.45, 1.0, 2.5)}), frame


def equations(tables, name, x, y, feature):
    """Each exact count about the feature, as the mask of the rows that it counts."""
    known, found = x.notna().to_numpy(), []

    def told(mask, count):
        if pd.notna(count):
            assert mask.sum() == round(count)
            found.append(mask)

    def rows(table):
        return tables[table][tables[table].feature == name].itertuples() if table in tables else ()

    levels = {row.level for row in rows("risk_curves")}

    def members(level):
        if level == "Other (merged)":
            return known & ~x.isin(levels).to_numpy()
        return x.isin(level.split(" + ")).to_numpy() if pd.notna(level) else known

    told(np.ones(len(x), dtype=bool), len(x))
    told(y, y.sum())
    low, high = feature.range or (-np.inf, np.inf)
    bins = [row for row in rows("risk_curves") if pd.notna(row.x)]
    for row in rows("risk_curves"):
        mask = ~known if row.unmeasured else members(row.level)
        if pd.notna(row.x):
            mask = (x.between(low, high) & ((x > row.x_low) | (row == bins[0])) & (x <= row.x_high)).to_numpy()
            mask = mask | (row.Index == bins[0].Index) & x.between(low, row.x_high).to_numpy()
            mask = mask | (row.Index == bins[-1].Index) & ((x > row.x_low) & (x <= high)).to_numpy()
        told(mask, row.n)
        told(mask & y, row.events)
    for table in ("summary", "summary_by_outcome"):
        for row in rows(table):
            among = {"event": y, "no event": ~y}.get(getattr(row, "group", None), True)
            told(members(row.level) & among, row.n)
            told(~known & among, row.missing)
    for row in (*rows("odds_ratios"), *rows("slopes"), *rows("smd")):
        if not getattr(row, "adjusted", False):
            told(known, row.n)
            told(members(getattr(row, "level", None)), getattr(row, "exposed", None))
    for row in rows("cutoffs"):
        for side, n, risk in ((x > row.x, row.n_above, row.risk_above), (x <= row.x, row.n_below, row.risk_below)):
            told(side.to_numpy(), n)
            told(side.to_numpy() & y, n * risk if y.any() else None)
    return found


def small_sets_that_follow(masks, k, within=None):
    """Rows that all masks treat alike form an atom. Which unions of atoms with under k rows are sums of the masks?"""
    patterns, first, sizes = np.unique(np.array(masks).T, axis=0, return_index=True, return_counts=True)
    unexplained = np.eye(len(sizes)) - patterns @ np.linalg.pinv(patterns.astype(float))
    small = np.flatnonzero((sizes < k) & (True if within is None else within[first])).tolist()
    unions, found = [(-1, 0, np.zeros(len(sizes)))], []
    while unions:
        unions = [
            (i, n + sizes[i], rest + unexplained[i])
            for last, n, rest in unions
            for i in small
            if i > last and n + sizes[i] < k
        ]
        found += [n for _, n, rest in unions if rest @ rest < 1e-12]
    return found


def test_the_search_itself_finds_a_total_less_the_rest():
    rows = np.arange(50)
    assert small_sets_that_follow([rows >= 0, rows < 20, rows >= 23], 5) == [3]


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([3, 5]), st.booleans(), st.sampled_from(["quantile", "width"]))
def test_exact_counts_are_true_and_no_small_one_follows_from_them(seed, k, binary, binning):
    data, frame = awkward(seed, binary)
    tables = release(data, k, binning=Binning(10, binning))
    y = (data.outcome.values == 1) & binary
    for feature in data.features:
        assert small_sets_that_follow(equations(tables, feature.name, frame[feature.name], y, feature), k) == []


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from(["other rows", "nested events", "unrelated"]))
def test_no_small_count_follows_from_two_outcomes(seed, relation):
    data, frame = awkward(seed)
    rng, first = np.random.default_rng(seed), data.outcome.values
    extra = np.zeros(len(data), dtype=bool)
    extra[rng.choice(np.flatnonzero(first == 0), 8, replace=False)] = True
    second = {
        "other rows": np.where(extra, np.nan, rng.permutation(len(data)) % 2),
        "nested events": np.maximum(first, extra),
        "unrelated": rng.permutation(len(data)) % 2.0,
    }[relation]
    data = replace(data, outcomes=(data.outcome, Outcome("z", kind_named("binary"), second)))
    releases = [release(data, 5, i, names=("summary", "risk_curves", "cutoffs", "smd")) for i in (0, 1)]
    for feature in data.features:
        masks = []
        for tables, outcome in zip(releases, data.outcomes, strict=True):
            has = ~np.isnan(outcome.values)
            for mask in equations(tables, feature.name, frame[feature.name][has], outcome.values[has] == 1, feature):
                # Unrelated events can nest within one bin by chance, but the recipient cannot know that they do.
                if relation == "unrelated" and outcome.name == "z" and len(set(second[mask])) < 2:
                    continue
                masks.append(np.zeros(len(data), dtype=bool))
                masks[-1][has] = mask
        # Two outcomes' quantiles differ, so a sliver between their edges is no group that anyone could name.
        assert small_sets_that_follow(masks, 5, extra if relation == "other rows" else None) == []


@settings(max_examples=16)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_no_small_count_rare_name_or_extreme_value_appears(seed, binary, repeated):
    data, frame = awkward(seed, binary, repeated)
    person = pd.Series(data.person if repeated else range(len(data)))
    for table in release(data, 5).values():
        assert not np.isinf(table.select_dtypes(float)).any().any()
        assert table.filter(["estimate", "ci_low", "n"])[table.note.isna()].notna().all(axis=None)
        for column in set(COUNTS) & set(table):
            assert not figures(table, column).between(1, 4).any()
        if "events" in table:
            assert not (figures(table, "n") - figures(table, "events")).between(1, 4).any()
        for name, rows in table.groupby("feature"):
            x, feature = frame[name], data.features[data.position[name]]
            for column in {"level", "reference"} & set(rows):
                named = {part for level in rows[column].dropna() for part in level.split(" + ")} & set(feature.levels)
                assert all(person[x == level].nunique() >= 5 for level in named)
            for column in {"x", "x_low", "x_high", "q1", "median", "q3", "turn"} & set(rows):
                for value in set(figures(rows, column).dropna().nlargest(1)) | set(rows[column].dropna().nsmallest(1)):
                    reach = min(person[x >= value].nunique(), person[x <= value].nunique())
                    assert reach >= 5 or value in feature.cutoffs


@pytest.mark.parametrize("kind", ["number", "flag"])
def test_one_to_four_unmeasured_people_all_give_the_same_counts(kind):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=1000)) if kind == "number" else np.where(np.arange(1000) < 300, "yes", "no")
    y, seen = rng.random(1000) < 0.3, []
    for missing in range(1, 5):
        column = pd.Series(x).mask(pd.Series(range(1000)).between(548, 547 + missing))
        tables = release(dataset({"x": column, "helper": np.arange(1000.0) % 7}, y), 5)
        counts = [
            figures(t[t.feature == "x"], c).fillna(-1).tolist() for t in tables.values() for c in COUNTS if c in t
        ]
        seen.append((counts, tables["risk_curves"].query("feature == 'x'").log_ratio.fillna(0).tolist()))
    assert all(each == seen[0] for each in seen)


def test_one_to_four_events_among_the_unmeasured_all_give_the_same_table():
    x = pd.Series(["no"] * 600 + ["yes"] * 340 + [None] * 60)
    seen = []
    for events in range(1, 5):
        y = np.r_[np.arange(600) < 100 - events, np.arange(340) < 80, np.arange(60) < events]
        tables = release(dataset({"x": x}, y), 5, names=("summary", "smd", "risk_curves"))
        seen.append([table.to_csv() for table in tables.values()])
    assert all(each == seen[0] for each in seen)


def test_min_cell_counts_people_not_rows():
    person = np.r_[np.arange(100), np.repeat([100, 101], 30)]
    ward = ["a", "b"] * 50 + ["prison"] * 60
    x = np.r_[np.arange(100.0), np.full(60, 9999)]
    tables = release(dataset({"ward": ward, "x": x, "helper": np.arange(160.0) % 7}, person // 2 % 2, person), 5)
    text = "".join(table.to_csv() for table in tables.values())
    assert "prison" not in text and "9999.0" not in text


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans())
def test_min_cell_of_one_hides_nothing(seed, binary):
    data, frame = awkward(seed, binary)
    tables = release(data, 1)
    assert not any(column.startswith("rounded_") for table in tables.values() for column in table)
    assert not any(table.note.str.contains("few people by|Withheld").any() for table in tables.values())
    ward = tables["risk_curves"].query("feature == 'ward'")
    assert dict(zip(ward.level, ward.n, strict=True)) == frame.ward.fillna("missing").value_counts().to_dict()
