"""Where in the space of the factors a target is met: up to three boxes, each tested on held-out runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, model_validator

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, suggest
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.factorial.numerics.cells import design_of, factorial, publishable
from reportgen.methods.factorial.numerics.levels import typed
from reportgen.methods.factorial.numerics.limits import Binned, Limit
from reportgen.methods.factorial.numerics.prim import Box, Runs, best_box, denser_p, densest_boxes, searched_p
from reportgen.results.tables import SCHEMAS
from reportgen.stats.arrays import Array
from reportgen.study.section import Section

MOST_RUNS, MOST_DRAWN = 10_000, 1200
FOLDS, MOST_REGIONS = 5, 3
LEAST_COVERAGE = 0.1
TRADED_COVERAGES = (1, 0.9, 0.75, 0.5, 0.25)
CHANCE = 0.01
"""A region is kept if its held-out runs would be as dense by chance less often than this."""
STRICTER = 10
"""The test of the first region on all runs is a second chance, so it must pass at a tenth of that."""
WITHHELD = "Withheld: a region's runs could be too few to count."
Row = dict[str, Any]


class Target(Section):
    """A target for an outcome that is a number."""

    outcome: str
    above: FiniteFloat | None = None
    below: FiniteFloat | None = None

    @model_validator(mode="after")
    def _has_a_side(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("give above, below or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("no value is both above `above` and below `below`; make two targets")
        return self

    @property
    def text(self) -> str:
        sides = {"above": self.above, "below": self.below}
        return " and ".join(f"{side} {typed(value)}" for side, value in sides.items() if value is not None)

    def met(self, y: Array) -> Array:
        return (y > (-np.inf if self.above is None else self.above)) & (
            y < (np.inf if self.below is None else self.below)
        )


class Options(Section):
    targets: list[Target] = []  # noqa: RUF012
    """Targets for numbers, such as [{ outcome = "peak", above = 200 }]: `above`, `below` or both. Yes/no needs none."""


@dataclass(frozen=True)
class Search:
    """The runs in random order, and their factors in bins."""

    values: Array
    factors: list[Binned]
    runs: Runs

    @classmethod
    def of(cls, values: Array, factors: list[Binned], met: Array) -> Search:
        bins = np.array([factor.bins(column) for factor, column in zip(factors, values.T, strict=True)])
        sizes, ordered = (np.array([getattr(each, name) for each in factors]) for name in ("size", "ordered"))
        return cls(values, factors, Runs(bins, met, sizes, ordered))

    def finer(self, box: Box) -> tuple[Search, Box]:
        """With more places for this box's limits, and the box in those bins."""
        factors, same = list(self.factors), {}
        for j, allowed in box.items():
            factors[j], within = factors[j].finer(self.values[:, j])
            same[j] = allowed[within]
        return Search.of(self.values, factors, self.runs.met), same

    def limits(self, box: Box) -> list[Limit]:
        return [self.factors[j].limit(j, allowed) for j, allowed in box.items()]

    def inside(self, box: Box) -> Array:
        """By the limits as they are published."""
        inside = np.ones(len(self.values), dtype=bool)
        for limit in self.limits(box):
            inside &= limit.admits(self.values[:, limit.column])
        return inside

    def regions(self, among: Array) -> Iterator[tuple[Box, Array]]:
        """Boxes learnt from the runs `among`, one after another, each with the runs that it is the first to hold."""
        left = np.ones(len(among), dtype=bool)
        while box := best_box(self.runs.take(np.flatnonzero(among & left))):
            inside = self.inside(box) & left
            yield box, inside
            left = left & ~inside


def check(data: Dataset, options: Options) -> None:
    outcomes = [column.name for column in data.reading.columns if column.role == "outcome"]
    for target in options.targets:
        if outcomes and target.outcome not in outcomes:
            fix = suggest(target.outcome, outcomes)
            raise InputError(f'methods.regions.targets: "{target.outcome}" is not an outcome of the study. {fix}')


def run(context: Context, options: Options) -> Tables:
    data, outcome = context.all_rows, context.all_rows.outcome
    usable = design_of(data).on_grid[data.cell]
    # A run that never reaches an outcome misses its target. A yes or no that is not known tells nothing.
    targets = [
        (each.text, each.met(outcome.values), usable) for each in options.targets if each.outcome == outcome.name
    ]
    if not targets and outcome.kind.has_events:
        targets = [("yes", outcome.values == 1, usable & ~np.isnan(outcome.values))]
    rows: dict[str, list[Row]] = {name: [] for name in METHOD.tables}
    for text, met, among in {target[0]: target for target in targets}.values():
        chosen = context.rng("regions", outcome.name).permutation(np.flatnonzero(among))[:MOST_RUNS]
        whole = {"runs": among.sum(), "overall": met[among].mean()}
        tables = (
            _tables(_search(data, chosen, met), whole)
            if publishable(context)
            else [("regions_summary", {"status": "withheld", "note": WITHHELD})]
        )
        for name, row in tables:
            rows[name].append({"target": text, **row})
    return {name: SCHEMAS[name].frame(each).drop(columns="outcome") for name, each in rows.items() if each}


