"""Permutation importance, with intervals from each row's own change in loss."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.model import Change, Model
from reportgen.errors import InputError, suggest
from reportgen.stats.arrays import Array, Matrix, columns_of
from reportgen.stats.metrics import auc_per_row, mean_interval, row_loss
from reportgen.stats.seeds import stream

METRICS = {True: ("log_loss", "auc", "brier"), False: ("mse", "mae")}
"""For a binary outcome, and for a continuous one."""
Z = 1.959964


def default_metrics(binary: bool) -> list[str]:
    return ["log_loss", "auc"] if binary else ["mse"]


def check_metric(metric: str, binary: bool) -> None:
    if metric not in METRICS[binary]:
        kind = "yes/no" if binary else "continuous"
        raise InputError(f'"{metric}" is not a metric for a {kind} outcome. {suggest(metric, METRICS[binary])}')


@dataclass(frozen=True, eq=False)
class Permuted:
    """Rows to shuffle among themselves, with the model that did not train on them."""

    model: Model
    rows: Matrix
    y: Array
    ask: Callable[[Change], Array]

    @cached_property
    def unchanged(self) -> Array:
        return self.ask(Change((), np.empty((1, 0))))

    @cached_property
    def _by_column(self) -> Matrix:
        return self.rows if isinstance(self.rows, np.ndarray) else self.rows.tocsc()

    def shuffled(self, columns: tuple[int, ...], repeats: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Predictions as (rows, repeats), and the row that gave each its values."""
        donors = np.arange(len(self.y))[None].repeat(repeats, axis=0)
        donors = rng.permuted(donors, axis=1, out=donors).T
        if not self.model.used[list(columns)].any():
            return np.repeat(self.unchanged, repeats, axis=1), donors
        return self.ask(Change(columns, columns_of(self._by_column, columns).take(donors, axis=0))), donors


def permute(
    parts: Sequence[Permuted],
    sets: Mapping[Any, tuple[int, ...]],
    metrics: Sequence[str],
    repeats: int,
    clusters: Array | None,
    seed: int,
) -> tuple[pd.DataFrame, Array]:
    """A row per named set of columns and metric, and each row's estimate in every repeat."""
    y, used = np.concatenate([part.y for part in parts]), np.logical_or.reduce([part.model.used for part in parts])
    starts = np.cumsum([0, *(len(part.y) for part in parts)])
    unchanged = np.concatenate([part.unchanged for part in parts])
    before = {metric: _badness(metric, y, unchanged) for metric in metrics}
    rows, by_repeat = [], np.zeros((len(sets) * len(metrics), repeats))
    for name, columns in sets.items():
        if not used[list(columns)].any():
            rows += [(name, metric, 0.0, 0.0, 0.0) for metric in metrics]
            continue
        rng = stream(seed, "permutation", name)
        shuffles = [part.shuffled(columns, repeats, rng) for part in parts]
        predictions = np.concatenate([answers for answers, _ in shuffles])
        donors = np.concatenate([given + start for (_, given), start in zip(shuffles, starts, strict=False)])
        for metric in metrics:
            rise = _badness(metric, y, predictions) - before[metric]
            by_repeat[len(rows)] = rise.mean(axis=0)
            rows.append((name, metric, *_interval(rise, donors, clusters)))
    return pd.DataFrame(rows, columns=["name", "metric", "estimate", "ci_low", "ci_high"]), by_repeat


def _badness(metric: str, y: Array, predictions: Array) -> Array:
    return -auc_per_row(y, predictions) if metric == "auc" else row_loss(metric, y, predictions)


def _interval(rise: Array, donors: Array, clusters: Array | None) -> tuple[float, float, float]:
    """Each row matters twice: by its own loss, and by the value that it gives to others.

    An interval from the first alone is too narrow for the features that matter most.
    """
    estimate, _, own_high = mean_interval(rise.mean(axis=1), clusters)
    centred = (rise - estimate) / rise.shape[1]
    both = centred.sum(axis=1) + np.bincount(donors.ravel(), centred.ravel(), len(rise))
    # Each shuffled row is now in two sums, but its own variance should count once.
    counted_twice = Z**2 * np.square(centred).sum() / len(rise) ** 2
    margin = np.sqrt(np.maximum(mean_interval(both, clusters)[2] ** 2 - counted_twice, (own_high - estimate) ** 2))
    return estimate, estimate - margin, estimate + margin
