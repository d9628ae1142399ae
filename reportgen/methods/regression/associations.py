"""The table of one regression per feature, which odds ratios and slopes share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, suggest
from reportgen.methods.regression.adjustment import Adjustment
from reportgen.outcomes.kind import MOST_LEVELS, TOO_MANY_LEVELS, Kind
from reportgen.privacy.cells import quartiles, rounded
from reportgen.privacy.gate import Gate, Protection
from reportgen.privacy.profile import TOO_FEW, Group, Profile
from reportgen.results.tidy import Row, tidy
from reportgen.stats.inference import Effect, q_values, wald
from reportgen.stats.regression import NotEstimable

COLUMNS = (
    "feature level adjusted estimate ci_low ci_high n per reference exposed coef se p_value q_value fit iqr fragile"
)
PROTECTION = Protection("feature", ("exposed",), keys=("adjusted", "per", "reference", "fit", "iqr", "fragile"))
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


def associations(gate: Gate, adjust: Sequence[str], penalise: bool = False) -> pd.DataFrame:
    data = gate.data
    adjusters = [data.position[name] for name in dict.fromkeys(adjust)]
    shared = Adjustment(data, adjusters) if adjusters else None
    rows: list[Row] = []
    for j in range(len(data.features)):
        profile = gate.profile(j)
        crude = list(_crude(profile, penalise))
        rows += crude
        if shared is None:
            continue
        if adjusters == [j] or not crude[0].keys() & {"coef", "level"}:  # alone, or not estimable even so
            rows += [row | {"adjusted": True} for row in crude]
        else:
            beside = Adjustment(data, [i for i in adjusters if i != j]) if j in adjusters else shared
            rows += _adjusted(gate, j, beside, crude, penalise)
    table = tidy(rows, COLUMNS)
    for _, part in table.groupby("adjusted"):
        table.loc[part.index, "q_value"] = q_values(part["p_value"].to_numpy())
    return table


def contrasts(profile: Profile, groups: Sequence[Group], reference: int, penalise: bool = False) -> list[Effect]:
    """Each other group against the reference."""
    return profile.tally.kind.level_effects([profile.part(group) for group in groups], reference, penalise)


def effect_columns(effect: Effect, kind: Kind) -> Row:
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


def _crude(profile: Profile, penalise: bool) -> Iterator[Row]:
    feature = profile.feature
    about: Row = {"feature": feature.name, "per": feature.per if feature.numeric else None}
    try:
        if profile.withheld:
            yield about
        elif feature.numeric:
            yield about | _number_row(profile, penalise)
        else:
            yield from [about | row for row in _level_rows(profile, penalise)]
    except NotEstimable as reason:
        yield about | {"note": str(reason)}


def _number_row(profile: Profile, penalise: bool) -> Row:
    known = profile.known
    effect = known.kind.number_effect(known, penalise)
    q1, _, q3 = quartiles(known, profile.min_cell, profile.counted)
    row = {"n": known.people(), "iqr": q3 - q1 if q3 > q1 else 1.0}
    if known.kind.is_fragile(known, effect):
        row |= {"fragile": True, "note": FRAGILE}
    if profile.solvable:
        effect, row = _blurred(effect), row | {"approximate": True, "n": row["n"] if profile.counted else None}
    return row | effect_columns(effect.times(profile.feature.per), known.kind)


def _level_rows(profile: Profile, penalise: bool) -> Iterator[Row]:
    groups, kind = profile.groups, profile.tally.kind
    base, others = groups[profile.reference], [i for i in range(len(groups)) if i != profile.reference]
    people = profile.people
    for i, effect in zip(others, contrasts(profile, groups, profile.reference, penalise), strict=True):
        row = {"level": groups[i].level, "reference": base.level}
        if base.withheld or groups[i].withheld:
            yield row | {"withheld": TOO_FEW}
            continue
        # Slopes and clustered intervals draw on every level, and a host's guests change which fit is used.
        alone = kind.has_events and not profile.tally.by_row and not effect.firth
        inexact = base.approximate or groups[i].approximate or (profile.rounded and not alone)
        n = people if inexact or profile.counted else None
        yield row | effect_columns(effect, kind) | {"n": n, "exposed": profile.sums[i].people, "approximate": inexact}


def _adjusted(gate: Gate, j: int, beside: Adjustment, crude: list[Row], penalise: bool) -> Iterator[Row]:
    profile = gate.profile(j)
    feature = profile.feature
    keys = [{key: row.get(key) for key in ("feature", "level", "per", "reference", "iqr")} for row in crude]
    try:
        if len(crude) >= MOST_LEVELS:
            raise NotEstimable(TOO_MANY_LEVELS)
        effects, people = beside.effects(j, profile, penalise)
    except NotEstimable as reason:
        yield from (row | {"adjusted": True, "note": str(reason)} for row in keys)
        return
    inexact = profile.solvable if feature.numeric else profile.rounded
    counted = beside.may_count(people, profile, gate.everyone.people())
    same_rows = counted and people == profile.known.people()
    for row, first, effect in zip(keys, crude, effects, strict=True):
        row |= {"adjusted": True, "withheld": first.get("withheld")}
        if effect is None or row["withheld"]:
            yield row | {"note": COLLINEAR}
            continue
        row |= {"n": people if counted else None, "exposed": first.get("exposed") if same_rows else None}
        if first.get("fragile"):
            row |= {"fragile": True, "note": FRAGILE}
        effect = (_blurred(effect) if inexact else effect).times(feature.per if feature.numeric else 1)
        yield row | effect_columns(effect, profile.tally.kind) | {"approximate": inexact}


def _blurred(effect: Effect) -> Effect:
    """Rounded to a fifth to a half of its standard error, so that many tables of counts fit it."""
    coef, se, low, high = (rounded(value, effect.se / 5) for value in effect[:4])
    return Effect(coef, se, low, high, wald(coef, se**2).p_value, effect.firth)
