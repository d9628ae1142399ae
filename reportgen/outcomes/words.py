"""What pages call things, for one kind of outcome.

Any text may name a field of the outcome's `Variable` in braces: {label}, {title}, {unit}, or {chance}, which is
"risk" unless the outcome is a good one.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    name: str
    """What goes up or down, as in "higher risk"."""
    percent: bool = False
    """Whether it is a share of people, which is printed as a percentage."""
    unit: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True)
class Score:
    """The one figure by which models are ranked. Higher is better."""

    metric: str
    """As the performance table has it."""
    name: str
    chance: float
    """What guessing scores."""
    grades: tuple[float, float, float]
    """From where a model predicts moderately well, well, and very well."""
    meaning: str

    @property
    def phrase(self) -> str:
        """Its name in the middle of a sentence."""
        return self.name.lower() if self.name[1].islower() else self.name


@dataclass(frozen=True)
class Words:
    kind: str
    """How the outcome was read, such as "Yes or no"."""
    summary: str
    """What is given of a group of people, such as "risk" or "mean"."""
    observed: Quantity
    """What `summary` is a value of."""
    predicted: Quantity
    """What a model gives for a row."""
    effect: str
    """Such as "Odds ratio"."""
    effects_table: str
    compared: str
    """What the effect compares, as in "higher odds"."""
    ratio: bool
    """Whether the effect is a ratio: 1 is no effect, and its axis is logarithmic."""
    score: Score
    loss: str
    """A model's error, as the importance of a feature measures it."""
    summary_meaning: str = ""
    two_groups: bool = False
    """Whether people fall into those with the event and the rest, so that either can be too few."""
    effect_on: str = ""
    """What the effect is on, where that can rise while `observed` falls: a hazard, with competing events."""
    effect_caveat: str = ""
    scores_caveat: str = ""
    hazards_caveat: str = ""
    """What must stand above the explanations of a model of hazards."""

    @property
    def no_effect(self) -> int:
        return 1 if self.ratio else 0
