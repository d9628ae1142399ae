"""What was fitted, in words for the models page."""

from __future__ import annotations

from reportgen.engine.estimators import Prediction
from reportgen.models.kinds import Learner, Recipe
from reportgen.models.params import params_in_words

GENERAL_PATH = (
    "The fast engine does not repeat this model's own predictions, so it is explained through those alone. "
    "That is slower, and its SHAP values are sampled."
)
_UNREPORTED = {"random_state", "n_jobs", "verbose", "deterministic", "force_col_wise", "early_stopping"}


def described(learner: Learner, recipe: Recipe, prediction: Prediction, has_levels: bool, weighted: bool) -> str:
    shown = {name: value for name, value in (recipe.params | recipe.nested).items() if name not in _UNREPORTED}
    sentences = [f"{learner.title} ({type(prediction.estimator).__name__}: {params_in_words(shown)})."]
    if chosen := recipe.rounds or (recipe.tuned and recipe.tuned[0]):
        sentences.append(f"Each fold chose its own {chosen} within its training rows.")
    if learner.inputs == "standardized":
        sentences.append("Numbers are standardized, with far outliers drawn in.")
        sentences += ["Each common level has an indicator."] * has_levels
    elif has_levels:
        sentences.append("Levels are ordered by their mean outcome in the training rows.")
    if learner.inputs != "ordered":
        sentences.append("A missing number takes the median, and a flag.")
    if prediction.calibration:
        sentences.append("Its votes are calibrated into probabilities within the training rows.")
    elif hasattr(prediction.estimator, "tree_weights"):
        sentences.append("It predicts the weighted mean of its trees.")
    elif prediction.event is not None and recipe.prior_weight:
        sentences.append(f"Predicted risks are moved {recipe.prior_weight:.1%} of the way to the overall risk.")
    if weighted and not recipe.takes_weights:
        sentences.append("It cannot take weights, so its training rows are repeated in proportion to theirs.")
    return " ".join(sentences)


def hazards_described(competing: bool) -> str:
    text = " It learns a relative hazard from all follow-up. Breslow's baseline turns it into the risk at the horizon."
    if competing:
        text += (
            " A second model of the same kind learns the hazard of competing events, and the risks that are scored "
            "combine the two. Explanations describe the cause-specific hazard: their risks hold the hazard of "
            "competing events at its overall level."
        )
    return text
