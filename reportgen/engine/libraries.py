"""Reads the trees out of scikit-learn, XGBoost and LightGBM models."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.engine.flat import Trees
from reportgen.engine.model import Scale
from reportgen.stats.arrays import Array

MOST_CODES = 100_000


@dataclass(frozen=True)
class Ensemble:
    """Predicts `sum(trees) + offset` on `scale`."""

    trees: Trees
    scale: Scale
    offset: float = 0.0
    metric: str = "gain"
    """What its trees' gains are called."""
    tolerance: float = 1e-9
    """The relative error of the library's own sums."""


def library_of(estimator: Any) -> str:
    """The package that an estimator's class comes from. A subclass of the user's may predict in any way."""
    return str(getattr(estimator, "library", type(estimator).__module__.partition(".")[0]))


def read_ensemble(estimator: Any, event: Array | None) -> Ensemble | None:
    """None where it is not a sum of trees that we can read."""
    try:
        return _read_ensemble(estimator, event)
    except (AttributeError, KeyError, IndexError, TypeError, ValueError, NotImplementedError):
        return None  # a kind of split, or a library's private layout, that we do not know


def _read_ensemble(estimator: Any, event: Array | None) -> Ensemble | None:
    library, name = library_of(estimator), type(estimator).__name__
    if library == "sklearn" and name.startswith(("DecisionTree", "ExtraTree", "RandomForest")):
        return _average(estimator, event)
    if event is not None and len(event) != 2:
        return None
    if library in ("xgboost", "lightgbm"):
        boosted = _xgboost(estimator, event is not None) if library == "xgboost" else _lightgbm(estimator)
    elif library == "sklearn" and name.startswith("HistGradientBoosting"):
        boosted = _histogram_boosting(estimator)
    elif library == "sklearn" and name.startswith("GradientBoosting"):
        boosted = _gradient_boosting(estimator)
    elif library == "sklearn" and name == "AdaBoostClassifier":
        boosted = _adaboost(estimator)
    else:
        boosted = _average(estimator, event) if hasattr(estimator, "tree_weights") else None
    if boosted is None or event is None:
        return boosted
    sign = 1 if event[1] else -1
    trees = replace(boosted.trees, value=sign * boosted.trees.value)
    return replace(boosted, trees=trees, scale="log_odds", offset=sign * boosted.offset)


def numeric_inputs(estimator: Any, inputs: Any) -> Array:
    """An estimator's inputs as the numbers that the trees from `read_ensemble` split on."""
    if getattr(estimator, "_preprocessor", None) is not None:
        known = _histogram_categories(estimator)
        categories = {j: levels for j, levels in known.items() if not _are_codes(levels)}
    elif isinstance(inputs, pd.DataFrame) and library_of(estimator) in ("xgboost", "lightgbm"):
        typed = [j for j, dtype in enumerate(inputs.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
        categories = dict(zip(typed, _boosters_categories(estimator, inputs, typed), strict=True))
    else:
        categories = {}
    if categories:
        inputs = pd.DataFrame(inputs).copy()
        for j, levels in categories.items():
            codes = pd.Index(levels, dtype=object).get_indexer(inputs.iloc[:, j].astype(object))
            inputs.isetitem(j, np.where(codes < 0, np.nan, codes))
    if isinstance(inputs, pd.DataFrame):
        return inputs.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(inputs.toarray() if hasattr(inputs, "toarray") else inputs, dtype=float)


def _boosters_categories(estimator: Any, inputs: pd.DataFrame, typed: list[int]) -> list[Any]:
    if library_of(estimator) == "lightgbm":
        return estimator.booster_.pandas_categorical or []
    stored = xgboost_categories(estimator.get_booster()) if typed else {}
    return [stored.get(j, inputs.iloc[:, j].cat.categories) for j in typed]


def xgboost_categories(booster: Any) -> dict[int, list[Any]]:
    """Each category column's levels. Before 3.1, XGBoost keeps none, and goes by the codes that it is given."""
    if "c" not in (booster.feature_types or ()) or not hasattr(booster, "get_categories"):
        return {}
    stored = booster.get_categories(export_to_arrow=True).to_arrow() or []
    return {j: levels.to_pylist() for j, (_, levels) in enumerate(stored) if levels is not None}


def _up_to_in_float32(threshold: Array) -> Array:
    """The largest float64 that is at most `threshold` once it is rounded to float32."""
    finite = np.abs(threshold) < np.finfo(np.float32).max
    below = np.where(finite, threshold, 0).astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(
        finite, np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf)), threshold
    )


