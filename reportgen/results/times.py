"""Round times, in the unit that follow-up was recorded in."""

from __future__ import annotations

import re

IN_A_YEAR = {"day": 365, "week": 52, "month": 12}
_DECIMAL = tuple(float(f"{digit}e{power}") for power in range(-6, 13) for digit in (1, 2, 5))
_HORIZONS = {
    "hour": (1, 2, 3, 6, 12, 24, 48, 72, 168, 336, 720),
    "day": (1, 2, 3, 7, 14, 30, 60, 90, 180, *(365 * years for years in (1, 2, 3, 5, 10, 15, 20, 30))),
    "week": (1, 2, 4, 8, 12, 26, *(52 * years for years in (1, 2, 3, 5, 10))),
    "month": (1, 3, 6, *(12 * years for years in (1, 2, 3, 5, 10, 15, 20, 30))),
}
_STEPS = {
    "hour": (1, 2, 3, 6, 12, 24, 48, 120),
    "day": (1, 2, 5, 10, 20, 50, 73, 100, 200, 365, 730, 1825, 3650),
    "month": (1, 2, 3, 6, 12, 24, 60, 120),
}


def unit_of_time(text: str | None) -> str:
    """The hour, day, week, month or year that a unit or a column's name speaks of. Empty if none."""
    named = re.search("hour|day|week|month|year", text or "", re.IGNORECASE)
    return named[0].lower() if named else ""


def horizons(unit: str) -> list[tuple[float, ...]]:
    """The times at which people quote risks, and then any round numbers."""
    return [_HORIZONS.get(unit, ()), tuple(sorted({*_DECIMAL, *(float(f"3e{power}") for power in range(-6, 13))}))]


def time_steps(longest: float, unit: str, most_points: int, most_labels: int = 7) -> tuple[float, float]:
    """The steps between a curve's points and between its labels. The second is a multiple of the first."""
    own = _STEPS.get(unit, ())
    steps = own if own and own[0] * most_labels <= longest < own[-1] * most_labels else _DECIMAL
    label = next(step for step in steps if longest / step < most_labels and step != 73)
    dividing = (step for step in steps if abs(label / step - round(label / step)) < 1e-9)
    return next(step for step in dividing if longest / step <= most_points), label


def duration_text(time: float, unit: str | None) -> str:
    """Such as "30 days", or "5 years" for 60 months."""
    year = IN_A_YEAR.get(unit_of_time(unit))
    if year and time % year == 0:
        time, unit = time / year, "years"
    number = f"{time:,.10g}"
    return f"{number} {unit.removesuffix('s') if time == 1 else unit}" if unit else f"time {number}"
