"""What changed between two releases, as a page. The terminal's summary is read off the same page."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Block, Cell, Findings, Page, Section, Table, Text
from reportgen.site.changes.conclusions import Change, Conclusion, changed_conclusions
from reportgen.site.changes.numbers import estimates, performance, ranks, regressions
from reportgen.site.changes.opening import opening
from reportgen.site.findings.finding import Finding
from reportgen.site.pages import outline
from reportgen.site.wording import marked, marked_count, value_text, words

NEAR = Finding(
    "These releases, or some of their groups, may be only a few people apart.",
    "Side by side, their exact figures could reveal those people, so the newer one’s are rounded here. "
    "Never share both releases.",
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


def changes_page(old: Report, new: Report, differences: Differences) -> Page:
    changes = changed_conclusions(old, new) if differences.tables else []
    causes = _causes(old, new, differences)
    if differences.tables:
        lead = opening(old, new, changes)
    else:
        lead = (
            "No number changed." if causes else "Nothing changed: the data, the settings and every number are the same."
        )
    top: list[Block] = [Text(lead, "lead"), Findings([NEAR] * differences.near, "cautions"), Text(causes)]
    tables = f"The tables that changed are {formats.listed(differences.tables, 100)}." if differences.tables else ""
    sections = [
        Section("", top),
        Section("Findings", [_conclusions(changes), *_cautions(old, new)]),
        Section("Data", _data(old, new)),
        Section("Settings", [_before_and_now("Setting", differences.settings)]),
        Section("Regressions", regressions(old, new)),
        Section("Performance", [performance(old, new)]),
        Section("Estimates", estimates(old, new)),
        Section("Ranks", ranks(old, new)),
        Section("Software", [_before_and_now("Library", differences.versions)]),
        Section("", [Text(tables, "note")]),
    ]
    return Page("index.html", "What changed", sections, f"Before: {_which(old)}. Now: {_which(new)}.")


def _which(report: Report) -> str:
    about = report.about
    return f"{about.name}, {'latest build' if about.release == 'latest' else f'release {about.release}'}, {about.date}"


def _causes(old: Report, new: Report, differences: Differences) -> str:
    parts = {
        "the data": old.about.data_sha256 != new.about.data_sha256,
        "the settings": differences.settings,
        "the author’s text or images": old.results.files != new.results.files,
        "the software": differences.versions,
    }
    causes = formats.listed([name for name, changed in parts.items() if changed])
    return causes and f"The releases differ in {causes}."


def _conclusions(changes: Sequence[Change]) -> Table:
    def cell(conclusion: Conclusion | None) -> Cell:
        return Cell(formats.capital(conclusion.verdict), note=conclusion.figure) if conclusion else Cell("Not assessed")

    rows = [[Cell(each.clause), cell(each.before), cell(each.now)] for each in changes]
    return Table(["Conclusion", "Before", "Now"], rows, "Conclusions that changed", text=[1, 2], style="verdicts")


def _cautions(old: Report, new: Report) -> list[Findings]:
    def on_overview(report: Report) -> dict[tuple[str | None, str], Finding]:
        """By outcome and by what each says, whatever its numbers."""
        return {
            (outcome, re.sub(r"[\d.,]+", "", item.headline or item.detail)): Finding(item.headline, item.detail)
            for block, outcome, _ in outline(report).menu[0][1].blocks()
            if isinstance(block, Findings) and block.style == "cautions"
            for item in block.items
        }

    before, now = on_overview(old), on_overview(new)
    return [
        Findings(list(dict.fromkeys(has[key] for key in has if key not in lacks)), "plain", title)
        for title, has, lacks in (("New cautions", now, before), ("Cautions that no longer apply", before, now))
    ]


def _data(old: Report, new: Report) -> list[Table | Text]:
    def facts(report: Report) -> dict[str, str]:
        known = {f"Rows: {formats.uncapital(row.step)}": marked_count(row) for row in report.rows("rows")}
        for row in report.rows("sites") if report.about.kind == "pooled" else ():
            known[f"{row.label}: people at {row.site}"] = marked_count(row)
        for row in report.rows("outcomes"):
            outcome = report.outcomes[row.outcome]
            name, said = new.outcomes.get(row.outcome, outcome).label, words(outcome)
            known[f"{name}: {'runs' if report.about.kind == 'factorial' else 'people'}"] = marked_count(row)
            known |= {f"{name}: events": marked_count(row, "events")} if row.events is not None else {}
            known[f"{name}: {said.summary}"] = marked(row, value_text(said.observed, row.estimate, 1))
        return known | {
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
