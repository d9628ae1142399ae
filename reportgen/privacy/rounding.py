"""Rounded counts, and statistics that are coarse enough not to undo them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from scipy import special

POSITIONS = ("q1", "median", "q3", "iqr", "turn", "position")
"""Statistics that rule 5 has rounded already."""
INTERVAL = ("estimate", "ci_low", "ci_high")


def nearest(counts: Any, step: int) -> Any:
    return (counts + step // 2) // step * step


def rounded(value: float, most: float) -> float:
    """To the largest step of 1, 2 or 5 times a power of ten that is at most `most`."""
    if not (math.isfinite(value) and 0 < most < math.inf):
        return value
    power = 10.0 ** math.floor(math.log10(most))
    step = max(power * times for times in (1, 2, 5) if times == 1 or power * times <= most)
    return float(f"{round(value / step) * step:.15g}") + 0.0


def coarse(row: Mapping[str, Any], people: int, k: int) -> dict[str, float]:
    """A row's statistics, cut to steps about as large as k of its `people` could move them.

    No step is over half a standard error, so that the row still says what it did.
    """
    numbers = {name: x for name, x in row.items() if isinstance(x, float) and x == x and name not in POSITIONS}
    people = max(people, k)
    share, errors = min(2 * k / people, 0.1), min(2 * k / math.sqrt(people), 0.5)
    cut = {name: rounded(value, abs(value) * share) for name, value in numbers.items()}
    estimate, low, high = (numbers.get(name, math.nan) for name in INTERVAL)
    is_ratio = "coef" in numbers and numbers["coef"] != estimate
    if low > 0 and estimate > 0 and (is_ratio or math.isclose(estimate**2, low * high)):
        step = errors * math.log(high / low) / 4
        logs = {name: rounded(math.log(numbers[name]), step) for name in INTERVAL}
        cut |= {name: rounded(math.exp(x), math.exp(x) * step / 5) for name, x in logs.items()}
        cut |= {"coef": math.log(cut["estimate"])} if is_ratio else {}
    elif high > low:
        cut |= {name: rounded(numbers[name], errors * (high - low) / 4) for name in (*INTERVAL, "coef") if name in cut}
    elif "sd" in numbers and "estimate" in numbers:
        cut["estimate"] = rounded(estimate, errors * numbers["sd"] / math.sqrt(people))
    else:  # shares, and the like
        cut = {name: rounded(value, max(abs(value), 1) * min(share, 0.05)) for name, value in numbers.items()}
    if 0 < (p := numbers.get("p_value", 0)) < 1:
        # On the scale of z, in steps from 1.96, so that no p-value crosses 0.05.
        critical = -special.ndtri(0.025)
        z = critical + (math.floor((-special.ndtri(p / 2) - critical) / (errors / 2)) + 0.5) * errors / 2
        p = min(2 * float(special.ndtr(-z)), 1.0)
        cut["p_value"] = float(f"{p:.2g}") if abs(p - 0.05) > 0.001 else p
    return cut
