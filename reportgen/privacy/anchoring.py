"""How rule 7 coarsens a row.

Plain rounding would not do. Beside an exact 122, a rounded 125 says that the count rose, and among hundreds of counts
some always cross a boundary. So wherever it is a fair rounding of the new figure too, the figure given is the earlier
one, rounded, and says nothing new. Each figure is a multiple of its grain, and less than one grain from the truth.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from reportgen.privacy.rounding import INTERVAL
from reportgen.results.gated import Results
from reportgen.results.schema import Schema
from reportgen.results.tables import MODELS, schema_of
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Z

NOTE = "Rounded: an earlier release may differ from this one by very few people."
DESCRIPTIONS = ("status", "note", "label", "fit", "fragile", "iqr")
"""Keys that can change while the row stays about the same thing."""
EXPLANATIONS = {name for name in MODELS if not name.startswith(("performance", "coefficients"))}
"""These describe a fitted model, and cannot be solved for a person. Only their counts are rounded."""
Columns = Callable[[str], Array]


class Scale(NamedTuple):
    grain: Array
    """More than k ordinary people could move the figure."""
    reach: Array
    """As far as one extreme person could: a standard error. The grain grows to hide a change up to this."""
    log: Array | bool = False


def counterparts(table: pd.DataFrame, old: pd.DataFrame | None, schema: Schema) -> pd.DataFrame:
    """For each row, the row of `old` that is about the same thing, or nulls."""
    old = table[:0] if old is None else old
    keys = [
        name
        for name in schema.names("key")
        if name not in DESCRIPTIONS
        and not (name == "step" and "per" in table)
        and not (name == "x" and "x_low" in table)  # a bin is known by its edges
    ]
    left, right = (each.assign(repeat_=each.groupby(keys, dropna=False).cumcount()) for each in (table[keys], old))
    return left.merge(right, how="left", on=[*keys, "repeat_"]).set_axis(table.index)


def coarsened(new: Results, old: Results, name: str, rows: Array, checking: bool) -> pd.DataFrame:
    """The table with these rows coarsened. With `checking`, `old` is what was published of the same results."""
    table, schema, k = new.tables[name].copy(), schema_of(name, new.about.kind), new.about.min_cell
    assert schema
    part, before = table[rows], counterparts(table, old.tables.get(name), schema)[rows]
    if name == "outcomes":
        part, before = part.assign(sd=_outcome_spread(part, new)), before.assign(sd=_outcome_spread(part, old))
    now, then = _columns(part), _columns(before)
    for column in schema.names("count"):
        table.loc[rows, column] = _anchored(now(column), then(column), np.full(len(part), float(k)), np.zeros(1))

    statistics = [] if name in EXPLANATIONS else schema.names("statistic")
    for column in (each for each in statistics if schema.columns[each].dtype == "float64" and each != "iqr"):
        people = _fewest_people(column, part, schema, new)
        with np.errstate(all="ignore"):
            if column.startswith(("p_", "q_")):
                table.loc[rows, column] = _p_values(now(column), then(column), k / np.sqrt(people))
                continue
            scale = _scale(column, now, people, k)
            reach = np.full(1, np.inf) if checking else np.fmax(scale.reach, _scale(column, then, people, k).reach)
            exact, earlier = (np.where(scale.log, np.log(of(column)), of(column)) for of in (now, then))
            values = _anchored(exact, earlier, _round_grain(scale.grain), reach)
            table.loc[rows, column] = np.where(scale.log, np.exp(values), values)

    after = _columns(table[rows])
    if "estimate" in statistics:  # so that a row agrees with itself
        with np.errstate(all="ignore"):
            for derive in (lambda of: of("events") / of("n"), lambda of: np.exp(of("coef")), lambda of: of("coef")):
                derived = np.isclose(now("estimate"), derive(now), rtol=1e-9, atol=0)
                table.loc[part.index[derived], "estimate"] = derive(after)[derived]
    table.loc[rows, "status"] = "rounded"
    table.loc[rows, "note"] = part["note"].fillna(NOTE)
    return table


def _columns(table: pd.DataFrame) -> Columns:
    return lambda name: table[name].to_numpy(float, na_value=np.nan) if name in table else np.full(len(table), np.nan)


def _anchored(values: Array, earlier: Array, grain: Array, reach: Array) -> Array:
    """The earlier value rounded, at the first doubling of the grain that covers the new one. Else the new, rounded."""
    result = np.where(np.isfinite(grain), _snapped(values, grain), values)
    pending = np.isfinite(values - earlier + grain)
    while pending.any():
        candidate = _snapped(earlier, grain)
        covers = pending & (abs(candidate - values) < grain)
        result[covers] = candidate[covers]
        pending &= ~covers & (abs(values - earlier) <= reach)
        grain = 2 * grain
    return result


def _snapped(values: Array, grain: Array) -> Array:
    return np.round(values / grain) * grain + 0.0


def _round_grain(grain: Array) -> Array:
    """Up to the next 1, 2 or 5 times a power of ten. NaN where there is no grain, as for a figure of zero."""
    power = 10 ** np.floor(np.log10(grain))
    return power * np.select([grain <= power, grain <= 2 * power, grain <= 5 * power], [1, 2, 5], 10) / (grain > 0)


def _scale(column: str, of: Columns, people: Array, k: int) -> Scale:
    """By the row's SD, else its standard error or interval, else as a share of its people."""
    value, low, high, spread = of(column), of("ci_low"), of("ci_high"), of("sd")
    log, error = np.zeros(len(value), dtype=bool), np.full(len(value), np.nan)
    if column == "se":  # as a share of itself, so that it is never zero
        return Scale(np.minimum(k / np.sqrt(people), 0.5), np.ones(len(value)), value > 0)
    if column == "coef":
        error = of("se")
    elif column in INTERVAL:
        centre = of("estimate")
        lopsided = (low > 0) & (abs(np.sqrt(low * high) - centre) < abs((low + high) / 2 - centre))
        log = np.where(np.isfinite(of("coef")), centre != of("coef"), lopsided)
        error = np.where(of("se") > 0, of("se"), np.where(log, np.log(high / low), high - low) / (2 * Z))
    elif column.startswith("log_ratio"):
        error = (of("log_ratio_high") - of("log_ratio_low")) / (2 * Z)
    error = np.where(spread > 0, 2 * spread / np.sqrt(people), error)
    known, size = error > 0, np.where((value >= 0) & (value <= 1), 1, abs(value))
    grain = np.where(known, error * k / np.sqrt(people), size * k / people)
    return Scale(grain, spread if column == "sd" else np.where(known, error, size / 4), log & known)