def _sklearn_trees(members: Sequence[Any], weights: Array, answer: Callable[[Array], Array], equal_say: bool) -> Trees:
    """`answer` turns class shares or means into values. With `equal_say`, a tree's gains add up to its weight."""
    if any(np.any(getattr(member, "is_categorical_", None)) for member in members):
        raise NotImplementedError("splits by level")

    def joined(name: str) -> Array:
        return np.concatenate([getattr(member.tree_, name) for member in members])

    sizes = np.array([member.tree_.node_count for member in members])
    starts, weights = np.cumsum(sizes) - sizes, weights[: len(members)]
    left, right, cover = joined("children_left"), joined("children_right"), joined("weighted_n_node_samples")
    impurity, root = joined("impurity") * cover, np.repeat(starts, sizes)
    gain = np.where(left < 0, 0, impurity - impurity[root + left] - impurity[root + right])
    if equal_say:
        gain *= np.repeat(weights / np.maximum(np.add.reduceat(gain, starts), 1e-300), sizes)
    value, threshold = answer(joined("value")[:, 0]) * np.repeat(weights, sizes), joined("threshold")
    threshold[left >= 0] = _up_to_in_float32(threshold[left >= 0])
    return Trees(
        sizes, left, right, joined("feature"), threshold, joined("missing_go_to_left") == 0, value, cover, gain
    )


def _average(estimator: Any, event: Array | None) -> Ensemble:
    members = getattr(estimator, "estimators_", [estimator])
    weights = getattr(estimator, "tree_weights", np.full(len(members), 1 / len(members)))
    trees = _sklearn_trees(members, weights, lambda value: value[:, 0] if event is None else value @ event, True)
    gini = event is not None and getattr(members[0], "criterion", "") == "gini"
    return Ensemble(trees, "outcome" if event is None else "probability", metric="gini" if gini else "impurity")


def _adaboost(estimator: Any) -> Ensemble | None:
    if not all(hasattr(member, "tree_") for member in estimator.estimators_):
        return None
    weights = estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    trees = _sklearn_trees(estimator.estimators_, weights, lambda shares: 4.0 * shares.argmax(axis=1) - 2, True)
    return Ensemble(trees, "log_odds", metric="gini")


def _gradient_boosting(estimator: Any) -> Ensemble | None:
    if estimator.init not in (None, "zero"):
        return None
    factor, members = 2 if estimator.loss == "exponential" else 1, estimator.estimators_[:, 0]
    start = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), dtype=np.float32)).item()
    rates = np.full(len(members), factor * estimator.learning_rate)
    return Ensemble(_sklearn_trees(members, rates, lambda value: value[:, 0], False), "outcome", factor * start)


def _histogram_categories(estimator: Any) -> dict[int, Array]:
    known = estimator._preprocessor.named_transformers_["encoder"].categories_
    columns = np.flatnonzero(estimator.is_categorical_).tolist()
    return {j: levels[~pd.isna(levels)] for j, levels in zip(columns, known, strict=True)}


def _are_codes(levels: Array) -> bool:
    return levels.dtype.kind in "fiu" and bool(np.all((levels >= 0) & (levels < MOST_CODES) & (levels % 1 == 0)))


