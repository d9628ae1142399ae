"""A study's formulas together: in order, with what each rests on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from reportgen.errors import InputError
from reportgen.study.formulas.kinds import Checker
from reportgen.study.formulas.language import FUNCTIONS, SUMMARIES, FormulaError, Node, ValueKind
from reportgen.study.formulas.parsing import parse

MAX_FORMULAS = 1000


@dataclass(frozen=True, eq=False)
class Formula:
    name: str
    text: str
    root: Node
    earlier: Mapping[str, Formula]
    """The formulas above it that it names. Any other name is a column of the table."""
    sources: frozenset[str]
    """Every column that it rests on, directly or through other formulas."""
    functions: frozenset[str]
    """Likewise, every function."""

    @property
    def summaries(self) -> frozenset[str]:
        return self.functions & SUMMARIES


@contextmanager
def pointing_at(name: str, text: str) -> Iterator[None]:
    """Turn a fault of this formula into the message that shows its spot."""
    try:
        yield
    except FormulaError as error:
        raise InputError(error.message(name, text)) from None


def parse_formulas(texts: Mapping[str, str]) -> dict[str, Formula]:
    if len(texts) > MAX_FORMULAS:
        raise InputError(f"[derive] is over the limit of {MAX_FORMULAS:,} formulas. Remove some.")
    formulas: dict[str, Formula] = {}
    for name, text in texts.items():
        with pointing_at(name, text):
            root = parse(text)
        earlier = {column: formulas[column] for column in root.columns if column in formulas}
        sources = frozenset(root.columns).union(*(formula.sources for formula in earlier.values()))
        functions = frozenset(node.op for node in root.walk() if node.op in FUNCTIONS)
        functions = functions.union(*(formula.functions for formula in earlier.values()))
        formulas[name] = Formula(name, text, root, earlier, sources, functions)
    return formulas


def check_formulas(texts: Mapping[str, str], series: bool, factorial: bool, day_first: bool | None) -> None:
    """Refuse all that is wrong whatever the data hold."""
    formulas = parse_formulas(texts)
    kinds: dict[str, ValueKind] = {}
    checker = Checker(lambda node: kinds.get(str(node.value), "unknown"), lambda: "unknown", day_first)
    for name, formula in formulas.items():
        with pointing_at(name, formula.text):
            for node in formula.root.walk():
                if node.op == "column" and node.value != name and node.value not in formula.earlier:
                    _check_no_cycle(name, node, formulas)
                if node.op in FUNCTIONS and FUNCTIONS[node.op].timed and not series:
                    raise FormulaError(
                        node.span, f'{node.op} needs the time of each row. Under [data], set series = "...".'
                    )
                if node.op == "baseline" and not factorial:
                    raise FormulaError(
                        node.span,
                        'baseline compares with control runs, so it needs design = "factorial". '
                        "For a person's first value, use first.",
                    )
            kinds[name] = checker.kind(formula.root)


def _check_no_cycle(name: str, node: Node, formulas: Mapping[str, Formula]) -> None:
    waiting, seen = [str(node.value)], set()
    while waiting:
        if (current := waiting.pop()) == name:
            raise FormulaError(
                node.span,
                f'"{name}" needs "{node.value}", which needs "{name}": a cycle. '
                "A formula can use the table's columns and the formulas above it.",
            )
        if current in formulas and current not in seen:
            seen.add(current)
            waiting += formulas[current].root.columns
