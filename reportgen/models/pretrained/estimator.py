"""What a fitted estimator remembers of its training table: its columns, and the levels that it encodes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.estimators import steps_of
from reportgen.engine.libraries import library_of, xgboost_categories
from reportgen.errors import InputError, quoted, suggest
from reportgen.stats.arrays import Array

_INVENTED_NAMES = "Column_{}", "{}"
"""What LightGBM and CatBoost call the columns of an array."""


class BoosterRegressor:
    """XGBoost's or LightGBM's own `Booster`, with scikit-learn's interface."""

    missing = np.nan

    def __init__(self, booster: Any) -> None:
        self.booster_, self.library = booster, library_of(booster)
        is_lightgbm = self.library == "lightgbm"
        self.feature_names_in_ = booster.feature_name() if is_lightgbm else booster.feature_names
        self.n_features_in_ = booster.num_feature() if is_lightgbm else booster.num_features()

    def get_booster(self) -> Any:
        return self.booster_

    def predict(self, inputs: Any) -> Array:
        return (self.booster_.predict if self.library == "lightgbm" else self.booster_.inplace_predict)(inputs)


class BoosterClassifier(BoosterRegressor):
    classes_ = np.array([0, 1])

    def predict_proba(self, inputs: Any) -> Array:
        risks = self.predict(inputs)
        return np.column_stack([1 - risks, risks])


def usable(estimator: Any, name: str) -> Any:
    """The estimator with scikit-learn's interface. Refuses one that cannot predict."""
    if type(estimator).__name__ == "Booster" and library_of(estimator) in ("xgboost", "lightgbm"):
        if (objective := _objective(estimator)).startswith(("multi", "rank", "lambdarank", "survival", "binary:hinge")):
            raise InputError(
                f'{name} has the objective "{objective}", which gives neither one risk nor one value for a row. '
                "Give a model of a yes/no outcome or a number, or put its predictions in a column and name it as score."
            )
        gives_risks = objective.startswith(("binary", "cross_entropy", "reg:logistic"))
        return BoosterClassifier(estimator) if gives_risks else BoosterRegressor(estimator)
    if not hasattr(estimator, "predict"):
        raise InputError(f"{name} is a {type(estimator).__name__}, which cannot predict. Give a fitted estimator.")
    if is_unfitted(estimator):
        raise InputError(f"{name} has not been fitted. Call its fit method first.")
    if np.size(getattr(estimator, "classes_", ())) > 1 and not hasattr(estimator, "predict_proba"):
        raise InputError(f"{name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")
    return estimator


def is_unfitted(estimator: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    follows_sklearn = hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "fit")
    if not follows_sklearn or isinstance(estimator, type) or library_of(estimator) == "catboost":
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return True
    return False


def _objective(booster: Any) -> str:
    if library_of(booster) == "lightgbm":
        return str(booster.dump_model(num_iteration=1).get("objective"))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    return objective.replace("binary:logitraw", "log-odds")


def column_names(estimator: Any) -> list[str] | None:
    """The columns that it was fitted on, in order, or None if they had no names."""
    names = _stored_names(estimator)
    if names is None or any(names == [form.format(j) for j in range(len(names))] for form in _INVENTED_NAMES):
        return None
    return names


def column_count(estimator: Any) -> int | None:
    return getattr(estimator, "n_features_in_", None) or len(_stored_names(estimator) or ()) or None


def _stored_names(estimator: Any) -> list[str] | None:
    for holder in (estimator, steps_of(estimator)[0]):
        for attribute in ("feature_names_in_", "feature_names_"):
            if (names := getattr(holder, attribute, None)) is not None:
                return [str(name) for name in names]
    return None


def positions_of(columns: Sequence[str], features: Sequence[str], name: str) -> Array:
    """Where each of the model's columns is among the features."""
    exact = {feature: j for j, feature in enumerate(features)}
    # LightGBM puts underscores for spaces, and our reader trims names.
    position = {feature.replace(" ", "_"): j for feature, j in exact.items()} | exact
    if lacking := [column for column in columns if column not in position and column.strip() not in position]:
        raise InputError(
            f"{name} needs {quoted(lacking)}, which the features do not include. {suggest(lacking[0], exact)} "
            "Add the columns to the data and its features, or refit the model without them."
        )
    return np.array([position.get(column, position.get(column.strip())) for column in columns])


