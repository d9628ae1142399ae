"""Reads the trees out of scikit-learn, XGBoost and LightGBM models."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.dataset import Array
from reportgen.engine.flat import Tree
from reportgen.engine.model import Scale

MOST_CODES = 100_000


@dataclass(frozen=True)
class Ensemble:
    """Predicts `sum(trees) + offset` on `scale`."""

    trees: list[Tree]
    scale: Scale
    offset: float = 0.0
    metric: str = "gain"
    """What its trees' gains are called."""
    tolerance: float = 1e-9
    """The relative error of the library's own sums."""


def library_of(estimator: Any) -> str:
    """The package that an estimator's class comes from. A subclass of the user's may predict in any way."""
    return type(estimator).__module__.partition(".")[0]


def read_ensemble(estimator: Any, event: Array | None) -> Ensemble | None:
    """None where it is not a sum of trees."""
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
    trees = [replace(tree, value=sign * tree.value) for tree in boosted.trees]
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
    booster = estimator.get_booster()
    # Before 3.1, XGBoost keeps no levels, and goes by the codes that it is given.
    if not typed or not hasattr(booster, "get_categories"):
        return [inputs.iloc[:, j].cat.categories for j in typed]
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return [stored[j][1].to_pylist() for j in typed]


def _up_to_in_float32(threshold: Array) -> Array:
    """The largest float64 that is at most `threshold` once it is rounded to float32."""
    finite = np.abs(threshold) < np.finfo(np.float32).max
    below = np.where(finite, threshold, 0).astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(
        finite, np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf)), threshold
    )


def _sklearn_tree(estimator: Any, value: Array, weight: float) -> Tree:
    tree = estimator.tree_
    if getattr(estimator, "is_categorical_", None) is not None and np.any(estimator.is_categorical_):
        raise NotImplementedError("splits by level")
    left, right, cover = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    impurity = tree.impurity * cover
    gain = np.where(left < 0, 0, impurity - impurity[left] - impurity[right])
    if weight:
        gain *= weight / (gain.sum() or 1)
    threshold = _up_to_in_float32(tree.threshold)
    return Tree(left, right, tree.feature, threshold, tree.missing_go_to_left == 0, value, cover, gain)


def _average(estimator: Any, event: Array | None) -> Ensemble:
    members = getattr(estimator, "estimators_", [estimator])
    weights = getattr(estimator, "tree_weights", np.full(len(members), 1 / len(members)))
    trees = []
    for member, weight in zip(members, weights, strict=True):
        shares = member.tree_.value[:, 0]
        value = shares[:, 0] if event is None else shares[:, event].sum(axis=1) / shares.sum(axis=1)
        trees.append(_sklearn_tree(member, value * weight, weight))
    gini = event is not None and getattr(members[0], "criterion", "") == "gini"
    return Ensemble(trees, "outcome" if event is None else "probability", metric="gini" if gini else "impurity")


def _adaboost(estimator: Any) -> Ensemble | None:
    if not all(hasattr(member, "tree_") for member in estimator.estimators_):
        return None
    weights = estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    trees = [
        _sklearn_tree(member, 2 * weight * (2.0 * member.tree_.value[:, 0].argmax(axis=1) - 1), weight)
        for member, weight in zip(estimator.estimators_, weights, strict=False)
    ]
    return Ensemble(trees, "log_odds", metric="gini")


def _gradient_boosting(estimator: Any) -> Ensemble | None:
    if estimator.init not in (None, "zero"):
        return None
    factor = 2 if estimator.loss == "exponential" else 1
    start = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), dtype=np.float32)).item()
    rate = factor * estimator.learning_rate
    trees = [_sklearn_tree(member, rate * member.tree_.value[:, 0, 0], 0) for member in estimator.estimators_[:, 0]]
    return Ensemble(trees, "outcome", factor * start)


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
    trees = []
    for (predictor,) in estimator._predictors:
        nodes, splits = predictor.nodes, predictor.nodes["is_leaf"] == 0
        left, right = (np.where(splits, nodes[side].astype(np.intp), -1) for side in ("left", "right"))
        inputs, missing_right = order[nodes["feature_idx"]], nodes["missing_go_to_left"] == 0
        level_splits = {}
        for k in np.flatnonzero(splits & (nodes["is_categorical"] == 1)).tolist():
            levels, bits = categories[inputs[k]], predictor.raw_left_cat_bitsets[nodes["bitset_idx"][k]]
            rank = np.arange(len(levels))
            codes = levels.astype(np.intp) if _are_codes(levels) else rank
            sides = np.full(codes.max() + 1, missing_right[k])
            sides[codes] = (bits[rank // 32] >> rank % 32) & 1 == 0
            level_splits[k] = sides, bool(missing_right[k])
        threshold, gain = nodes["num_threshold"], nodes["gain"] * splits
        trees.append(
            Tree(left, right, inputs, threshold, missing_right, nodes["value"], nodes["count"], gain, level_splits)
        )
    return Ensemble(trees, "outcome", estimator._baseline_prediction.item())


def _xgboost(estimator: Any, classifier: bool) -> Ensemble | None:
    booster = estimator.get_booster()
    if (best := booster.attr("best_iteration")) is not None:
        booster = booster[: int(best) + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    if learner["gradient_booster"]["name"] != "gbtree" or not np.isnan(estimator.missing):
        return None
    trees = []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        condition = np.array(tree["split_conditions"], dtype=np.float32)
        level_splits = {}
        for k, start, size in zip(
            *(tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes")), strict=True
        ):
            level_splits[k] = np.bincount(tree["categories"][start : start + size]) > 0, False
        # It sends values strictly below the condition left.
        threshold = _up_to_in_float32(np.nextafter(condition, np.float32(-np.inf)).astype(float))
        missing_right, inputs = np.array(tree["default_left"]) == 0, np.array(tree["split_indices"])
        cover, gain = np.array(tree["sum_hessian"]), np.array(tree["loss_changes"]) * (left >= 0)
        trees.append(Tree(left, right, inputs, threshold, missing_right, condition, cover, gain, level_splits))
    start = float(learner["learner_model_param"]["base_score"].strip("[]"))
    return Ensemble(trees, "outcome", float(logit(start)) if classifier else start, tolerance=2e-5)


def _lightgbm(estimator: Any) -> Ensemble:
    return Ensemble(
        [_lightgbm_tree(tree["tree_structure"]) for tree in estimator.booster_.dump_model()["tree_info"]], "outcome"
    )


def _lightgbm_tree(root: dict[str, Any]) -> Tree:
    waiting, rows, level_splits = [root], [], {}
    for k, node in enumerate(waiting):
        if "leaf_value" in node:
            rows.append((-1, -1, 0, 0.0, False, node["leaf_value"], node.get("leaf_count", 1), 0.0))
            continue
        threshold, missing_right = node["threshold"], not node["default_left"]
        if node["decision_type"] == "==":
            level_splits[k] = np.bincount([int(code) for code in str(threshold).split("||")]) == 0, True
            threshold, missing_right = 0.0, True
        elif node["missing_type"] == "Zero":
            raise NotImplementedError("zero as missing")
        elif node["missing_type"] == "None":
            missing_right = threshold < 0
        left, cover = len(waiting), node["internal_count"]
        rows.append((left, left + 1, node["split_feature"], threshold, missing_right, 0.0, cover, node["split_gain"]))
        waiting += [node["left_child"], node["right_child"]]
    return Tree(*map(np.array, zip(*rows, strict=True)), level_splits=level_splits)  # type: ignore[misc]
