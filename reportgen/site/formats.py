"""Numbers and lists as a journal would print them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeGuard

ABSENT = "–"
EXACT = 1e-6
"""An interval this much narrower than its estimate is the rounding error of an exact fit."""


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def fixed(value: float | None, decimals: int) -> str:
    if not known(value):
        return ABSENT if value is None or math.isnan(value) else "−∞" if value < 0 else "∞"
    if abs(value) >= 1e12 or (decimals > 6 and value):
        mantissa, exponent = f"{value:.1e}".split("e")
        return f"{mantissa}e{int(exponent)}".replace("-", "−")
    return f"{value:z,.{min(max(decimals, 0), 6)}f}".replace("-", "−")


def decimals_for(size: float | None, digits: int) -> int:
    """The decimals that show `digits` significant digits of a number of this size."""
    return digits - 1 - math.floor(math.log10(abs(size))) if known(size) and size else 0


@lru_cache(maxsize=1 << 14)  # a feature's grid and bin edges recur in each of its figures
def number(value: float | None, digits: int = 3, grouped: bool = False) -> str:
    """A measured value, without trailing zeros. Four digits get no comma unless `grouped`, as they may be a year."""
    text = fixed(value, decimals_for(value, digits))
    text = text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
    return text.replace(",", "") if known(value) and abs(value) < 10_000 and not grouped else text


def numbers(values: Sequence[float | None]) -> list[str]:
    """With enough digits to tell apart those that differ."""
    distinct = len({value for value in values if known(value)})
    for digits in range(3, 12):
        texts = [number(value, digits) for value in values]
        if len(set(texts) - {ABSENT}) >= distinct:
            break
    return texts


def column(values: Sequence[float | None]) -> list[str]:
    """With the same decimals throughout, set by the largest."""
    decimals = decimals_for(max((abs(value) for value in values if known(value)), default=0), 3)
    if 0 <= decimals <= 6 and None not in values and math.isfinite(sum(values)):  # type: ignore[arg-type]
        # A site prints a million of these, and one call for the whole column is several times faster.
        return (f"{{:z,.{decimals}f}} " * len(values)).format(*values).replace("-", "−").split()
    return [fixed(value, decimals) for value in values]


def count(value: float | None) -> str:
    return fixed(value, 0)


def percent(value: float | None, decimals: int | None = None) -> str:
    if not known(value):
        return ABSENT
    return f"{fixed(100 * value, _percent_decimals(value) if decimals is None else decimals)}%"


def _percent_decimals(share: float) -> int:
    """Enough that a share near 0% or 100% is not rounded to it."""
    if 0.0995 <= abs(share) < 0.99 or share in (0, 1):
        return 0
    if 0.001 <= abs(share) <= 0.999:
        return 1
    return 2 if share > 0.5 else 3


def interval(estimate: float | None, low: float | None, high: float | None, decimals: int | None = None) -> str:
    """Such as "0.42 (0.31 to 0.53)", to the precision that the interval's width supports."""
    if not known(estimate):
        return ABSENT
    if not (known(low) and known(high)):
        return number(estimate) if decimals is None else fixed(estimate, decimals)
    if decimals is None and high - low <= EXACT * max(abs(estimate), 1e-6):
        return number(estimate if abs(estimate) > 1e-12 else 0, 6)
    decimals = decimals_for(high - low or estimate, 2) if decimals is None else decimals
    return f"{fixed(estimate, decimals)} ({fixed(low, decimals)} to {fixed(high, decimals)})"


def percent_interval(estimate: float | None, low: float | None, high: float | None) -> str:
    if not (known(estimate) and known(low) and known(high)) or high == 0:
        return percent(estimate)
    decimals = 1 if estimate >= 0.001 or high >= 0.01 else 3
    return f"{percent(estimate, decimals)} ({fixed(100 * low, decimals)} to {fixed(100 * high, decimals)})"


def ratio(estimate: float | None, low: float | None = None, high: float | None = None) -> str:
    """Such as "1.17 (1.12 to 1.22)". Decimals are added where two would hide the interval."""
    if estimate is None or math.isnan(estimate):
        return ABSENT
    decimals = min(max(2, decimals_for(high - low, 1)), 6) if known(low) and known(high) else 2
    if any(end is not None and end != 1 and round(end, decimals) == 1 for end in (low, high)):
        decimals += 1  # or it would not show on which side of 1 the interval ends

    def one(value: float) -> str:
        if not 1e-4 <= value <= 1e4:
            return ">10,000" if value > 1 else "<0.0001"
        return fixed(value, max(decimals, decimals_for(value, 2)) if value < 10 else decimals_for(value, 3))

    return one(estimate) if low is None or high is None else f"{one(estimate)} ({one(low)} to {one(high)})"


def p_value(value: float | None, symbol: str = "") -> str:
    """Such as "<0.001", or with a symbol "p < 0.001"."""
    if not known(value):
        return ABSENT
    sign, text = ("<", "0.001") if value < 0.001 else (">", "0.99") if value > 0.99 else ("=", "")
    if not text:
        decimals = 3 if value < 0.1 else 2
        while decimals < 6 and value < round(value, decimals) in (0.05, 0.005):  # never round up to a level it passed
            decimals += 1
        text = fixed(value, decimals)
    return f"{symbol} {sign} {text}" if symbol else f"{sign.strip('=')}{text}"


def listed(names: Sequence[str], most: int = 4, joint: str = "and") -> str:
    """Such as "a, b and c", or "a, b, c and 7 more"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    if len(shown) > 2 and any(", " in name for name in shown):
        return f"{'; '.join(shown[:-1])}; {joint} {shown[-1]}"
    return f"{', '.join(shown[:-1])} {joint} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(n: float, one: str, many: str | None = None) -> str:
    return f"{count(n)} {one if n == 1 else many or one + 's'}"


def sentences(*parts: object) -> str:
    """The parts that are text, joined. One that applies only at times is written `condition and "Text."`."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def ended(text: str) -> str:
    """With one full stop, even after a name that ends in its own."""
    return text if text.endswith(".") else f"{text}."


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def uncapital(text: str) -> str:
    return text[:1].lower() + text[1:]


def with_unit(text: str, unit: str | None) -> str:
    return text if not unit else f"{text}%" if unit == "%" else f"{text} {unit}"
