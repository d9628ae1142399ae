"""The table of one regression per feature, which every kind of outcome shares."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, suggest
from reportgen.methods.contract import Row, Tables
from reportgen.methods.regression.adjustment import Adjustment
from reportgen.methods.regression.level_pairs import COVARIANCES, level_pairs
from reportgen.outcomes.kind import MOST_LEVELS, TOO_MANY_LEVELS, Kind
from reportgen.outcomes.tally import Tally
from reportgen.privacy.gate import Gate
from reportgen.privacy.people import Basis, at_levels
from reportgen.privacy.profile import Profile
from reportgen.results.steps import round_step
from reportgen.stats.inference import Effect, q_values
from reportgen.stats.regression import NotEstimable

FRAGILE = "A few extreme values drive this estimate; check them, and trust the risk curve more."
COLLINEAR = "The adjusters already determine this, so it has no effect of its own to estimate."


def check_adjusters(data: Dataset, adjust: Sequence[str], method: str) -> None:
    for name in adjust:
        if name not in data.position:
            raise InputError(f'methods.{method}.adjust: "{name}" is not a feature. {suggest(name, data.position)}')
        if len(data.features[data.position[name]].levels) > MOST_LEVELS:
            raise InputError(
                f'methods.{method}.adjust: "{name}" has more than {MOST_LEVELS} levels. '
                "Group them into fewer, or remove it from adjust."
            )


def associations(name: str, gate: Gate, adjust: Sequence[str], penalise: bool = False) -> Tables:
    """The table of effects called `name`, and that of the pairs of levels."""
    data = gate.data
    adjusters = [data.position[each] for each in dict.fromkeys(adjust)]
    shared = Adjustment(data, adjusters) if adjusters else None
    fits: list[list[Row]] = []
    for j in range(len(data.features)):
        profile = gate.profile(j)
        fits.append(crude := list(crude_rows(profile, penalise)))
        if shared is None:
            continue
        if adjusters == [j] or not any("coef" in row for row in crude):  # alone, or not estimable even so
            fits.append([row | {"adjusted": True} for row in crude])
        else:
            beside = Adjustment(data, [i for i in adjusters if i != j]) if j in adjusters else shared
            fits.append(list(_adjusted(profile, beside, crude, penalise)))
    table = pd.DataFrame([row for fit in fits for row in fit]).drop(columns=COVARIANCES, errors="ignore")
    pairs = pd.DataFrame([pair for fit in fits if len(fit) > 1 for pair in level_pairs(fit)])
    table["p_value"] = table.get("p_value", math.nan)
    for _, part in table.groupby("adjusted"):
        table.loc[part.index, "q_value"] = q_values(part["p_value"].to_numpy())
    return {name: table, f"{name}_pairs": pairs}


def effect_columns(effect: Effect, kind: Kind) -> Row:
    if effect.lacking:
        return dict.fromkeys(("estimate", "ci_low", "ci_high", "coef", "p_value")) | {"note": effect.lacking}
    shown = (effect.coef, effect.low, effect.high)
    # A ratio per unit can pass the largest float where the unit is far larger than the data.
    estimate, low, high = (math.exp(value) if abs(value) < 700 else None for value in shown) if kind.ratios else shown
    return {
        "estimate": estimate,
        "ci_low": low,
        "ci_high": high,
        "coef": effect.coef,
        "se": effect.se,
        "p_value": effect.p_value,
        "fit": "firth" if effect.firth else "ml",
    } | ({"note": "Too large to write per unit; set per to a smaller step."} if None in (estimate, low, high) else {})


def crude_rows(profile: Profile, penalise: bool = False) -> Iterator[Row]:
    feature = profile.feature
    about: Row = {"feature": feature.name, "per": feature.per if feature.numeric else None}
    about |= {"adjusted": False, "fragile": False}
    try:
        if profile.withheld:
            yield about | {"withheld": profile.withheld}
        elif feature.numeric:
            about["basis"] = profile.basis_of_fit()
            yield about | _number_row(profile, penalise)
        else:
            yield from [about | row for row in _level_rows(profile, penalise)]
    except NotEstimable as reason:
        yield about | {"note": str(reason)}


def _number_row(profile: Profile, penalise: bool) -> Row:
    known = profile.known
    effect = known.kind.number_effect(known, penalise)
    row = {"n": known.people()} | step_columns(profile)
    if known.kind.is_fragile(known, effect):
        row |= {"fragile": True, "note": FRAGILE}
    return row | effect_columns(effect.times(profile.feature.per), known.kind)


def step_columns(profile: Profile) -> Row:
    """The units that a number's effect is stored per, and those that pages show it over."""
    q1, _, q3 = profile.quartiles(profile.known)
    step = profile.feature.step or round_step(q3 - q1 if q3 > q1 else _spread_of_the_few(profile))
    return {"per": profile.feature.per, "step": step, "iqr": q3 - q1 if q3 > q1 else 1.0}


