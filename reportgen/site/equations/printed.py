"""An equation in full, so that a reader can follow it by hand."""

from __future__ import annotations

import math
from dataclasses import replace

from reportgen.results.equation import Equation, Link, Term, prediction_from, too_coarse
from reportgen.results.equation_tables import THEIRS
from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table, Text
from reportgen.site.panels import Blocks
from reportgen.site.wording import value_text, words

DIGITS = 7
FORMULAS: dict[Link, str] = {
    "identity": "score",
    "log": "exp(score)",
    "logit": "1 / (1 + exp(−score))",
    "cloglog": "1 − exp(−exp(score))",
}


def published(report: Report, outcome: Variable) -> dict[str, Equation]:
    """By model."""
    models = dict.fromkeys(report.rows("equation", outcome=outcome.name)["model"])
    read = {model: _read(report.rows("equation", outcome=outcome.name, model=model)) for model in models}
    return {model: equation for model, equation in read.items() if equation}


def tested_equation(report: Report, outcome: Variable, model: str) -> Equation | None:
    rows = report.rows("external_equation", outcome=outcome.name, model=model)
    renamed = {own: rows.columns[theirs] for own, theirs in (THEIRS | {"estimate": "points"}).items()}
    return _read(Rows(rows.columns | renamed, rows.index))


def _read(rows: Rows) -> Equation | None:
    try:
        return None if too_coarse(rows) else Equation.from_rows(rows)
    except ValueError:  # it was withheld
        return None


def figure(value: float) -> str:
    return f"{value:z.{DIGITS}g}".replace("-", "−")


def title_of(report: Report, term: Term) -> str:
    return report.features[term.feature].title if term.feature in report.features else term.feature


def printed(report: Report, outcome: Variable, equation: Equation, caption: str) -> Blocks:
    predicted = formats.capital(words(outcome).predicted.title)
    baseline = figure(math.exp(-math.exp(min(equation.intercept, 50))))
    rule = formats.sentences(
        f"Add up the points for a score. {predicted} = {FORMULAS[equation.link]}.",
        equation.link == "cloglog"
        and f"The starting points hold the baseline hazard: with no others, the share free of the event is {baseline}.",
    )
    rows: list[list[str | Cell]] = [["Everyone starts with", "", figure(equation.intercept)]]
    for term in equation.terms:
        allowed = None if term.levels else f"developed on {figure(term.range[0])} to {figure(term.range[1])}"
        head = Cell(title_of(report, term), note=allowed)
        rows += [[head if i == 0 else "", value, points] for i, (value, points) in enumerate(_lines(term))]
    note = formats.sentences(
        any(term.knots for term in equation.terms)
        and "Between two listed values, points run in a straight line; beyond the first and last they stay the same.",
        _example(report, outcome, equation),
    )
    return [Text(rule), Table(["Feature", "Value", "Points"], rows, caption, note, text=[1])]


def _lines(term: Term) -> list[tuple[str, str]]:
    lines = [(level, figure(points)) for level, points in term.levels.items()]
    lines += [(figure(x), figure(points)) for x, points in term.knots.items()]
    if not lines:
        low, high = term.held
        held = f", counted as {figure(low)} at least and {figure(high)} at most" if math.isfinite(low) else ""
        lines.append((f"any{held}", f"{figure(term.slope)} × value"))
    return [*lines, ("not recorded", figure(term.missing))]


def _example(report: Report, outcome: Variable, equation: Equation) -> str:
    values = {term.feature: term.typical for term in equation.terms}
    said = [
        f"{report.label(name)} {value if isinstance(value, str) else figure(value)}" for name, value in values.items()
    ]
    score, quantity = equation.score(values), words(outcome).predicted
    answer = value_text(quantity, float(prediction_from(equation.link, score)), 1)
    if not said:
        return ""
    given = formats.listed(said, len(said))
    return f"To check your sum: {given} give the score {formats.fixed(score, 4)}, and {answer}."


def recalibrated(equation: Equation, intercept: float, slope: float) -> Equation:
    """The equation whose score is `intercept` + `slope` x this one's."""

    def scaled(term: Term) -> Term:
        levels = {level: slope * points for level, points in term.levels.items()}
        knots = {x: slope * points for x, points in term.knots.items()}
        return replace(term, missing=slope * term.missing, levels=levels, knots=knots, slope=slope * term.slope)

    return Equation(equation.link, intercept + slope * equation.intercept, tuple(map(scaled, equation.terms)))
