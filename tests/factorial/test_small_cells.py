import numpy as np
import pandas as pd

from tests.factorial.sweeps import analysed, grid

FIVE = [1, 2, 3, 4, 5]


def published(runs, y):
    names = ("design", "traces", "main_effects", "moderators", "sensitivity")
    return {key: table for name in names for key, table in analysed(name, runs, y, min_cell=5).items()}


def test_single_runs_are_not_published_but_means_of_many_are():
    runs = grid(a=FIVE, b=FIVE)
    tables = published(runs, 1.5 * runs["a"] * runs["b"])
    assert tables["traces"].empty and tables["moderators_levels"].empty and "sensitivity_surface" not in tables
    assert tables["main_effects"]["n"].tolist() == [5] * 10
    assert tables["sensitivity"]["first_order"].notna().all()


def test_one_small_cell_withholds_all_since_it_would_follow_from_the_rest():
    runs = grid(6, a=FIVE, b=FIVE)
    assert len(published(runs, 1.5 * runs["a"])["traces"]) == 50
    assert published(runs.iloc[2:], 1.5 * runs["a"].iloc[2:])["traces"].empty


def test_a_level_with_few_events_withholds_that_factor():
    runs = grid(10, a=[1, 2], b=[1, 2])
    y = np.where(runs["a"] == 1, np.arange(40) % 10 == 0, np.arange(40) % 2)
    assert published(runs, y)["main_effects"].dropna(subset="estimate")["feature"].tolist() == ["b", "b"]


def test_a_lone_control_run_is_neither_named_nor_counted():
    runs = pd.concat([grid(6, a=FIVE, b=FIVE), grid(a=[987], b=[1])])
    tables = published(runs, 1.5 * runs["a"])
    assert not any("987" in table.to_csv() for table in tables.values())
    assert tables["design"][["n", "off_grid"]].isna().all(axis=None)
    assert tables["main_effects"]["estimate"].isna().all()
