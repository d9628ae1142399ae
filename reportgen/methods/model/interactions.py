"""Friedman's H: how much of two features' joint effect is not the sum of their separate effects."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from pydantic import Field
from scipy.special import logit

from reportgen.engine.model import Change
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.curves import Block, grid_of, located, stacked
from reportgen.methods.model.parts.reliance import top_features
from reportgen.methods.model.parts.sample import PATIENT, HeldOut, affordable_rows, held_out_sample, on_one_scale
from reportgen.stats.arrays import Array
from reportgen.stats.metrics import drawn_by_weight
from reportgen.study.section import Section

LEAST_ROWS, MOST_ROWS = 30, 100
"""H takes every row to as many points as there are rows, so its cost grows with their square."""
POOL_ROWS = 4000
SURFACES, SURFACE_POINTS, SURFACE_ROWS = 3, 12, 300
PAIR = {"feature": "str", "other": "str"}
PAIRS = PAIR | {"metric": "str", "estimate": "float", "strength": "float", "n": "float"}
SURFACE = PAIR | {"x": "float", "level": "str", "y": "float", "other_level": "str", "estimate": "float", "n": "float"}


class Options(Section):
    top: int = Field(default=8, ge=2, le=50)
    """Every pair among this many of the model's top features is examined."""


def run(context: Context, options: Options) -> Tables:
    context = on_one_scale(context)
    features, pairs = context.data.features, list(combinations(top_features(context, options.top).tolist(), 2))
    microseconds = max(3 * len(pairs) * max(fold.model.cost for fold in context.fit.folds), 1)
    size = int(np.clip(np.sqrt(PATIENT / microseconds), LEAST_ROWS, MOST_ROWS).round(-1))
    sample, pool = (held_out_sample(context, "interactions", rows) for rows in (size, POOL_ROWS))
    points = [_points(pool, pair, size) for pair in pairs]
    changes = (change for pair, (values, _) in zip(pairs, points, strict=True) for change in _changes(pair, values))
    scale = "log_odds" if _hides_log_odds(context) else context.fit.folds[0].model.scale
    answers = sample.what_if(changes, additive=True)
    if scale != context.fit.folds[0].model.scale:
        answers = (logit(each.clip(1e-12, 1 - 1e-12)) for each in answers)

    h_and_strength = {}
    for pair, (_, weights) in zip(pairs, points, strict=True):
        joint, first, second = (sample.mean(next(answers)) for _ in range(3))
        h_and_strength[pair] = _h(joint, first, second, weights)
    pairs.sort(key=lambda pair: -h_and_strength[pair][1])
    table = [
        {"feature": features[j].name, "other": features[k].name, "metric": scale, "n": sample.people}
        | {"estimate": [h_and_strength[j, k][0]], "strength": h_and_strength[j, k][1]}
        for j, k in pairs
    ]
    surfaces = _surfaces(context, [pair for pair in pairs[:SURFACES] if h_and_strength[pair][1] > 0])
    return {"interactions": stacked(table, PAIRS), "interactions_surface": stacked(surfaces, SURFACE)}


def _hides_log_odds(context: Context) -> bool:
    """Whether only the model's probabilities can be seen. On those, even a logistic model would seem to interact."""
    model, risks = context.fit.folds[0].model, context.fit.predictions
    return model.scale == "probability" and not model.exact_shap and risks.min() > 0 and risks.max() < 1


def _points(pool: HeldOut, pair: tuple[int, int], most: int) -> tuple[Array, Array]:
    """Values that the two features take together, and their weights: all of them if few, or else a sample."""
    values = np.column_stack([pool.column(j) for j in pair])
    first, second = (np.unique(column, return_inverse=True)[1] for column in values.T)
    _, rows, combination = np.unique(first * len(values) + second, return_index=True, return_inverse=True)
    weights = np.ones(len(values)) if pool.weights is None else pool.weights
    if len(rows) <= most:
        return values[rows], np.bincount(combination, weights)
    # Evenly through the sorted rows, so that a rare value gets its share of the points.
    major, minor = (first, second) if first.max() < second.max() else (second, first)
    order = np.lexsort((minor, major))
    return values[order[drawn_by_weight(weights[order], most)]], np.ones(most)


def _changes(pair: tuple[int, int], values: Array) -> list[Change]:
    return [Change(pair, values), Change(pair[:1], values[:, :1]), Change(pair[1:], values[:, 1:])]


def _h(joint: Array, first: Array, second: Array, weights: Array) -> tuple[float, float]:
    """H, and its numerator: the standard deviation of what the separate effects leave of the joint one."""

    def spread(effect: Array) -> float:
        return float(np.sqrt(np.average((effect - np.average(effect, weights=weights)) ** 2, weights=weights)))

    strength = spread(joint - first - second)
    if strength <= 1e-11 * np.abs(joint).max() + 1e-6 * spread(joint):  # rounding, as in models that use float32
        return 0.0, 0.0
    return strength / max(spread(joint), strength), strength


def _surfaces(context: Context, pairs: list[tuple[int, int]]) -> list[Block]:
    """Two-way partial dependence, as probability or outcome."""
    grids = {j: grid_of(context.gate, j, SURFACE_POINTS) for pair in pairs for j in pair}
    cells = {
        (j, k): np.column_stack([np.repeat(grids[j], len(grids[k])), np.tile(grids[k], len(grids[j]))])
        for j, k in pairs
        if len(grids[j]) > 1 and len(grids[k]) > 1
    }
    size = min(affordable_rows(context.fit, sum(map(len, cells.values()))), SURFACE_ROWS)
    sample, blocks = held_out_sample(context, "interactions_surface", size), []
    changes = (Change(pair, values) for pair, values in cells.items())
    for ((j, k), values), predictions in zip(cells.items(), sample.what_if(changes), strict=True):
        other = located(context.data.features[k], values[:, 1])
        blocks.append(
            located(context.data.features[j], values[:, 0])
            | {"other": other["feature"], "y": other.get("x"), "other_level": other.get("level")}
            | {"estimate": sample.mean(predictions), "n": sample.people}
        )
    return blocks


METHOD = Method(
    name="interactions",
    title="Interactions",
    citation=(
        "Friedman JH, Popescu BE (2008). Predictive learning via rule ensembles. Annals of Applied Statistics 2, "
        "916–954."
    ),
    run=run,
    tables={
        "interactions": "other",
        "interactions_surface": "other",
    },
    describe=lambda options: (
        f"Friedman's H was computed for every pair among the {options.top} features that the model relies on most, on "
        "a seeded sample of held-out rows, and on the scale on which the model's parts add up. H runs from 0, where "
        "two effects simply add, to 1. Two weak features can have a large H, so pairs are ordered by strength: the "
        "standard deviation of the part of their joint effect that does not add."
    ),
    scope="model",
    weights=True,
    options=Options,
    uses=("permutation",),
)