def _search(data: Dataset, chosen: Array, met: Array) -> Search:
    values = np.asarray(data.rows(chosen))
    factors = [Binned.of(factor, column) for factor, column in zip(design_of(data).factors, values.T, strict=True)]
    return Search.of(values, factors, met[chosen])


def _tables(search: Search, whole: Row) -> Iterator[tuple[str, Row]]:
    met = search.runs.met
    fold = np.arange(len(met)) % FOLDS
    searches = [search.regions(fold != k) for k in range(FOLDS)]
    untaken, kept = np.ones(len(met), dtype=bool), 0
    for region, (box, inside) in zip(range(1, MOST_REGIONS + 1), search.regions(untaken), strict=False):
        # Each run is judged by the box that the same search finds without it.
        held_out = np.zeros(len(met), dtype=bool)
        for k, boxes in enumerate(searches):
            held_out |= next(boxes, (None, False))[1] & (fold == k)
        coverage = met[held_out].sum() / met.sum()
        # With few runs, the folds can choose different sound boxes, and each then misses the runs that it left out.
        p_value = min(denser_p(met, held_out, untaken), 1 if kept else searched_p(search.runs, box) * STRICTER)
        if coverage < LEAST_COVERAGE or p_value >= CHANCE:
            break
        if kept and met[held_out].mean() <= 0.5:  # only the first region is worth telling if it mostly misses
            break
        untaken, kept = untaken & ~held_out, region
        scores = {"density": met[held_out].mean(), "coverage": coverage, "n": inside.sum()}
        scores |= {"density_fitted": met[inside].mean(), "coverage_fitted": met[inside].sum() / met.sum()}
        yield "regions_summary", {"region": region, **scores, **whole}
        box = dict(sorted(box.items(), key=lambda item: search.runs.fit_of({j: box[j] for j in box if j != item[0]})))
        for limit in search.limits(box):
            yield from (("regions", {"region": region, **row}) for row in limit.rows())
        if region == 1:
            yield from (("regions_runs", row) for row in _drawn_runs(search, box, inside))
            yield from (("regions_tradeoff", row) for row in _tradeoff(*search.finer(box)))
    if not kept:
        why = "Every run meets the target." if met.all() else "No region did better than chance on held-out runs."
        yield "regions_summary", {**whole, "note": why if met.any() else "No run meets the target."}


def _tradeoff(search: Search, region: Box) -> Iterator[Row]:
    """Ever denser boxes, each with its limits."""
    met = search.runs.met
    densest = met.mean()
    for step, box in enumerate(densest_boxes(search.runs, region, TRADED_COVERAGES), 1):
        held = met[search.inside(box)]
        if held.mean() > densest:
            densest = held.mean()
            scores = {"step": step, "density": densest, "coverage": held.sum() / met.sum()}
            for limit in search.limits({j: box[j] for j in region if j in box}):
                yield from (scores | row for row in limit.rows())


def _drawn_runs(search: Search, box: Box, inside: Array) -> Iterator[Row]:
    """Against the two factors that matter most to the box. Runs that lie on one spot are one row."""
    columns = list(dict.fromkeys([*box, *search.runs.factors]))[:2]
    across, down = search.factors[columns[0]], search.factors[columns[-1]]
    runs = pd.DataFrame({"x": search.values[:, columns[0]], "y": search.values[:, columns[-1]], "inside": inside})
    spots = runs.assign(met=search.runs.met).groupby(["x", "y", "inside"], sort=False, dropna=False)["met"]
    for (x, y, within), share, count in spots.agg(["mean", "size"])[:MOST_DRAWN].sort_index().itertuples():
        (x, level), (y, other_level) = across.point(x), down.point(y)
        names = {"feature": across.factor.name, "other": down.factor.name, "level": level, "other_level": other_level}
        yield names | {"x": x, "y": y, "inside": within, "estimate": share, "n": count}


METHOD = Method(
    name="regions",
    title="Regions that meet a target",
    citation="Friedman JH, Fisher NI (1999). Bump hunting in high-dimensional data. Statistics and Computing 9, "
    "123-143. Bryant BP, Lempert RJ (2010). Thinking inside the box. Technological Forecasting and Social "
    "Change 77, 34-49.",
    run=run,
    tables={
        "regions": "other",
        "regions_summary": "other",
        "regions_tradeoff": "other",
        "regions_runs": "other",
    },
    describe=lambda options: (
        "Regions were found by the patient rule induction method (PRIM), which peels the factors to a box in which a "
        "target is mostly met. The box whose membership correlated best with the target was taken, its limits were "
        "refined, and any limit that could be chance, allowing for the search, was dropped. Density is the share of a "
        "region's runs that meet the target, and coverage the share of all such runs that it holds. Both came from "
        "repeating the whole search in five-fold cross-validation, and a region was kept only if it then beat chance, "
        "or, for the first, if it did so on all runs after allowing for every possible box. "
        "A run that never reached an outcome was counted as missing its target."
    ),
    options=Options,
    check=check,
    applies=factorial,
)
