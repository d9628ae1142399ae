"""Numbers as each locale writes them. Where a spelling has two readings, nothing is guessed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from reportgen.data.spelling import shown
from reportgen.study.section import Value

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GROUPS = r"[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+|[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|{_GROUPS.format(other=re.escape(other))})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.I)
_SYMBOL = re.compile(r"^(-?)[$€£¥] ?| ?[%$€£¥]$")
CODE = re.compile(r"0[0-9]{2,}|[0-9]{16,}")
PADDED = re.compile(r"0[0-9]+")


class UnclearNumberError(Exception):
    def __init__(self, position: int, ambiguous: bool) -> None:
        self.position, self.ambiguous = position, ambiguous


def readings(text: str) -> tuple[float | None, float | None]:
    """The value with a decimal point, and with a decimal comma. None where it is not a number that way."""
    if not text.isascii():
        # Only full-width forms: 10² is not 102.
        text = "".join(unicodedata.normalize("NFKC", c) if c >= "\uff00" else c for c in text).replace("−", "-")
    point, comma = (float(text.translate(_PLAIN[m])) if _WITH_MARK[m].fullmatch(text) else None for m in ".,")
    if point is None and comma is None and _INFINITE.fullmatch(text):
        return float("inf"), float("inf")
    return point, comma


def is_numeral(text: str) -> bool:
    return readings(text) != (None, None)


def are_codes(numerals: list[str]) -> bool:
    """Postcodes and the like. One 075 among many ages is a slip, not a code."""
    codes = sum(bool(CODE.fullmatch(text)) for text in numerals)
    return codes > (len(numerals) > 20) and all(text.isdigit() for text in numerals)


def numbers_among(values: Sequence[Value]) -> list[float]:
    """The values that are numbers, or spell one."""
    numbers = []
    for value in values:
        both = readings(shown(value)) if isinstance(value, str | bool) else (float(value), None)
        numbers += [number for number in both if number is not None][:1]
    return numbers


def without_symbol(texts: Sequence[str]) -> Sequence[str]:
    """Drop a percent sign, a currency sign or a unit, if every number in the column has the same one."""
    if len(texts) > 12:  # a few, such as "5 mg" and "10 mg", are the names of levels
        numbers, units = zip(*(text.partition(" ")[::2] for text in texts), strict=True)
        if len(set(units)) == 1 and units[0] and not units[0][0].isdigit() and all(map(is_numeral, numbers)):
            return numbers
    symbols = {match[0].strip("- ") for text in texts if (match := _SYMBOL.search(text))}
    if len(symbols) != 1 or any(map(is_numeral, texts)):
        return texts
    return [_SYMBOL.sub(r"\1", text) for text in texts]


def usual_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that have only one reading."""
    both = [readings(" ".join(cell.split())) for cell in cells if "," in cell or "." in cell]
    commas = sum(point is None and comma is not None for point, comma in both)
    points = sum(comma is None and point is not None for point, comma in both)
    return "," if commas > points else "." if points else None


def column_values(texts: Sequence[str], declared: str | None, usual: str | None) -> list[float]:
    """The values of one column's numerals, all read with the same decimal mark."""
    both = [readings(text) for text in texts]
    fails = {mark: [i for i, pair in enumerate(both) if pair[side] is None] for side, mark in enumerate(".,")}
    mark = declared or ("," if len(fails[","]) < len(fails["."]) else ".")
    if fails[mark]:
        raise UnclearNumberError(fails[mark][0], ambiguous=False)
    if mark == "," and usual == "." and not declared:  # in such a file, 1,2 may be two answers to one question
        raise UnclearNumberError(fails["."][0], ambiguous=False)
    twofold = [i for i, (point, comma) in enumerate(both) if None not in (point, comma) and point != comma]
    if twofold and not declared:
        if not fails["."] and not fails[","]:
            mark = usual or ""
        # 1,234 is a thousand only beside the likes of 1,234.5. Beside 2.5 alone, it may be a slip of the hand.
        other = "," if mark == "." else "."
        grouped = any(other in texts[i] for i in fails.get(other, []))
        for i in twofold:
            if not mark or (other in texts[i] and not grouped):
                raise UnclearNumberError(i, ambiguous=True)
    return [pair[mark == ","] or 0.0 for pair in both]
