"""A study's pretrained model, checked against the data, as a `Fit`."""

from __future__ import annotations

from typing import Any

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.spelling import feature_table
from reportgen.engine.base import dense_columns
from reportgen.engine.estimators import Prediction, steps_of
from reportgen.errors import InputError, quoted
from reportgen.models.fit import Fit
from reportgen.models.fixed import fixed_fit
from reportgen.models.pretrained.adapter import adapt
from reportgen.models.pretrained.booster_file import TITLES
from reportgen.models.pretrained.estimator import BoosterClassifier, BoosterRegressor, column_names, usable
from reportgen.models.pretrained.function import FunctionClassifier, FunctionRegressor, is_function
from reportgen.models.pretrained.levels import plain_text
from reportgen.models.pretrained.table_form import Trial, feature_positions
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array, evenly_spaced
from reportgen.stats.metrics import auc_per_row, mean_interval
from reportgen.study.models import ModelSpec

CHECKED_ROWS, TRIAL_ROWS, TRIAL_CELLS = 20_000, 2000, 2_000_000


def pretrained_fit(estimator: Any, spec: ModelSpec, data: Dataset) -> Fit:
    """The estimator as one fold, tested on the rows that the split column marks, or else on all."""
    name, outcome = f'Model "{spec.name}"', data.outcome
    scoring = outcome.kind.scoring
    if is_function(estimator):
        wrapper = FunctionClassifier if scoring.gives_risks else FunctionRegressor
        estimator = wrapper(estimator, spec.features or list(data.position))
    estimator = usable(estimator, name)
    y = scoring.target(outcome, None).y
    event = _event_classes(estimator, name, outcome)

    columns, order = np.unique(feature_positions(estimator, spec, data.features, name), return_inverse=True)
    tried = evenly_spaced(len(data), int(np.clip(TRIAL_CELLS // len(columns), 300, TRIAL_ROWS)))
    read, rows = [data.features[j] for j in columns], dense_columns(data.rows(tried), columns)
    _check_codes(name, data, {feature.name for feature in read})
    trial = Trial(estimator, event, spec, name, read, rows, y[tried])
    decoder = trial.decoder(order, long_form=not isinstance(data.values, np.ndarray))
    checked = data.spaced_rows(CHECKED_ROWS)
    model, native = adapt(Prediction(estimator, decoder, event), decoder, name, data.features, columns, checked)
    if len(columns) > 1 and not (column_names(estimator) or spec.features):
        trial.confirm_order(decoder, model, data.rows(tried))

    sentences = [f"Fitted by the authors beforehand ({steps_named(estimator)}).", *trial.notes]
    if not model.exact_shap:
        sentences.append("It is explained through its predictions alone, with sampled SHAP values.")
    fit = fixed_fit(spec, data, model, " ".join(sentences), spec.held_out, native)
    if scoring.gives_risks:
        _check_direction(name, outcome, y[fit.tested], fit.predictions)
    return fit


def steps_named(estimator: Any) -> str:
    if isinstance(estimator, FunctionRegressor):
        return "a Python function"
    if isinstance(estimator, BoosterRegressor):
        return TITLES[estimator.library]
    return ", then ".join(type(step).__name__ for step in steps_of(estimator))


def check_task(estimator: Any, name: str, outcome: Outcome) -> None:
    classifier = hasattr(estimator, "predict_proba")
    if not classifier and hasattr(estimator, "decision_function"):
        raise InputError(f"{name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")
    if classifier != outcome.kind.scoring.gives_risks:
        model, wanted = ("a classifier", "a number") if classifier else ("a regressor", "an event")
        raise InputError(
            f'{name} is {model}, but "{outcome.name}" is {wanted}. '
            "Give a model of that outcome, or set the model's `outcome` to the one that it predicts."
        )


def _check_codes(name: str, data: Dataset, used: set[str]) -> None:
    """A model may have learned from a 999 as it stands, or from a gap in its place. Nothing in it says which."""
    for notice in data.reading.notices:
        if notice.read_as_missing and notice.feature in used:
            codes = ", ".join(notice.read_as_missing)
            raise InputError(
                f'{name} reads "{notice.feature}", where {codes} seems to mean "not known". Say how the model was '
                f"fitted, under {feature_table(notice.feature)}: missing = [{codes}] if such values were missing "
                "then, or missing = [] if they stood as they are."
            )


def _event_classes(estimator: Any, name: str, outcome: Outcome) -> Array | None:
    """Which of its classes count as the event. Their order never decides that."""
    check_task(estimator, name, outcome)
    if not outcome.kind.scoring.gives_risks:
        return None
    classes, named = list(getattr(estimator, "classes_", (0, 1))), outcome.event or "1"
    texts = [plain_text(value) for value in classes]
    # The event by the horizon has no coding of its own.
    if outcome.kind.scoring.hazards and sorted(texts) == ["0", "1"]:
        named = "1"
    # These two know no names of classes. A reversed one is caught by its predictions.
    if isinstance(estimator, FunctionClassifier) or (isinstance(estimator, BoosterClassifier) and named != "0"):
        named = "1"
    events = {plain_text(named)} if plain_text(named) in texts else set(map(plain_text, named.split(", ")))
    event = np.array([text in events for text in texts])
    if events <= set(texts) and not event.all():
        return event
    raise InputError(
        f'{name} has the classes {quoted(classes)}, which do not tell the event of "{outcome.name}" ({named}) from '
        "the rest. Code the outcome in the data as it was coded when the model was fitted."
    )


def _check_direction(name: str, outcome: Outcome, y: Array, predictions: Array) -> None:
    """A model of recoded classes can match them by name, and still predict the opposite."""
    area, _, high = mean_interval(auc_per_row(y, predictions))
    if min(y.sum(), len(y) - y.sum()) >= 10 and area + 2 * (high - area) < 0.45:
        raise InputError(
            f'{name} gives low risks to the rows where "{outcome.name}" is {outcome.event or 1} (AUC {area:.2f}), so '
            "its classes seem reversed. Code the outcome in the data as it was coded when the model was fitted."
        )
