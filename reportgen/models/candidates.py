"""A kind of model made ready for one fold's rows, and the default's choice between two kinds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.engine.base import dense_columns
from reportgen.engine.encoding import Encoding, lines
from reportgen.models import inputs
from reportgen.models.folds import Split
from reportgen.models.kinds import MODEL_KINDS, Learner, Recipe, Task
from reportgen.models.params import outcome_scale, recipe_for
from reportgen.models.tuning import Training, Tuned, tune
from reportgen.outcomes.scoring import Loss, Target
from reportgen.stats.arrays import Array, Matrix
from reportgen.study.models import ModelSpec

LEAST_BOOSTED_ROWS, MOST_COMPARED_ROWS = 500, 20_000
"""Past the second, boosting has enough rows to learn a line too."""
CLEARLY_BETTER = 1.64
"""In standard errors."""


@dataclass(frozen=True)
class Candidate:
    """A kind of model, with the training rows as it sees them."""

    learner: Learner
    read: Array
    encoding: Encoding
    training: Training
    recipe: Recipe
    centre: float
    spread: float
    """By which the training target was standardized."""


def prepare(
    data: Dataset,
    seen: Array,
    read: Array,
    loss: Loss,
    splits: list[Split],
    rng: np.random.Generator,
    random_state: int,
    spec: ModelSpec,
    target: Target,
) -> Candidate:
    """`seen` are the training rows, of which `target` and `splits` are, and `read` the features to read."""
    learner = MODEL_KINDS[str(spec.kind)]
    read, encoding, encoded = _inputs(data, learner, seen, read, target.signal, rng)
    weight = None if target.weights is None else float(target.weights.sum())
    task = Task(loss, encoded.shape[0], encoded.shape[1], data.cell is not None, weight)
    recipe = recipe_for(spec, task, random_state)
    if weight is not None and "max_bins" in recipe.params:
        encoded = inputs.coarsened(np.asarray(encoded), recipe.params["max_bins"])
    centre, spread = outcome_scale(spec, target, loss)
    training = Training(encoded, Target((target.y - centre) / spread, target.weights), loss, splits)
    return Candidate(learner, read, encoding, training, recipe, centre, spread)


def linear_or_boosted(line: Candidate, boosting: Candidate, boosted: Tuned) -> tuple[Candidate, Tuned]:
    """The kind that suits this many rows, unless the other does clearly better on the rows held out in turn.

    Taking the lower loss would leave the choice to chance on small tables, where a line is nearly always better.
    """
    # A rate or hazard is learnt from the rows that have an event.
    y, recipe = line.training.target.y, line.recipe
    small = (np.count_nonzero(y) if line.training.loss == "poisson_deviance" else len(y)) < LEAST_BOOSTED_ROWS
    if recipe.tuned and not small:  # every other penalty is enough to tell, in half the time
        recipe = replace(recipe, tuned=(recipe.tuned[0], recipe.tuned[1][1::2]))
    linear = tune(recipe, line.training)
    if not line.training.splits:
        return line, linear
    gain = line.training.losses(linear.recipe, linear.trials) - boosting.training.losses(boosted.recipe, boosted.trials)
    margin = CLEARLY_BETTER * gain.std() / np.sqrt(len(gain))
    return (boosting, boosted) if gain.mean() > (margin if small else -margin) else (line, linear)


def _inputs(
    data: Dataset, learner: Learner, seen: Array, read: Array, signal: Array, rng: np.random.Generator
) -> tuple[Array, Encoding, Matrix]:
    """The features that the model reads, how its inputs follow from those, and the training inputs."""
    if not len(read):  # with its only feature left out, a model still has to predict
        first = np.zeros(1, dtype=np.intp)
        return first, Encoding(lines(first, slope=0, fill=0)), np.zeros((len(seen), 1))
    rows, features = data.rows(seen), [data.features[j] for j in read]
    if learner.most_features:
        rows = dense_columns(rows, read)
    elif len(read) < rows.shape[1]:
        rows = rows[:, read]
    if learner.inputs != "standardized":
        return read, *inputs.for_trees(features, rows, signal, learner.inputs == "ordered", rng)
    encoding = inputs.standardized(features, rows)
    return read, encoding, encoding.apply(rows, np.float32)