def _spread_of_the_few(profile: Profile) -> float:
    """Where most people share one value, as with a dose: a quarter of the range, but a whole unit of a count."""
    low, high = profile.limits or (0, 0)
    return (high - low) / 4 if 0 < high - low < 1 else max((high - low) / 4, 1)


def _compared(profile: Profile) -> list[int]:
    """The groups that get an effect."""
    comparable = profile.comparable if profile.reference in profile.comparable else ()
    return [i for i in comparable if i != profile.reference]


def _level_rows(profile: Profile, penalise: bool) -> Iterator[Row]:
    kind, base, effects = profile.tally.kind, profile.groups[profile.reference], {}
    if compared := _compared(profile):
        parts = [profile.part(profile.groups[i]) for i in profile.comparable]
        estimates = kind.level_effects(parts, profile.comparable.index(profile.reference), penalise)
        effects = dict(zip(compared, estimates, strict=True))
    for i, group in enumerate(profile.groups):
        if group is base:
            continue
        row: Row = {"level": group.level, "reference": base.level, "n": profile.known.people()}
        row |= {"exposed": profile.sums[i].people} | (effect_columns(effects[i], kind) if i in effects else {})
        row |= {COVARIANCES: effects[i].covariances} if i in effects else {}
        counts, recount = (
            {"n": profile.measured, "exposed": group.people},
            partial(_effect_of_level, row.get("fit") == "firth"),
        )
        yield row | {"basis": Basis(counts, (base.people, group.people), recount=recount)}


def _effect_of_level(penalise: bool, base: Tally, level: Tally) -> Row:
    return effect_columns(base.kind.level_effects([base, level], 0, penalise)[0], base.kind)


def _adjusted(profile: Profile, beside: Adjustment, crude: list[Row], penalise: bool) -> Iterator[Row]:
    feature, kind = profile.feature, profile.tally.kind
    keys = ("feature", "level", "per", "step", "reference", "iqr", "fragile")
    rows = [{key: row.get(key) for key in keys} | {"adjusted": True} for row in crude]
    try:
        if len(crude) >= MOST_LEVELS:
            raise NotEstimable(TOO_MANY_LEVELS)
        estimates, people = beside.effects(profile.j, profile, penalise)
    except NotEstimable as reason:
        yield from (row | {"note": str(reason)} for row in rows)
        return
    effects, same_rows = iter(estimates), people == profile.known.people()
    for row, first in zip(rows, crude, strict=True):
        if "coef" not in first:
            yield first | {"adjusted": True}
        elif (effect := next(effects)) is None:
            yield row | {"note": COLLINEAR}
        else:
            row |= {"n": people, "exposed": first.get("exposed") if same_rows else None}
            row |= {"note": first.get("note") if first["fragile"] else None, COVARIANCES: effect.covariances}
            basis = (
                profile.basis_of_fit(beside.people) if feature.numeric else _basis(profile, beside, first, same_rows)
            )
            yield row | effect_columns(effect.times(feature.per if feature.numeric else 1), kind) | {"basis": basis}


def _basis(profile: Profile, beside: Adjustment, crude: Row, same_rows: bool) -> Basis:
    """Of a level's adjusted effect."""
    fitted = profile.measured
    if len(profile.comparable) < len(profile.groups):
        fitted = at_levels(profile.j, sorted(code for i in profile.comparable for code in profile.groups[i].codes))
    counts = crude["basis"].counts if same_rows else {"n": fitted & beside.people}
    levels = tuple(people & beside.people for people in crude["basis"].outcomes_of)
    return Basis(counts, outcomes_of=levels) if beside.levels_alone else Basis(counts, fitted_on=levels)
