"""A tested label for the shape of each number's risk curve. It rests on the published bins alone."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from reportgen.dataset import Array
from reportgen.methods.contract import Context, Method, NoOptions, Table, Tables, observational
from reportgen.privacy.gate import Protection
from reportgen.privacy.profile import Profile
from reportgen.stats.inference import LEVEL, Z, deviations, normal_p, q_values
from reportgen.stats.tidy import Row, tidy

TURN = 8.0
"""The chi-square that a turn must explain beyond the best monotone curve. A level stretch rarely reaches it."""


def run(context: Context, options: NoOptions) -> Tables:
    rows = ({"feature": profile.feature.name} | _row(profile) for profile in context.gate.profiles())
    table = tidy(rows, "feature shape p_value q_value turn strength")
    table["q_value"] = q_values(table["p_value"].to_numpy())
    flat = table["q_value"] > LEVEL
    return {"shapes": table.assign(shape=table["shape"].mask(flat, "flat"), turn=table["turn"].mask(flat))}


def _row(profile: Profile) -> Row:
    """The test, and the label that holds if it is significant."""
    if not profile.feature.numeric:
        return {"note": "Levels have no order, so they have no shape."}
    shown = [i for i, group in enumerate(profile.groups) if not group.withheld]
    if len(shown) < 2:
        return {"note": "There are too few people for more than one bin."}
    sums = [profile.sums[i] for i in shown]
    scores, weights = deviations(sums, profile.tally.binary), np.array([each.effective for each in sums], dtype=float)

    # Scores of orthogonal polynomials in the bins' ranks: a trend, a bend, and all that the bins differ by.
    ranks = (np.cumsum(weights) - weights / 2) / weights.sum() - 0.5
    basis = np.linalg.qr(np.sqrt(weights)[:, None] * ranks[:, None] ** np.arange(min(3, len(shown))))[0]
    level, trend, *bend = (scores @ basis).tolist()
    total = max(scores @ scores - level**2, 0)
    tests = [(normal_p(trend), 0.5, trend**2, 1)]
    tests += [(normal_p(z), 0.3, z**2, 1) for z in bend]
    tests += [(special.chdtrc(len(shown) - 1, total), 0.2, total, len(shown) - 1)] if bend else []
    share = sum(weight for _, weight, _, _ in tests)
    p = min(1.0, *(p * share / weight for p, weight, _, _ in tests))
    strength = -special.ndtri(p / 2) if p > 1e-300 else math.sqrt(max(size - df for _, _, size, df in tests))

    shape, turn = _label(scores / np.sqrt(weights), weights, total, abs(trend) > Z)
    x = profile.groups[shown[turn]].x if turn else None
    return {"shape": shape, "p_value": p, "strength": abs(strength), "turn": x}


def _label(values: Array, weights: Array, total: float, trends: bool) -> tuple[str, int | None]:
    """The simplest of the order-restricted fits that the bins do not contradict, and the bin where it turns."""
    rising, falling = _rising_misfits(values, weights), _rising_misfits(-values, weights)
    misfit, shape = min((rising[-1], "increasing"), (falling[-1], "decreasing"))
    turn, count = None, len(values)
    for name, sign, before in (("u_shaped", 1, falling), ("inverted_u", -1, rising)):
        after = _rising_misfits(-sign * values[::-1], weights[::-1])[::-1]
        split = int(np.argmin(before + after))
        left = before[split] + after[split]
        bottom = min((i for i in (split - 1, split) if 0 <= i < count), key=lambda i: sign * values[i])
        needed = max(TURN, 0.01 * total) if trends else TURN / 4
        if 0 < bottom < count - 1 and min(rising[-1], falling[-1]) - left > needed and left < misfit:
            misfit, shape, turn = left, name, bottom
    if misfit > max(special.chdtri(count - 1, 0.005), 0.15 * total):
        return "irregular", None
    return shape, turn


def _rising_misfits(values: Array, weights: Array) -> Array:
    """The weighted squared error of the best rising fit to the first 0, 1, 2... values (pooled adjacent violators)."""
    blocks: list[tuple[float, float]] = []
    errors = [0.0]
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        error = errors[-1]
        while blocks and blocks[-1][0] > mean:
            other, size = blocks.pop()
            error += weight * size / (weight + size) * (mean - other) ** 2
            mean, weight = (mean * weight + other * size) / (weight + size), weight + size
        blocks.append((mean, weight))
        errors.append(error)
    return np.array(errors)


METHOD = Method(
    name="shapes",
    title="Shapes",
    citation="Robertson T, Wright FT, Dykstra RL (1988). Order Restricted Statistical Inference. Wiley.",
    run=run,
    tables={"shapes": Table(Protection("feature", keys=("shape",)))},
    describe=lambda options: (
        "Each number's bins were tested for a trend, a bend and any other difference, with one p-value for the three "
        "(weighted Bonferroni) and the false discovery rate across features held at 5%. A significant curve was called "
        "increasing or decreasing unless a curve with one turn fitted clearly better, and irregular if neither fitted."
    ),
    applies=observational,
)
