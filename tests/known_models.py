"""Models whose answers are known, wrapped as a Fit."""

import numpy as np
from scipy.special import expit

from reportgen.engine.batched import BatchedModel
from reportgen.models.fit import Fit, Fold
from reportgen.study.models import ModelSpec


def known(data, function, scale=None, used=None, folds=1, held_out=True, microseconds=0.0):
    """`function` takes rows of the `used` features, and answers in log-odds for a binary outcome."""
    scale = scale or ("log_odds" if data.outcome.kind.has_events else "outcome")
    columns = np.arange(len(data.features)) if used is None else np.array(used, dtype=int)
    model, everyone = BatchedModel(scale, len(data.features), columns, function, microseconds), np.arange(len(data))
    tests = [everyone[k::folds] for k in range(folds)]
    parts = [
        Fold(np.setdiff1d(everyone, test), test, model, model.predict(data.rows(test)), None, "") for test in tests
    ]
    return Fit(ModelSpec(name="known"), tuple(parts), held_out)


def events(rng, log_odds):
    return rng.random(len(log_odds)) < expit(log_odds)


def of(table, feature):
    return table[table["feature"] == feature]
