"""What a step is about."""

from __future__ import annotations

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Scope:
    """None stands for all of them. The fields are also the columns that say so in a step's tables."""

    outcome: str | None = None
    model: str | None = None
    subgroup: str | None = None
    subgroup_level: str | None = None

    def columns(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def beyond(self, other: Scope) -> Scope:
        """What this scope says that the other leaves open."""
        return Scope(**{name: value for name, value in self.columns().items() if name not in other.columns()})

    def agrees_with(self, other: Scope) -> bool:
        theirs = other.columns()
        return all(theirs.get(name, value) == value for name, value in self.columns().items())


WHOLE_STUDY = Scope()
