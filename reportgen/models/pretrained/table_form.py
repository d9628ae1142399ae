"""Works out the form of the table that a model was fitted on, or stops and says what to declare.

What the study declares counts first, and then what the model stores. Where two forms remain and predict differently,
the wrong one shows by predicting the outcome clearly worse.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Feature
from reportgen.engine.estimators import Prediction, steps_of
from reportgen.engine.libraries import library_of, read_ensemble
from reportgen.engine.model import Change, Model
from reportgen.errors import InputError, quoted
from reportgen.models.pretrained.adapter import Decoder, checked_answers, final_inputs
from reportgen.models.pretrained.estimator import column_count, column_names, known_levels, positions_of
from reportgen.models.pretrained.levels import respelt, spellings, unknown_levels
from reportgen.stats.arrays import Array, Matrix, column_of
from reportgen.study.models import ModelSpec

CLEARLY = 3.0
"""Standard errors by which one form must predict better than another."""
MOST_UNNAMED, MOST_EXCHANGED = 150, 5


def feature_positions(estimator: Any, spec: ModelSpec, features: Sequence[Feature], name: str) -> Array:
    """The feature behind each of the estimator's columns. Without names, the table's order, to be confirmed."""
    names, count = [feature.name for feature in features], column_count(estimator)
    if spec.features and count not in (None, len(spec.features)):
        raise InputError(f"{name} was fitted on {count:,} columns, but its `features` lists {len(spec.features):,}.")
    if columns := column_names(estimator) or spec.features:
        return positions_of(columns, names, name)
    if count not in (None, len(names)):
        raise InputError(
            f"{name} was fitted on {count:,} unnamed columns, but the data has {len(names):,} features. "
            + _declare("features = [...]", "in the order of its columns")
        )
    return np.arange(len(names))


def _declare(setting: str, how: str) -> str:
    return f"Set {setting} under its [[models]], {how}."


@dataclass
class Trial:
    """Some rows, on which the possible forms are tried."""

    estimator: Any
    event: Array | None
    spec: ModelSpec
    name: str
    features: Sequence[Feature]
    """Those that the model reads, as are the columns of `rows`."""
    rows: Array
    y: Array
    notes: list[str] = field(default_factory=list)
    """What was worked out rather than known, for the page."""
    guessed_sparse: bool = False

    def decoder(self, order: Array, long_form: bool) -> Decoder:
        names = column_names(self.estimator)
        plain, spelt_by_model = self._with_known_levels(Decoder(order, None if names is None else tuple(names)))
        forms = {}
        for spelling in self._open("labels", "codes"):
            own = {k: [*spellings(self.features[j])[spelling], np.nan] for k, j in enumerate(order.tolist())}
            levels = {k: values for k, values in own.items() if len(values) > 1} | spelt_by_model
            for storage in self._open("dense", "sparse") if names is None else ["dense"]:
                forms[spelling, storage] = replace(plain, levels=levels, sparse=storage == "sparse")
        if names is None and not any(self._answers(form) is not None for form in forms.values()):
            # A step of the user's own may pick columns by name, and keep no record of them.
            named = tuple(self.features[j].name for j in order)
            framed = {key: replace(form, names=named) for key, form in forms.items()}
            forms = framed if any(self._answers(form) is not None for form in framed.values()) else forms
        return self._with_precision(self._best(forms, long_form))

    def confirm_order(self, decoder: Decoder, model: Model, whole_rows: Matrix) -> None:
        """Unnamed columns are in the table's order if the model predicts well so, and no exchange of two is better."""
        own, count = model.predict(whole_rows), len(self.features)
        ask = model.at(whole_rows)

        def exchanged(j: int, k: int) -> Array | None:
            if j not in decoder.levels and k not in decoder.levels:
                return ask(Change((j, k), self.rows[:, None, [k, j]]))[:, 0]
            order, levels = decoder.order.copy(), {{j: k, k: j}.get(i, i): each for i, each in decoder.levels.items()}
            order[[j, k]] = k, j
            return self._answers(replace(decoder, order=order, levels=levels))

        predicts = self._lead(own, np.zeros(len(own))) >= CLEARLY and np.mean((own - self.y) ** 2) < self.y.var()
        # In a wrong order a wrong form can seem the better one, so one guess does not rest on another.
        confirmed = predicts and not self.guessed_sparse and count <= MOST_UNNAMED and self._splits_in_range(decoder)
        if confirmed:
            pairs = {(min(j, k), max(j, k)) for j in self._important(own, ask) for k in range(count) if j != k}
            rivals = (exchanged(*pair) for pair in pairs)
            confirmed = not any(self._lead(rival, own) > 0.5 for rival in rivals if rival is not None)
        if not confirmed:
            raise InputError(
                f"{self.name} was fitted on columns without names, and its predictions do not confirm that they are "
                f"in the table's order ({quoted(feature.name for feature in self.features)}). "
                + _declare("features = [...]", "in the order of its columns")
            )
        self.notes.append("Its columns have no names. They are taken in the table's order, as no exchange does better.")

    def _splits_in_range(self, decoder: Decoder) -> bool:
        """Whether most of the trees' splits on each input lie within its range. True for other models."""
        if decoder.sparse or (ensemble := read_ensemble(steps_of(self.estimator)[-1], self.event)) is None:
            return True
        trees, values = ensemble.trees, final_inputs(self.estimator, decoder, self.rows)
        splits = (trees.left >= 0) & (np.abs(trees.threshold) < 1e30)
        inputs, thresholds = trees.input[splits], trees.threshold[splits]
        outside = (thresholds < np.fmin.reduce(values)[inputs]) | (thresholds > np.fmax.reduce(values)[inputs])
        return bool((np.bincount(inputs, outside) <= np.bincount(inputs) / 2).all())

    def _important(self, own: Array, ask: Callable[[Change], Array]) -> set[int]:
        """The columns that the model relies on most, and those that go most with the outcome."""
        shuffle = np.random.default_rng(0).permutation(len(own))
        shuffled = (Change((j,), column[shuffle, None, None]) for j, column in enumerate(self.rows.T))
        reliance = np.array([np.mean((ask(change)[:, 0] - own) ** 2) for change in shuffled])
        association = np.array([abs(self._lead(np.nan_to_num(column), np.zeros(len(own)))) for column in self.rows.T])
        limits = (reliance, 0.05 * reliance.max()), (association, CLEARLY)
        return {int(j) for sizes, least in limits for j in np.argsort(-sizes)[:MOST_EXCHANGED] if sizes[j] > least}

    def _open(self, *options: str) -> list[str]:
        return [option for option in options if option in self.spec.fitted_on] or list(options)

    def _with_known_levels(self, decoder: Decoder) -> tuple[Decoder, dict[int, list[Any]]]:
        read = [self.features[j] for j in decoder.order]
        stored = known_levels(self.estimator, [(*each.raw_levels, *each.stored_codes) for each in read])
        # CatBoost stores which columns hold levels, but not the levels.
        for k in (*stored, *getattr(self.estimator, "get_cat_feature_indices", list)()):
            if read[k].numeric:
                raise InputError(
                    f'{self.name} treats "{read[k].name}" as levels, but the study reads it as a number. '
                    f'Set type = "category" under [features.{json.dumps(read[k].name, ensure_ascii=False)}].'
                )
        levels, dtypes = {}, {}
        for k, known in stored.items():
            feature = read[k]
            levels[k] = respelt(feature, known)
            unknown, recoded = unknown_levels(levels[k], column_of(self.rows, decoder.order[k]), known)
            if recoded and "other_levels" not in self.spec.fitted_on:
                raise InputError(
                    f'{self.name} knows "{feature.name}" by the levels {quoted(known.values)}, but the data has '
                    f"{quoted(unknown)}. Code the column as it was for fitting. "
                    + _declare('fitted_on = "other_levels"', "if these levels really are new to it")
                )
            if unknown:
                self.notes.append(f'Some values of "{feature.name}" are new to it.')
            if known.as_category:
                dtypes[k] = pd.CategoricalDtype(known.values)
                levels[k] = [level if level in known.values else np.nan for level in levels[k]]
        return replace(decoder, dtypes=dtypes), levels

    def _best(self, forms: dict[tuple[str, str], Decoder], long_form: bool) -> Decoder:
        answers = {key: own for key, form in forms.items() if (own := self._answers(form)) is not None}
        if not answers:
            checked_answers(Prediction(self.estimator, next(iter(forms.values())), self.event), self.rows, self.name)
        usual = next(iter(answers.values()))
        if not long_form:  # the columns of a wide table are dense, unless sparse ones clearly do better
            dense = {key: own for key, own in answers.items() if key[1] == "dense"}
            better = {key: own for key, own in answers.items() if self._beats(own, dense.values())}
            answers = better or dense
        best = max(answers, key=lambda key: round(self._skill(answers[key]).mean(), 9))
        for key, own in answers.items():
            if not np.allclose(own, answers[best]) and not self._beats(answers[best], [own]):
                one, other = next((a, b) for a, b in zip(best, key, strict=True) if a != b)
                raise InputError(
                    f"{self.name} predicts differently from {one} and from {other} columns, and does not record which "
                    "it was fitted on. " + _declare(f'fitted_on = "{one}" or "{other}"', "whichever it was")
                )
        if not np.allclose(usual, answers[best]):
            self.guessed_sparse = best[1] == "sparse"
            self.notes.append(f"It is given {best[1]} columns with {best[0]}, from which it predicts clearly better.")
        return forms[best]

    def _beats(self, predictions: Array, others: Iterable[Array]) -> bool:
        return all(self._lead(predictions, each) > CLEARLY for each in others)

    def _with_precision(self, double: Decoder) -> Decoder:
        """Rounding matters to trees, whose splits lie on the very values that they were fitted on."""
        numbers = [k for k in range(len(double.order)) if not any(isinstance(v, str) for v in double.levels.get(k, ()))]
        single = replace(double, dtypes=dict.fromkeys(numbers, np.dtype(np.float32)) | double.dtypes)
        if len(options := self._open("float64", "float32")) == 1:
            return single if options == ["float32"] else double
        exact, rounded = self._answers(double), self._answers(single)
        if exact is None or rounded is None or np.allclose(exact, rounded, rtol=0, atol=1e-3 * exact.std()):
            return double
        met_by_double, met_by_single = (self._splits_met(form) for form in (double, single))
        for_double, for_single = len(met_by_double - met_by_single), len(met_by_single - met_by_double)
        if for_single > 3 * for_double:
            self.notes.append("It is given float32 numbers, since its splits lie on those.")
            return single
        if for_double > 3 * for_single or np.mean(np.abs(exact - rounded) > 0.05 * exact.std()) < 0.03:
            return double
        raise InputError(
            f"{self.name} predicts differently from float32 and from float64 numbers, and does not record which it "
            "was fitted on. " + _declare('fitted_on = "float32" or "float64"', "whichever it was")
        )

    def _splits_met(self, decoder: Decoder) -> set[tuple[int, float]]:
        """The trees' splits, as input and threshold, on which some row lies exactly. None for other models."""
        final = steps_of(self.estimator)[-1]
        if (ensemble := read_ensemble(final, self.event)) is None:
            return set()
        trees, met = ensemble.trees, set()
        for k, values in enumerate(final_inputs(self.estimator, decoder, self.rows).T):
            thresholds = np.unique(trees.threshold[(trees.input == k) & (trees.left >= 0)])
            if library_of(final) == "xgboost":  # it splits below a float32: the next one up from our threshold
                on_split = np.isin(np.nextafter(thresholds, np.inf).astype(np.float32), values.astype(np.float32))
            else:
                on_split = np.isclose(thresholds[:, None], np.unique(values), rtol=1e-13, atol=0).any(axis=1)
            met |= {(k, threshold) for threshold in thresholds[on_split].tolist()}
        return met

    def _answers(self, decoder: Decoder) -> Array | None:
        """None if the model refuses this form."""
        with suppress(InputError):
            return checked_answers(Prediction(self.estimator, decoder, self.event), self.rows, self.name)
        return None

    def _skill(self, predictions: Array) -> Array:
        """Each row's part in the correlation with the outcome, which a shift in calibration leaves alone."""
        spread = predictions.std() * self.y.std()
        products = (predictions - predictions.mean()) * (self.y - self.y.mean())
        return products / spread if np.ptp(predictions) > 0 and spread > 0 else np.zeros(len(products))

    def _lead(self, predictions: Array, others: Array) -> float:
        """By how many standard errors `predictions` follow the outcome better than `others`."""
        gain = self._skill(predictions) - self._skill(others)
        return float(gain.mean() / max(gain.std() / np.sqrt(len(gain)), 1e-6))
