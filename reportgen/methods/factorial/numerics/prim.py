"""The patient rule induction method (Friedman and Fisher 1999): a box of the factors in which a target is mostly met.

Factors come in bins, so that a box is the bins that it allows of each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np

from reportgen.stats.arrays import Array

PEEL = 0.05
"""The least share of a box's runs that one step takes off."""
FEWEST_RUNS = 5
MOST_FACTORS = 30
CHANCE = 0.05
TRIES_PER_FACTOR = 10
"""About how many independent limits a search tries on a factor."""
SLACKS = (0.99, 0.97, 0.93)
"""The shares of its coverage that a box keeps while one limit tightens."""
Box = dict[int, Array]
"""For each limited factor, whether each of its bins is allowed."""


@dataclass(frozen=True)
class Runs:
    bins: Array
    """Factors x runs."""
    met: Array
    sizes: Array
    """How many bins each factor has."""
    ordered: Array

    def take(self, runs: Array) -> Runs:
        return Runs(self.bins[:, runs], self.met[runs], self.sizes, self.ordered)

    def inside(self, box: Box, but: int | None = None) -> Array:
        inside = np.ones(len(self.met), dtype=bool)
        for j in box.keys() - {but}:
            inside &= box[j][self.bins[j]]
        return inside

    def counts(self, j: int, among: Array) -> tuple[Array, Array]:
        """Of each bin: the runs, and those that meet the target."""
        bins = self.bins[j].compress(among)
        return np.bincount(bins, minlength=self.sizes[j]), np.bincount(bins, self.met.compress(among), self.sizes[j])

    def fit(self, runs: Array, met: Array) -> Array:
        """The correlation between lying in a box of these counts and meeting the target.

        It rises with density and coverage alike, whether the target is rare or common.
        """
        size, base = len(self.met), self.met.mean()
        variance = runs * (1 - runs / size) * size * base * (1 - base)
        return np.where((runs >= FEWEST_RUNS) & (variance > 0), (met - runs * base) / np.sqrt(abs(variance) + 1e-12), 0)

    def tally(self, box: Box) -> tuple[Array, Array]:
        """The runs in a box, and those of them that meet the target."""
        inside = self.inside(box)
        return inside.sum(), self.met[inside].sum()

    def fit_of(self, box: Box) -> float:
        return float(self.fit(*self.tally(box)))

    @cached_property
    def factors(self) -> list[int]:
        """Those to search: of very many, the best on their own."""
        every = list(range(len(self.bins)))
        if len(every) > MOST_FACTORS:
            every.sort(key=lambda j: -self.fit_of(_with_best_limit(self, {}, j)))
        return every[:MOST_FACTORS]


def _peeling(runs: Runs, factors: Iterable[int]) -> list[Box]:
    """Ever smaller and denser boxes, from the whole space on."""
    boxes: list[Box] = [{}]
    while True:
        inside = runs.inside(boxes[-1])
        size, met = inside.sum(), runs.met[inside].sum()
        best, best_gain = None, 0.0
        for j in factors:
            counts, hits = runs.counts(j, inside)
            for gone in _peels(counts, runs.ordered[j]):
                left = size - counts[gone].sum()
                if left < max(FEWEST_RUNS, 0.01 * len(inside)) or left == size:
                    continue
                # For each run given up, so that a factor with few levels is not favoured for its large steps.
                gain = ((met - hits[gone].sum()) / left - met / size) * left / (size - left)
                if gain > best_gain:
                    best, best_gain = (j, gone), gain
        if best is None:
            return boxes
        j, gone = best
        boxes.append(boxes[-1] | {j: boxes[-1].get(j, True) & ~gone})


def _peels(counts: Array, ordered: bool) -> list[Array]:
    """The bins that could go: a slice from either end, or any one level."""
    bins = np.arange(len(counts))
    if not ordered:
        return [bins == level for level in np.flatnonzero(counts)]
    least = PEEL * counts.sum()
    return [
        bins <= np.searchsorted(counts.cumsum(), least),
        bins[::-1] <= np.searchsorted(counts[::-1].cumsum(), least),
    ]


def best_box(runs: Runs) -> Box:
    """The best box of the peeling, with each limit then set afresh, and dropped if it could be chance. May be empty."""
    if runs.met.all() or not runs.met.any():
        return {}
    box = max(_peeling(runs, runs.factors), key=runs.fit_of)
    for _ in range(2):
        for j in runs.factors:
            box = _with_best_limit(runs, box, j)
        box = _without_chance_limits(runs, box)
    for j in list(box):
        box = _with_best_limit(runs, box, j)
    return _without_chance_limits(runs, box)