def _p_values(values: Array, earlier: Array, grain: Array) -> Array:
    """Rounded as normal scores, which a few people move as they do any estimate. No verdict changes."""
    exact, before = (-special.ndtri(np.maximum(each, 1e-300) / 2) for each in (values, earlier))
    grain = _round_grain(grain)
    scores = _anchored(exact, before, grain, np.ones(1))
    outward = np.where(exact > Z, np.ceil(exact / grain), np.floor(exact / grain)) * grain
    return 2 * special.ndtr(-np.where((scores > Z) == (exact > Z), scores, outward))


def _fewest_people(column: str, part: pd.DataFrame, schema: Schema, results: Results) -> Array:
    """The smallest group behind each row's figure: one of the row's own, or else everyone."""
    of, totals = _columns(part), _columns(results.tables["outcomes"])
    everyone = {"sensitivity": totals("events"), "specificity": totals("n") - totals("events")}.get(column, totals("n"))
    own = [of(name) for name in schema.names("count") if name not in ("events", "missing")]
    if "sd" in schema.columns:  # in a summary, a row with no SD is a level's share of a larger group
        own = [np.where(np.isnan(of("sd")) & (of("estimate") > 0), each / of("estimate"), each) for each in own]
    groups = np.array([*own, of("n") - of("exposed"), np.full(len(part), np.fmin.reduce(everyone))])
    return np.fmin.reduce(np.where(groups > 0, groups, np.nan))


def _outcome_spread(outcomes: pd.DataFrame, results: Results) -> Array:
    """An outcome's row has no SD, but the intervals of its means within bins imply one."""
    if (bins := results.tables.get("risk_curves")) is None:
        return np.full(len(outcomes), np.nan)
    spreads = (bins["ci_high"] - bins["ci_low"]) / (2 * Z) * np.sqrt(bins["n"].astype(float))
    return outcomes["outcome"].map(spreads.groupby(bins["outcome"]).max()).to_numpy(float)
