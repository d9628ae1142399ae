"""Rule 2. Round enough counts that no small one follows from the rest.

A count is safe if the release would read the same with one person elsewhere. So for each small count, the gate finds
the cheapest such move, and rounds every count that it would change. No one is really moved.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from reportgen.privacy import small_cells
from reportgen.privacy.census import ALL, SIZE, Census, Family, State
from reportgen.privacy.rounding import nearest
from reportgen.stats.arrays import Array

ROUNDING, COARSENING, WIDELY_SHOWN, QUOTED, IMPLAUSIBLE = 1.0, 1.0, 1e4, 1e5, 1e6
"""What a move costs for each count that it changes."""
TRIED_CELLS = 3
UP, DOWN, EITHER = 1, 2, 3
"""The ways that a count moves, as bits."""
Secret = tuple[Array, int]
"""Some cells, and which of their counts."""


def round_enough(census: Census, state: Array, published: Array, close: Array, quoted: set[int], k: int) -> None:
    """Raises each count's `state` as far as needed. `close` marks those that another column's would give away."""
    told = set(np.flatnonzero(published.any(axis=1)).tolist())
    homes = np.bincount([group for groups in census.families.values() for group in groups])
    matters = published.any(axis=1) | close.any(axis=1) | (homes > 1)
    families = {
        family: [ALL, *(group for group in _with_margins(census, family) if matters[group])]
        for family in sorted(filter(None, census.families), key=len, reverse=True)
    }
    families_of = defaultdict(list)
    for family, groups in families.items():
        for group in groups:
            families_of[group].append(family)

    # A count that moves in one table must move the same way in every other, or their roundings would pin it.
    ways, pending = np.zeros(state.shape, dtype=int), dict.fromkeys(families)
    tables: dict[Family, _Table] = {}
    while pending:
        family, _ = pending.popitem()
        groups = families[family]
        untouched = not (close[groups] | ways[groups]).any() and (state[groups] < State.SMALL).all()
        if untouched and census.is_partition([group for group in groups[1:] if group in told]):
            continue
        if is_new := family not in tables:
            shown = [len(families_of[g]) + QUOTED * (g in quoted) for g in groups]
            tables[family] = _Table(census, groups, published[groups], shown, k)
        table = tables[family]
        table.state = state[groups]
        for secret in table.small() if is_new else ():
            table.hide(secret)
        for way, wanted in ((UP, ways[groups] & UP), (DOWN, ways[groups] & DOWN), (EITHER, close[groups])):
            for i, c in np.argwhere(wanted).tolist():
                if not table.moved[i, c] & way:
                    table.hide((table.within[i], c), way)
        state[groups] = table.state
        for i in np.flatnonzero((table.moved & ~ways[groups]).any(axis=1)).tolist():
            pending |= {other: None for other in families_of[groups[i]] if other != family}
        ways[groups] |= table.moved
    # A reader knows that no count lies further from its rounding than 13 does from 10, so that one cannot move up too.
    far = nearest(np.array(census.sizes), k) != nearest(np.array(census.sizes), 2 * k)
    state[(state == State.COARSE) & ((far & (ways == EITHER)) | (k < 4))] = State.BLANK


def _with_margins(census: Census, family: Family) -> list[int]:
    parts = [frozenset(some) for count in range(1, len(family)) for some in combinations(family, count)]
    return sorted({group for part in (family, *parts) for group in census.families.get(part, ())} - {ALL})


class _Table:
    """One family's groups, as sums of cells. A cell holds the rows that all of the groups treat alike."""

    state: Array

    def __init__(self, census: Census, groups: list[int], published: Array, tables: list[float], k: int) -> None:
        self.tables = np.array(tables)[:, None]
        """How many each group is in. Rounding an exposure's total would round all of Table 1."""
        self.within, self.cells = census.cells([census.descriptions[group] for group in groups])
        self.counts = np.array([census.sizes[group] for group in groups])
        self.k, self.published = k, published
        self.moved = np.zeros(published.shape, dtype=int)
        self._told: dict[int, Array] = {}
        columns = ([each.column for each in census.descriptions[group]] for group in groups)
        self.of_features = np.array([not any(isinstance(column, str) for column in each) for each in columns])
        """Groups that features alone describe. Others rest on something else too, such as being at risk at a time."""
        # Those can rule a class out of a cell, and a reader knows that no move brings it there.
        self.closed = (self.cells == 0) & (not self.of_features.all())

    def small(self) -> Iterator[Secret]:
        """Each small count of a cell, and each sum of them that would tell what they all are."""
        small = small_cells.small_counts(self.cells, self.k)
        has_a_row = self.within[self.within.sum(axis=1) == 1].any(axis=0)
        for c in np.flatnonzero(small.any(axis=0)).tolist():
            for cell in np.flatnonzero(small[:, c]):
                yield np.arange(len(small)) == cell, c
            for cells in np.unique(self.within & small[:, c], axis=0) if small[:, c].sum() > 1 else ():
                count, total = cells.sum(), self.cells[cells, c].sum()
                # A reader knows that a cell is small only where it has a row of its own.
                at_a_bound = total in (count, count * (self.k - 1)) and has_a_row[cells].all()
                if count > 1 and (total < self.k or at_a_bound):
                    yield cells, c
        if (~self.of_features).sum() > 1:
            yield from ((cells, SIZE) for cells in self._small_stretches())

    def _small_stretches(self) -> list[Array]:
        """A feature's group between two times. Where its own curve skips them, everyone's less the others' may not."""
        groups, stretches = self.within[self.of_features], {}
        for group in (*groups, ~groups[1:].any(axis=0)):
            sides = np.unique(np.vstack([self.within, ~self.within]) & group, axis=0)
            sizes = (sides * self.cells[:, SIZE]).astype(float) @ sides.T.astype(float)
            for one, other in np.argwhere(np.triu((sizes > 0) & (sizes < self.k))).tolist():
                stretch = sides[one] & sides[other]
                stretches[stretch.tobytes()] = stretch
        return [stretch for stretch in stretches.values() if stretch.sum() > 1]

    def hide(self, secret: Secret, ways: int = EITHER) -> None:
        cells, c = secret
        if cells.all() or not cells.any() or not self._follows(cells, c):
            return
        changes = _changes(self.cells.shape[1] - 1)
        changes, others = changes[_ways(changes[:, c]) & ways > 0], np.flatnonzero(~cells)
        up, down = self._costs(1), self._costs(-1)
        gaining = up @ (changes > 0).T + down @ (changes < 0).T
        losing = down @ (changes > 0).T + up @ (changes < 0).T
        moves: list[tuple[float, Array]] = []
        for cell in sorted(np.flatnonzero(cells), key=lambda cell: -self.cells[cell, c]):
            if len(moves) >= TRIED_CELLS and min(cost for cost, _ in moves) < IMPLAUSIBLE:
                break
            way = self.within[:, [cell]].astype(int) - self.within[:, others]
            costs = (way > 0).T @ gaining + (way < 0).T @ losing
            costs += IMPLAUSIBLE * ((changes > 0) @ self.closed[cell] | self.closed[others] @ (changes < 0).T)
            costs[:, (self.cells[cell] + changes < 0).any(axis=1)] = np.inf
            costs[(self.cells[others, None] < changes).any(axis=2)] = np.inf
            other, change = np.unravel_index(costs.argmin(), costs.shape)
            moves.append((costs[other, change], np.outer(way[:, other], changes[change])))
        move = min(moves, key=lambda each: each[0])[1]
        crossing = nearest(self.counts + move, self.k) != nearest(self.counts, self.k)
        self.state = np.maximum(self.state, np.where(crossing, State.COARSE, State.ROUNDED) * (move != 0))
        self.moved |= _ways(move)

    def _follows(self, cells: Array, c: int) -> bool:
        """Whether the published counts can be added and subtracted to give this one."""
        if c not in self._told:
            told = self.within[self.published[:, c] & (self.state[:, c] < State.SMALL)].astype(float)
            self._told[c] = np.linalg.pinv(told) @ told
        return bool(np.abs(self._told[c] @ cells - cells).max() < 1e-6)

    def _costs(self, way: int) -> Array:
        """Of each count changing by one. A reader knows that what is shown is not small, and what is small is."""
        before, after, k = self.counts, self.counts + way, self.k
        costs = np.where(self.state == State.EXACT, ROUNDING * self.tables, 0.01) * (1 + k / (before + k))
        if not self.of_features.all():  # a feature's own counts are in many tables, so a curve's give way first
            costs[self.of_features] += WIDELY_SHOWN * (self.state[self.of_features] == State.EXACT)
        costs += COARSENING * ((self.state < State.COARSE) & (nearest(after, k) != nearest(before, k)))
        was_small, is_small = ((each > 0) & (each < k) for each in (before, after))
        stays_hidden = small_cells.small_counts(np.hstack([before[:, :1], after[:, 1:]]), k)
        stays_hidden[:, SIZE] = is_small[:, SIZE]
        implausible = np.where(self.state == State.SMALL, was_small & ~stays_hidden, is_small)
        return (costs * (self.state < State.SMALL) + IMPLAUSIBLE * implausible) * self.published


def _ways(changes: Array) -> Array:
    return UP * (changes > 0) + DOWN * (changes < 0)


def _changes(classes: int) -> Array:
    """What a move does to a cell's counts: one person comes or goes, or two of different classes change places."""
    one = np.eye(classes + 1, dtype=int)
    arrivals = [one[SIZE] + one[c] for c in range(1, classes + 1)] or [one[SIZE]]
    swaps = [one[a] - one[b] for a, b in permutations(range(1, classes + 1), 2)]
    return np.array([*swaps, *arrivals, *(-each for each in arrivals)])
