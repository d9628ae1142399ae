"""Risk, or the mean outcome, in each bin or level of a feature, with a smooth curve over the bins."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, Row, Tables, observational
from reportgen.methods.phrases import Account, Label, listed, sentences
from reportgen.outcomes.curve import spline
from reportgen.outcomes.tally import Sums, Tally
from reportgen.privacy.people import Basis, in_class
from reportgen.privacy.profile import Profile
from reportgen.study.section import Section

SPLINE_POINTS = 30
EVENTS = in_class("event")
CITATION = (
    "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association 22, 209-212."
)


class Options(Section):
    bins: int = Field(default=10, ge=2, le=100)
    """How many bins a number gets, before small ones are merged."""
    binning: Literal["quantile", "width"] = "quantile"
    """Bins of equally many rows, or of equal width."""


def run(context: Context, options: Options) -> Tables:
    bins, curves = list[Row](), list[Row]()
    for profile in context.gate.profiles():
        bins += _bins(profile)
        curves += _spline(profile)
    return {"risk_curves": pd.DataFrame(bins), "risk_curves_spline": pd.DataFrame(curves)}


def _bins(profile: Profile) -> Iterator[Row]:
    kind, about = profile.tally.kind, {"feature": profile.feature.name, "unmeasured": False}
    if not profile.groups:
        yield about | {"withheld": profile.withheld, "note": "Too few people lie within its range; widen the range."}
        return
    events, rows = sum(each.total for each in profile.sums), sum(each.weight for each in profile.sums)
    groups = list(zip(profile.groups, profile.sums, strict=True))
    if profile.unmeasured:
        groups.append((profile.unmeasured, profile.part(profile.unmeasured).sums()))
    totals = (profile.grouped,) if kind.splits_people else ()
    for (group, sums), (low, high) in zip(groups, kind.intervals([sums for _, sums in groups]).tolist(), strict=True):
        row = about | {"level": group.level, "x": group.x, "x_low": group.low, "x_high": group.high}
        row |= {"estimate": sums.mean, "ci_low": low, "ci_high": high, "n": sums.people}
        row["unmeasured"], counts = group is profile.unmeasured, {"n": group.people}
        if kind.has_events:
            row["events"], counts["events"] = sums.events, group.people & EVENTS
        if kind.splits_people:
            row |= _log_ratio(sums, low, high, events, rows - events)
        elif not sums.weight:
            row["note"] = "No one here was followed for long enough."
        elif math.isnan(low):
            row["note"] = "One person's mean has no interval."
        risk = group.people & EVENTS, group.people
        basis = Basis(counts, (group.people,), totals=totals, recount=_risk, risk=risk, merged=group.merged)
        yield row | {"basis": basis}


def _risk(group: Tally, total: Tally) -> Row:
    sums, every = group.sums(), total.sums()
    low, high = group.kind.intervals([sums])[0].tolist()
    ratios = _log_ratio(sums, low, high, every.total, every.weight - every.total)
    return {"estimate": sums.mean, "ci_low": low, "ci_high": high} | ratios


def _log_ratio(sums: Sums, low: float, high: float, events: float, others: float) -> Row:
    """log(share of the events / share of the non-events), which is the bin's log odds less the overall log odds."""

    def ratio(risk: float) -> float | None:
        return math.log(risk / (1 - risk) * others / events) if 0 < risk < 1 and events > 0 and others > 0 else None

    row: Row = {"log_ratio": ratio(sums.mean), "log_ratio_low": ratio(low), "log_ratio_high": ratio(high)}
    return (
        row if row["log_ratio"] is not None else row | {"note": "All here have one outcome, so there is no log ratio."}
    )


def _spline(profile: Profile) -> Iterator[Row]:
    if profile.limits is None or len(profile.groups) < 3:
        return
    first, last = profile.groups[0], profile.groups[-1]
    inside = profile.between(*(profile.feature.range or (-np.inf, np.inf)))
    information = inside.kind.information(inside)
    if information < 10:
        return
    knots = 3 if information < 50 else 4 if information < 200 else 5 if information < 1000 else 7
    most = max(3, len(inside.distinct()) // 3)  # with a term for nearly every value, it would tell each value's risk
    span = max(first.low, profile.limits[0]), min(last.high, profile.limits[1])
    curve = spline(inside, (min(knots, most), min(knots + 3, most)), SPLINE_POINTS, span)
    if curve is None:
        return
    for end, outwards in ((0, -1), (-1, 1)):
        curve[end, 0] = profile.positions(curve[[end], 0], outwards).clip(*span).item()
    for x, estimate, low, high in curve.tolist():
        yield {"feature": profile.feature.name, "x": x, "estimate": estimate, "ci_low": low, "ci_high": high}


def account(options: Options, data: Dataset, label: Label) -> Account:
    size = "equally many rows" if options.binning == "quantile" else "equal width"
    cutoffs = ", with the declared cutoffs among the edges" * any(feature.cutoffs for feature in data.features)
    summaries = (
        f"its {each.kind.measure}{' at the horizon' * (each.horizon is not None)} with a 95% {each.kind.interval}"
        for each in data.outcomes
    )
    return sentences(
        f"Each number was cut into up to {options.bins} bins of {size}, closed on the right{cutoffs}.",
        f"Each bin or level, and the unmeasured, got {listed(summaries, 'or')}.",
        any(outcome.kind.splits_people for outcome in data.outcomes)
        and "The log ratio compares a bin's share of all events with its share of all non-events.",
        "The smooth curve is a natural cubic spline with 3 to 10 knots and a pointwise 95% band.",
    ), CITATION


METHOD = Method(
    name="risk_curves",
    title="Risk curves",
    citation=CITATION,
    run=run,
    tables={
        "risk_curves": "curve",
        "risk_curves_spline": "curve",
    },
    account=account,
    options=Options,
    applies=observational,
    weights=True,
)
