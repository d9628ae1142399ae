"""The step by which pages compare a number's values."""

from __future__ import annotations

import math


def round_step(spread: float) -> float:
    """The nearest of ... 0.5, 1, 2, 5, 10, 20 ..., by ratio."""
    power = math.floor(math.log10(spread))
    candidates = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(candidates, key=lambda step: abs(math.log(step / spread)))
