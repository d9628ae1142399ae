"""What changed between two releases, as a page. The terminal's summary is read off the same page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Block, Cell, Findings, Page, Section, Table, Text
from reportgen.site.changes.numbers import estimates, performance, ranks
from reportgen.site.findings.finding import Finding
from reportgen.site.pages import outline

NEAR = Finding(
    "These releases are only a few people apart.",
    "Side by side, their numbers would reveal those people, so none are shown. Never share both releases.",
)
LONGEST_SETTING = 300
Changed = Sequence[tuple[str, str, str]]
"""As (what, before, now)."""


@dataclass(frozen=True)
class Differences:
    settings: Changed
    versions: Changed
    tables: Sequence[str]
    near: bool


def changes_page(old: Report, new: Report, found: Differences) -> Page:
    opening = Section("", [Text(_verdict(old, new, found), "lead"), Findings([NEAR] * found.near, "cautions")])
    settings = Section("Settings", [_before_and_now("Setting", found.settings)])
    software = Section("Software", [_before_and_now("Library", found.versions)])
    subtitle = f"Before: {_which(old)}. Now: {_which(new)}."
    if found.near:
        return Page("index.html", "What changed", [opening, settings, software], subtitle)
    tables = f"The tables that changed are {formats.listed(found.tables, 100)}." if found.tables else ""
    sections = [
        opening,
        Section("Findings", _findings(old, new)),
        Section("Data", _data(old, new)),
        settings,
        Section("Performance", [performance(old, new)]),
        Section("Estimates", estimates(old, new)),
        Section("Ranks", ranks(old, new)),
        software,
        Section("", [Text(tables, "note")]),
    ]
    return Page("index.html", "What changed", sections, subtitle)


def _which(report: Report) -> str:
    about = report.about
    return f"{about.name}, {'latest build' if about.release == 'latest' else f'release {about.release}'}, {about.date}"


def _verdict(old: Report, new: Report, found: Differences) -> str:
    parts = {
        "the data": old.about.data_sha256 != new.about.data_sha256,
        "the settings": found.settings,
        "the author’s text or images": old.results.files != new.results.files,
        "the software": found.versions,
    }
    causes = formats.listed([name for name, changed in parts.items() if changed])
    if not (causes or found.tables):
        return "Nothing changed: the data, the settings and every number are the same."
    numbers = (
        "Numbers changed in " + formats.counted(len(found.tables), "table") if found.tables else "No number changed"
    )
    return f"{numbers}. The releases differ in {causes}." if causes else f"{numbers}."


def _opening_findings(report: Report) -> dict[tuple[str, str], Finding]:
    """The overview's findings and warnings, by outcome and by the feature that each is about, or else its claim."""
    found: dict[tuple[str, str], Finding] = {}
    for block, outcome, _ in outline(report).menu[0][1].blocks():
        if not isinstance(block, Findings):
            continue
        about = f"{report.outcomes[outcome].label}: " if outcome and len(report.outcomes) > 1 else ""
        for item in block.items:
            key = (outcome or "", f"{block.style} {item.topic} {item.href or item.headline or item.detail}")
            found[(outcome or "", item.headline or item.detail) if key in found else key] = Finding(
                about + item.headline, item.detail
            )
    return found


def _findings(old: Report, new: Report) -> list[Block]:
    before, now = _opening_findings(old), _opening_findings(new)
    kept = [(before[key], now[key]) for key in now if key in before]

    def side_by_side(title: str, pairs: list[tuple[Finding, Finding]]) -> Table:
        rows = [[Cell(each.headline, note=each.detail) for each in pair] for pair in pairs]
        return Table(["Before", "Now"], rows, title, text=[1])

    def alone(title: str, items: list[Finding]) -> Table:
        return Table(["Finding"], [[Cell(each.headline, note=each.detail)] for each in items], title)

    same = sum(a == b for a, b in kept)
    return [
        side_by_side("Changed", [(a, b) for a, b in kept if a.headline != b.headline]),
        alone("New on the overview", [now[key] for key in now if key not in before]),
        alone("No longer on the overview", [before[key] for key in before if key not in now]),
        side_by_side(
            "The same claim, with new details", [(a, b) for a, b in kept if a.headline == b.headline and a != b]
        ),
        Text(f"{formats.counted(same, 'finding')} did not change." if same else ""),
    ]


def _data(old: Report, new: Report) -> list[Table | Text]:
    def facts(report: Report) -> dict[str, str]:
        found = {f"Rows: {row.step[:1].lower()}{row.step[1:]}": formats.count(row.n) for row in report.rows("rows")}
        for row in report.rows("sites"):
            found[f"{row.label}: people at {row.site}"] = formats.count(row.n)
        for row in report.rows("outcomes"):
            name = new.outcomes[row.outcome].label if row.outcome in new.outcomes else row.label
            found[f"{name}: {'runs' if report.about.kind == 'factorial' else 'people'}"] = formats.count(row.n)
            if row.kind == "binary":
                found[f"{name}: events"] = f"{formats.count(row.events)} ({formats.percent(row.estimate, 1)})"
            else:
                found[f"{name}: mean"] = formats.number(row.estimate, 4)
        return found | {
            "Features": formats.count(len(report.features)),
            "SHA-256 of the data": report.about.data_sha256[:8],
        }

    before, now = facts(old), facts(new)
    rows = [[key, before.get(key, formats.ABSENT), now.get(key, formats.ABSENT)] for key in before | now]
    blocks: list[Table | Text] = [Table(["What", "Before", "Now"], [row for row in rows if row[1] != row[2]])]
    for verb, has, lacks in (("added", new, old), ("removed", old, new)):
        if names := [has.label(name) for name in has.features if name not in lacks.features]:
            blocks.append(Text(f"Features {verb}: {formats.listed(names, 30)}."))
    return blocks


def _before_and_now(what: str, changed: Changed) -> Table:
    rows = [[text if len(text) <= LONGEST_SETTING else text[:LONGEST_SETTING] + "…" for text in row] for row in changed]
    return Table([what, "Before", "Now"], rows, text=[1, 2])