@dataclass(frozen=True)
class KnownLevels:
    values: tuple[Any, ...]
    takes_missing: bool
    """A missing value is filled in, or has a place of its own."""
    as_category: bool = False
    """The column must have pandas' category type."""


def known_levels(estimator: Any, columns: Sequence[Sequence[Any]]) -> dict[int, KnownLevels]:
    """For each column that the model treats as levels, those that it was fitted on, where it stores them.

    `columns` has the spellings of each column's own levels. LightGBM stores levels without their columns.
    """
    final, *earlier = steps_of(estimator)[::-1]
    if not earlier and library_of(final) == "xgboost":
        stored = xgboost_categories(final.get_booster())
        return {k: KnownLevels(tuple(levels), True, True) for k, levels in stored.items()}
    if not earlier and library_of(final) == "lightgbm":
        return _lightgbm_levels(final.booster_, columns)
    return dict(_encoders(estimator, list(range(len(columns))), filled=False))


def _encoders(step: Any, columns: list[int], filled: bool) -> Iterator[tuple[int, KnownLevels]]:
    """Follows `columns` into a step, for as long as their values stay as they are."""
    if hasattr(step, "categories_"):
        for column, levels in zip(columns, step.categories_, strict=False):
            yield column, KnownLevels(tuple(levels.tolist()), filled or bool(pd.isna(levels).any()))
    elif hasattr(step, "steps"):
        for part in steps_of(step):
            yield from _encoders(part, columns, filled)
            if type(part).__name__ != "SimpleImputer" or pd.isna(part.statistics_).any():
                break
            filled = True
    elif hasattr(step, "transformers_"):
        for _, part, chosen in step.transformers_:
            yield from _encoders(part, _selected(step, chosen, columns), filled)
    elif getattr(step, "_preprocessor", None) is not None:  # histogram boosting's own encoder
        yield from _encoders(step._preprocessor, columns, filled=True)
    else:
        for member in _members(step):
            yield from _encoders(member, columns, filled)


def _selected(transformer: Any, chosen: Any, columns: list[int]) -> list[int]:
    """A ColumnTransformer takes names, positions, masks or slices."""
    table = pd.Series(columns, getattr(transformer, "feature_names_in_", np.arange(len(columns))))
    key = chosen if isinstance(chosen, slice) else np.atleast_1d(chosen).tolist()
    parts = (key.start, key.stop) if isinstance(key, slice) else key
    return (table.loc if any(isinstance(part, str) for part in parts) else table.iloc)[key].tolist()


def _members(step: Any) -> list[Any]:
    """The fitted estimators inside a search, ensemble or other wrapper, which get the wrapper's own columns."""
    if hasattr(step, "transformer_list"):
        return [part for _, part in step.transformer_list]
    if hasattr(step, "named_estimators_"):
        return list(step.estimators_)
    if hasattr(step, "calibrated_classifiers_"):
        return [step.calibrated_classifiers_[0].estimator]
    return [getattr(step, name) for name in ("best_estimator_", "regressor_") if hasattr(step, name)]


def _lightgbm_levels(booster: Any, columns: Sequence[Sequence[Any]]) -> dict[int, KnownLevels]:
    """Its lists of levels are in the order of the table's category columns."""
    lists = booster.pandas_categorical or []
    if not lists:
        return {}
    dump = booster.dump_model(num_iteration=1)
    by_level = [bool(dump["feature_infos"].get(name, {}).get("values")) for name in dump["feature_names"]]
    typed = [k for k, listed in enumerate(by_level) if listed]
    if len(typed) != len(lists):  # an ordered category is split as a number, and so is not marked
        stored = {level for levels in lists for level in levels}
        texts = [k for k, own in enumerate(columns) if any(isinstance(level, str) and level in stored for level in own)]
        numbers = [k for k, own in enumerate(columns) if own and any(set(own) <= set(levels) for levels in lists)]
        options = sorted({*typed, *texts}), sorted({*typed, *texts, *numbers})
        typed = next((option for option in options if len(option) == len(lists)), [])
    return {k: KnownLevels(tuple(levels), True, True) for k, levels in zip(typed, lists, strict=False)}
