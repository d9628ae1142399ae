"""What the data alone say of each feature, for one outcome, in the one order that all pages keep."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.effects import effect_rows, per_step, step_of, z_of
from reportgen.site.findings.groups import risk_rows
from reportgen.site.findings.verdicts import exceeds, is_clear
from reportgen.site.wording import says_yes, words

RELATED = 0.65
"""From this correlation, a feature mostly repeats a stronger one."""
REPEATS = "A feature that moves closely with a stronger one is listed after the other clear ones."
SHORTEST_ARM = 0.25
"""Of the other arm. A curve that only eases off at its end is no U."""
TURNING = {"u_shaped": "U-shaped", "inverted_u": "Inverted U", "irregular": "Irregular"}
LEVELS_DIFFER = "levels_differ"
STEADY = {"increasing": "Rising", "decreasing": "Falling"}


@dataclass(frozen=True, eq=False)
class Evidence:
    report: Report
    feature: Variable
    outcome: Variable
    effects: tuple[Row, ...]
    """Unadjusted odds ratios or their like: one, or one per level."""
    curve: Row
    """The test of a number's bins, or of all a category's levels, from the table of shapes."""
    levels_q: float | None = None
    """For a category that has a test of all its levels: that test's q-value, among one test for each feature."""
    repeats: str | None = None
    """The stronger feature that it moves closely with."""

    @cached_property
    def effect(self) -> Row:
        """The strongest."""
        return max(self.effects, key=lambda row: (is_clear(row.q_value), z_of(row)), default=Row())

    @property
    def step(self) -> float | None:
        return step_of(self.report, self.feature.name)

    @property
    def effect_rises(self) -> bool:
        return (self.effect.coef or 0) > 0

    @property
    def contradicted(self) -> bool:
        """Whether the straight line points against the curve, as a few extreme values can make it."""
        if self.curve.shape not in STEADY or self.effect.coef is None or words(self.outcome).effect_on:
            return False
        return self.effect_rises != (self.curve.shape == "increasing")

    @property
    def doubtful(self) -> bool:
        """Whether the effect rests on a few extreme values, without the curve's support."""
        return self.contradicted or bool(self.effect.fragile and self.curve.shape in (None, "flat"))

    @cached_property
    def drifts(self) -> bool:
        """Whether it only drifts beside the outcome over time, so that no test of the two can be trusted."""
        return any((self.outcome.name, self.feature.name) in each.drifting for each in self.report.about.cautions)

    @property
    def clear_by_effect(self) -> bool:
        one_of_many = self.levels_q is not None and not is_clear(self.levels_q)
        return is_clear(self.effect.q_value, second_look=one_of_many) and not (self.doubtful or self.drifts)

    @property
    def curve_q(self) -> float | None:
        return self.curve.q_value if self.levels_q is None else self.levels_q

    @property
    def curve_is_clear(self) -> bool:
        return is_clear(self.curve_q, second_look=self.levels_q is None)

    @cached_property
    def clear(self) -> bool:
        return self.clear_by_effect or (self.curve_is_clear and not self.drifts)

    @property
    def by_curve(self) -> bool:
        """Whether the verdict rests on the test of the curve, and so shows that test's q."""
        return self.clear and (self.turns or not self.clear_by_effect)

    @property
    def overruled(self) -> bool:
        """Whether one level stands out, and yet the test of all the levels does not."""
        return self.levels_q is not None and is_clear(self.effect.q_value) and not (self.clear or self.drifts)

    @property
    def curve_name(self) -> str:
        """What `curve` is a test of."""
        return "the curve" if self.feature.kind == "number" else "all its levels"

    @property
    def subject(self) -> str:
        """What the verdict is about. A hazard can rise while the risk does not, unless the curve shows that too."""
        said = words(self.outcome)
        # That levels differ does not show which two do.
        by_effect_alone = not self.curve_is_clear or self.names_two_levels
        return said.effect_on if said.effect_on and by_effect_alone else said.observed.name

    @property
    def names_two_levels(self) -> bool:
        return self.feature.kind != "number" and self.clear_by_effect

    @cached_property
    def bins(self) -> list[Row]:
        return risk_rows(self.report, self.outcome, self.feature)[0]

    @cached_property
    def shape(self) -> str | None:
        """Of a clear association. A U needs both of its arms to stand out in the bins that the page shows."""
        if not self.clear:
            return None
        if self.levels_q is not None and not self.clear_by_effect:
            return LEVELS_DIFFER
        tested = self.curve.shape if self.curve_is_clear and self.feature.kind == "number" else None
        if tested not in TURNING:
            return tested or ("increasing" if self.effect_rises else "decreasing")
        if tested == "irregular" or not self.bins:
            return tested
        shown = [row for row in self.bins if row.estimate is not None]
        if len(shown) < 2:
            return "irregular"
        first, last, turn = shown[0], shown[-1], self.turn(tested)
        arms = [(end, turn) if tested == "u_shaped" else (turn, end) for end in (first, last)]
        if turn and all(exceeds(*arm) for arm in arms):
            shorter, longer = sorted(high.estimate - low.estimate for high, low in arms)
            if shorter >= SHORTEST_ARM * longer:
                return tested
        return "increasing" if exceeds(last, first) else "decreasing" if exceeds(first, last) else "irregular"

    def turn(self, shape: str) -> Row:
        """The inner bin at which a curve of this shape turns."""
        shown = [row for row in self.bins if row.estimate is not None]

        def depth(row: Row) -> float:
            off_the_ends = abs(2 * row.estimate - shown[0].estimate - shown[-1].estimate)
            return {"u_shaped": -row.estimate, "inverted_u": row.estimate}.get(shape, off_the_ends)

        return max(shown[1:-1], key=depth, default=Row())

    @property
    def turns(self) -> bool:
        return self.shape in TURNING

    @property
    def rises(self) -> bool:
        return self.shape == "increasing"

    @property
    def strength(self) -> float:
        """Like |z|, by the test that decided."""
        by_curve = (self.curve.strength or 0) if self.by_curve else 0
        return max(by_curve, 0 if self.doubtful else z_of(self.effect))

    @property
    def tested(self) -> bool:
        has_curve = self.feature.kind == "number" and self.curve.shape is not None
        return self.effect.coef is not None or has_curve or self.clear

    @property
    def too_few(self) -> bool:
        """Whether it is unclear for want of data, and not because a large association has been ruled out."""
        if self.clear:
            return False
        for row in self.effects:
            _, low, high = per_step(row, self.outcome, row.iqr)
            if verdicts.leaves_room(self.outcome, low, high, 2 * row.exposed if row.exposed else row.n):
                return True
        return verdicts.information(self.report, self.outcome) < verdicts.FEW

    @property
    def by_chance(self) -> bool:
        """Whether it looks significant alone, and yet does not stand out among so many features."""
        alone_only = is_clear(self.effect.p_value) and not is_clear(self.effect.q_value)
        return not self.clear and (alone_only or self.overruled)

    @property
    def withheld(self) -> bool:
        return self.effect.status == "withheld"

    @property
    def yes_no(self) -> bool:
        """Whether the label alone names the level that is compared, as "Smoker" does."""
        return self.feature.binary and says_yes(self.effect.level)

    @property
    def signed_label(self) -> str:
        """With the level that counts as high, where the sign of a correlation would mean nothing without it."""
        if self.feature.binary and not self.yes_no and self.effect.level is not None:
            return f"{self.feature.label}: {self.effect.level}"
        return self.feature.label

    @property
    def pattern(self) -> str:
        """The verdict, for a table's cell."""
        if not self.tested:
            return "Not estimated"
        if self.shape is None:
            return formats.capital(verdicts.too_few(self.report, self.outcome)) if self.too_few else "Not clear"
        if self.feature.kind == "number":
            return (TURNING | STEADY)[self.shape]
        if self.feature.kind == "category":
            return "Levels differ"
        return ("Higher" if self.rises else "Lower") + ("" if self.yes_no else f" for {self.effect.level}")


