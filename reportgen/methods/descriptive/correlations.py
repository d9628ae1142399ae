"""Spearman correlations between features, and groups of near-duplicates."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables, observational
from reportgen.privacy.pairs import told_of_pair, varies_enough
from reportgen.stats.screening import DIRECT, likely_partners
from reportgen.stats.spearman import Ranked, complete_spearman, ranked, spearman

ALL_PAIRS = 60
"""Up to this many features, every pair is listed."""
PARTNERS = 8
RERANKED_CELLS = 200_000_000
"""Each pair with missing values is ranked afresh. Past this many pairs times rows, fewer pairs are listed."""
TWINS = 0.8
FEWEST_SHARED = 20
MOST_COMPARED = 20


def _ranked(data: Dataset, j: int) -> Ranked:
    rows, x = data.stored(j) or (None, data.column(j))
    return ranked(len(data), rows, x)


def run(context: Context, options: NoOptions) -> Tables:
    data, min_cell = context.data, context.gate.min_cell
    every = ((j, _ranked(data, j)) for j, feature in enumerate(data.features) if feature.kind != "category")
    usable = [(data.features[j].name, column) for j, column in every if varies_enough(data, column, min_cell)]
    names, columns = [name for name, _ in usable], [column for _, column in usable]
    copies = defaultdict(list)
    for i, column in enumerate(columns):
        copies[column.fingerprint()].append(i)
    alike = list(copies.values())
    exact = _exact(columns)

    @cache
    def told(i: int, j: int) -> Row:
        row = told_of_pair(data, columns[i], columns[j], *exact(i, j), min_cell)
        if math.isnan(row.get("estimate", 0)):
            row["note"] = "One of the two does not vary where both are measured."
        return row

    def twins(i: int, j: int) -> bool:
        pair = min(i, j), max(i, j)
        enough = max(FEWEST_SHARED, min(columns[i].measured, columns[j].measured) / 2)
        return exact(*pair)[1] >= enough and abs(told(*pair).get("estimate", 0)) >= TWINS

    pairs = sorted(_pairs(columns, alike, context.rng("correlations")))
    pairs.sort(key=lambda pair: -size if (size := abs(told(*pair).get("estimate", 0))) > 0 else 0)
    both_ways = sorted(((a, b, told(i, j)) for i, j in pairs for a, b in ((i, j), (j, i))), key=lambda each: each[0])
    groups = _groups(alike, pairs, twins)
    members = [(names[i], number) for number, group in enumerate(groups, 1) for i in group]
    return {
        "correlations": pd.DataFrame({"feature": names[a], "other": names[b]} | row for a, b, row in both_ways),
        "correlations_groups": pd.DataFrame(members, columns=["feature", "group"]),
    }


def _exact(columns: list[Ranked]) -> Callable[[int, int], tuple[float, int]]:
    whole = [i for i, column in enumerate(columns) if column.complete and column.rows is None]
    place = {i: at for at, i in enumerate(whole)} if len(whole) <= DIRECT else {}
    matrix = complete_spearman([columns[i] for i in place])

    @cache
    def exact(i: int, j: int) -> tuple[float, int]:
        if i in place and j in place:
            return float(matrix[place[i], place[j]]), columns[i].size
        return spearman(columns[i], columns[j])

    return exact


def _pairs(columns: list[Ranked], alike: list[list[int]], rng: np.random.Generator) -> set[tuple[int, int]]:
    cells = sum(column.size for column in columns if not column.complete)
    if len(columns) <= ALL_PAIRS and cells * len(columns) <= RERANKED_CELLS:
        return set(combinations(range(len(columns)), 2))
    most = int(np.clip(RERANKED_CELLS // max(cells, 1), 2, PARTNERS))
    partners = likely_partners([columns[same[0]] for same in alike], most, rng)
    pairs = {(alike[a][0], alike[b][0]) for a, b in partners}
    return pairs | {(first, copy) for same in alike for first in same[:PARTNERS] for copy in same if first < copy}


def _groups(alike: list[list[int]], pairs: list[tuple[int, int]], twins: Callable[[int, int], bool]) -> list[list[int]]:
    """Join groups, the strongest pairs first, only if all their members are twins: a chain of twins is no group."""
    copies = {same[0]: same for same in alike}
    group_of = {first: [first] for first in copies}
    for i, j in pairs:
        if i not in copies or j not in copies or group_of[i] is group_of[j] or not twins(i, j):
            continue
        if all(twins(a, b) for a in group_of[i][:MOST_COMPARED] for b in group_of[j][:MOST_COMPARED]):
            larger, smaller = sorted((group_of[i], group_of[j]), key=len, reverse=True)
            larger += smaller
            group_of |= dict.fromkeys(smaller, larger)
    groups = [
        sorted(i for each in group for i in copies[each]) for first, group in group_of.items() if group[0] == first
    ]
    return sorted(group for group in groups if len(group) > 1)


METHOD = Method(
    name="correlations",
    title="Correlations",
    citation="Spearman C (1904). The proof and measurement of association between two things. "
    "American Journal of Psychology 15, 72-101.",
    run=run,
    tables={
        "correlations": "other",
        "correlations_groups": "other",
    },
    describe=lambda options: (
        "Spearman's correlation was computed between numeric and yes/no features, on the rows where both were "
        f"measured: for every pair, or, past {ALL_PAIRS} features, for each feature's strongest partners. Features "
        f"formed a group of near-duplicates where they all correlated with each other at {TWINS} or more in size."
    ),
    scope="study",
    applies=observational,
)
