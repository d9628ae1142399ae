"""A tested label for each number's risk curve, and one test of all a category's levels. Both rest on published bins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables, observational
from reportgen.outcomes.kind import Kind
from reportgen.outcomes.tally import Sums
from reportgen.privacy.gate import Gate
from reportgen.privacy.people import Basis, People
from reportgen.privacy.profile import Group, Profile
from reportgen.privacy.release import withheld_among
from reportgen.stats.arrays import Array
from reportgen.stats.inference import LEVEL, Z, normal_p, q_values

MANY_LEVELS = 4
TURN_LEVEL = 0.01
"""A turn must beat the best monotone curve at this level, which is strict because the data choose where it lies."""


class _Test(NamedTuple):
    p: float
    weight: float
    """Its share of the significance level."""
    excess: float
    """Its chi-square less the degrees of freedom."""


def run(context: Context, options: NoOptions) -> Tables:
    untold = _withheld_levels(context.gate)
    rows = ({"feature": profile.feature.name} | _row(profile, untold) for profile in context.gate.profiles())
    table = pd.DataFrame(rows, columns=["feature", "shape", "p_value", "turn", "strength", "note", "withheld", "basis"])
    table["q_value"] = q_values(table["p_value"].to_numpy(float))
    flat = table["q_value"] > LEVEL
    return {"shapes": table.assign(shape=table["shape"].mask(flat, "flat"), turn=table["turn"].mask(flat))}


def _row(profile: Profile, untold: set[People]) -> Row:
    """The test, and the label that holds if it is significant."""
    if profile.withheld:
        return {"withheld": profile.withheld}
    shown = [i for i, sums in enumerate(profile.sums) if sums.weight]
    if profile.feature.numeric:
        if len(shown) < 2:
            return {"note": "There are too few people for more than one bin."}
        return _curve(profile, shown) | {"basis": _basis(profile.groups)}
    told = [i for i in shown if profile.groups[i].people not in untold]
    if len(shown) < MANY_LEVELS or len(told) < 3:
        return {"note": "Levels have no shape, and these are too few to need a test of them all."}
    test = _levels(profile.tally.kind, [profile.sums[i] for i in told])
    return test | {"basis": _basis([profile.groups[i] for i in told])}


def _basis(groups: Sequence[Group]) -> Basis:
    return Basis(outcomes_of=tuple(group.people for group in groups))


def _withheld_levels(gate: Gate) -> set[People]:
    """The levels whose mean or risk may not be told. A test that rested on one would be withheld with it."""
    many = [j for j, feature in enumerate(gate.data.features) if len(feature.levels) >= MANY_LEVELS]
    bases = [_basis([level]) for j in many for level in gate.profile(j).groups]
    return {basis.outcomes_of[0] for basis in withheld_among(bases, gate)}


def _levels(kind: Kind, sums: list[Sums]) -> Row:
    """Each level's effect compares it with one reference, and so can miss that the others differ among themselves."""
    # A level of few people or few clusters strays further than a normal score does, and many such would add up.
    scores = kind.deviations(sums) / np.sqrt([1 + 1 / each.effective + 1 / each.df for each in sums])
    root_sizes = np.sqrt([each.effective for each in sums])
    total, df = max(scores @ scores - (scores @ root_sizes) ** 2 / (root_sizes @ root_sizes), 0), len(sums) - 1
    p = special.chdtrc(df, total)
    return {"shape": "levels_differ", "p_value": p, "strength": _strength(p, total - df)}


def _strength(p: float, excess: float) -> float:
    """The z-score of a p-value; or where that is too small for a float, the root of its chi-square's excess."""
    return abs(special.ndtri(p / 2)) if p > 1e-300 else math.sqrt(excess)


