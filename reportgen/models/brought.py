"""Models that users bring: loading them, and checking them against the data."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.data.dataset import Dataset, Outcome
from reportgen.engine.estimators import steps_of
from reportgen.errors import InputError, quoted
from reportgen.models.adapter import adapt, check_fitted
from reportgen.models.fit import Fit, Fold
from reportgen.models.folds import check_test_rows
from reportgen.models.skops_file import load_skops
from reportgen.models.training import predict_rows
from reportgen.stats.arrays import Array
from reportgen.stats.metrics import auc_per_row, mean_interval
from reportgen.study.settings import ModelSpec

CHECKED_ROWS = 20_000


def load_model(spec: ModelSpec, folder: Path, trust_pickle: bool) -> Any:
    """The estimator in `spec.file`. Its content decides how it is read, whatever its name."""
    path, name = folder / str(spec.file), f'Model "{spec.name}"'
    if not path.is_file():
        raise InputError(f'{name}: there is no file "{spec.file}". Its path is relative to the study file.')
    is_skops = zipfile.is_zipfile(path)
    if not is_skops and not trust_pickle:
        raise InputError(
            f'{name}: "{spec.file}" is not a skops file. A pickle or joblib file can run any code when it is opened. '
            "Save the model with skops.io.dump, or pass --trust-pickle if you trust where the file came from."
        )
    try:
        if is_skops:
            return load_skops(path, trust_all=trust_pickle)
        import joblib

        return joblib.load(path)
    except InputError as error:
        raise InputError(f'{name}: "{spec.file}" {error}') from error
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f'{name}: "{spec.file}" cannot be read ({type(error).__name__}: {error}). '
            "Save it again, with the library versions that are installed here."
        ) from error


def brought_fit(estimator: Any, spec: ModelSpec, data: Dataset) -> Fit:
    """The estimator as one fold, tested on the rows that the split column marks, or else on all."""
    name, outcome, everyone = f'Model "{spec.name}"', data.outcome, np.arange(len(data))
    check_fitted(estimator, name)
    event = _event_classes(estimator, name, outcome)
    train, test = everyone[:0], everyone
    if data.test is not None:
        check_test_rows(data, data.test, "validation.column")
        train, test = everyone[~data.test], everyone[data.test]
    rows = data.rows(slice(None, None, len(data) // CHECKED_ROWS + 1))
    model, native = adapt(estimator, name, data.features, rows, event)
    predictions = predict_rows(model, data, test)
    if outcome.binary:
        _check_direction(name, outcome, outcome.values[test], predictions)
    steps = ", then ".join(type(step).__name__ for step in steps_of(estimator))
    settings = f"Fitted by the authors beforehand ({steps})."
    if not model.exact_shap:
        settings += " It is explained through its predictions alone."
    fold = Fold(train, test, model, predictions, native, settings)
    return Fit(spec, (fold,), held_out=data.test is not None or spec.held_out)


def class_text(value: object) -> str:
    """A class or event in a form that ignores case and type: 1, 1.0 and "1" are equal, as are True and "yes"."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)


def _event_classes(estimator: Any, name: str, outcome: Outcome) -> Array | None:
    """Which of its classes count as the event. Their order never decides that."""
    classifier = hasattr(estimator, "predict_proba")
    if classifier != outcome.binary:
        model, wanted = ("classifier", "a number") if classifier else ("regressor", "yes or no")
        raise InputError(
            f'{name} is a {model}, but "{outcome.name}" is {wanted}. '
            "Bring a model of that outcome, or set the model's `outcome` to the one that it predicts."
        )
    if not classifier:
        return None
    classes, named = list(getattr(estimator, "classes_", (0, 1))), outcome.event or "1"
    texts = [class_text(value) for value in classes]
    events = {class_text(named)} if class_text(named) in texts else set(map(class_text, named.split(", ")))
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
