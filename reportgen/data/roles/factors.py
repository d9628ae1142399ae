"""Which of a sweep's columns were set, and which came out of the runs.

Factors are set evenly, and apart from each other. So columns are taken in turn, those that look most set first,
and one that depends on the factors before it is a result, unless it extends their design.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.columns.features import COUNTER, Verdict, left_out
from reportgen.data.dataset import Notice
from reportgen.data.roles.glimpse import Seen, glimpsed_rows, is_flat, rank_correlation, seen_numbers
from reportgen.errors import quoted
from reportgen.stats.arrays import Array
from reportgen.stats.ordering import combined

RESULT = "It looks like a result of the runs, not a factor."
_MOST_LEVELS = 25
_MOST_COLUMNS = 300
_BINS = 6


def result_columns(
    columns: Mapping[str, Array], stated: Collection[str], outcomes: Sequence[Array]
) -> dict[str, Verdict]:
    """Verdicts for the columns that are not factors. The `stated` ones are factors, whatever they look like."""
    # BehaviorSpace's [step] is when the run stopped.
    names = [name for name in columns if name not in stated and (name == "[step]" or suspects.is_run_cost(name))]
    counters = [name for name in columns if name not in stated and len(columns) > 2 and _numbers_rows(columns[name])]
    others = {name: values for name, values in columns.items() if name not in names + counters}
    if 1 < len(others) <= _MOST_COLUMNS and not set(others) <= set(stated):
        names += _by_values(others, stated, outcomes)
    verdicts = {name: left_out(name, "number", RESULT) for name in columns if name in names}
    if verdicts:
        first = next(iter(verdicts))
        verdicts[first] = replace(verdicts[first], notices=(_notice(verdicts),))
    return verdicts | {name: left_out(name, "number", COUNTER) for name in counters}


def _numbers_rows(values: Array) -> bool:
    if len(values) < 20 or values[1] % 1 or not values[0] < values[1] < values[-1]:
        return False
    steps = np.diff(values)
    return bool((steps >= 1).all() and np.mean(steps == 1) > 0.5)


def _notice(names: Collection[str]) -> Notice:
    return Notice(
        f"The runs produced {quoted(names)}, to judge by the values. To study such a column, give it an [[outcomes]] "
        'table. If it was set beforehand, name it in data.features, beside "*".',
        headline=f"Left out as {'a result, not a factor' if len(names) == 1 else 'results, not factors'}: "
        f"{quoted(names, most=4)}.",
    )


def _by_values(columns: Mapping[str, Array], stated: Collection[str], outcomes: Sequence[Array]) -> list[str]:
    size = len(next(iter(columns.values())))
    rows = np.random.default_rng(0).choice(size, len(glimpsed_rows(size)), replace=False)
    seen = [seen_numbers(name, values[rows]) for name, values in columns.items()]
    targets = [outcome[rows] for outcome in outcomes]
    depends = _dependence(seen)
    even = np.array([_is_balanced(column, whole=len(rows) == size) or _is_sampled(column) for column in seen])

    def doubt(j: int) -> tuple[bool, bool, bool, bool, int]:
        cut = any(_cuts(seen[j], target) for target in targets)
        sampled = bool(even[j]) and _has_many_values(seen[j])
        links = depends[j, even] if even[j] else depends[j]
        return seen[j].name not in stated, not even[j], cut, sampled, int(links.sum())

    def is_flag(j: int) -> bool:
        others = [column for i, column in enumerate(seen) if i != j]
        if seen[j].name in stated or not any(_cuts(seen[j], y) and _leaves_no_gap(seen[j], y) for y in targets):
            return False
        swept = [columns[each.name] for i, each in enumerate(seen) if i != j and even[i] and not _has_many_values(each)]
        if swept and not any(map(_is_sampled, others)) and _is_crossed(columns[seen[j].name], swept):
            return False
        return any(abs(rank_correlation(seen[j].ranks, other.ranks)) * len(rows) ** 0.5 > 3 for other in others)

    factors: list[int] = []
    names = [seen[j].name for j in range(len(seen)) if is_flag(j)]
    for j in sorted((j for j, column in enumerate(seen) if column.name not in names), key=doubt):
        column, before, parents = seen[j], [seen[i] for i in factors], [seen[i] for i in factors if depends[j, i]]
        if column.name in stated or not before or any(_moves_with(column, other) for other in before):
            is_result = False
        elif _has_many_values(column):
            is_result = _is_measured(column, before, parents)
        else:
            is_result = bool(parents) and not _extends(columns[column.name], [columns[each.name] for each in before])
        if is_result:
            names.append(column.name)
        else:
            factors.append(j)
    return names


def _has_many_values(column: Seen) -> bool:
    """More than a list of levels would have, each with about as many runs."""
    counts = column.counts
    even_by_chance = counts.mean() > 4 and counts.var() < 1.5 * counts.mean()
    swept = counts.min() > 1 and (counts.max() <= 2 * counts.min() or even_by_chance)
    return not swept and (len(counts) > _MOST_LEVELS or len(counts) > counts.sum() / 2)


def _is_balanced(column: Seen, whole: bool) -> bool:
    counts = column.counts
    if _has_many_values(column) or (column.codes < 0).any():
        return False
    by_chance = counts.var() * len(counts) / counts.mean() < len(counts) + 4 * (2 * len(counts)) ** 0.5
    return bool(counts.max() <= 1.3 * counts.min() or (by_chance and (not whole or counts.min() >= 20)))


def _is_sampled(column: Seen) -> bool:
    """Drawn evenly from a range, on a plain or a log scale."""
    if not _has_many_values(column) or (column.codes < 0).any():
        return False
    values = column.distinct[column.codes]
    return is_flat(values) or (column.distinct[0] > 0 and is_flat(np.log(values)))


def _is_measured(column: Seen, factors: list[Seen], parents: list[Seen]) -> bool:
    """Whether a column with many values is a result, and not a sampled input."""
    if parents:
        if not all(map(_has_many_values, parents)):
            return True
        # Sampled inputs may be correlated, or be the parts of a mixture. A result is all but fixed by its inputs.
        total = sum(each.distinct[each.codes] for each in (column, *factors) if _has_many_values(each))
        if np.ptp(total) <= 0.01 * np.ptp(column.distinct):
            return False
        uneven = not _is_sampled(column) and any(map(_is_sampled, parents))
        return uneven or _explained(column, parents) > (0.9 if len(parents) == 1 else 0.75)
    if any(map(_has_many_values, factors)):
        return False
    cells = len(np.unique(combined([factor.codes for factor in factors])))
    full_grid_run_once = len(factors) > 1 and cells == len(column.codes) == np.prod([len(f.counts) for f in factors])
    counts = column.counts
    heaped = counts.var() > 3 * counts.mean() and 0.2 < counts.argmax() / len(counts) < 0.8
    return bool(full_grid_run_once or heaped)


def _explained(column: Seen, parents: list[Seen]) -> float:
    """The R2 of its ranks on theirs."""
    ranks = np.nan_to_num(np.array([each.ranks for each in (column, *parents)]).T - 0.5)
    residuals = ranks[:, 0] - ranks[:, 1:] @ np.linalg.lstsq(ranks[:, 1:], ranks[:, 0])[0]
    return float(1 - residuals.var() / ranks[:, 0].var())


def _moves_with(column: Seen, factor: Seen) -> bool:
    """Whether one of the two is set by the other, as a building's height is by its shape."""
    if _has_many_values(column) or _has_many_values(factor):
        return False
    return len(np.unique(combined([column.codes, factor.codes]))) == max(len(column.counts), len(factor.counts))