def _curve(profile: Profile, shown: list[int]) -> Row:
    kind, sums = profile.tally.kind, [profile.sums[i] for i in shown]
    scores, weights = kind.deviations(sums), np.array([each.effective for each in sums], dtype=float)

    # Scores of orthogonal polynomials in the bins' ranks: a trend, a bend, and all that the bins differ by.
    ranks = (np.cumsum(weights) - weights / 2) / weights.sum() - 0.5
    basis = np.linalg.qr(np.sqrt(weights)[:, None] * ranks[:, None] ** np.arange(min(3, len(shown))))[0]
    level, trend, *bend = (scores @ basis).tolist()
    total = max(scores @ scores - level**2, 0)
    tests = [_Test(normal_p(trend), 0.5, trend**2 - 1)]
    if bend:
        df = len(shown) - 1
        tests += [_Test(normal_p(bend[0]), 0.3, bend[0] ** 2 - 1), _Test(special.chdtrc(df, total), 0.2, total - df)]
    all_weight = sum(test.weight for test in tests)
    p = min(1.0, *(test.p * all_weight / test.weight for test in tests))
    strength = _strength(p, max(test.excess for test in tests))

    shape, turn = _label(*kind.stabilised(sums), abs(trend) > Z)
    return {"shape": shape, "p_value": p, "strength": strength, "turn": turn and profile.groups[shown[turn]].x}


def _label(values: Array, weights: Array, trends: bool) -> tuple[str, int | None]:
    """The simplest of the order-restricted fits that the bins do not contradict, and the bin where it turns."""
    count, total = len(values), weights @ (values - weights @ values / weights.sum()) ** 2
    chance = special.chdtri(count - 1, 0.005)
    rising, falling = _rising_fits(values, weights), _rising_fits(-values, weights)
    (monotone, steps), shape = min((tuple(rising[-1]), "increasing"), (tuple(falling[-1]), "decreasing"))
    misfit, turn = monotone, None
    for name, sign, before in (("u_shaped", 1, falling), ("inverted_u", -1, rising)):
        both = before + _rising_fits(-sign * values[::-1], weights[::-1])[::-1]
        split = int(both[:, 0].argmin())
        left, more_steps = both[split, 0], max(both[split, 1] - steps, 1)
        bottom = min((i for i in (split - 1, split) if 0 <= i < count), key=lambda i: sign * values[i])
        # Without a trend, a monotone label needs as much evidence as a turn does.
        needed = max(special.chdtri(more_steps, TURN_LEVEL), 0.005 * total) if trends else 2
        # A trend with several dips, such as seasons, does not turn at the last of them.
        alone = left <= max(chance, monotone / 3)
        if 0 < bottom < count - 1 and monotone - left > needed and alone and left < misfit:
            misfit, shape, turn = left, name, bottom
    return ("irregular", None) if misfit > max(chance, 0.15 * total) else (shape, turn)


def _rising_fits(values: Array, weights: Array) -> Array:
    """The squared error and the steps of the best rising fit to the first 0, 1, 2... values (pooled violators)."""
    blocks: list[tuple[float, float]] = []
    fits, error = [(0.0, 0)], 0.0
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        while blocks and blocks[-1][0] > mean:
            other, size = blocks.pop()
            error += weight * size / (weight + size) * (mean - other) ** 2
            mean, weight = (mean * weight + other * size) / (weight + size), weight + size
        blocks.append((mean, weight))
        fits.append((error, len(blocks)))
    return np.array(fits)


METHOD = Method(
    name="shapes",
    title="Shapes",
    citation="Robertson T, Wright FT, Dykstra RL (1988). Order Restricted Statistical Inference. Wiley.",
    run=run,
    tables={"shapes": "other"},
    describe=lambda options: (
        "Each number's bins were tested for a trend, a bend and any other difference, with one p-value for the three "
        "(weighted Bonferroni) and the false discovery rate across features held at 5%. A significant curve was called "
        "increasing or decreasing unless a curve with one turn fitted clearly better, and irregular if neither fitted. "
        "A category of four or more levels had one chi-square test of all its levels."
    ),
    applies=observational,
    weights=True,
)
