"""What the data alone say of each feature, gathered for one outcome and ranked."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.wording import words

FALSE_DISCOVERY_RATE = 0.05
Q_VALUE = "A q-value is a p-value that allows for the number of features tested."
TURNING = ("u_shaped", "inverted_u", "irregular")
PATTERNS = {
    "flat": "No clear pattern",
    "increasing": "Rising",
    "decreasing": "Falling",
    "u_shaped": "U-shaped",
    "inverted_u": "Inverted U",
    "irregular": "Irregular",
}


@dataclass(frozen=True)
class Evidence:
    feature: Variable
    outcome: Variable
    effects: tuple[Row, ...]
    """Unadjusted odds ratios or slopes: one, or one per level."""
    shape: Row
    group: float | None
    """Its group of near-duplicates."""

    @cached_property
    def effect(self) -> Row:
        """The strongest."""
        return max(self.effects, key=z_of, default=Row())

    @property
    def turns(self) -> bool:
        return self.shape.shape in TURNING and self.feature.kind == "number"

    @property
    def strength(self) -> float:
        """Like |z|. A curve that turns is judged by its shape, since its odds ratio is near 1."""
        return max(z_of(self.effect), (self.shape.strength or 0) if self.turns else 0)

    @property
    def clear(self) -> bool:
        q = self.effect.q_value
        return (q is not None and q < FALSE_DISCOVERY_RATE) or self.shape.shape not in (None, "flat")

    @property
    def rises(self) -> bool:
        if self.shape.shape in ("increasing", "decreasing"):
            return self.shape.shape == "increasing"
        return (self.effect.coef or 0) > 0

    @property
    def yes_no(self) -> bool:
        """Whether the label alone names the level that is compared, as "Smoker" does."""
        return self.feature.binary and str(self.effect.level).casefold() in ("1", "yes", "true")

    @property
    def signed_label(self) -> str:
        """With the level that counts as high, where the sign of a correlation would mean nothing without it."""
        if self.feature.binary and not self.yes_no and self.effect.level is not None:
            return f"{self.feature.label}: {self.effect.level}"
        return self.feature.label

    @property
    def by_chance(self) -> bool:
        """Whether it looks significant alone, and yet does not stand out among so many features."""
        return not self.clear and self.effect.p_value is not None and self.effect.p_value < 0.05

    @property
    def pattern(self) -> str:
        if self.effect.estimate is None and self.shape.shape is None:
            return "Not estimated"
        if not self.clear:
            return PATTERNS["flat"]
        if self.turns:
            return PATTERNS[self.shape.shape]
        if self.feature.kind == "number":
            return PATTERNS["increasing" if self.rises else "decreasing"]
        if self.feature.kind == "category":
            return "Levels differ"
        return "Higher" if self.rises else "Lower"

    @property
    def withheld(self) -> bool:
        return (self.effect.note or "").startswith("Withheld")

    @property
    def contradicted(self) -> bool:
        """Whether the straight line points against the curve, as a few extreme values can make it."""
        return self.clear and not self.turns and self.rises != ((self.effect.coef or 0) > 0)


def z_of(effect: Row) -> float:
    return abs(effect.coef / effect.se) if effect.coef is not None and effect.se else 0.0


def effects_table(outcome: Variable) -> str:
    return words(outcome).effects_table


def effect_name(outcome: Variable) -> str:
    return words(outcome).effect


def effects_ran(report: Report, outcome: Variable) -> bool:
    return bool(report.rows(effects_table(outcome)) or report.rows("shapes"))


def effect_rows(report: Report, outcome: Variable, **equal: object) -> Rows:
    return report.rows(effects_table(outcome), outcome=outcome.name, **equal)


@per_report
def evidence(report: Report, outcome: Variable) -> dict[str, Evidence]:
    """By feature, strongest first."""
    effects: dict[str, list[Row]] = {}
    for row in effect_rows(report, outcome, adjusted=False):
        effects.setdefault(row.feature, []).append(row)
    shapes = {row.feature: row for row in report.rows("shapes", outcome=outcome.name)}
    groups = {row.feature: row.group for row in report.rows("correlations_groups")}
    found = [
        Evidence(feature, outcome, tuple(effects.get(name, ())), shapes.get(name, Row()), groups.get(name))
        for name, feature in report.features.items()
    ]
    return {each.feature.name: each for each in sorted(found, key=lambda each: -each.strength)}


def without_twins(ranked: list[Evidence]) -> list[Evidence]:
    """The first of each group of near-duplicates."""
    first: dict[object, Evidence] = {}
    for each in ranked:
        first.setdefault(each.feature.name if each.group is None else each.group, each)
    return list(first.values())


def twins(report: Report, feature: str) -> list[str]:
    group = report.rows("correlations_groups", feature=feature).first.group
    return [name for name in report.rows("correlations_groups", group=group)["feature"] if name != feature]


def per_iqr(effect: Row, outcome: Variable) -> tuple[float | None, float | None, float | None]:
    """The estimate and its interval over the feature's interquartile range, so that features compare."""
    steps = effect.iqr / (effect.per or 1) if effect.iqr else 1.0

    def scaled(value: float | None) -> float | None:
        if value is None or not words(outcome).ratio:
            return value and value * steps
        return math.exp(min(math.log(value) * steps, 700)) if value > 0 else 0.0

    estimate = effect.estimate
    if words(outcome).ratio and effect.coef is not None and estimate in (0, math.inf):  # past a float's range per unit
        ends = [effect.coef + z * (effect.se or 0) for z in (0, -1.96, 1.96)]
        return math.exp(ends[0] * steps), math.exp(ends[1] * steps), math.exp(ends[2] * steps)
    return scaled(estimate), scaled(effect.ci_low), scaled(effect.ci_high)


