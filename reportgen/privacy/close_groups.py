"""Rule 2, across columns: find the groups that differ by 1 to k-1 people, without comparing all pairs in full."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import numpy as np

from reportgen.privacy.census import ALL, SIZE, SKETCH_WORDS, Census, Family, packed, size_of
from reportgen.privacy.people import at_levels, between
from reportgen.stats.arrays import Array

MOST_JOINED = 7
"""Of up to this many levels, every union counts as a group."""
BLOCK = 128


def add_unions(census: Census) -> None:
    """A reader can add up bins and levels, and a derived column is often just such a sum."""
    for (j,), groups in [(family, groups) for family, groups in census.families.items() if len(family) == 1]:
        if isinstance(j, str) or len(groups) < 3:
            continue
        tests = {each.test for conditions in groups.values() for each in conditions}
        edges = sorted(test for test in tests if isinstance(test, float) and np.isfinite(test))
        unions = [side for edge in edges for side in (between(j, high=edge), between(j, low=edge))]
        levels = sorted(test for test in tests if isinstance(test, tuple))
        for count in range(2, len(levels) if len(levels) <= MOST_JOINED else 0):
            unions += [at_levels(j, sorted(set().union(*some))) for some in combinations(levels, count)]
        for union in unions:
            census.group(union.conditions)


def close_counts(census: Census, small: Array, published: Array, k: int) -> Array:
    """For each group and count, whether another group's would leave 1 to k-1 people if one were taken from the other.

    Groups of one table and its margins are left to `subtraction`, which knows how they add up.
    """
    sizes, sketches = np.array(census.sizes), np.array(census.sketches)
    homes: dict[int, list[Family]] = defaultdict(list)
    for family, groups in census.families.items():
        for g in groups if family else ():
            homes[g].append(family)

    def in_one_table(a: int, b: int) -> bool:
        return census.data.person is None and any(one <= two or two <= one for one in homes[a] for two in homes[b])

    @lru_cache(census.kept)
    def members(group: int, complement: bool) -> Array:
        own = census.members(census.rows(census.descriptions[group]))
        return members(ALL, False) & ~own if complement else own

    # A group's complement counts as a group, unless it is one already.
    listed = {(size, sketch.tobytes()) for size, sketch in zip(sizes[:, SIZE], sketches[:, SIZE], strict=True)}
    rests, rest_sketches = sizes[ALL] - sizes, sketches[ALL] ^ sketches
    unlisted = [g for g in range(len(sizes)) if (rests[g, SIZE], rest_sketches[g, SIZE].tobytes()) not in listed]
    group = np.append(np.arange(len(sizes)), unlisted).astype(int)
    counts, sketches = np.vstack([sizes, rests[unlisted]]), np.vstack([sketches, rest_sketches[unlisted]])
    first_words = np.array(census.first_words)
    first_words = np.append(first_words, first_words[ALL] & ~first_words[unlisted])

    # Unions have no row of their own, and are told through their parts.
    told = published | np.array([1 in map(len, homes[g]) for g in range(len(sizes))])[:, None]
    close = np.zeros(sizes.shape, dtype=bool)
    for c in range(sizes.shape[1]):
        # Two large groups are close just where their complements are.
        index = np.flatnonzero(told[group, c] & ~small[group, c] & (2 * counts[:, c] < sizes[ALL, c] + 2 * k))
        for pairs in _candidates(counts[index, c], sketches[index, c], k, c == SIZE):
            pairs = index[pairs]
            if c != SIZE:  # events tell only where one group lies within the other, which a few people mostly refute
                pairs = pairs[first_words[pairs[:, 0]] & ~first_words[pairs[:, 1]] == 0]
            for i, j in pairs[~close[group[pairs], c].all(axis=1)].tolist():
                a, b = group[i], group[j]
                if (close[a, c] and close[b, c]) or in_one_table(a, b):
                    continue
                first, second = members(a, i >= len(sizes)), members(b, j >= len(sizes))
                if not 0 < size_of(first[c] ^ second[c]) < k:
                    continue
                if c == SIZE:
                    close[[a, b]] = True
                elif not (first[SIZE] & ~second[SIZE]).any():
                    close[a, 1:] = True
    close[ALL] = False
    return close & told


def _candidates(counts: Array, sketches: Array, k: int, ties: bool) -> Iterator[Array]:
    """Pairs, the smaller first, whose counts and sketches both differ by less than k. Equal counts only with `ties`.

    Deal the bits into k hands: such a pair has one hand in common. So only those that do are compared.
    """
    words, apart = np.bitwise_xor.reduce(sketches, axis=1), counts.max(initial=0) + k
    for hand in range(k):
        held = sketches & packed(np.arange(64 * SKETCH_WORDS) % k == hand)
        place = np.unique(held.sum(axis=1), return_inverse=True)[1] * apart + counts
        order = np.argsort(place, kind="stable")
        place, word = place[order], words[order]
        for start in range(0, len(order), BLOCK):
            stop = min(start + BLOCK, len(order))
            end = place.searchsorted(place[stop - 1] + k)
            alike = np.flatnonzero(np.bitwise_count(word[start:stop, None] ^ word[start:end]) < k)
            a, b = (each + start for each in np.divmod(alike, end - start))
            gap, pairs = place[b] - place[a], order[np.column_stack([a, b])]
            pairs = pairs[(a < b) & (gap < k) & (ties | (gap > 0))]
            yield pairs[size_of(sketches[pairs[:, 0]] ^ sketches[pairs[:, 1]]) < k]
