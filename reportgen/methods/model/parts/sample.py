"""The held-out rows on which a model is explained: all of them, or a seeded sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import tee

import numpy as np
from pydantic import Field

from reportgen.data.dataset import Dataset
from reportgen.engine.model import Change
from reportgen.methods.contract import Context
from reportgen.models.fit import Fit
from reportgen.outcomes.scoring import Target
from reportgen.stats.arrays import Array, Matrix, at_rows
from reportgen.study.section import Section

QUICK, PATIENT = 0.3e6, 8e6
"""Microseconds per method, by the model's own rough cost: freely spent, and spent only to reach `USUAL_ROWS`."""
LEAST_ROWS, USUAL_ROWS, MOST_ROWS = 100, 1000, 10_000
MOST_CELLS = 12_000_000
HANDLING = 0.02
"""Microseconds that a method itself spends on each answer."""
SAMPLED = "Long tables and slow models use a seeded sample of the held-out rows, whose size is given as n."


class SampleOptions(Section):
    rows: int | None = Field(default=None, ge=10)
    """About how many held-out rows to explain. Default: as many as the model's speed allows."""


@dataclass(frozen=True)
class HeldOut:
    data: Dataset
    fit: Fit
    parts: tuple[Array, ...]
    """For each fold, positions among its test rows."""

    @cached_property
    def index(self) -> Array:
        """Row numbers, fold after fold. All of a sample's arrays are in this order."""
        return np.concatenate([fold.test[part] for fold, part in zip(self.fit.folds, self.parts, strict=True)])

    @cached_property
    def predictions(self) -> Array:
        return np.concatenate([fold.predictions[part] for fold, part in zip(self.fit.folds, self.parts, strict=True)])

    @cached_property
    def weights(self) -> Array | None:
        return at_rows(self.data.weights, self.index)

    @cached_property
    def clusters(self) -> Array | None:
        return at_rows(self.data.clusters, self.index)

    def mean(self, per_row: Array) -> Array:
        return np.average(per_row, axis=0, weights=self.weights)

    @cached_property
    def people(self) -> int:
        return self.data.people(self.index)

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([len(part) for part in self.parts])
        return [slice(end - len(part), end) for end, part in zip(ends, self.parts, strict=True)]

    @cached_property
    def rows(self) -> list[Matrix]:
        return [self.data.rows(self.index[span]) for span in self.spans]

    def column(self, j: int) -> Array:
        return self.data.column(j)[self.index]

    def what_if(self, changes: Iterable[Change], additive: bool = False) -> Iterator[Array]:
        """As `Model.what_if`, with each row answered by the model that did not train on it."""

        def within(span: slice, changes: Iterable[Change]) -> Iterator[Change]:
            return (each if each.values.ndim == 2 else Change(each.columns, each.values[span]) for each in changes)

        folds = zip(self.fit.folds, self.rows, self.spans, tee(changes, len(self.parts)), strict=True)
        answers = [fold.model.what_if(rows, within(span, own), additive) for fold, rows, span, own in folds]
        return map(np.concatenate, zip(*answers, strict=True))


def held_out_target(context: Context) -> Target:
    """For every row of the data, but worked out from the test rows alone, which are the only ones to read."""
    data, tested = context.data, context.fit.tested
    place = np.zeros(len(data), dtype=np.intp)
    place[tested] = np.arange(len(tested))
    return data.target(tested)[place]


def affordable_rows(fit: Fit, answers: float, cells: int = 1) -> int:
    """A sample size, for a method that asks for this many what-if answers, and keeps this many cells, per row."""
    microseconds = max(answers, 1) * (max(fold.model.cost for fold in fit.folds) + HANDLING)
    rows = max(QUICK / microseconds, min(PATIENT / microseconds, USUAL_ROWS))
    return int(np.clip(min(rows, MOST_CELLS / max(cells, 1)), LEAST_ROWS, MOST_ROWS).round(-2))


def held_out_sample(context: Context, name: str, size: int, balanced: bool = False) -> HeldOut:
    """About `size` rows. With `balanced`, the rarer of events and the rest gets up to half of them."""
    data, fit, gate = context.data, context.fit, context.gate
    size, rng = max(size, gate.people_for(crowds=4)), context.rng(name, "rows")
    if isinstance(data.values, np.ndarray):
        size = min(size, max(4 * MOST_CELLS // len(data.features), LEAST_ROWS))
    strata = [np.arange(len(fit.tested))]
    if balanced and data.outcome.kind.scoring.gives_risks:
        events = held_out_target(context).y[fit.tested]
        strata = sorted((np.flatnonzero(events == y) for y in (0, 1)), key=len)
    chosen = np.zeros(len(fit.tested), dtype=bool)
    for i, rows in enumerate(strata):
        wanted = max((size - int(chosen.sum())) // (len(strata) - i), size // 4)
        # Leaving out a few rows saves no time, and would publish a count that is just short of everyone.
        drawn = rows if 3 * wanted >= 2 * len(rows) else rng.choice(rows, wanted, replace=False)
        chosen[drawn] = True
    chosen[gate.few_left_out(fit.tested, chosen)] = True

    starts = np.cumsum([len(fold.test) for fold in fit.folds])[:-1]
    parts = [np.flatnonzero(part) for part in np.split(chosen, starts)]
    folds = tuple(fold for fold, part in zip(fit.folds, parts, strict=True) if len(part))
    return HeldOut(data, replace(fit, folds=folds), tuple(part for part in parts if len(part)))


def on_one_scale(context: Context) -> Context:
    """Without any fold whose model adds up on another scale than most, as after a fallback to the general path."""
    fit = context.fit
    ((scale, count),) = Counter(fold.model.scale for fold in fit.folds).most_common(1)
    if count == len(fit.folds):
        return context
    return replace(context, fitted=replace(fit, folds=tuple(fold for fold in fit.folds if fold.model.scale == scale)))
