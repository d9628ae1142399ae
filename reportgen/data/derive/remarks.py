"""What is noticed while formulas run, added up over all batches of rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from reportgen.data.dataset import Notice


@dataclass(frozen=True)
class Remark:
    """A sentence around a count."""

    before: str
    noun: str
    after: str
    column: str | None = None
    headline: str = ""

    def notice(self, count: int, people: int) -> Notice:
        text = f"{self.before} {count:,} {self.noun}{'s' * (count != 1)}{self.after}"
        return Notice(text, self.column, people, self.headline, count=(self.before, count, f"{self.noun}s{self.after}"))


@dataclass
class Remarks:
    counts: Counter[Remark] = field(default_factory=Counter)
    people: Counter[Remark] = field(default_factory=Counter)
    plain: dict[Notice, None] = field(default_factory=dict)
    compared: dict[tuple[str, str], bool] = field(default_factory=dict)
    """For each formula and text in it, whether any row held that text."""

    def count(self, remark: Remark, count: int, people: int) -> None:
        """The same rows may be met twice within a batch, and count once."""
        if count > self.counts[remark]:
            self.counts[remark], self.people[remark] = count, people

    def note(self, *notices: Notice) -> None:
        self.plain |= dict.fromkeys(notices)

    def add(self, other: Remarks) -> None:
        self.counts += other.counts
        self.people += other.people
        self.plain |= other.plain
        self.compared |= {key: seen or self.compared.get(key, False) for key, seen in other.compared.items()}

    def notices(self) -> list[Notice]:
        counted = [remark.notice(count, self.people[remark]) for remark, count in self.counts.items()]
        unmatched = [
            Notice(f'The formula for "{name}" looks for "{text}", which no row holds. Check its spelling.', name)
            for (name, text), seen in self.compared.items()
            if not seen
        ]
        return [*self.plain, *counted, *unmatched]