def effects_ran(report: Report, outcome: Variable) -> bool:
    return bool(effect_rows(report, outcome) or report.rows("shapes"))


@per_report
def evidence(report: Report, outcome: Variable) -> dict[str, Evidence]:
    """By feature: the clear, strongest first; then those that only repeat one of them; then the rest."""
    effects: dict[str, list[Row]] = {}
    for row in effect_rows(report, outcome, adjusted=False):
        effects.setdefault(row.feature, []).append(row)
    curves = {row.feature: row for row in report.rows("shapes", outcome=outcome.name)}
    levels_q = _levels_q(report, effects, curves)
    every = [
        Evidence(report, feature, outcome, tuple(effects.get(name, ())), curves.get(name, Row()), levels_q.get(name))
        for name, feature in report.features.items()
    ]
    every.sort(key=lambda each: -each.strength)
    leaders, followers, leader_of = [], [], dict[str, str]()
    for each in (each for each in every if each.clear):
        if (name := each.feature.name) in leader_of:
            followers.append(replace(each, repeats=leader_of[name]))
            continue
        leaders.append(each)
        rows = report.rows("correlations", feature=name).estimated
        for other in (*twins(report, name), *rows["other"][abs(rows["estimate"]) >= RELATED]):
            leader_of.setdefault(other, name)
    return {each.feature.name: each for each in (*leaders, *followers, *(each for each in every if not each.clear))}


def _levels_q(report: Report, effects: dict[str, list[Row]], curves: dict[str, Row]) -> dict[str, float]:
    categories = (name for name, feature in report.features.items() if feature.kind == "category")
    whole = {name: p for name in categories if (p := curves.get(name, Row()).p_value) is not None}
    others = [row.p_value for name, rows in effects.items() if name not in whole for row in rows]
    every = sorted([*whole.values(), *(p for p in others if p is not None)])
    return {name: verdicts.among_features(p, every) for name, p in whole.items()}


@per_report
def any_clear(report: Report, outcome: Variable) -> bool:
    return any(each.clear for each in evidence(report, outcome).values())


def twins(report: Report, feature: str) -> list[str]:
    group = report.rows("correlations_groups", feature=feature).first.group
    return [name for name in report.rows("correlations_groups", group=group)["feature"] if name != feature]