def _histogram_boosting(estimator: Any) -> Ensemble:
    order, categories = np.arange(estimator.n_features_in_), {}
    if estimator._preprocessor is not None:
        categories = _histogram_categories(estimator)
        # Its own encoder moves the categories to the front.
        order = np.argsort(~estimator.is_categorical_, kind="stable")
    predictors = [predictor for (predictor,) in estimator._predictors]
    sizes = np.array([len(predictor.nodes) for predictor in predictors])
    nodes = np.frombuffer(b"".join(predictor.nodes.tobytes() for predictor in predictors), predictors[0].nodes.dtype)
    splits, owner = nodes["is_leaf"] == 0, np.repeat(np.arange(len(sizes)), sizes)
    left, right = (np.where(splits, nodes[side].astype(np.intp), -1) for side in ("left", "right"))
    inputs, missing_right = order[nodes["feature_idx"] * splits], nodes["missing_go_to_left"] == 0
    level_splits = {}
    for k in np.flatnonzero(splits & (nodes["is_categorical"] == 1)).tolist():
        levels, bits = categories[inputs[k]], predictors[owner[k]].raw_left_cat_bitsets[nodes["bitset_idx"][k]]
        rank = np.arange(len(levels))
        codes = levels.astype(np.intp) if _are_codes(levels) else rank
        sides = np.full(codes.max() + 1, missing_right[k])
        sides[codes] = (bits[rank // 32] >> rank % 32) & 1 == 0
        level_splits[k] = sides, bool(missing_right[k])
    threshold, value, cover, gain = nodes["num_threshold"], nodes["value"], nodes["count"], nodes["gain"] * splits
    trees = Trees(sizes, left, right, inputs, threshold, missing_right, value, cover, gain, level_splits)
    return Ensemble(trees, "outcome", estimator._baseline_prediction.item())


def _xgboost(estimator: Any, classifier: bool) -> Ensemble | None:
    booster = estimator.get_booster()
    if (best := booster.attr("best_iteration")) is not None:
        booster = booster[: int(best) + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    if learner["gradient_booster"]["name"] != "gbtree" or not np.isnan(estimator.missing):
        return None
    stored = learner["gradient_booster"]["model"]["trees"]

    def joined(name: str) -> Array:
        return np.concatenate([tree[name] for tree in stored])

    sizes, level_splits = np.array([len(tree["left_children"]) for tree in stored]), {}
    for tree, root in zip(stored, (np.cumsum(sizes) - sizes).tolist(), strict=True):
        for k, first, size in zip(*(tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True):
            level_splits[root + k] = np.bincount(tree["categories"][first : first + size]) > 0, False
    # Values strictly below the condition go left. At a leaf it holds the value.
    condition, left = joined("split_conditions").astype(np.float32), joined("left_children")
    threshold = _up_to_in_float32(np.nextafter(condition, np.float32(-np.inf)).astype(float))
    splits = left, joined("right_children"), joined("split_indices"), threshold, joined("default_left") == 0
    trees = Trees(sizes, *splits, condition, joined("sum_hessian"), joined("loss_changes") * (left >= 0), level_splits)
    start = float(learner["learner_model_param"]["base_score"].strip("[]"))
    start = float(np.log(start)) if learner["objective"]["name"] == "count:poisson" else start
    return Ensemble(trees, "outcome", float(logit(start)) if classifier else start, tolerance=2e-5)


def _lightgbm(estimator: Any) -> Ensemble:
    rows: list[tuple[Any, ...]] = []
    sizes, level_splits = [], {}
    for tree in estimator.booster_.dump_model()["tree_info"]:
        nodes = [tree["tree_structure"]]
        for node in nodes:
            if "leaf_value" in node:
                rows.append((-1, -1, 0, 0.0, False, node["leaf_value"], node.get("leaf_count", 1), 0.0))
                continue
            threshold, missing_right = node["threshold"], not node["default_left"]
            if node["decision_type"] == "==":
                level_splits[len(rows)] = np.bincount([int(code) for code in str(threshold).split("||")]) == 0, True
                threshold, missing_right = 0.0, True
            elif node["missing_type"] == "Zero":
                raise NotImplementedError("zero as missing")
            elif node["missing_type"] == "None":
                missing_right = threshold < 0
            split = len(nodes), len(nodes) + 1, node["split_feature"], threshold, missing_right
            rows.append((*split, 0.0, node["internal_count"], node["split_gain"]))
            nodes += [node["left_child"], node["right_child"]]
        sizes.append(len(nodes))
    fields: list[Any] = [*map(np.array, zip(*rows, strict=True)), level_splits]
    return Ensemble(Trees(np.array(sizes), *fields), "outcome")
