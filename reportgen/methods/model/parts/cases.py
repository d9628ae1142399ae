"""The profiles that SHAP and LIME explain one by one: the author's, or typical ones at three levels of risk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reportgen.data.dataset import Dataset, Feature
from reportgen.engine.base import dense_columns
from reportgen.engine.model import Model
from reportgen.methods.contract import Context
from reportgen.stats.arrays import Array, Matrix
from reportgen.study.settings import Case

MISSING = "missing"
MOST_MODELS = 5
LEAST_GROUP, MOST_GROUP = 10, 400
MOST_CANDIDATES, KEPT_CANDIDATES, MOST_STEPS = 400, 40, 12
NAMES = {
    True: ("Typical low-risk profile", "Typical middle-risk profile", "Typical high-risk profile"),
    False: ("Typical low profile", "Typical middle profile", "Typical high profile"),
}


@dataclass(frozen=True)
class Invented:
    name: str
    values: Array
    """One for each feature, coded like `Dataset.values`."""
    typed: tuple[int, ...] = ()


def cases_of(context: Context) -> list[Invented]:
    """Empty where the people are too few to average."""
    data, fit, rng = context.data, context.fit, context.rng("cases")
    order = rng.permutation(len(fit.tested))
    if data.person is not None:  # one row each, so that counting rows counts people
        order = order[np.sort(np.unique(data.person[fit.tested[order]], return_index=True)[1])]
    least = max(context.gate.people_for(crowds=2), LEAST_GROUP)
    if len(order) < least:
        return []
    if context.cases or len(order) < 3 * least or not fit.used.any():
        typical = _typical(context, _group(context, order[: max(MOST_GROUP * 2, least)]))
        return [_typed(data, case, typical) for case in context.cases] or [Invented("Typical profile", typical)]

    size, ranked = max(len(order) // 10, least), order[np.argsort(fit.predictions[order], kind="stable")]
    bands = [ranked[start : start + size] for start in (0, (len(order) - size) // 2, len(order) - size)]
    cases = []
    for name, band in zip(NAMES[data.outcome.kind.scoring.gives_risks and not context.factorial], bands, strict=True):
        group = _group(context, rng.permutation(band)[: max(MOST_GROUP, least)])
        low, high = np.quantile(fit.predictions[band], [0.25, 0.75])
        cases.append(Invented(name, _moved_into(context, group, _typical(context, group), low, high)))
    return cases


def case_models(context: Context) -> list[Model]:
    """An invented profile belongs to no fold, so their models answer together."""
    return [fold.model for fold in context.fit.folds[:MOST_MODELS]]


def as_rows(data: Dataset, values: Array) -> Matrix:
    return values if isinstance(data.values, np.ndarray) else sparse.csr_array(values)


def shown(feature: Feature, value: float) -> tuple[float, str | None]:
    """A case's value as x and level."""
    if np.isnan(value):
        return np.nan, MISSING
    return (value, None) if feature.numeric else (np.nan, feature.levels[int(value)])


def _typed(data: Dataset, case: Case, typical: Array) -> Invented:
    """Its names and values were checked when the data was read."""
    values, typed = typical.copy(), tuple(data.position[name] for name in case.values)
    for j, value in zip(typed, case.values.values(), strict=True):
        values[j] = data.features[j].levels.index(value) if isinstance(value, str) else value
    return Invented(case.name, values, typed)


def _group(context: Context, tested: Array) -> dict[int, Array]:
    """For each used feature, these people's values in rising order, with the unmeasured last."""
    used = np.flatnonzero(context.fit.used)
    values = np.sort(dense_columns(context.data.rows(context.fit.tested[tested]), used).T, axis=1)
    return dict(zip(used.tolist(), values, strict=True))


def _typical(context: Context, group: dict[int, Array]) -> Array:
    """A feature that most of the group lacks is missing. Unused features, which cannot matter, are 0."""
    profile = np.zeros(len(context.data.features))
    for j, values in group.items():
        measured = values[: values.searchsorted(np.nan)]
        profile[j] = context.gate.typical(j, measured) if 2 * len(measured) >= len(values) else np.nan
    return profile


def _moved_into(context: Context, group: dict[int, Array], profile: Array, low: float, high: float) -> Array:
    """Swap in values that are common in the group, until the prediction is from `low` to `high`.

    Medians alone can miss that: those at high risk may lie at both ends of a feature, or each have another diagnosis.
    """

    def gaps(profiles: Array) -> Array:
        rows = as_rows(context.data, profiles)
        predictions = np.mean([model.predict(rows) for model in case_models(context)], axis=0)
        return np.abs(predictions - predictions.clip(low, high))

    if (gap := gaps(profile[None])[0]) == 0 or not (swaps := _alternatives(context, group, profile)):
        return profile
    share, column, value = np.array(swaps).T
    for _ in range(MOST_STEPS):
        tried = np.tile(profile, (len(column), 1))
        tried[np.arange(len(column)), column.astype(int)] = value
        after = gaps(tried)
        best = np.argsort((after - gap) * share, kind="stable")[:KEPT_CANDIDATES]
        if after[best[0]] >= gap:
            break
        profile, gap = tried[best[0]], after[best[0]]
        if gap == 0:
            break
        share, column, value = share[best], column[best], value[best]
    return profile


def _alternatives(context: Context, group: dict[int, Array], profile: Array) -> list[tuple[float, int, float]]:
    """(people, feature, value): centres of those on either side of each typical value, the commonest first."""
    sides = []
    for j, values in group.items():
        measured, own = values[: values.searchsorted(np.nan)], profile[j]
        parts = [measured[measured != own]]
        if context.data.features[j].numeric and not np.isnan(own):
            below, above = measured[measured < own], measured[measured > own]
            parts = [below, above, below[: len(below) // 2], above[len(above) // 2 :]]
        sides += [(j, part) for part in parts]
    sides.sort(key=lambda side: -len(side[1]))
    swaps = [(float(len(part)), j, context.gate.typical(j, part)) for j, part in sides[:MOST_CANDIDATES]]
    return [each for each in swaps if not np.isnan(each[2])]
