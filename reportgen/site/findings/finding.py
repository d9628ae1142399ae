from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    headline: str
    """A short claim. It is the link, where there is one."""
    detail: str = ""
    """The numbers behind it."""
    href: str | None = None
    advice: str = ""
    """What the author can do about it. Shown on the terminal only."""
    topic: str = ""
    """Tells it from other findings about the same feature, so that a diff pairs like with like."""
    terms: tuple[str, ...] = ()
    """What its terms mean, for the note under a list of findings."""
    outcome: str | None = None
    """The outcome that its link opens on. One that stands in an outcome's panel needs none."""

    @property
    def text(self) -> str:
        return f"{self.headline} {self.detail}".strip()
