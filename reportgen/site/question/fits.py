"""A stated regression's rows, as the pages read them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.effects import contrast, effect_text
from reportgen.site.findings.population import counted_as, event_name
from reportgen.site.wording import WITHHELD, count_text, marked_p, says_yes, words

NOT_ESTIMABLE = "Not estimable"


@dataclass(frozen=True)
class Fit:
    """One regression, on its complete rows or imputed. One that is not adjusted holds each term's crude effect."""

    report: Report
    outcome: Variable
    model: str
    adjusted: bool
    imputed: bool

    def rows(self, part: str = "", **equal: object) -> Rows:
        about = {"outcome": self.outcome.name, "model": self.model, "adjusted": self.adjusted, "imputed": self.imputed}
        return self.report.rows(f"regressions_{part}" if part else "regressions", **about, **equal)

    @property
    def whole(self) -> Row:
        return self.rows("fits").first

    @property
    def crude(self) -> Fit:
        return replace(self, adjusted=False, imputed=False)

    @property
    def complete(self) -> Fit:
        return replace(self, imputed=False)

    @property
    def versions(self) -> list[Fit]:
        """The complete rows' fit, and the imputed one if this is that."""
        return list(dict.fromkeys([self.complete, self]))

    @property
    def basis(self) -> str:
        return "Imputed" if self.imputed else "Complete rows"

    @property
    def adjective(self) -> str:
        return "adjusted" if self.adjusted else "crude"

    @property
    def terms(self) -> list[Variable]:
        stated = (
            each for each in self.report.study.get("regressions", []) if each.get("name", "Adjusted") == self.model
        )
        names = next(stated, {"terms": [self.report.study.get("exposure")]})["terms"]
        return [self.report.features[name] for name in names if name in self.report.features]

    def test(self, term: Variable, metric: str) -> Row:
        return self.rows("tests", feature=term.name, metric=metric).first

    def term_test(self, term: Variable) -> Row:
        """The row whose p-value judges the term as a whole."""
        rows = self.rows(feature=term.name)
        return rows.first if len(rows) == 1 and not rows.first.spline else self.test(term, "whole")

    def effects(self, term: Variable) -> dict[str, Row]:
        """By what each compares. A spline is told by its quartiles against its median."""
        rows = self.rows(feature=term.name)
        if not rows.first.spline:
            return {contrast(row, term, row.step): row for row in rows}
        points = self.rows("curves", feature=term.name, quartile=True)
        unscaled = {"step": None, "p_value": None, "reference": None}
        return {_against_median(term, row): Row(row | unscaled) for row in points}

    def text(self, effect: Row) -> str:
        if effect.estimate is None and effect.get("coef") is None:
            return WITHHELD if not effect or effect.status == "withheld" else NOT_ESTIMABLE
        text = effect_text(effect, self.outcome, effect.step)
        # A row's status is that of its counts. A fit that holds a number does not rest on them.
        return text.removeprefix("≈") if self.adjusted and any(term.kind == "number" for term in self.terms) else text

    @property
    def events_noun(self) -> str:
        """Where a person has several rows, it is people who are counted."""
        totals = self.report.totals(self.outcome)
        return "events" if totals.n == totals.rows else "people who had an event"

    def size(self, sentence: bool = False) -> str:
        """Such as "310 people, 124 events"."""
        parts = {"n": counted_as(self.report), "events": self.events_noun}
        joint = " with " if sentence and self.events_noun == "events" else ", "
        return joint.join(f"{count_text(self.whole, key)} {noun}" for key, noun in parts.items() if self.whole[key])

    def allowing_for(self, term: Variable, most: int = 40) -> str:
        return formats.listed([each.label for each in self.terms if each != term], most) if self.adjusted else ""


@per_report
def regressions(report: Report, outcome: Variable) -> list[Fit]:
    """In the study's order, each imputed where it was. The first gives the answer."""
    rows = report.rows("regressions_fits", outcome=outcome.name)
    # "Lower odds of died" would mislead where the event is "no".
    outcome = replace(outcome, label=event_name(report, outcome))
    return list({row.model: Fit(report, outcome, row.model, row.adjusted, row.imputed) for row in rows}.values())


def exposure_of(report: Report) -> Variable | None:
    return report.features.get(report.study.get("exposure", ""))


def is_yes_no(row: Row) -> bool:
    """Whether the feature's name alone says what the row compares."""
    return says_yes(row.get("level")) and str(row.get("reference")).casefold() in ("no", "false")


def p_text(row: Row, symbol: str = "") -> str:
    return marked_p(row, row.p_value, symbol)


def group_name(feature: Variable, level: str) -> str:
    """A number's side has its unit."""
    return feature.with_unit(level) if feature.kind == "number" else level


def in_prose(level: str) -> str:
    """A code is quoted, so that it is not read as one of the figures around it."""
    return f"“{level}”" if level.isdigit() else level


def effect_heading(outcome: Variable) -> str:
    said = words(outcome)
    name = said.effect if said.ratio or not outcome.unit else f"{said.effect}, {outcome.unit}"
    return f"{name} (95%\u00a0CI)"


def _against_median(term: Variable, point: Row) -> str:
    at, median = formats.numbers([point.x, point.median_x])
    return f"{at} vs {term.with_unit(median)}"
