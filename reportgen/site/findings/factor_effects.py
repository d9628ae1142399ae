"""What each factor of a simulation does to an outcome: how much, in which direction, and when."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.models import best_model
from reportgen.site.wording import difference_text, words

MATTERS = 0.01
"""A smaller share of the variance is no finding."""
MINOR = 0.02
WIGGLE = 0.1
SHAPELESS = {"unknown": formats.ABSENT, "none": "no clear effect", "unclear": "shape unclear", "mixed": "either way"}
"""The patterns that give no direction, each in a few words."""


def level_text(factor: Variable, level: str | float) -> str:
    """A number as it was typed, unless that is long."""
    if factor.kind != "number":
        return str(level)
    try:
        value = float(level)
    except ValueError:
        return str(level)
    short = f"{value:.10g}"
    return short.replace("-", "−") if len(short) <= 7 else formats.number(value, 4)


def bin_position(x: float, positions: list[float]) -> str:
    """No finer than half the way to the next bin, since the runs in a bin lie all over it."""
    gap = min((abs(other - x) for other in positions if other != x), default=x)
    decimals = formats.decimals_for(gap / 2, 1)
    rounded = round(x, decimals)
    return formats.number(rounded, digits=1 + decimals - formats.decimals_for(rounded, 1))


def typed_text(value: float) -> str:
    return f"{value:.12g}".replace("-", "−")


def setting(factor: Variable, levels: list[str], most: int = 4) -> str:
    text = formats.listed(levels, most, "or")
    return factor.with_unit(text) if text[-1:].isdigit() else text


def value_texts(outcome: Variable, values: list[float]) -> list[str]:
    return [formats.percent(value) for value in values] if words(outcome).observed.percent else formats.numbers(values)


def amount(outcome: Variable, value: float) -> str:
    """A difference in the outcome."""
    return difference_text(words(outcome).observed, value, digits=3)


def share_text(share: float | None) -> str:
    if share is None:
        return formats.ABSENT
    return "<0.1%" if 0 < share < 0.001 else formats.percent(share, 0 if share >= 0.0995 or share == 0 else 1)


def index_ends(row: Row, index: str) -> tuple[float, float]:
    """The interval of `first_order`, `total` or a pair's `estimate`. One that has none stands for both its ends."""
    low, high = (row[f"{'ci' if index == 'estimate' else index}_{end}"] for end in ("low", "high"))
    return (row[index], row[index]) if low is None else (low, high)


def index_text(row: Row, index: str) -> str:
    """With its interval, where that shows at this precision."""
    if row[index] is None:
        return formats.ABSENT
    low, high = map(share_text, index_ends(row, index))
    return share_text(row[index]) + (f" ({low} to {high})" if low != high else "")


def index_rows(report: Report, table: str, outcome: Variable) -> Rows:
    """From one of the sensitivity tables. Where they come from surrogates, from the best."""
    rows = report.rows(table, outcome=outcome.name)
    if rows.first.model is None:
        return rows
    return report.rows(table, outcome=outcome.name, model=best_model(report, outcome))


@per_report
def companions(report: Report) -> dict[str, list[str]]:
    """For each factor, all the factors that count as one with it, itself included."""
    axes: dict[float, list[str]] = {}
    for row in report.rows("design_factors") or [Row(axis=name, feature=name) for name in report.features]:
        axes.setdefault(row.axis, []).append(row.feature)
    return {name: names for names in axes.values() for name in names}


def companions_label(report: Report, name: str) -> str:
    return formats.listed([report.label(each) for each in companions(report)[name]], 5)


