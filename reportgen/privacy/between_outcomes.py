"""Rule 2, across outcomes: one may be recorded for part of another's people, or its event may imply another's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import permutations, product

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.outcomes.outcome import Outcome
from reportgen.privacy.census import SIZE, State
from reportgen.privacy.ledger import Ledger
from reportgen.privacy.small_cells import few
from reportgen.stats.arrays import Array


def _counted_rows(outcome: Outcome) -> list[Array]:
    known = ~np.isnan(outcome.values)
    return [known, *(known & rows for rows in outcome.classes.values())]


def _alike(a: Outcome, b: Outcome) -> Iterator[tuple[int, Array, int, Array]]:
    for (c, first), (d, second) in product(enumerate(_counted_rows(a)), enumerate(_counted_rows(b))):
        if (c == SIZE) == (d == SIZE):
            yield c, first, d, second


def close_totals(cohort: Dataset, k: int) -> set[str]:
    """The outcomes whose totals lie a few people from the cohort's, or an earlier outcome's. All their counts round."""
    close: set[str] = set()
    for i, outcome in enumerate(cohort.outcomes):
        earlier = [other for other in cohort.outcomes[:i] if other.name not in close]
        differences = [first ^ second for other in earlier for _, first, _, second in _alike(other, outcome)]
        if any(few(cohort.people(rows), k) for rows in [np.isnan(outcome.values), *differences]):
            close.add(outcome.name)
    return close


def share_groups(ledgers: Mapping[str, Ledger]) -> None:
    """Bins merge differently for each outcome, so each census learns the others' groups."""
    for own, other in permutations(ledgers.values(), 2):
        for groups in other.census.families.values():
            for conditions in groups.values():
                if len(own.census.data) == len(other.census.data) or all(
                    type(each.column) is int for each in conditions
                ):
                    own.census.group(conditions)


def carry(cohort: Dataset, ledgers: Mapping[str, Ledger], close: Mapping[str, Array], k: int) -> bool:
    """Mark in `close` the counts that would give away another outcome's. Returns whether anything is new."""
    before = sum(int(close[name].sum() + ledger.state.sum()) for name, ledger in ledgers.items())
    for a, b in permutations(cohort.outcomes, 2):
        source, target = ledgers[a.name], ledgers[b.name]
        own, theirs = source.census.by_description, target.census.by_description
        g, h = np.array([(group, theirs[each]) for each, group in own.items() if each in theirs]).T
        for c, first, d, second in _alike(a, b):
            if (first & ~second).any() and (second & ~first).any():
                continue
            gap, state = np.abs(source.sizes[g, c] - target.sizes[h, d]), source.state[g, c]
            told = target.state[h, d] < State.SMALL
            marked = h[told & (gap < k) & ((gap > 0) | (state > 0)) | told & (state == State.SMALL) & (c != SIZE)]
            close[b.name][marked[marked > 0], d] = True
            coarse = told & (gap == 0) & (state >= State.COARSE) & (state < State.SMALL)
            target.state[h[coarse], d] = np.maximum(target.state[h[coarse], d], state[coarse])
    return before != sum(int(close[name].sum() + ledger.state.sum()) for name, ledger in ledgers.items())
