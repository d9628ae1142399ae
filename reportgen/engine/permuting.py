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
from reportgen.outcomes.scoring import Target
from reportgen.stats.arrays import Array, Matrix, columns_of
from reportgen.stats.inference import Z
from reportgen.stats.metrics import drawn_by_weight, mean_interval
from reportgen.stats.seeds import stream


def check_metric(metric: str, known: Sequence[str]) -> None:
    if metric not in known:
        raise InputError(f'"{metric}" is not a metric for this kind of outcome. {suggest(metric, known)}')


@dataclass(frozen=True, eq=False)
class Permuted:
    """Rows to shuffle among themselves, with the model that did not train on them."""

    model: Model
    rows: Matrix
    ask: Callable[[Change], Array]
    weights: Array | None = None
    """A row gives its values to others as often as it weighs."""

    @cached_property
    def unchanged(self) -> Array:
        return self.ask(Change((), np.empty((1, 0))))

    @cached_property
    def _by_column(self) -> Matrix:
        return self.rows if isinstance(self.rows, np.ndarray) else self.rows.tocsc()

    def shuffled(self, columns: tuple[int, ...], repeats: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Predictions as (rows, repeats), and the row that gave each its values."""
        size = self.rows.shape[0]
        if self.weights is None:
            donors = np.arange(size)[None].repeat(repeats, axis=0)
        else:
            donors = np.array([drawn_by_weight(self.weights, size, start) for start in rng.random(repeats)])
        donors = rng.permuted(donors, axis=1, out=donors).T
        if not self.model.used[list(columns)].any():
            return np.repeat(self.unchanged, repeats, axis=1), donors
        return self.ask(Change(columns, columns_of(self._by_column, columns).take(donors, axis=0))), donors


def permute(
    parts: Sequence[Permuted],
    target: Target,
    sets: Mapping[Any, tuple[int, ...]],
    metrics: Sequence[str],
    repeats: int,
    clusters: Array | None,
    seed: int,
) -> tuple[pd.DataFrame, Array]:
    """A row per named set of columns and metric, and each row's estimate in every repeat.

    `target` is of all the parts' rows, end to end.
    """
    used = np.logical_or.reduce([part.model.used for part in parts])
    starts = np.cumsum([0, *(part.rows.shape[0] for part in parts)])
    unchanged = np.concatenate([part.unchanged for part in parts])
    before = {metric: target.losses(metric, unchanged) for metric in metrics}
    rows, by_repeat = [], np.zeros((len(sets) * len(metrics), repeats))
    for name, columns in sets.items():
        if not used[list(columns)].any():
            rows += [(name, metric, 0.0, 0.0, 0.0) for metric in metrics]
            continue
        rng = stream(seed, "permutation", name)
        shuffles = [part.shuffled(columns, repeats, rng) for part in parts]
        predictions = np.concatenate([answers for answers, _ in shuffles])
        donors = np.concatenate([given + start for (_, given), start in zip(shuffles, starts, strict=False)])
        if (predictions == unchanged).all():  # or rounding in the AUC would get an interval that leaves out 0
            rows += [(name, metric, 0.0, 0.0, 0.0) for metric in metrics]
            continue
        for metric in metrics:
            rise = target.losses(metric, predictions) - before[metric]
            by_repeat[len(rows)] = rise.mean(axis=0)
            rows.append((name, metric, *_interval(rise, donors, clusters)))
    return pd.DataFrame(rows, columns=["name", "metric", "estimate", "ci_low", "ci_high"]), by_repeat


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
