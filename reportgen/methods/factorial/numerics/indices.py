"""Sobol indices with their intervals, however they were estimated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Array

Pair = tuple[int, int]


class Shares(NamedTuple):
    """Of the variance of all runs, with 95% intervals."""

    estimate: Array
    low: Array
    high: Array

    @classmethod
    def exact(cls, estimate: Array) -> Shares:
        return cls(estimate, estimate, estimate)

    @classmethod
    def within(cls, estimate: Array, below: Array, above: Array) -> Shares:
        return cls(*(np.clip(share, 0, 1) for share in (estimate, estimate - below, estimate + above)))

    def part(self, positions: slice) -> Shares:
        return Shares(*(each[positions] for each in self))


@dataclass(frozen=True)
class Indices:
    """`shares` holds each axis's first-order index, then each one's total, then the index of each of `pairs`."""

    shares: Shares
    pairs: list[Pair] = field(default_factory=list)
    uncorrected: Array | None = None
    """First order, with the simulation noise left in."""
    noise: float = np.nan
    unexplained: float = np.nan
    """The share that a surrogate misses."""

    @classmethod
    def unknown(cls, axes: int) -> Indices:
        return cls(Shares.exact(np.full(2 * axes, np.nan)))

    @property
    def axes(self) -> int:
        return (len(self.shares.estimate) - len(self.pairs)) // 2

    @property
    def first(self) -> Shares:
        return self.shares.part(slice(self.axes))

    @property
    def total(self) -> Shares:
        return self.shares.part(slice(self.axes, 2 * self.axes))

    @property
    def paired(self) -> Shares:
        return self.shares.part(slice(2 * self.axes, None))
