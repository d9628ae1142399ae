"""A model's equation as plain data: a score that is a sum of points, and the link that turns it into a prediction."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

Link = Literal["identity", "log", "logit", "cloglog"]
"""With cloglog, the score is the logarithm of the cumulative hazard at the horizon."""
INTERCEPT = "(intercept)"
TOO_COARSE = "Its terms had to be rounded to protect very few people, and would then give wrong predictions."


def prediction_from(link: Link, score: Any) -> Any:
    if link == "identity":
        return score
    rate = np.exp(np.clip(score, -300, 300))
    return rate if link == "log" else rate / (1 + rate) if link == "logit" else -np.expm1(-rate)


@dataclass(frozen=True)
class Term:
    """One feature's points: by its level, by straight lines between knots, or as a slope times its value."""

    feature: str
    missing: float
    """The points where it has no value."""
    levels: Mapping[str, float] = field(default_factory=dict)
    """The reference comes first."""
    knots: Mapping[float, float] = field(default_factory=dict)
    """In rising order. Beyond the outer ones, the points stay the same."""
    slope: float = 0.0
    held: tuple[float, float] = (-math.inf, math.inf)
    """A value beyond these counts as the nearer one."""
    range: tuple[float, float] = (-math.inf, math.inf)
    """Of a number, in the rows that the equation was developed on."""
    median: float = 0.0

    def points(self, value: float | str | None) -> float:
        if value is None:
            return self.missing
        if isinstance(value, str):
            return self.levels[value]
        if self.knots:
            return float(np.interp(value, list(self.knots), list(self.knots.values())))
        return self.slope * min(max(value, self.held[0]), self.held[1])

    @property
    def typical(self) -> float | str:
        return next(iter(self.levels), self.median)

    def rows(self) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = [
            *({"part": "level", "level": level, "estimate": points} for level, points in self.levels.items()),
            *({"part": "knot", "x": x, "estimate": points} for x, points in self.knots.items()),
        ]
        if not parts:
            low, high = (end if math.isfinite(end) else None for end in self.held)
            parts.append({"part": "slope", "x_low": low, "x_high": high, "estimate": self.slope})
        parts.append({"part": "missing", "estimate": self.missing})
        if not self.levels:
            parts.append({"part": "range", "x": self.median, "x_low": self.range[0], "x_high": self.range[1]})
        return [{"feature": self.feature, **part} for part in parts]


@dataclass(frozen=True)
class Equation:
    link: Link
    intercept: float
    terms: tuple[Term, ...]

    def score(self, values: Mapping[str, float | str | None]) -> float:
        return self.intercept + sum(term.points(values[term.feature]) for term in self.terms)

    def predict(self, values: Mapping[str, float | str | None]) -> float:
        return float(prediction_from(self.link, self.score(values)))

    def rows(self) -> list[dict[str, Any]]:
        """As the table `equation` has them."""
        first = {"feature": INTERCEPT, "part": "intercept", "link": self.link, "estimate": self.intercept}
        return [first, *(row for term in self.terms for row in term.rows())]

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]]) -> Equation:
        """Nulls are None. The rows may come from anyone, so a ValueError says what is wrong with them."""
        by_feature: dict[str | None, list[Mapping[str, Any]]] = {}
        for row in rows:
            by_feature.setdefault(None if row["part"] == "intercept" else str(row["feature"]), []).append(row)
        first = by_feature.pop(None, [])
        if len(first) != 1 or first[0]["link"] not in get_args(Link):
            raise ValueError("it has no intercept, or no known link")
        terms = tuple(_term(str(feature), own) for feature, own in by_feature.items())
        return cls(first[0]["link"], _number(first[0], "estimate"), terms)


def too_coarse(rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether the gate has rounded a number's term. A slope's error grows with the value, and the sum is then wrong."""
    return any(row["status"] == "rounded" and row["part"] in ("slope", "knot") for row in rows)


def _term(feature: str, rows: list[Mapping[str, Any]]) -> Term:
    def of(part: str) -> list[Mapping[str, Any]]:
        return [row for row in rows if row["part"] == part]

    parts = {row["part"] for row in rows}
    if parts not in ({"level", "missing"}, {"knot", "missing", "range"}, {"slope", "missing", "range"}):
        raise ValueError(f'the term of "{feature}" is incomplete')
    missing = _number(of("missing")[0], "estimate")
    if "level" in parts:
        return Term(feature, missing, {str(row["level"]): _number(row, "estimate") for row in of("level")})
    low, median, high = (_number(of("range")[0], key) for key in ("x_low", "x", "x_high"))
    if "knot" in parts:
        knots = dict(sorted((_number(row, "x"), _number(row, "estimate")) for row in of("knot")))
        return Term(feature, missing, knots=knots, range=(low, high), median=median)
    line = of("slope")[0]
    held = (-math.inf, math.inf) if line["x_low"] is None else (_number(line, "x_low"), _number(line, "x_high"))
    return Term(feature, missing, slope=_number(line, "estimate"), held=held, range=(low, high), median=median)


def _number(row: Mapping[str, Any], key: str) -> float:
    if not isinstance(value := row[key], int | float) or not math.isfinite(value):
        raise ValueError(f'the term of "{row["feature"]}" lacks a number')
    return float(value)
