"""Table 1: each feature within each group of the exposure, how far the groups differ, and their outcomes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, Row, Tables, observational
from reportgen.methods.descriptive.summary import number_columns, share
from reportgen.methods.phrases import Account, Label
from reportgen.methods.question.asked import Question, question_of
from reportgen.methods.subgroups import Subgroup, check_split, subgroups_of
from reportgen.outcomes.tally import Tally, each_row, tally
from reportgen.privacy.people import Basis, in_class, with_event
from reportgen.privacy.profile import Profile
from reportgen.stats import group_differences as differences
from reportgen.stats.arrays import Array
from reportgen.stats.estimates import Test
from reportgen.stats.smd import smd_of_means, smd_of_shares

NAME = "summary_by_exposure"
SKEWED = 1.0
MOST_TESTED_LEVELS = 50
CITATION = (
    "Austin PC (2009). Balance diagnostics for comparing the distribution of baseline covariates between "
    "treatment groups in propensity-score matched samples. Statistics in Medicine 28, 3083-3107."
)


def run(context: Context, question: Question) -> Tables:
    assert question.exposure is not None
    data, arms = context.data, subgroups_of(context.gate, question.exposure)
    terms = [name for regression in question.regressions for name in regression.terms]
    names = {*terms, *question.subgroups, *list(data.position)[: context.most_features]} - {question.exposure}
    rows, tests = list[Row](), list[Row]()
    for name, j in data.position.items() if arms else ():
        if name not in names:
            continue
        about, profile = {"feature": name}, context.gate.profile(j)
        if profile.withheld:
            rows += [about | {"group": arm.level, "withheld": profile.withheld} for arm in arms]
            continue
        x = data.column(j)
        rows += [about | {"group": arm.level} | row for arm in arms for row in _rows(context, profile, x, arm)]
        tests.append(about | _compared(context, profile, x, arms))
    groups = [{"group": arm.level} | _outcome_row(context, arm) for arm in arms]
    return {NAME: pd.DataFrame(rows), f"{NAME}_tests": pd.DataFrame(tests), f"{NAME}_groups": pd.DataFrame(groups)}


def _rows(context: Context, profile: Profile, x: Array, arm: Subgroup) -> Iterator[Row]:
    data, known = context.data, np.flatnonzero(arm.rows & ~np.isnan(x))
    about, measured = {"missing": data.people(np.flatnonzero(arm.rows & np.isnan(x)))}, profile.measured & arm.people
    counts = {"missing": profile.unmeasured.people & arm.people} if profile.unmeasured else {}
    if profile.feature.numeric:
        columns = number_columns(profile, tally(data.sample, x[known], known)) if len(known) else {"n": 0}
        yield about | columns | {"basis": profile.basis_of_means(counts | {"n": measured}, arm.people)}
        return
    level = profile.assign(x[known])
    weights = np.bincount(level, each_row(data.sample, known).weight, len(profile.groups)).tolist()
    for place, group in enumerate(profile.groups):
        people = group.people & arm.people
        basis = Basis(counts | {"n": people}, sizes_of=(people, measured), recount=share)
        row = {"level": group.level, "n": data.people(known[level == place]), "basis": basis}
        yield about | row | share(weights[place], sum(weights))


def _compared(context: Context, profile: Profile, x: Array, arms: list[Subgroup]) -> Row:
    parts = [np.flatnonzero(arm.rows & ~np.isnan(x)) for arm in arms]
    index, arm = np.concatenate(parts), np.repeat(np.arange(len(arms)), [len(part) for part in parts])
    rows = each_row(context.data.sample, index, x[index])
    if profile.feature.numeric:
        basis = profile.basis_of_means({"n": profile.measured}, *(each.people for each in arms))
        row: Row = {"skewed": _is_skewed(x[~np.isnan(x)]), "basis": basis}
    else:
        cells = tuple(group.people & each.people for group in profile.groups for each in arms)
        row = {"basis": Basis(sizes_of=cells)}
    if min(map(len, parts)) < 2 or not np.ptp(rows.x):
        return row | {"note": "Too few people with a value are in one of the groups."}
    if profile.feature.numeric:
        smd, test = _of_number(rows, arm, row["skewed"])
    else:
        smd, test = _of_levels(rows, arm, profile.assign(rows.x), context.rng(NAME, profile.feature.name))
    return row | {"estimate": smd} | ({"p_value": test.p_value, "test": test.name} if test else {})


def _is_skewed(x: Array) -> bool:
    """Without the extremes, so that no one person decides."""
    inner = x.clip(*np.quantile(x, [0.01, 0.99]))
    centred = inner - inner.mean()
    return bool(not np.ptp(inner) or abs((centred**3).mean()) > SKEWED * centred.std() ** 3)


def _of_number(rows: Tally, arm: Array, skewed: bool) -> tuple[float, Test | None]:
    groups = [rows[np.flatnonzero(arm == each)] for each in np.unique(arm)]
    smd = smd_of_means([group.moments() for group in groups])
    if rows.robust:
        values = stats.rankdata(rows.x) if skewed else rows.x
        return smd, differences.of_weighted_means(values[None] / values.std(), arm, rows.weight, rows.cluster)
    return smd, (differences.of_ranks if skewed else differences.of_means)([group.x for group in groups])


def _of_levels(rows: Tally, arm: Array, level: Array, rng: np.random.Generator) -> tuple[float, Test | None]:
    present, level = np.unique(level, return_inverse=True)
    table = np.zeros((arm.max() + 1, len(present)))
    np.add.at(table, (arm, level), rows.weight)
    smd = smd_of_shares(table.tolist())
    if not 1 < len(present) <= MOST_TESTED_LEVELS:
        return smd, None
    if rows.robust:
        marks = (level == np.arange(1, len(present))[:, None]).astype(float)
        return smd, differences.of_weighted_means(marks, arm, rows.weight, rows.cluster)
    return smd, differences.of_counts(table.astype(int), rng)


def _outcome_row(context: Context, arm: Subgroup) -> Row:
    rows, counts = each_row(context.data.sample, np.flatnonzero(arm.rows)), {"n": arm.people}
    row = _summary(rows) | {"n": rows.people()}
    if events := with_event(context.data.outcome):
        counts["events"], row["events"] = arm.people & events, rows.people_with_event()
    risk = arm.people & in_class("event"), arm.people
    return row | {"basis": Basis(counts, outcomes_of=(arm.people,), recount=_summary, risk=risk)}


def _summary(rows: Tally) -> Row:
    sums = rows.sums()
    low, high = rows.kind.intervals([sums])[0].tolist()
    return {"estimate": sums.mean, "ci_low": low, "ci_high": high}


def _with_tests(tables: Tables) -> Tables:
    """A test rests on all of its feature's rows, so it passes the gate alone, and is copied to them afterwards."""
    keys = ["outcome", "feature"]
    tests = tables[NAME][keys].merge(tables[f"{NAME}_tests"], how="left", on=keys)
    return {NAME: tables[NAME].assign(p_value=tests["p_value"].array, test=tests["test"].array)}


def account(question: Question, data: Dataset, label: Label) -> Account:
    exposure = data.features[data.position[str(question.exposure)]]
    split = ", split at its cutoffs," if exposure.cutoffs else ", split at its median,"
    several = len(exposure.cutoffs) > 1 if exposure.numeric else len(exposure.levels) > 2
    return (
        f"Characteristics were described within each group of {label(exposure.name)}{split * exposure.numeric} by the "
        "mean and standard deviation, by the median and quartiles where skewed, or by counts and shares of those "
        "measured. Groups were compared by the absolute standardized mean difference"
        f"{', averaged over pairs,' * several} and by the test that the table names."
    ), CITATION


METHOD = Method(
    name=NAME,
    title="Characteristics by exposure",
    citation=CITATION,
    run=run,
    tables=dict.fromkeys((NAME, f"{NAME}_tests", f"{NAME}_groups"), "other"),
    account=account,
    stated=lambda study: question_of(study) if study.exposure else None,
    after_gate=_with_tests,
    applies=observational,
    check=lambda data, question: check_split(data, question.exposure, "exposure"),
    weights=True,
)