@dataclass(frozen=True)
class Effect:
    report: Report
    outcome: Variable
    factor: Variable
    indices: Row
    """Those of its group, for a factor that moves with others."""

    def rows(self, table: str) -> Rows:
        return self.report.rows(table, outcome=self.outcome.name, feature=self.factor.name)

    @cached_property
    def means(self) -> list[Row]:
        """The main effect. Where traces have gaps, the one that follows them, since plain means then mislead."""
        return [
            row if row.along_traces is None else Row(row, estimate=row.along_traces)
            for row in self.rows("main_effects").estimated
        ]

    @cached_property
    def moderation(self) -> Row:
        return self.rows("moderators_summary").first

    @property
    def moderator(self) -> Variable | None:
        return self.report.features.get(self.moderation.moderator)

    @property
    def matters(self) -> bool:
        if self.indices.total is None:
            return True
        return max(self.indices.total, self.indices.first_order) >= MATTERS and self.acts

    @property
    def acts_alone(self) -> bool:
        """Whether the interval of its first-order index leaves out 0. Without indices, its means must tell."""
        return self.indices.total is None or index_ends(self.indices, "first_order")[0] > 0

    @property
    def acts(self) -> bool:
        return self.acts_alone or index_ends(self.indices, "total")[0] > 0

    @property
    def interacts(self) -> bool:
        """Whether its total index lies clearly above its first-order one."""
        if self.indices.total is None:
            return False
        apart = index_ends(self.indices, "total")[0] > index_ends(self.indices, "first_order")[1]
        return apart and self.indices.total - self.indices.first_order >= MATTERS

    @property
    def negligible(self) -> bool:
        """Whether even the upper end of its interval is small."""
        return self.indices.total is not None and index_ends(self.indices, "total")[1] < MINOR

    @cached_property
    def spread(self) -> float:
        """The variance of its main effect."""
        rows = self.rows("main_effects").estimated
        if len(rows) < 2:
            return 0.0
        mean = np.average(rows["estimate"], weights=rows["n"])
        return float(np.average((rows["estimate"] - mean) ** 2, weights=rows["n"]))

    @cached_property
    def pattern(self) -> str:
        """unknown, none, unclear (it acts, but how is not known), mixed (its effects cancel), or its means' shape."""
        y = np.array([row.estimate for row in self.means])
        if len(y) < 2:
            return "unknown"
        errors = [row.ci_high - row.ci_low for row in self.means if row.ci_low is not None]
        noise, first, total = float(np.median(errors or [0])), self.indices.first_order, self.indices.total
        level = np.ptp(y) <= max(noise, 1e-9 * np.abs(y).max())
        if level or not self.acts_alone or (total and first < 0.02 * total) or total == 0:
            if total is None or not self.matters:
                return "none"
            return "mixed" if self.interacts else "unclear"
        if any(row.x is None for row in self.means):
            return "differs"
        slack = max(WIGGLE * np.ptp(y), min(noise, 0.4 * np.ptp(y)))

        def rising(values: np.ndarray) -> bool:
            return bool((np.maximum.accumulate(values) - values).max() <= slack)

        for sign, steady, turning in ((1, "rises", "peaks"), (-1, "falls", "dips")):
            top = int((sign * y).argmax())
            if rising(sign * y):
                return steady
            if not rising(-sign * y) and rising(sign * y[: top + 1]) and rising(-sign * y[top:]):
                return turning
        # Among noisy bins, which one is highest is chance.
        return "unclear" if self.sampled and noise > 2 * WIGGLE * np.ptp(y) else "differs"

    @property
    def sampled(self) -> bool:
        return bool(self.report.rows("design_factors", feature=self.factor.name).first.sampled)

    def level(self, row: Row) -> str:
        if row.x is not None and self.sampled:
            return f"about {bin_position(row.x, [each.x for each in self.means])}"
        return level_text(self.factor, row.level if row.x is None else row.x)

    @property
    def extremes(self) -> tuple[Row, Row]:
        return min(self.means, key=lambda row: row.estimate), max(self.means, key=lambda row: row.estimate)

    @property
    def summary(self) -> str:
        """The pattern in two or three words."""
        if self.pattern == "none" and self.negligible and index_ends(self.indices, "total")[0] >= 0.001:
            return "slight"
        if self.pattern in SHAPELESS:
            return SHAPELESS[self.pattern]
        if not self.matters:
            return "slight"
        if self.pattern == "differs":
            return f"highest at {self.level(self.extremes[1])}"
        return self.pattern


@per_report
def effects(report: Report, outcome: Variable) -> dict[str, Effect]:
    """For every factor, the most influential first."""
    indices = {row.feature: row for row in index_rows(report, "sensitivity", outcome)}
    every = [
        Effect(report, outcome, factor, indices.get(companions(report)[name][0], Row()))
        for name, factor in report.features.items()
    ]
    return {each.factor.name: each for each in sorted(every, key=lambda e: (-(e.indices.total or 0), -e.spread))}


@per_report
def leading(report: Report, outcome: Variable) -> list[Effect]:
    """As `effects`, with one factor for each group: that with the fewest levels which tells most of its story."""
    every, chosen = effects(report, outcome), {}
    for name, strongest in every.items():
        if (group := companions(report)[name])[0] not in chosen:
            telling = [every[each] for each in group if every[each].spread >= 0.8 * strongest.spread]
            chosen[group[0]] = min(telling, key=lambda each: len(each.means))
    return list(chosen.values())


@per_report
def ranked_factors(report: Report) -> list[str]:
    """By their influence over all outcomes."""
    totals = {
        name: [effects(report, each)[name].indices.total or 0 for each in report.outcomes.values()]
        for name in report.features
    }
    return sorted(effects(report, next(iter(report.outcomes.values()))), key=lambda name: -sum(totals[name]))