def densest_boxes(runs: Runs, region: Box, coverages: Iterable[float]) -> list[Box]:
    """For each coverage, the densest box found that reaches it, with limits only where the region has them."""
    starts = [region, *(box for box in _peeling(runs, region) if _limited_like(runs, box, region))]
    return [_densest(runs, region, starts, coverage * runs.met.sum()) for coverage in coverages]


def _densest(runs: Runs, region: Box, starts: list[Box], least: float) -> Box:
    def density(box: Box) -> float:
        return float(_density(*runs.tally(box), least))

    def moved(box: Box, j: int, least: float) -> Box:
        new = _with_best_limit(runs, box, j, partial(_density, least=least), _open_ends(runs, region, j))
        return box if runs.tally(new)[1] < least else new

    # No limit can tighten alone without losing coverage, so one gives some up and another wins it back.
    box = max(starts, key=density)
    for tight, loose in 2 * list(product(region, repeat=2)):
        box = max([box, *(moved(moved(box, tight, share * least), loose, least) for share in SLACKS)], key=density)
    return box


def _density(runs: Array, met: Array, least: float) -> Array:
    """0 unless `least` runs meet the target. One miss is added, so that the larger of two pure boxes wins."""
    return np.where(met >= least, met / (abs(runs) + 1), 0)


def _open_ends(runs: Runs, box: Box, j: int) -> tuple[bool, bool]:
    return (box[j][0], box[j][-1]) if runs.ordered[j] else (False, False)


def _limited_like(runs: Runs, box: Box, region: Box) -> bool:
    return all(np.greater_equal(_open_ends(runs, box, j), _open_ends(runs, region, j)).all() for j in box)


def _with_best_limit(
    runs: Runs,
    box: Box,
    j: int,
    score: Callable[[Array, Array], Array] | None = None,
    open_ends: tuple[bool, bool] = (False, False),
) -> Box:
    counts, hits = runs.counts(j, runs.inside(box, but=j))
    bins = np.arange(len(counts))
    order = bins if runs.ordered[j] else np.argsort(hits / np.maximum(counts, 1), kind="stable")
    sizes, mets = (np.append(0, each[order].cumsum()) for each in (counts, hits))
    fits = (score or runs.fit)(sizes[None, :] - sizes[:, None], mets[None, :] - mets[:, None])
    if open_ends[0]:
        fits[1:] = 0
    if open_ends[1]:
        fits[:, :-1] = 0
    # Of equally good limits, take the middle one: it lies between the runs, not on one.
    starts, stops = np.nonzero(fits >= fits.max() - 1e-12)
    start = 0 if starts.min() == 0 else int(np.median(starts))
    stop = len(bins) if stops.max() == len(bins) else int(np.median(stops))
    allowed = np.isin(bins, order[start:stop])
    others = {i: limit for i, limit in box.items() if i != j}
    return others if allowed.all() or fits.max() <= 0 else others | {j: allowed}


def _without_chance_limits(runs: Runs, box: Box) -> Box:
    """Drop the weakest limit until each leaves out runs that meet the target clearly less (Bryant and Lempert 2010)."""
    threshold = CHANCE / (TRIES_PER_FACTOR * len(runs.bins))
    while box:
        inside = runs.inside(box)
        looser = [wider for j in box for wider in _loosened(box, j, runs.ordered[j])]
        p_values = [denser_p(runs.met, inside, runs.inside(wider)) for wider in looser]
        if max(p_values) < threshold:
            break
        box = looser[int(np.argmax(p_values))]
    return box


def _loosened(box: Box, j: int, ordered: bool) -> list[Box]:
    """The box without one of this factor's limits."""
    allowed = box[j]
    if ordered and not (allowed[0] or allowed[-1]):
        return [box | {j: np.maximum.accumulate(allowed[::way])[::way]} for way in (1, -1)]
    return [{i: limit for i, limit in box.items() if i != j}]


def denser_p(met: Array, inside: Array, among: Array) -> float:
    """Fisher's one-sided test that the runs inside meet the target more often than the others `among`."""
    from scipy.stats import hypergeom

    return float(hypergeom.sf(met[inside].sum() - 1, among.sum(), met[among].sum(), inside.sum()))


def searched_p(runs: Runs, box: Box) -> float:
    """The box's p-value on the runs that chose it, allowing for every other box (Bonferroni).

    Boxes with one more factor get half as much of the level, so that all sizes together stay within it.
    """
    sizes = runs.sizes.astype(float)
    limits = np.where(runs.ordered, sizes * (sizes + 1) / 2, 2 ** sizes.clip(max=100))
    tries = float(np.prod(2 * len(runs.bins) * limits[list(box)]))
    return denser_p(runs.met, runs.inside(box), np.ones(len(runs.met), dtype=bool)) * tries
