"""What kind of value a formula gives. Checked as the study is loaded, and again once the columns' kinds are known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from reportgen.study.dates import typed_date
from reportgen.study.formulas.language import ARITHMETIC, COMPARISONS, FUNCTIONS, LOGIC, FormulaError, Node, ValueKind

_NUMERIC = {"number", "truth", "coded"}
_FITS = {"number": _NUMERIC, "truth": _NUMERIC, "date": {"date"}, "ordered": _NUMERIC | {"date"}}
_WORDS = {
    "number": "a number",
    "truth": "a condition",
    "date": "a date",
    "text": "text",
    "coded": "a number",
    "ordered": "a number or a date",
}
_FIXES = {
    ("date", "number"): "For the time between two dates, use days or years.",
    ("number", "date"): "If it counts days as a spreadsheet does, or is written 20200131, put it in date(...).",
    ("text", "number"): 'Compare it with a value, as in sex == "F".',
    ("text", "truth"): 'Compare it with a value, as in sex == "F".',
}


@dataclass(frozen=True)
class Checker:
    column: Callable[[Node], ValueKind]
    time: Callable[[], ValueKind]
    """The kind of the series column."""
    day_first: bool | None

    def kind(self, node: Node) -> ValueKind:
        if node.op == "column":
            return self.column(node)
        if node.op in ("number", "text", "truth"):
            return cast(ValueKind, node.op)
        if node.op in ("nothing", "list"):
            return "unknown"
        if node.op in LOGIC:
            for arg in node.args:
                self._require(arg, "truth")
            return "truth"
        if node.op in COMPARISONS:
            self._compare(node)
            return "truth"
        return self._arithmetic(node) if node.op in ARITHMETIC else self._call(node)

    def _require(self, node: Node, wanted: str, kind: ValueKind | None = None) -> ValueKind:
        kind = kind or self.kind(node)
        if wanted == "date" and node.op == "text":
            try:
                typed_date(str(node.value), self.day_first)
            except ValueError as error:
                raise FormulaError(node.span, f"{error}.") from None
            return "date"
        if wanted == "truth" and node.op == "number":
            raise not_a_condition(node)
        if kind != "unknown" and kind not in _FITS.get(wanted, {kind}):
            fix = 'To name a column, write col("...").' if node.op == "text" else _FIXES.get((kind, wanted), "")
            raise FormulaError(node.span, f"{_called(node)} is {_WORDS[kind]}, where {_WORDS[wanted]} is needed. {fix}")
        return kind

    def _arithmetic(self, node: Node) -> ValueKind:
        kinds = [self.kind(arg) for arg in node.args]
        if node.op == "-" and kinds[1] == "date":
            self._require(node.args[0], "date", kinds[0])
            return "number"
        shifted = node.op in ("+", "-") and kinds.count("date") == 1
        for arg, kind in zip(node.args, kinds, strict=True):
            if not (shifted and kind == "date"):
                self._require(arg, "number", kind)
        if node.op in ("+", "-") and "unknown" in kinds:
            return "unknown"
        return "date" if shifted else "number"

    def _compare(self, node: Node) -> None:
        if any(arg.op == "nothing" for arg in node.args):
            raise FormulaError(node.span, "nothing equals a missing value. Write missing(x), or not missing(x).")
        kinds = [self.kind(arg) for arg in node.args]
        if "date" in kinds:
            for arg, kind in zip(node.args, kinds, strict=True):
                self._require(arg, "date", kind)
        elif "text" in kinds and "unknown" not in kinds:
            if "number" in kinds:
                number = node.args[kinds.index("number")]
                raise FormulaError(node.span, f"{_called(number)} is a number, so it cannot be compared with text.")
            if node.op not in ("==", "!="):
                raise FormulaError(node.span, 'text has no order. List the values, as in grade in ["III", "IV"].')

    def _call(self, node: Node) -> ValueKind:
        function = FUNCTIONS[node.op]
        takes = [*function.takes, *["any"] * len(node.args)]
        kinds = [self._require(arg, wanted) for arg, wanted in zip(node.args, takes, strict=False)]
        if node.op == "date":
            wanted = "number" if len(node.args) == 3 else "date" if node.args[0].op == "text" else "any"
            self._require(node.args[0], wanted, kinds[0])
        if node.op == "count" and node.args and node.args[0].op in (*COMPARISONS, *LOGIC):
            raise FormulaError(node.span, "count counts values, true or not. For how often this holds, use sum.")
        if function.timed and self.time() == "text":
            raise FormulaError(node.span, f"{node.op} needs a series column of numbers or dates, not of names.")
        if function.gives == "same":
            carried = [(arg, kind) for arg, kind in zip(node.args, kinds, strict=True) if arg in node.carried]
            return self._shared([(arg, kind) for arg, kind in carried if arg.op != "nothing"])
        return self.time() if function.gives == "time" else cast(ValueKind, function.gives)

    def _shared(self, choices: list[tuple[Node, ValueKind]]) -> ValueKind:
        """The kind of a value that may come from any of these."""
        kinds = {kind for _, kind in choices}
        if "date" in kinds:
            for node, kind in choices:
                self._require(node, "date", kind)
            return "date"
        if "text" in kinds and kinds & {"number", "truth"}:
            odd = next(node for node, kind in choices if kind in ("number", "truth"))
            raise FormulaError(odd.span, f"{_called(odd)} is not text, but another choice is. Make them alike.")
        if "unknown" in kinds or not kinds:
            return "unknown"
        if "text" in kinds:
            return "text"
        return "coded" if "coded" in kinds else "truth" if kinds == {"truth"} else "number"


def not_a_condition(node: Node) -> FormulaError:
    return FormulaError(
        node.span,
        f"{_called(node)} is a number, where a condition is needed, such as age > 65. "
        "For the larger of two values, write where(a > b, a, b).",
    )


def _called(node: Node) -> str:
    return f'"{node.value}"' if node.op in ("column", "text") else "this"
