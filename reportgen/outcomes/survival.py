"""Time to event, with competing events: the risk by a horizon, and Cox regression of the event's own hazard."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from reportgen.errors import quoted
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source
from reportgen.outcomes.risk import Risk
from reportgen.outcomes.scoring import Estimate, Ranks, RiskScoring, Target, Tested
from reportgen.outcomes.tally import Sums, Tally
from reportgen.outcomes.words import Quantity, Score, Words
from reportgen.results.report import Variable
from reportgen.results.times import horizons, unit_of_time
from reportgen.stats.arrays import Array
from reportgen.stats.censored_scores import censoring_weights, concordance_per_row
from reportgen.stats.cox import Cox, Drift
from reportgen.stats.cox_risk import Cause, mean_risk, stretch_ends
from reportgen.stats.inference import critical, wilson
from reportgen.stats.regression import Fitted, NotEstimable
from reportgen.stats.survival import CumulativeRisk, cumulative_hazard, log_log_limits

FOLLOWED_SHARE = 0.25
"""By default, the horizon is the last round time to which this share of the rows is followed."""
ROWS_TO_COMPILE = 2000
"""Below this, the compiled fit saves less than it takes to load."""


class HorizonScoring(RiskScoring):
    """A prediction is the risk by the horizon. Those with a competing event are among the non-cases."""

    metrics = ("c_index", *RiskScoring.metrics)
    hazards = True

    def target(self, outcome: Outcome, weights: Array | None) -> Target:
        assert outcome.time is not None and outcome.horizon is not None
        weights = np.ones(len(outcome.time)) if weights is None else weights
        by_horizon = outcome.classes["event"].astype(float)
        return Target(by_horizon, censoring_weights(outcome.time, outcome.ended, outcome.horizon, weights))

    def per_row(self, tested: Tested) -> dict[str, Array]:
        return {"c_index": _concordance(tested), **(super().per_row(tested) if _differ_at_horizon(tested) else {})}

    def scores(self, tested: Tested) -> dict[str, Estimate]:
        c_index = tested.share("c_index", _concordance(tested), tested.units(tested.outcome.values == 1))
        return {"c_index": c_index, **(super().scores(tested) if _differ_at_horizon(tested) else {})}


def _concordance(tested: Tested) -> Array:
    """C is over all follow-up, and of the event's own hazard: a competing event ends follow-up."""
    time, event, weights = tested.outcome.time, tested.outcome.values == 1, tested.weights
    assert time is not None

    def score(rows: Array, order: Ranks) -> Array:
        return concordance_per_row(time[rows], event[rows], order.explained, None if weights is None else weights[rows])

    return tested.ranked(score)


def _differ_at_horizon(tested: Tested) -> bool:
    return np.unique(tested.target.y[tested.target.weights != 0]).size > 1


