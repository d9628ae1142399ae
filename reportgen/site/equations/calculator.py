"""A form that applies a published equation in the reader's browser."""

from __future__ import annotations

import math
from typing import Any

from reportgen.results.equation import Equation, Term
from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Custom
from reportgen.site.equations.printed import figure, title_of
from reportgen.site.wording import words


def calculator(report: Report, outcome: Variable, equation: Equation) -> Custom:
    predicted = words(outcome).predicted
    terms = [_term(report, term) for term in equation.terms]
    data = {"link": equation.link, "intercept": equation.intercept, "percent": predicted.percent, "terms": terms}
    what = f"{predicted.name}: {outcome.label}" if predicted.percent else predicted.title
    return Custom("calculator.html", {"equation": data, "what": formats.capital(f"predicted {what}")})


def _term(report: Report, term: Term) -> dict[str, Any]:
    shared = {"title": title_of(report, term), "missing": term.missing, "usual": term.points(term.typical)}
    if term.levels:
        return shared | {"levels": list(term.levels.items())}
    return shared | {
        "knots": list(term.knots.items()),
        "slope": term.slope,
        "held": term.held if math.isfinite(term.held[0]) else None,
        "range": term.range,
        "range_text": " to ".join(map(figure, term.range)),
        "median": f"{term.median:.12g}",
    }
