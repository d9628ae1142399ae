"""Whether another study's equation holds in these people. One rule serves a site's report and a pooled one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from reportgen.results.equation import TOO_COARSE, too_coarse
from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import CHECK_CODING, best_model, model_finding, quality_text
from reportgen.site.wording import WITHHELD, estimate_text, interval_text, value_text, words


@dataclass(frozen=True)
class ExternalTest:
    """An equation's scores at one site."""

    outcome: Variable
    rows: dict[str, Row]

    @classmethod
    def of(cls, outcome: Variable, rows: Iterable[Row]) -> ExternalTest:
        return cls(outcome, {row.metric: row for row in rows if row.estimate is not None})

    def row(self, metric: str) -> Row:
        return self.rows.get(metric, Row())

    @property
    def score(self) -> Row:
        return self.row(words(self.outcome).score.metric)

    @property
    def slope(self) -> Row:
        """A time to event has two, and that over all follow-up rests on more events."""
        first, second = ("slope", "calibration_slope") if self.outcome.horizon else ("calibration_slope", "slope")
        return self.row(first) or self.row(second)

    @property
    def spread(self) -> verdicts.Calibration:
        return verdicts.slope_calibration(self.slope)

    @property
    def level(self) -> verdicts.Calibration:
        if intercept := self.row("calibration_intercept"):
            return verdicts.intercept_calibration(intercept)
        return verdicts.mean_calibration(self.row("predicted").estimate, self.row("observed"))

    @property
    def ranks(self) -> bool:
        """Clearly better than guessing. An R² mixes ranking with calibration, so there the slope tells."""
        if words(self.outcome).predicted.percent:
            return (self.score.ci_low or 0) > words(self.outcome).score.chance
        return (self.slope.ci_low or 0) > 0

    @property
    def backwards(self) -> bool:
        return verdicts.backwards(self.score)

    @property
    def faults(self) -> list[str]:
        """Each follows "its predictions are"."""
        if self.backwards:  # its calibration then means nothing
            return ["the wrong way round"]
        faults = []
        predicted, seen = self.row("predicted").estimate, self.row("observed").estimate
        if self.level == "off" and predicted is not None and seen is not None:
            faults.append("too low" if predicted < seen else "too high")
        if self.spread == "off":
            faults.append("too extreme" if self.slope.estimate < 1 else "too close together")
        return faults

    @property
    def holds(self) -> bool:
        return bool(self.score) and self.ranks and self.level == self.spread == "good"

    @property
    def verdict(self) -> str:
        if not self.score:
            return WITHHELD
        if self.faults:
            return formats.capital(formats.listed(self.faults))
        if not self.ranks:
            return "May be no better than chance"
        return "Holds" if self.holds else "No clear fault"

    @property
    def averages(self) -> str:
        predicted, seen, quantity = self.row("predicted"), self.row("observed"), words(self.outcome).observed
        if not (predicted and seen):
            return ""
        observed = interval_text(quantity, seen)
        return f"It predicted {value_text(quantity, predicted.estimate, 1)} on average, and {observed} was observed."

    @property
    def figures(self) -> str:
        over = " over all follow-up" if self.outcome.horizon and self.slope.metric == "slope" else ""
        slope = estimate_text(self.slope, 2)
        also = f", and its calibration slope{over} {slope}, where 1 is ideal" if self.slope else ""
        score = f"Its {words(self.outcome).score.phrase} is {quality_text(self.score)}{also}."
        return formats.sentences(self.averages, score)


def tested_models(report: Report, outcome: Variable) -> list[str]:
    return list(dict.fromkeys(report.rows("external", outcome=outcome.name)["model"]))


def external_test(report: Report, outcome: Variable, model: str) -> ExternalTest:
    rows = [report.rows(table, outcome=outcome.name, model=model) for table in ("performance", "external")]
    return ExternalTest.of(outcome, (row for each in rows for row in each))


def external_findings(report: Report, outcome: Variable) -> list[Finding]:
    return [external_finding(report, outcome, model) for model in tested_models(report, outcome)]


def own_model_finding(report: Report, outcome: Variable) -> Finding | None:
    """None where the best model is another study's: that has its own finding, and does not speak for this study."""
    return None if best_model(report, outcome) in tested_models(report, outcome) else model_finding(report, outcome)


def external_finding(report: Report, outcome: Variable, model: str) -> Finding:
    test, name = external_test(report, outcome, model), f"The published equation “{report.model_label(model)}”"
    if not test.score:
        detail = "Its scores would rest on very few people, or were not computed."
        return Finding(f"{name} could not be judged here.", detail, "validation.html", topic=f"external {model}")
    if test.faults:
        headline = f"{name} is off here: its predictions are {formats.listed(test.faults)}."
    elif not test.ranks:
        headline = f"{name} may predict no better than chance here."
    elif test.holds:
        headline = f"{name} is well calibrated here."
    else:
        headline = f"{name} shows no clear fault here, but its calibration is not known precisely."
    empty, constant = (
        list(report.rows("external_ranges", outcome=outcome.name, model=model, metric=metric)["feature"])
        for metric in ("empty", "constant")
    )
    detail = formats.sentences(
        test.figures,
        CHECK_CODING
        if test.backwards
        else test.faults and not test.ranks and "It may also rank people no better than chance.",
        empty and f"No one here has a value of {formats.listed(empty)}, so the rule for missing values was used.",
        constant and f"Everyone here has the same {formats.listed(constant)}, so this says nothing of other values.",
    )
    terms = (words(outcome).score.meaning,)
    return Finding(headline, detail, "validation.html", topic=f"external {model}", terms=terms)


def unpublished(report: Report, outcome: Variable) -> list[Finding]:
    """Equations that the study asked to publish, and that the gate withheld or spoilt."""
    cautions = []
    for row in report.rows("equation", outcome=outcome.name, part="intercept"):
        about = {"outcome": outcome.name, "model": row.model}
        headline = f"The equation of {report.model_label(row.model)} is not published."
        if row.status == "withheld":
            names = formats.listed([report.label(name) for name in report.rows("equation_obstacles", **about)["other"]])
            detail = f"Its terms{f' for {names}' if names else ''} would reveal the outcomes of very few people."
            advice = "Merge rare levels under [derive], or leave such features out of the model's features."
            cautions.append(Finding(headline, detail, advice=advice))
        elif too_coarse(report.rows("equation", **about)):
            advice = (
                "Build into another site with --out." if report.about.coarsened else "Read the number as a category."
            )
            cautions.append(Finding(headline, TOO_COARSE, advice=advice))
    return cautions
