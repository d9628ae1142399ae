"""The cumulative risk over time, for everyone and for a few groups of each feature, with medians and log-rank tests."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.descriptive.few_groups import drawn_features, effects_if_many, few_groups, naming
from reportgen.methods.phrases import Account, Label, has_competing_events, is_robust, listed, sentences
from reportgen.outcomes.survival import KIND
from reportgen.outcomes.tally import Tally, end_to_end, tally
from reportgen.privacy import curves, positions
from reportgen.privacy.people import EVERYONE, Basis, People, among
from reportgen.privacy.profile import Group, Profile
from reportgen.results.times import time_steps
from reportgen.stats.survival import CumulativeRisk, log_rank

SKIPPED = "The risk is not given here, since it would reveal very few people."
NOT_FOLLOWED = "No one here was followed this long."
CITATION = (
    "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the American "
    "Statistical Association 53, 457-481."
)
AALEN_JOHANSEN = (
    "Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov chains based on censored "
    "observations. Scandinavian Journal of Statistics 5, 141-150."
)


@dataclass(frozen=True)
class _Time:
    """A point of the grid that all curves share."""

    x: float
    labelled: bool
    at_risk: People
    events: People
    competing: People


class _Curves:
    def __init__(self, context: Context) -> None:
        self.outcome, self.k = context.data.outcome, context.gate.min_cell
        assert self.outcome.time is not None and self.outcome.horizon is not None
        time, self.horizon = self.outcome.time, self.outcome.horizon
        self.times = tally(context.data.sample, time)
        longest = max((positions.limits(self.times, self.k) or (0, 0))[1], self.horizon)
        step, label = time_steps(longest, self.outcome.time_unit, curves.most_times(self.k))
        round_times = {
            float(f"{i * step:.12g}"): i % round(label / step) == 0 for i in range(int(longest / step + 1e-9) + 1)
        }
        other = np.zeros(len(time), dtype=bool) if self.outcome.competing is None else self.outcome.competing
        self.grid = [
            _Time(
                x,
                round_times.get(x, False),
                among("follow-up", time >= x),
                among("follow-up", (self.outcome.values == 1) & (time <= x)),
                among("follow-up", other & (time <= x)),
            )
            for x in sorted({*round_times, self.horizon})
        ]

    def points(self, about: Row, rows: Tally, people: People) -> Iterator[Row]:
        xs = [time.x for time in self.grid]
        curve, rows = KIND.cumulative_risk(rows)
        sums = KIND.sums_at(rows, xs)
        limits = KIND.intervals(sums).tolist()
        at_risk = np.array([rows.people(slice(start, None)) for start in curve.time.searchsorted(xs)])
        totals = rows.people_with_event(), rows.people()
        shown = curves.shown_times(np.array([each.events for each in sums]), self.k, xs.index(self.horizon), totals)
        counted = curves.counted_times(at_risk, np.array([time.labelled for time in self.grid]), self.k)
        for i, time in enumerate(self.grid):
            row, counts = about | {"x": time.x, "labelled": time.labelled}, {}
            if counted[i]:
                row["at_risk"], counts["at_risk"] = at_risk[i], people & time.at_risk
            if shown[i] and sums[i].weight and (curves.followed(at_risk, self.k)[i] or time.x == self.horizon):
                low, high = limits[i] if time.x or sums[i].total else (0, 0)
                risk = people & time.events, people
                basis = Basis(counts, sizes_of=risk, fitted_on=(people,), risk=risk)
                yield row | {"estimate": sums[i].mean, "ci_low": low, "ci_high": high, "basis": basis}
            elif time.labelled:
                yield row | {"note": SKIPPED if at_risk[i] else NOT_FOLLOWED, "basis": Basis(counts)}

    def competing_points(self, everyone: Tally) -> Iterator[Row]:
        """The cumulative risk of the competing events, together."""
        own, rows = KIND.cumulative_risk(everyone)
        curve = CumulativeRisk(own.time, own.ended & ~own.event, own.event, own.weights)
        passed = [curve.passed(time.x) for time in self.grid]
        shown = curves.shown_times(np.array([rows.people(np.flatnonzero(curve.event[:end])) for end in passed]), self.k)
        at_risk = np.array([rows.people(slice(int(curve.time.searchsorted(time.x)), None)) for time in self.grid])
        for time, end, told in zip(self.grid, passed, shown & curves.followed(at_risk, self.k), strict=True):
            if told:
                risk = time.competing, EVERYONE
                yield {"x": time.x, "estimate": curve.risk[end], "basis": Basis(sizes_of=risk, risk=risk)}

    def median_time(self, about: Row, rows: Tally, people: People) -> Row:
        curve = KIND.cumulative_risk(rows)[0]
        limits = (np.nan, np.nan) if rows.sample.cluster is not None else curve.median_limits()
        row = about | {"metric": "median_time"} | self._rounded(curve.median(), *limits)
        note = "Fewer than half have had the event by the end of follow-up." if np.isnan(row["estimate"]) else None
        return row | {"note": note, "basis": Basis(fitted_on=(people,))}

    def median_follow_up(self, everyone: Tally) -> Row:
        """By Kaplan and Meier's method in reverse: the end of follow-up is the event, and any event censors it."""
        curve = KIND.cumulative_risk(everyone)[0]
        order = np.lexsort((curve.ended, curve.time))
        reverse = CumulativeRisk(curve.time[order], ~curve.ended[order], None, curve.weights[order])
        row = {"metric": "median_follow_up"} | self._rounded(reverse.median())
        return row | {"note": "Nearly everyone was followed until an event." if np.isnan(row["estimate"]) else None}

    def _rounded(self, *times: float) -> Row:
        """An estimate and any limits. Each is someone's own time, until the gate has moved it."""
        shown = positions.positions(np.array(times), self.times, self.k)
        status = "exact" if np.array_equal(shown, times, equal_nan=True) else "rounded"
        return dict(zip(("estimate", "ci_low", "ci_high"), shown.tolist(), strict=False)) | {"status": status}


