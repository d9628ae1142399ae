"""Which features get a model's curves, refits and pairs: those that it relies on most."""

from __future__ import annotations

import numpy as np

from reportgen.engine.model import Change
from reportgen.methods.contract import Context
from reportgen.methods.model.parts.sample import affordable_rows, held_out_sample
from reportgen.stats.arrays import Array

FEW_FEATURES = 200
"""Up to this many features, even those that the model never uses get their flat curves."""


def top_features(context: Context, most: int) -> Array:
    """Up to `most` used features, best first: by permutation importance, or without it by what a shuffle moves."""
    used, table = _describable(context), context.tables.get("permutation")
    if table is not None and table["estimate"].notna().any():
        ranking = table[table["metric"] == table["metric"].iloc[0]].set_index("feature")["estimate"]
        importance = ranking.reindex([context.data.features[j].name for j in used]).to_numpy()
    else:
        importance = _moved_by_a_shuffle(context, used)
    return used[np.argsort(-importance, kind="stable")[:most]]


def relied_on(context: Context, most: int) -> Array:
    """As `top_features`, in the data's order, which needs no ranking where all fit."""
    used = _describable(context)
    return used if len(used) <= most else np.sort(top_features(context, most))


def ranking_for_curves(context: Context) -> tuple[str, ...]:
    """The method that chooses which features get curves. Where all do, the curves need not wait for it."""
    return ("permutation",) if len(context.data.features) > context.most_features else ()


def curve_features(context: Context) -> list[int]:
    count = len(context.data.features)
    if count <= min(FEW_FEATURES, context.most_features):
        return list(range(count))
    return relied_on(context, context.most_features).tolist()


def _describable(context: Context) -> Array:
    """A place among the features that a model relies on would tell the outcomes of those who have a rare one."""
    return np.array([j for j in np.flatnonzero(context.fit.used).tolist() if not context.gate.rare(j)], dtype=np.intp)


def _moved_by_a_shuffle(context: Context, features: Array) -> Array:
    sample = held_out_sample(context, "reliance", affordable_rows(context.fit, len(features)))
    order = context.rng("reliance").permutation(len(sample.index))
    changes = (Change((int(j),), sample.column(j)[order, None, None]) for j in features)
    return np.array([np.mean((answers[:, 0] - sample.predictions) ** 2) for answers in sample.what_if(changes)])
