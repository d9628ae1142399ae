"""Curves over time, a scale's shares and classes, read as their recipient would. It shares no code with the gate."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import reportgen
from tests.privacy.recipient import K, may_be_coarse


def people(seed):
    """No one is censored before day 60, so until then a risk gives back its events."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([90, 250]))
    ward = rng.choice(["East", "North", "West"], n, p=[0.55, 0.3, 0.15])
    event, leaving = rng.exponential(np.where(ward == "North", 50, 110)), rng.uniform(60, 160, n)
    frame = pd.DataFrame({"ward": ward, "days": np.minimum(event, leaving).round(3), "died": (event < leaving) * 1})
    return frame.assign(grade=rng.choice([1, 2, 3], n, p=[0.6, 0.3, 0.1]))


def tables(frame, outcome, *methods):
    frame = frame[["ward", outcome["column"], *filter(None, [outcome.get("time")])]]
    return reportgen.analyze(data=frame, outcomes=[outcome], methods={"run": list(methods)}, jobs=1, cache=False).tables


def pinned(facts, secrets):
    """The secrets of 1 to k-1 people on which all tables agree that fit the facts. Each fact is rows and a slack."""
    patterns, cell = np.unique(np.array([*(rows for rows, _ in facts), *secrets]).T, axis=0, return_inverse=True)
    truth, told, asked = np.bincount(cell.ravel()), patterns.T[: len(facts)] * 1.0, patterns.T[len(facts) :] * 1.0
    shown = np.array([count for _, (count, _) in facts])
    slack = np.array([slack for _, (_, slack) in facts])
    slack += (slack == K // 2) & may_be_coarse(shown, told @ truth)
    assert (abs(told @ truth - shown) <= slack).all()
    known = LinearConstraint(told, shown - slack, shown + slack)

    def bound(secret):
        return round(abs(milp(secret, constraints=known, integrality=1, bounds=Bounds(0, 1e4)).fun))

    return [secret @ truth for secret in asked if 0 < secret @ truth < K and bound(secret) == bound(-secret)]


def told(row, count):
    return count, K // 2 if row.status == "rounded" else 0


def group_of(frame, row):
    return np.ones(len(frame), bool) if pd.isna(row.level) else (frame.ward == row.level).to_numpy()


def from_risk(row, group, events):
    """A risk is a fraction. Each part is a rounding if it can be one, to k or to 2k, and is otherwise exact."""
    if row.status == "exact":
        return [(events, (round(row.estimate * group.sum()), 0))] + [(group, (group.sum(), 0))] * (row.estimate > 0)

    def readings(count):
        return {(count, 0), *(((count + step // 2) // step * step, K // 2) for step in (K, 2 * K))}

    fits = [(a, b) for a in readings(events.sum()) for b in readings(group.sum()) if row.estimate == a[0] / b[0]]
    assert fits, f"its digits tell more than its rounded counts: {row}"
    return list(zip((events, group), max(fits, key=lambda fit: fit[0][1] + fit[1][1]), strict=True))


def crowded(frame, published):
    """Neighbouring points of a curve between which 1 to k-1 people had the event."""
    points = published["survival"].dropna(subset="estimate")
    events = [(group_of(frame, row) & (frame.died == 1) & (frame.days <= row.x)).sum() for row in points.itertuples()]
    steps = pd.Series(events, points.index).groupby(points.level, dropna=False).diff()
    return points.x[steps.between(1, K - 1)].tolist()


def read_curves(frame, published):
    days, died, facts = frame.days.to_numpy(), frame.died.to_numpy() == 1, []
    for row in published["survival"].itertuples():
        group = group_of(frame, row)
        if pd.notna(row.at_risk):
            assert not 0 < row.at_risk < K
            facts.append((group & (days >= row.x), told(row, row.at_risk)))
        if pd.notna(row.estimate) and row.x <= 60:
            facts += from_risk(row, group, group & (days <= row.x))
    for row in published["risk_curves"].itertuples():
        group = group_of(frame, row)
        facts += [(group, told(row, row.n))] if pd.notna(row.n) else []
        facts += [(group & died & (days <= 50), told(row, row.events))] if pd.notna(row.events) else []
        facts += from_risk(row, group, group & (days <= 50)) if pd.notna(row.estimate) else []
    for row in published["outcomes"].itertuples():
        facts += [(died, told(row, row.events))] if pd.notna(row.events) else []
        facts.append((days <= 50, (round(row.estimate * len(frame)), 0)))  # the risk at the horizon, to every digit
    times = sorted(set(published["survival"].x))
    wards = [np.ones(len(frame), bool), *((frame.ward == ward).to_numpy() for ward in frame.ward.unique())]
    spans = [(days > a) & (days <= b) for i, a in enumerate(times) for b in [*times[i + 1 : i + 4], np.inf]]
    return pinned(facts, [ward & span for ward in wards for span in spans]) + crowded(frame, published)


SURVIVAL = {"column": "died", "time": "days", "horizon": 50}


@pytest.mark.parametrize("seed", [0, 1, 3, 6])
def test_curves_and_their_numbers_at_risk_pin_no_small_count_and_show_no_ones_time(seed):
    frame = people(seed)
    published = tables(frame, SURVIVAL, "survival", "risk_curves", "hazard_ratios")
    assert read_curves(frame, published) == []
    curves = published["survival"]
    assert curves.estimate.notna().sum() >= 12
    assert 50 in set(curves.x)
    assert (curves.x % 5 == 0).all()
    times = published["survival_medians"][["estimate", "ci_low", "ci_high"]].to_numpy().ravel()
    assert not np.isin(times, frame.days).any()


SWITCHES = {
    "curves": ("curves.shown_times", lambda events, *_, **__: np.ones(len(events), bool)),
    "subtraction": ("subtraction.round_enough", lambda *_: None),
}


@pytest.mark.parametrize("rule", SWITCHES)
def test_the_recipient_finds_a_breach_in_curves_when_one_rule_is_off(rule, monkeypatch):
    name, switched_off = SWITCHES[rule]
    monkeypatch.setattr(f"reportgen.privacy.{name}", switched_off)
    frame = people(1)
    assert read_curves(frame, tables(frame, SURVIVAL, "survival", "risk_curves"))


@pytest.mark.parametrize("kind", ["ordinal", "classes"])
@pytest.mark.parametrize("seed", range(4))
def test_a_withheld_level_or_class_does_not_follow_from_the_others(seed, kind):
    frame, facts = people(seed), []
    published = tables(frame, {"column": "grade", "type": kind}, "level_shares", "risk_curves", "summary")
    grades = {grade: (frame.grade == grade).to_numpy() for grade in (1, 2, 3)}
    for row in published["risk_curves"].itertuples():
        facts += [(group_of(frame, row), told(row, row.n))] if pd.notna(row.n) else []
        if pd.notna(row.events):
            facts.append((group_of(frame, row) & grades[int(row.outcome[-1])], told(row, row.events)))
    for row in published["outcomes"].dropna(subset="events").itertuples():
        facts.append((grades[int(row.outcome[-1])], told(row, row.events)))
    for row in published["level_shares"].dropna(subset="n").itertuples() if kind == "ordinal" else ():
        facts.append((group_of(frame, row) & grades[row.score], told(row, row.n)))
    secrets = [(frame.ward == ward).to_numpy() & rows for ward in frame.ward.unique() for rows in grades.values()]
    assert pinned(facts, secrets) == []
