"""What the model's curves share: their grids, their lines of similar people, and their tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.dataset import Feature
from reportgen.engine.model import Change
from reportgen.methods.contract import Context
from reportgen.methods.model.parts.sample import HeldOut, SampleOptions, affordable_rows, held_out_sample
from reportgen.privacy.gate import Gate
from reportgen.stats.arrays import Array

Block = dict[str, Any]
"""Some rows of a table, by column: an array, or one value for them all."""

CURVE = {"feature": "str", "x": "float", "level": "str", "estimate": "float", "n": "float"}
LINES = {"feature": "str", "line": "int"} | CURVE
MOST_LEVELS = 50
SHAPES = 3
"""The crowds into which people with curves of a similar height are parted by the curves' shape."""


class CurveOptions(SampleOptions):
    points: int = Field(default=20, ge=2, le=200)
    """The most values of a number at which the curve is computed."""


def stacked(blocks: list[Block], dtypes: dict[str, str]) -> pd.DataFrame:
    """One table, with the same columns and types whatever it holds. What a block lacks is null."""
    sizes = [max(len(part) for part in block.values() if isinstance(part, np.ndarray | list)) for block in blocks]

    def column(name: str, dtype: str) -> Any:
        values, start = np.empty(sum(sizes), object if dtype == "str" else dtype), 0
        for block, size in zip(blocks, sizes, strict=True):
            values[start : start + size] = block.get(name)
            start += size
        return pd.array(values, dtype="str") if dtype == "str" else values

    return pd.DataFrame({name: column(name, dtype) for name, dtype in dtypes.items()})


def located(feature: Feature, values: Array) -> Block:
    """Where measured values lie, as `x` or `level`."""
    if feature.numeric:
        return {"feature": feature.name, "x": values}
    return {"feature": feature.name, "level": np.array(feature.levels, dtype=object)[values.astype(int)]}


def grid_of(gate: Gate, j: int, points: int) -> Array:
    """The publishable grid. Of very many levels, the commonest."""
    profile = gate.profile(j)
    grid = profile.grid(points)
    if profile.feature.numeric or len(grid) <= MOST_LEVELS:
        return grid
    rows = np.bincount(profile.known.x.astype(int), profile.known.rows)[grid.astype(int)]
    return np.sort(grid[np.argsort(-rows, kind="stable")[:MOST_LEVELS]])


def grids_of(gate: Gate, features: list[int], points: int) -> dict[int, Array]:
    return {j: grid for j in features if len(grid := grid_of(gate, j, points)) > 1}


def individual_curves(
    context: Context, name: str, features: list[int], options: CurveOptions, balanced: bool = False
) -> tuple[HeldOut, Iterator[tuple[int, Array, Array]]]:
    """A sample, and for each feature its grid and the (rows, grid) predictions."""
    grids = grids_of(context.gate, features, options.points)
    answers = sum(len(grid) for j, grid in grids.items() if context.fit.used[j])
    sample = held_out_sample(context, name, options.rows or affordable_rows(context.fit, answers), balanced)
    curves = sample.what_if(Change((j,), grid[:, None]) for j, grid in grids.items())
    return sample, zip(grids, grids.values(), curves, strict=True)


def crowd_means(gate: Gate, curves: Array, rows: Array, most: int) -> tuple[Array, Array]:
    """The mean curves of at most `most` crowds, and their people.

    Crowds are alike in height and then in shape. By height alone, opposite slopes would cancel out.
    """
    height = curves.mean(axis=1)
    band, sizes = gate.crowds(height, rows, max(most // SHAPES, 1))
    if not len(sizes):
        return curves[:0], sizes
    likeness = np.empty(len(rows))
    likeness[np.lexsort((height, _main_shape(curves, height)))] = np.arange(len(rows))
    means, people = [], []
    for b in range(len(sizes)):
        members = np.flatnonzero(band == b)
        crowd, counts = gate.crowds(likeness[members], rows[members], SHAPES)
        belongs = (crowd == np.arange(len(counts))[:, None]).astype(float)
        means.append(belongs @ curves[members] / belongs.sum(axis=1, keepdims=True))
        people.append(counts)
    return np.concatenate(means), np.concatenate(people)


def _main_shape(curves: Array, height: Array) -> Array:
    """Each row's score on the first principal component of the centred curves, without rounding noise."""
    shapes = curves - height[:, None]
    shapes -= shapes.mean(axis=0)
    direction = np.linalg.eigh(shapes.T @ shapes)[1][:, -1]
    direction = direction * np.copysign(1, direction @ np.sqrt(np.arange(len(direction))))
    return np.round(shapes @ direction / (np.abs(height).max() or 1.0), 9)


def lines(feature: Feature, grid: Array, means: Array, people: Array) -> Block:
    line = np.repeat(np.arange(len(means)), len(grid))
    return located(feature, np.tile(grid, len(means))) | {
        "line": line + 1,
        "estimate": means.ravel(),
        "n": people[line],
    }