def effect_text(effect: Row, outcome: Variable, by_iqr: bool = False) -> str:
    values = per_iqr(effect, outcome) if by_iqr else (effect.estimate, effect.ci_low, effect.ci_high)
    text = formats.ratio(*values) if words(outcome).ratio else formats.interval(*values)
    return f"≈{text}" if effect.approximate else text


def adjusted_for(report: Report, outcome: Variable) -> str:
    options = next((each.options for each in report.about.methods if each.name == effects_table(outcome)), {})
    names = [report.label(name) for name in options.get("adjust", [])]
    return formats.ended(f"Adjusted means allowing for {formats.listed(names, 12)}") if names else ""


def contrast(effect: Row, feature: Variable, by_iqr: bool = False) -> str:
    """What an estimate compares, such as "per 10 years" or "Yes vs No"."""
    if feature.kind != "number":
        return f"{effect.level} vs {effect.reference}" if effect.level is not None else ""
    step = (effect.iqr if by_iqr else effect.per) or 1
    if step == 1 and re.fullmatch("[a-z]{3,}s", feature.unit or ""):
        return f"per {str(feature.unit)[:-1]}"
    if feature.unit:
        return f"per {feature.with_unit(formats.number(step))}"
    return "per unit" if step == 1 else f"per {formats.number(step)} units"


def bin_names(bins: list[Row], limited: bool = False) -> list[str]:
    """Such as "≤ 1.1", "> 1.1 to 2" and "> 2". The outer bins are open unless the author `limited` the range."""
    edges = formats.numbers([edge for each in bins for edge in (each.x_low, each.x_high)])
    names = [f"> {low} to {high}" for low, high in zip(edges[::2], edges[1::2], strict=True)]
    if not limited and len(names) == 1:
        return ["All"]
    if names and not limited:
        names[0], names[-1] = f"≤ {edges[1]}", f"> {edges[-2]}"
    elif names:
        names[0] = f"{edges[0]} to {edges[1]}"
    if edges[:2] == ["0", "0"]:  # a count or a dose that is mostly zero
        names[0] = "0"
    return names
