"""Opens a skops file without trusting its author: known types only, and trees whose indices stay in bounds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import InputError, quoted
from reportgen.stats.arrays import Array

# What ordinary scikit-learn models hold beyond the types that skops itself trusts. None reaches files or runs text.
_TRUSTED = re.compile(
    r"""
    functools\.partial | collections\.OrderedDict | builtins\.(object|dict|slice) | numpy\.(dtype|number)
    | scipy\.interpolate\._bsplines\.BSpline | scipy\._(lib|external)\.array_api_compat\.numpy\._aliases\.asarray
    | sklearn\.(
        tree\._tree\.Tree | ensemble\._hist_gradient_boosting\.predictor\.TreePredictor
        | neighbors\._(kd_tree\.KD|ball_tree\.Ball)Tree
        | metrics\._dist_metrics\.(Euclidean|Manhattan|Minkowski)Distance64
        | utils\.validation\.check_array | utils\._bunch\.Bunch | compose\._column_transformer\.make_column_selector
        | calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)
        | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
        | model_selection\._split\.[A-Za-z]*(KFold|Split)
        | metrics\._scorer\._(Passthrough|Multimetric)?Scorer
        | metrics\._(ranking|classification|regression)\.[a-z][a-z0-9_]*_(score|loss|error)
        | feature_selection\._univariate_selection\.(f_classif|f_regression|chi2)
        | feature_selection\._mutual_info\.mutual_info_(classif|regression)
    )
    """,
    re.VERBOSE,
)


def load_skops(path: Path, trust_all: bool) -> Any:
    """Raises InputError with the end of a sentence about the file."""
    import skops.io

    content = path.read_bytes()
    unusual = skops.io.get_untrusted_types(data=content)
    if not trust_all and (unknown := [name for name in unusual if not _TRUSTED.fullmatch(name)]):
        raise InputError(
            f"holds {quoted(unknown)}, which cannot be checked for safety. "
            "Pass --trust-pickle if you trust where the file came from."
        )
    estimator = skops.io.loads(content, trusted=unusual)
    for part, owners in _parts(estimator, ()):
        if not _in_bounds(part, owners):
            raise InputError("holds a damaged tree. Save the model again from its source.")
    return estimator


def _parts(part: Any, owners: tuple[Any, ...]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Every object inside `part`, with the objects that hold it, nearest first."""
    if isinstance(part, dict):
        inside = list(part.values())
    elif isinstance(part, np.ndarray):
        inside = list(part.flat) if part.dtype == object else []
    elif isinstance(part, list | tuple | set):
        inside = list(part)
    elif isinstance(part, partial):
        inside = [part.func, part.args, part.keywords]
    elif isinstance(part, type | str | int | float) or any(part is owner for owner in owners):
        return
    else:
        yield part, owners
        inside, owners = list(getattr(part, "__dict__", {}).values()), (part, *owners)
    for inner in inside:
        yield from _parts(inner, owners)


def _in_bounds(part: Any, owners: tuple[Any, ...]) -> bool:
    """scikit-learn follows a tree's indices without checking them."""
    name = type(part).__name__
    if name == "Tree":
        # Forests and gradient boosting check a row's width themselves, and tell their trees not to.
        ensembles = [owner for owner in owners[1:2] if re.search("Forest|Trees|GradientBoosting", type(owner).__name__)]
        width = min((getattr(owner, "n_features_in_", 0) for owner in (*owners[:1], *ensembles)), default=0)
        if not 0 < part.node_count == part.capacity or part.value.size < part.node_count:
            return False
        return _valid_nodes(part.children_left != -1, part.children_left, part.children_right, part.feature, width)
    if name == "TreePredictor":
        return bool(owners) and _valid_predictor(part, owners[0])
    if name in ("KDTree", "BallTree"):
        return bool(owners) and _rebuilt_neighbours(part, owners[0])
    return True


def _valid_nodes(splits: Array, left: Array, right: Array, feature: Array, width: int) -> bool:
    """Children come after their parent, so every walk ends, and no node has two parents."""
    parents, children = np.flatnonzero(splits), np.stack([left[splits], right[splits]]).astype(np.int64)
    in_order = ((children > parents) & (children < len(splits))).all()
    one_parent = np.unique(children).size == children.size == len(splits) - 1
    return bool(in_order and one_parent and ((feature[splits] >= 0) & (feature[splits] < width)).all())


def _valid_predictor(predictor: Any, model: Any) -> bool:
    nodes, bitsets, width = predictor.nodes, predictor.raw_left_cat_bitsets, getattr(model, "n_features_in_", 0)
    splits = nodes["is_leaf"] == 0
    if not _valid_nodes(splits, nodes["left"], nodes["right"], nodes["feature_idx"], width):
        return False
    by_level, categorical = nodes[splits & (nodes["is_categorical"] != 0)], model._bin_mapper.is_categorical_
    if len(categorical) != width or not categorical[by_level["feature_idx"]].all():
        return False
    return not len(by_level) or (bitsets.shape[1:] == (8,) and by_level["bitset_idx"].max() < len(bitsets))


def _rebuilt_neighbours(tree: Any, model: Any) -> bool:
    """A search tree follows from the training rows, so the stored one need never be used."""
    if getattr(model, "_tree", None) is not tree:
        return False
    search: Any = type(tree)
    model._tree = search(model._fit_X, model.leaf_size, model.effective_metric_, **model.effective_metric_params_)
    return True
