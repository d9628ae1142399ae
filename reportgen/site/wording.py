"""An outcome's own words, and its numbers as text. Pages ask here, and never which kind an outcome is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from functools import lru_cache
from typing import Any

from reportgen.outcomes import kind_named
from reportgen.outcomes.words import Quantity, Words
from reportgen.results.report import Row, Variable
from reportgen.site import formats

WITHHELD = "Withheld"
ROUNDED = "≈ marks a figure that is rounded to protect a few people, as are the tests that follow from it."
WEIGHTED = "Estimates are weighted; counts are of people, unweighted."


@lru_cache(maxsize=256)
def words(outcome: Variable) -> Words:
    blanks = {name: value or "" for name, value in vars(outcome).items()} | {"title": outcome.title}
    return _filled(kind_named(outcome.kind).words_for(outcome), blanks)


def _filled(value: Any, blanks: dict[str, Any]) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: _filled(part, blanks) for name, part in vars(value).items()})
    return value.format_map(blanks) if isinstance(value, str) else value


def subject(outcome: Variable) -> str:
    """How a sentence about groups of people opens: "Risk", or "Mean length of stay"."""
    said = words(outcome)
    shorter, longer = sorted((said.summary, said.observed.name), key=len)
    repeats = f"{longer} ".startswith(f"{shorter} ")
    return formats.capital(longer if repeats else f"{said.summary} {said.observed.name}")


def summary_title(outcome: Variable) -> str:
    """For an axis: "Death (risk)", or "Length of stay (mean, days)"."""
    said = words(outcome)
    return f"{outcome.label} ({', '.join(filter(None, [said.summary, said.observed.unit]))})"


def effect_title(outcome: Variable, step: str = "") -> str:
    """For an axis: "Odds ratio per 10 years (log scale)", or "Difference in length of stay (days)"."""
    said = words(outcome)
    if said.ratio:
        return formats.sentences(said.effect, step, "(log scale)")
    return formats.sentences(said.effect, "in", outcome.title, step)


def effect_meaning(outcome: Variable) -> str:
    said = words(outcome)
    meaning = f"{said.effect}s above 1 mean higher {said.compared}, and below 1 lower."
    return formats.sentences(said.ratio and meaning, said.effect_caveat)


def says_yes(level: object) -> bool:
    """Whether a label alone names this one of two levels, as "Smoker" does. A code of 1 does not: it may be a sex."""
    return str(level).casefold() in ("yes", "true")


def marked(row: Row, text: str) -> str:
    return f"≈{text}" if row.status == "rounded" and text != formats.ABSENT else text


def marked_interval(row: Row, text: str) -> str:
    """Of an estimate and its interval. Each is rounded apart, so a limit can land on the estimate, or beyond it."""
    estimate, low, high = (each and float(f"{each:.9g}") for each in (row.estimate, row.ci_low, row.ci_high))
    if row.status == "rounded" and None not in (estimate, low, high) and not low < estimate < high:
        text = f"{text.partition(' (')[0]} (interval lost in rounding)"
    return marked(row, text)


def marked_p(row: Row, p: float | None, symbol: str = "") -> str:
    """A bound, such as "<0.001", needs no mark."""
    text = formats.p_value(p, symbol)
    if row.status != "rounded":
        return text
    return marked(row, text) if text[0].isdigit() else text.replace("=", "≈")


def marked_or_withheld(row: Row, text: str) -> str:
    """`text` is that of the row's numbers, and so a dash where it has none."""
    if text == formats.ABSENT:
        return WITHHELD if row.status == "withheld" else text
    return marked(row, text)


def marked_count(row: Row, column: str = "n") -> str:
    return formats.ABSENT if row[column] is None else marked(row, formats.count(row[column]))


def count_text(row: Row, column: str = "n") -> str:
    """Of a count that every such row has, unless the gate has left it blank."""
    return WITHHELD if row[column] is None else marked_count(row, column)


def estimate_text(row: Row, decimals: int | None = None) -> str:
    return formats.interval(row.estimate, row.ci_low, row.ci_high, decimals)


def with_unit(quantity: Quantity, text: str) -> str:
    return formats.with_unit(text, quantity.unit)


def value_text(quantity: Quantity, value: float | None, decimals: int | None = None) -> str:
    """With its unit. `decimals` are those of a percentage."""
    if quantity.percent or value is None:
        return formats.percent(value, decimals)
    return with_unit(quantity, formats.number(value, grouped=True))


def outcome_text(outcome: Variable, value: float | None) -> str:
    """A risk, or a mean outcome."""
    return value_text(words(outcome).observed, value)


def column_texts(quantity: Quantity, values: Sequence[float]) -> list[str]:
    return [formats.percent(value, 1) for value in values] if quantity.percent else formats.column(values)


def interval_text(quantity: Quantity, row: Row) -> str:
    return (formats.percent_interval if quantity.percent else formats.interval)(row.estimate, row.ci_low, row.ci_high)


def difference_text(quantity: Quantity, size: float, digits: int = 2) -> str:
    if quantity.percent or quantity.unit == "%":
        points = formats.number(100 * size if quantity.percent else size, 2)
        return f"{points} percentage point{'' if points == '1' else 's'}"
    return with_unit(quantity, formats.number(size, digits, grouped=True))