def _log_rank(profile: Profile, groups: list[Group]) -> Iterator[Row]:
    groups = [group for group in groups if profile.tellable(profile.part(group))]
    if len(groups) < 2 or profile.tally.robust:
        return
    parts = [profile.part(group) for group in groups]
    rows = end_to_end(parts)
    code, order = np.repeat(np.arange(len(parts)), [len(part) for part in parts]), rows.time.argsort()
    chi_square, df = log_rank(rows.time[order], rows.total[order] > 0, code[order])
    if df:
        row = {
            "feature": profile.feature.name,
            "estimate": chi_square,
            "df": df,
            "p_value": special.chdtrc(df, chi_square),
        }
        yield row | {"basis": Basis(outcomes_of=tuple(group.people for group in groups))}


def run(context: Context, options: NoOptions) -> Tables:
    over_time, everyone = _Curves(context), context.gate.everyone
    points, tests = list(over_time.points({}, everyone, EVERYONE)), list[Row]()
    medians = [over_time.median_time({}, everyone, EVERYONE), over_time.median_follow_up(everyone)]
    for profile in map(context.gate.profile, drawn_features(context)):
        groups = few_groups(profile)
        for group in groups:
            points += over_time.points(naming(profile, group), profile.part(group), group.people)
            medians.append(over_time.median_time(naming(profile, group), profile.part(group), group.people))
        tests += _log_rank(profile, groups)
    competing = [] if context.data.outcome.competing is None else list(over_time.competing_points(everyone))
    tables = {
        "survival": points,
        "survival_competing": competing,
        "survival_medians": medians,
        "survival_log_rank": tests,
    }
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def account(options: NoOptions, data: Dataset, label: Label) -> Account:
    competing = has_competing_events(data)
    estimates = (
        "one minus the Kaplan-Meier estimate" if outcome.competing is None else "the Aalen-Johansen estimate"
        for outcome in data.outcomes
        if outcome.horizon is not None
    )
    cutoffs = ", or on each side of its declared cutoffs" * any(feature.cutoffs for feature in data.features)
    groups = (
        f"for each number in about thirds{cutoffs}" if feature.numeric else "for each level of a category"
        for feature in data.features
    )
    return sentences(
        f"The cumulative risk was {listed(estimates, 'or')}, with 95% log-log intervals.",
        f"It was given {listed(['for everyone', *sorted(groups)])}.",
        not is_robust(data) and "Groups were compared by the log-rank test.",
        "Median follow-up was by the reverse Kaplan-Meier method.",
    ), sentences(CITATION, competing and AALEN_JOHANSEN)


METHOD = Method(
    name="survival",
    title="Cumulative risk",
    citation=CITATION,
    run=run,
    tables=dict.fromkeys(("survival", "survival_competing", "survival_medians", "survival_log_rank"), "other"),
    account=account,
    uses=effects_if_many,
    kinds=("survival",),
    weights=True,
)
