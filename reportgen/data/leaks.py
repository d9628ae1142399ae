"""The features that alone predict an outcome almost perfectly, for `init` and `check`."""

from __future__ import annotations

from reportgen.data.dataset import Dataset
from reportgen.data.tallies import feature_tally, outcome_tally
from reportgen.outcomes.leaks import leak_score


def leaks_by_feature(dataset: Dataset) -> dict[str, list[str]]:
    """Each likely leak, with the outcomes that it gives away."""
    leaks: dict[str, list[str]] = {}
    for outcome in dataset.outcomes:
        for name in likely_leaks(dataset.for_outcome(outcome)):
            leaks.setdefault(name, []).append(outcome.name)
    return leaks


def likely_leaks(data: Dataset) -> list[str]:
    """The names of the features to flag. `data` has one outcome, as from `Dataset.for_outcome`."""
    everyone = outcome_tally(data)
    tallies = (feature_tally(data, j, everyone) for j in range(len(data.features)))
    return [each.name for each, tally in zip(data.features, tallies, strict=True) if leak_score(tally, each.numeric)]
