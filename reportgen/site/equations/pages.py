"""The pages, and the sections of the models page, that equations add."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Findings, Heading, Page, Section, Text
from reportgen.site.equations import validation
from reportgen.site.equations.calculator import calculator
from reportgen.site.equations.coefficients import coefficients
from reportgen.site.equations.printed import printed, published
from reportgen.site.equations.sample_size import sample_size_sentence
from reportgen.site.findings.external import tested_models, unpublished
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import model_caution, quality, quality_text
from reportgen.site.panels import Blocks, per_model, per_outcome
from reportgen.site.wording import words

RESEARCH = Finding(
    "For research only.",
    "This is not a medical device, and must not guide anyone’s care. What you enter stays in this browser.",
)


def equation_pages(report: Report) -> list[tuple[str, Page]]:
    """With their names in the menu."""
    return [
        ("Validation", _validation_page(report)),
        ("Equation", _equation_page(report)),
        ("Calculator", _calculator_page(report)),
    ]


def equation_sections(report: Report) -> list[Section]:
    def sizes(outcome: Variable) -> Blocks:
        return [Text(sample_size_sentence(report, outcome, model)) for model in report.models_of(outcome)]

    return [
        Section("Sample size", per_outcome(report, sizes), paper="results"),
        Section("The model’s terms", per_model(report, lambda *about: coefficients(report, *about), warn=True)),
    ]


def _each(
    report: Report, models: Callable[[Report, Variable], Iterable[str]], make: Callable[[Report, Variable, str], Blocks]
) -> list[Block]:
    """One model after another. A switch would open on the best model, which may not be an equation."""

    def blocks(outcome: Variable) -> Blocks:
        made = {model: own for model in models(report, outcome) if any(own := make(report, outcome, model))}
        titled = [[Heading(report.model_label(model)) if len(made) > 1 else None, *own] for model, own in made.items()]
        return [block for own in titled for block in own]

    return per_outcome(report, blocks)


def _title(report: Report, models: Callable[[Report, Variable], Iterable[str]]) -> str:
    """Several models each get a heading, and those need one above them."""
    several = any(len(list(models(report, outcome))) > 1 for outcome in report.outcomes.values())
    return "Each model" if several else ""


def _standing(report: Report, outcome: Variable, model: str) -> Blocks:
    """What anyone who uses the equation should know of it."""
    about, score = {"outcome": outcome.name, "model": model}, quality(report, outcome, model)
    how = report.rows("models", **about).first.validation
    tested = f"Its {words(outcome).score.phrase} is {quality_text(score)}, from {how}."
    text = formats.sentences(
        score.estimate is not None and tested,
        sample_size_sentence(report, outcome, model),
        report.rows("equation", **about, status="rounded") and "Its points are rounded, to protect very few people.",
    )
    return [Findings(list(filter(None, [model_caution(report, outcome, model)])), "cautions"), Text(text, "note")]


def _equation_page(report: Report) -> Page:
    def blocks(report: Report, outcome: Variable, model: str) -> Blocks:
        caption = f"The equation of {report.model_label(model)}, for {outcome.label}"
        return [
            *printed(report, outcome, published(report, outcome)[model], caption),
            *_standing(report, outcome, model),
        ]

    withheld = per_outcome(report, lambda outcome: [Findings(unpublished(report, outcome), "cautions")])
    equations = Section(_title(report, published), _each(report, published, blocks), paper="results")
    return Page("equation.html", "The equation", [Section("", withheld, paper="none"), equations])


def _calculator_page(report: Report) -> Page:
    def blocks(report: Report, outcome: Variable, model: str) -> Blocks:
        return [calculator(report, outcome, published(report, outcome)[model]), *_standing(report, outcome, model)]

    forms = _each(report, published, blocks)
    caution = Section("", [Findings([RESEARCH], "cautions")], paper="none")
    sections = [caution, Section(_title(report, published), forms, paper="none")] if forms else []
    return Page("calculator.html", "Calculator", sections)


def _validation_page(report: Report) -> Page:
    sections = [
        Section(_title(report, tested_models), _each(report, tested_models, validation.result), paper="results"),
        Section("The two cohorts", _each(report, tested_models, validation.cohorts), paper="results"),
        Section("The equation, recalibrated", _each(report, tested_models, validation.recalibration)),
        Section("The equation, as published", _each(report, tested_models, validation.as_published)),
    ]
    return Page("validation.html", "External validation", sections)