def _extends(values: Array, factors: list[Array]) -> bool:
    """Whether a column splits the factors' combinations as a design would: into equal numbers of runs."""
    before = combined([np.unique(factor, return_inverse=True)[1] for factor in factors])
    after = combined([before, np.unique(values, return_inverse=True)[1]])
    if after.max() == before.max():
        return False
    no_worse = _evenness(before) - 0.1  # where the replicates were uneven already, it need only keep up
    return _evenness(after) >= (no_worse if no_worse < 0.7 else 0.9)


def _evenness(cells: Array) -> float:
    """The share of runs whose combination has the usual number of replicates."""
    return float(np.bincount(np.bincount(cells)[cells]).max() / len(cells))


def _cuts(column: Seen, outcome: Array) -> bool:
    """Whether its levels are bands of the outcome, as those of a flag made from it are."""
    if len(column.counts) > _MOST_LEVELS:
        return False
    in_order = column.codes[np.argsort(outcome, kind="stable")][: np.count_nonzero(~np.isnan(outcome))]
    return bool(np.count_nonzero(np.diff(in_order)) < len(column.counts))


def _leaves_no_gap(column: Seen, outcome: Array) -> bool:
    """A threshold falls between close values. A factor that is strong enough to part them leaves room."""
    order = np.argsort(outcome, kind="stable")[: np.count_nonzero(~np.isnan(outcome))]
    gaps, cuts = np.diff(outcome[order]), np.flatnonzero(np.diff(column.codes[order]))
    return len(np.unique(outcome)) > 20 and all(
        gaps[i] <= 10 * np.mean(np.delete(gaps, i)[max(i - 10, 0) : i + 10]) for i in cuts
    )


def _is_crossed(values: Array, factors: list[Array]) -> bool:
    """Whether a column is run evenly with each factor's levels, or moves with one."""
    own = np.unique(values, return_inverse=True)[1]
    pairs = [(codes := np.unique(factor, return_inverse=True)[1], combined([own, codes])) for factor in factors]
    return all(_evenness(cells) >= 0.9 or cells.max() == codes.max() for codes, cells in pairs)


def _dependence(columns: list[Seen]) -> Array:
    """For each pair, whether one's mean rank differs between bands of the other far beyond chance."""
    ranks = np.nan_to_num(np.array([column.ranks for column in columns]), nan=1.0)
    scores = (ranks - ranks.mean(axis=1, keepdims=True)) / np.maximum(ranks.std(axis=1, keepdims=True), 1e-12)
    depends = np.zeros((len(columns), len(columns)), dtype=bool)
    for j, column in enumerate(columns):
        few = len(column.counts) <= 2 * _BINS
        bands = np.unique(column.codes if few else (ranks[j] * _BINS).astype(int), return_inverse=True)[1]
        members = np.eye(bands.max() + 1)[bands]
        between = ((scores @ members) ** 2 / members.sum(axis=0)).sum(axis=1)  # about chi-squared
        depends[j] = between > 18 + 2.5 * bands.max()
    np.fill_diagonal(depends, False)
    return depends | depends.T
