"""LIME: a weighted linear fit to the model's predictions around each case."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from reportgen.engine.model import Change
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.cases import Invented, as_rows, case_models, cases_of, shown
from reportgen.methods.model.parts.curves import Block, stacked
from reportgen.methods.model.parts.reliance import relied_on
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array
from reportgen.study.section import Section

MOST_VARIED = 40
COLUMNS = {"case": "str", "feature": "str", "level": "str"} | dict.fromkeys(["per", "estimate", "r2"], "float")


class Options(Section):
    top: int = Field(default=10, ge=1, le=MOST_VARIED)
    """How many features each case's fit keeps."""
    samples: int = Field(default=2000, ge=200, le=100_000)
    """How many neighbours are drawn around each case."""


def run(context: Context, options: Options) -> Tables:
    features = relied_on(context, MOST_VARIED).tolist()
    blocks = [block for case in cases_of(context) if (block := _explained(context, case, features, options))]
    return {"lime": stacked(blocks, COLUMNS)}


def _explained(context: Context, case: Invented, features: list[int], options: Options) -> Block | None:
    varied = {}
    for j in sorted({*features, *(j for j in case.typed if context.fit.used[j])}):
        rng = context.rng("lime", case.name, context.data.features[j].name)
        if neighbours := _neighbours(context.gate.profile(j), case.values[j], options.samples, rng):
            varied[j] = neighbours
    if not varied:
        return None
    values, design, steps = (np.array(part).T for part in zip(*varied.values(), strict=True))
    row, change = as_rows(context.data, case.values[None]), Change(tuple(varied), values)
    predictions = np.mean([next(model.what_if(row, [change]))[0] for model in case_models(context)], axis=0)
    if np.ptp(predictions) <= 1e-12 * np.abs(predictions).max():
        return None

    width = 0.75 * np.sqrt(len(varied))
    weights = np.sqrt(np.exp(-(design**2).sum(axis=1) / width**2))
    kept = np.argsort(-np.abs(_fit(design, predictions, weights)[0]), kind="stable")[: options.top]
    slopes, r2 = _fit(design[:, kept], predictions, weights)
    order = np.argsort(-np.abs(slopes), kind="stable")
    named = [(context.data.features[j], case.values[j]) for j in np.array(list(varied))[kept[order]]]
    return {
        "case": case.name,
        "feature": [feature.name for feature, _ in named],
        "level": [shown(feature, value)[1] for feature, value in named],
        "per": steps[kept[order]],
        "estimate": slopes[order],
        "r2": r2,
    }


def _neighbours(
    profile: Profile, own: float, count: int, rng: np.random.Generator
) -> tuple[Array, Array, float] | None:
    """One feature's values around a case, the same as the fit reads them (0 at the case), and the size of a step.

    A number moves by normal steps of one standard deviation. A level, or being unmeasured, is kept half of the time
    and otherwise replaced as often as the other values occur.
    """
    known = profile.known
    if profile.feature.numeric:
        if profile.limits is None:
            return None
        x, rows = known.x.clip(*profile.limits), known.weight
        if not np.isnan(own):
            step = float(f"{np.sqrt(np.cov(x, aweights=rows, ddof=0)):.2g}")
            low, high = min(profile.limits[0], own), max(profile.limits[1], own)
            values = (own + step * rng.normal(size=count)).clip(low, high)
            return values, (values - own) / step, step
    else:
        others = np.isin(known.x, profile.common) & (known.x != own)
        x, rows = known.x[others], known.weight[others]
        if not len(x):
            return None
    replaced = rng.random(count) < 0.5
    return np.where(replaced, rng.choice(x, count, p=rows / rows.sum()), own), -replaced.astype(float), np.nan


def _fit(design: Array, predictions: Array, weights: Array) -> tuple[Array, float]:
    """Weighted least squares with an intercept: the slopes, and R²."""
    root = np.sqrt(weights)
    x = (design - np.average(design, axis=0, weights=weights)) * root[:, None]
    y = (predictions - np.average(predictions, weights=weights)) * root
    slopes = np.linalg.lstsq(x, y)[0]
    return slopes, float(1 - ((y - x @ slopes) ** 2).sum() / (y**2).sum())


METHOD = Method(
    name="lime",
    title="LIME",
    citation=(
        "Ribeiro MT, Singh S, Guestrin C (2016). “Why should I trust you?” Explaining the predictions of any "
        "classifier. Proceedings of KDD 2016, 1135–1144."
    ),
    run=run,
    tables={"lime": "other"},
    describe=lambda options: (
        f"Around each case, {options.samples:,} neighbours were drawn by varying up to {MOST_VARIED} features that the "
        f"model relies on most. A linear model of {options.top} features at most was fitted to their predictions, with "
        "weights that fall with distance (kernel width 0.75 times the square root of the number of features varied). "
        "A weight is the change in predicted probability, or outcome, for one standard deviation more of a number, or "
        "for having the case's level instead of another. R² says how much of the model's local behaviour it captures."
    ),
    scope="model",
    weights=True,
    options=Options,
    uses=("permutation",),
    reads_cases=True,
)