class Survival(Risk):
    name = "survival"
    read_as = "time to event"
    interval = "log-log interval"
    regression = "Cox regression with Efron’s method for ties"
    scoring = HorizonScoring()
    keys = ("event", "time", "competing", "censored", "horizon")
    words = Words(
        kind="Time to event",
        summary="{chance} at {horizon}",
        observed=Quantity("{chance}", percent=True),
        predicted=Quantity("{chance} at {horizon}", percent=True),
        effect="Hazard ratio",
        effects_table="hazard_ratios",
        compared="hazard",
        ratio=True,
        score=Score(
            "c_index",
            "C-index",
            chance=0.5,
            grades=(0.7, 0.8, 0.9),
            meaning="The C-index is how often a model picks, of two people, the one who has the event first: "
            "0.5 is guessing.",
        ),
        loss="log loss at {horizon}",
        summary_meaning="the share who have had the event by then, allowing for shorter follow-up",
        effect_caveat="The hazard is the rate of the event among those still at risk.",
        scores_caveat="The C-index is over all follow-up. The other scores, and the curves, are of having the event "
        "by {horizon}, and are weighted to allow for those who were followed for less.",
    )

    def words_for(self, outcome: Variable) -> Words:
        if not outcome.competing:
            return self.words
        caveat = (
            f"{self.words.effect_caveat} Hazard ratios here are cause-specific: with competing events, a higher hazard "
            "need not mean a higher {chance}."
        )
        return replace(
            self.words,
            effect_on="hazard",
            effect_caveat=caveat,
            scores_caveat=f"{self.words.scores_caveat} People who had a competing event first count as not having it.",
            hazards_caveat="These explanations describe the cause-specific hazard. They hold competing events at their "
            "overall rate, so a feature that acts only through those looks unimportant.",
        )

    def read(self, source: Source) -> list[Outcome]:
        spec = source.spec
        if spec.time is None:
            raise source.error(f'outcome "{spec.column}" needs time, the column of follow-up time. Add it.')
        values, event = source.events()
        competing = _competing(source, values)
        time, known = source.numbers(spec.time), ~np.isnan(values)
        leave_out = f'To leave such rows out, add keep = [{{ column = "{spec.time}", min = 0 }}] under [data].'
        if (lacking := known & np.isnan(time)).any():
            raise source.error(
                f'"{spec.column}" has a value, but "{spec.time}" has none. Fill it in. {leave_out}', lacking
            )
        if (negative := known & (time < 0)).any():
            fix = "Correct it, or the dates that it comes from."
            raise source.error(f'the follow-up time "{spec.time}" is negative. {fix} {leave_out}', negative)
        if not (values == 1).any():
            raise source.error(
                f'no one has the event in "{spec.column}". Check event under [[outcomes]], and data.keep.'
            )
        first, longest = time[values == 1].min(), time[known].max()
        if not longest:
            raise source.error(f'the follow-up time "{spec.time}" is 0 for everyone. Check time under [[outcomes]].')
        unit = unit_of_time(spec.unit or spec.time)
        horizon = spec.horizon or default_horizon(time[known], first, unit)
        if not first <= horizon <= longest:
            cause = "beyond everyone's follow-up" if horizon > longest else "before the first event"
            raise source.error(
                f'the horizon of "{spec.column}", {horizon:g}, is {cause}. Give one from {first:g} to {longest:g}, '
                f'in the units of "{spec.time}", or remove horizon.'
            )
        time = np.where(known, time, np.nan)
        return [Outcome(spec.column, self, values, event, time, competing, float(horizon), time_unit=unit)]

    def flaw(self, outcome: Outcome, factorial: bool) -> str | None:
        """Everyone may have the event, since the times still differ."""
        assert outcome.time is not None
        return "has only one time" if np.nanmin(outcome.time) == np.nanmax(outcome.time) else None

    def describe(self, outcome: Outcome, rows: str) -> str:
        assert outcome.time is not None
        others = "" if outcome.competing is None else f" and {outcome.competing.sum():,} competing events"
        return (
            f"{outcome.values.sum():,.0f} events{others} in {rows}, followed for up to {np.max(outcome.time):g}; "
            f"the event is {outcome.event}, and risks are given at {outcome.horizon:g}"
        )

    def classes(self, outcome: Outcome) -> dict[str, Array]:
        """Risks are published at the horizon, so these are the events by then, and everyone else."""
        assert outcome.time is not None
        by_horizon = (outcome.values == 1) & (outcome.time <= outcome.horizon)
        return {"event": by_horizon, "no event": ~by_horizon & ~np.isnan(outcome.values)}

    def strata(self, outcome: Outcome) -> Array | None:
        return outcome.classes["event"].astype(np.intp)

    def cumulative_risk(self, rows: Tally) -> tuple[CumulativeRisk, Tally]:
        """With the rows in its order."""
        outcome, rows = rows.sample.outcome, rows[_time_order(rows)]
        competing = None if outcome.competing is None else outcome.competing[rows.index]
        return CumulativeRisk(rows.time, rows.total > 0, competing, rows.weights), rows

    def sums(self, rows: Tally) -> Sums:
        assert rows.sample.outcome.horizon is not None
        return self.sums_at(rows, [rows.sample.outcome.horizon])[0]

    def sums_at(self, rows: Tally, times: Sequence[float]) -> list[Sums]:
        """The risk by each time, with the events so far. Its weight is 0 past the end of follow-up."""
        curve, rows = self.cumulative_risk(rows)
        people, weight, kish, summaries = rows.people(), float(curve.at_risk[0]), rows.kish, []
        variances = curve.variances() if rows.sample.cluster is None and len(times) > 1 else None
        first_events = curve.event if rows.person is None else _first_of_each(rows.person, curve.event)
        events, lost = (np.append(0, np.cumsum(flags)) for flags in (first_events, ~curve.ended))
        for time in times:
            passed = curve.passed(time)
            counts, risk = (len(rows), people, int(events[passed])), round(float(curve.risk[passed]), 12)
            if not curve.reaches(time):
                summaries.append(Sums(*counts, 0.0, 0.0, 0.0, 0.0))
                continue
            if not 0 < risk < 1:  # those who were lost earlier say nothing
                effective, df = rows.independent() * (1 - lost[curve.time.searchsorted(time)] / len(rows)), math.inf
            elif variances is not None:
                effective, df = min(len(rows), risk * (1 - risk) / variances[passed]), math.inf
            else:
                effective, df = rows.effective(curve.influence(time), risk * (1 - risk))
            summaries.append(Sums(*counts, weight, weight * risk, weight * risk * (1 - risk), effective, df, kish))
        return summaries

    def intervals(self, groups: Sequence[Sums]) -> Array:
        """Log-log limits, or Wilson's where none or all have the event."""
        risk, n, df = np.array([(each.mean, each.effective, each.df) for each in groups]).reshape(-1, 3).T
        limits, inner, ends = np.full((len(groups), 2), np.nan), (risk > 0) & (risk < 1), (risk == 0) | (risk == 1)
        se = np.sqrt(risk[inner] * (1 - risk[inner]) / n[inner])
        limits[inner] = np.transpose(log_log_limits(risk[inner], se, np.array([critical(each) for each in df[inner]])))
        if ends.any():
            limits[ends] = wilson(risk[ends], n[ends], df[ends])
        return limits

    def information(self, rows: Tally) -> float:
        return min(rows.class_sizes())

    def averaged(self, rows: Tally) -> Tally:
        """Pseudo-values of the risk by the horizon (Andersen and Perme 2010).

        They are made within stretches of the feature, since the length of follow-up may change along it.
        """
        horizon, values, told = rows.sample.outcome.horizon or 0.0, np.zeros(len(rows)), np.ones(len(rows), bool)
        for start, stop in pairwise([*rows.coarse(min(max(len(rows) // 100, 1), 10)).tolist(), len(rows)]):
            stretch = rows[start:stop]
            curve, order = self.cumulative_risk(stretch)[0], _time_order(stretch)
            excess = curve.influence(horizon) / curve.weights * curve.at_risk[0]
            values[start + order] = curve.risk[curve.passed(horizon)] + excess
            told[start:stop] = curve.reaches(horizon)
        weighted = replace(rows, total=values, weights=rows.weight.astype(float))
        return weighted if told.all() else weighted[np.flatnonzero(told)]

    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        if not rows.total.any():
            raise NotEstimable("No one with a value has the event.")
        if len(design) == 1:
            return Fitted(np.zeros(1), np.zeros((1, 1)))
        if len(design) == 2 and not rows.robust and len(rows) >= ROWS_TO_COMPILE:
            from reportgen.stats.cox_one_term import cox_one_term

            order = _time_order(rows)
            index = rows.index.take(order)  # type: ignore[union-attr]
            time = rows.sample.outcome.time.take(index)  # type: ignore[union-attr]
            return cox_one_term(design[1].take(order), time, rows.total.take(order)).with_idle_intercept()
        model, rows = _cox(design, rows)
        fitted = model.fit(None if start is None else start[1:])
        return (
            rows.sandwich(fitted, model.score_residuals(fitted.coef)) if rows.robust else fitted
        ).with_idle_intercept()

    def standardised(
        self, design: Array, rows: Tally, fitted: Fitted, settings: Iterable[Array]
    ) -> tuple[Array, Array]:
        """The risk by the horizon. A competing event gets a regression of its own on the same terms."""
        outcome, order = rows.sample.outcome, _time_order(rows)
        rows, terms = rows[order], design[1:].take(order, axis=1)
        if outcome.horizon is None or rows.time.max() < outcome.horizon:
            raise NotEstimable("No one is followed to the horizon.")
        event = rows.total > 0
        competing = np.zeros(len(rows), dtype=bool) if outcome.competing is None else outcome.competing[rows.index]
        ends = stretch_ends(rows.time[event | competing], outcome.horizon)
        causes = [Cause(terms, rows.time, event, rows.weights, ends, fitted.coef[1:])]
        causes += [Cause(terms, rows.time, competing, rows.weights, ends)] if competing.any() else []
        risks, influences = zip(*(mean_risk(causes, each[1:].take(order, axis=1)) for each in settings), strict=True)
        return np.array(risks), rows.sandwich(
            Fitted(np.array(risks), np.eye(len(risks))), np.array(influences)
        ).covariance

    def as_predictors(self, rows: Tally) -> Array:
        """Each cause's event and Nelson-Aalen hazard (White and Royston 2009)."""
        competing, predictors = rows.sample.outcome.competing, []
        moment = np.unique(rows.time, return_inverse=True)[1]
        for event in [rows.total > 0, *([] if competing is None else [competing[rows.index]])]:
            predictors += [event, cumulative_hazard(moment, event)[moment]]
        return np.array(predictors, dtype=float)

    def log_likelihood(self, design: Array, rows: Tally, fitted: Fitted) -> float:
        return _cox(design, rows)[0].log_likelihood(fitted.coef[1:])

    def drift(self, design: Array, rows: Tally, fitted: Fitted, terms: Sequence[int]) -> Drift:
        """The test that these terms' hazard ratios stay the same over time."""
        model, rows = _cox(design, rows)
        independent = rows.cluster if rows.sample.cluster is not None else np.arange(len(rows)) if rows.robust else None
        return model.drift(fitted.coef[1:], [term - 1 for term in terms], independent)


def _cox(design: Array, rows: Tally) -> tuple[Cox, Tally]:
    order = _time_order(rows)
    rows = rows[order]
    return Cox(design[1:].take(order, axis=1), rows.time, rows.total > 0, rows.weights), rows


def _time_order(rows: Tally) -> Array:
    """The entries in order of time. The outcome is sorted once, so most features need no sort of their own."""
    all_ranks = rows.sample.outcome.time_ranks
    ranks = all_ranks.take(rows.index)  # type: ignore[arg-type]
    if 4 * len(ranks) > len(all_ranks):
        entries = np.full(len(all_ranks), -1)
        entries[ranks] = np.arange(len(ranks))
        entries = entries if entries.min() >= 0 else entries.compress(entries >= 0)
        if len(entries) == len(ranks):  # unless a row was drawn twice
            return entries
    return ranks.argsort()


def _first_of_each(person: Array, event: Array) -> Array:
    """Marks each person's first event."""
    events, first = np.flatnonzero(event), np.zeros(len(event), dtype=bool)
    first[events[np.unique(person[events], return_index=True)[1]]] = True
    return first


def _competing(source: Source, values: Array) -> Array | None:
    """The rows with a competing event, once every value of the status is accounted for."""
    spec = source.spec
    listed = {key: source.rows_with(key, given) for key in ("competing", "censored") if (given := getattr(spec, key))}
    times_listed = (values == 1).astype(int) + sum(listed.values())
    if (times_listed > 1).any():
        raise source.error(
            f'this value of "{spec.column}" is in more than one of event, competing and censored. Keep one.',
            times_listed > 1,
        )
    codes, texts = source.levels()
    unlisted = (times_listed == 0) & ~np.isnan(values)
    remaining, sizes = np.unique(codes[unlisted].astype(int), return_counts=True)
    if len(remaining) > (0 if spec.censored else 1):
        raise source.error(
            f'the status "{spec.column}" also has the values {quoted([texts[code] for code in remaining])}, and '
            "the study does not say what they mean. Under [[outcomes]], list each in censored (follow-up ended with "
            "no event), competing (another event, which rules this one out) or event.",
            codes == remaining[sizes.argmin()],
        )
    return listed.get("competing")


def default_horizon(time: Array, first_event: float, unit: str) -> float:
    longest = float(time.max())
    enough = float(np.quantile(time, 1 - FOLLOWED_SHARE, method="lower"))
    if enough == longest:  # the study's own end
        return longest
    for times in horizons(unit):
        usable = [each for each in times if first_event <= each <= longest]
        if usable:
            return float(max((each for each in usable if each <= enough), default=usable[0]))
    return longest


KIND = Survival()
