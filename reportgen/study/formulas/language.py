"""All that a formula may hold: its parts, and the functions with what each takes and gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

ValueKind = Literal["number", "truth", "date", "text", "coded", "unknown"]
"""A coded value is a number with a label. A column is unknown until the data are read."""


@dataclass(frozen=True)
class Function:
    example: str
    takes: tuple[str, ...]
    """What each argument must be: "number", "truth", "date", "ordered" (number or date), "list" or "any"."""
    gives: str
    """A kind; or "same", as its values; or "time", as the series column."""
    optional: int = 0
    """How many of the last arguments may be left out."""
    repeats: bool = False
    summary: bool = False
    """It gives one value for all of an id's rows."""
    timed: bool = False
    """It needs data.series."""


def _summary(example: str, takes: str, gives: str, timed: bool = False) -> Function:
    return Function(example, (takes, "truth"), gives, optional=1, summary=True, timed=timed)


FUNCTIONS = {
    "col": Function('col("Length of stay")', ("any",), "same"),
    **{name: Function(f"{name}(crp)", ("number",), "number") for name in ("log", "log10", "exp", "sqrt", "abs")},
    "round": Function("round(bmi, 1)", ("number", "number"), "number", optional=1),
    "where": Function('where(age >= 65, "older", "younger")', ("truth", "any", "any"), "same"),
    "coalesce": Function("coalesce(died_on, last_seen)", ("any", "any"), "same", repeats=True),
    "missing": Function("missing(died_on)", ("any",), "truth"),
    "cut": Function("cut(age, [40, 65])", ("number", "list", "list"), "text", optional=1),
    "date": Function('date("2020-01-31") or date(year, month, day)', ("any", "number", "number"), "date", optional=2),
    "days": Function("days(admitted, discharged)", ("date", "date"), "number"),
    "years": Function("years(dob, enrolled)", ("date", "date"), "number"),
    "first": _summary("first(lactate)", "any", "same"),
    "last": _summary("last(lactate)", "any", "same"),
    "min": _summary("min(lactate) or min(lactate, day <= 1)", "ordered", "same"),
    "max": _summary("max(lactate) or max(lactate, day <= 1)", "ordered", "same"),
    "mean": _summary("mean(lactate)", "number", "number"),
    "sum": _summary("sum(dose)", "number", "number"),
    "count": Function("count(lactate) or count()", ("any", "truth"), "number", optional=2, summary=True),
    "area": _summary("area(lactate)", "number", "number", timed=True),
    "any": _summary("any(lactate > 4)", "truth", "truth"),
    "duration": _summary("duration(lactate > 4)", "truth", "number", timed=True),
    "first_time": _summary("first_time(lactate > 4)", "truth", "time", timed=True),
    "last_time": _summary("last_time(lactate > 4)", "truth", "time", timed=True),
    "baseline": Function("baseline(females, releases == 0)", ("number", "truth"), "number"),
}
SUMMARIES = frozenset(name for name, function in FUNCTIONS.items() if function.summary)
ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
LOGIC = ("and", "or", "not")
LITERALS = ("number", "text", "truth", "nothing")


@dataclass(frozen=True)
class Node:
    op: str
    """A function, an operator, a kind of literal, "column" or "list"."""
    args: tuple[Node, ...] = ()
    value: float | str | None = None
    """A literal's value, or a column's name."""
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    """Where it stands in the formula."""

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    def walk(self) -> Iterator[Node]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(node.value) for node in self.walk() if node.op == "column"))

    @property
    def carried(self) -> tuple[Node, ...]:
        """The arguments whose values it gives back unchanged."""
        if self.op not in FUNCTIONS or FUNCTIONS[self.op].gives != "same":
            return ()
        return {"where": self.args[1:], "coalesce": self.args}.get(self.op, self.args[:1])


class FormulaError(Exception):
    """What is wrong with a formula, and at which spot."""

    def __init__(self, span: tuple[int, int], cause: str) -> None:
        self.span, self.cause = span, cause

    def message(self, name: str, text: str) -> str:
        start, end = self.span
        before = max(start - 50, 0)
        excerpt = "".join(c if c.isprintable() else " " for c in text[before : start + 50])
        marks = " " * (start - before) + "^" * max(min(end - start, 50), 1)
        return f'[derive] "{name}", character {start + 1}: {self.cause}\n    {excerpt}\n    {marks}'
