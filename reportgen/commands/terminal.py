"""What a build shows while it runs, and when it ends."""

from __future__ import annotations

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from reportgen.pipeline.runner import Progress as Tell
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site.findings import factorial
from reportgen.site.findings.cautions import cautions
from reportgen.site.formats import counted
from reportgen.site.question.checks import question_cautions
from reportgen.site.wording import marked_count

ROUNDED_GROUPS = (
    "Table 1's group sizes are rounded (≈), since exact counts would give away a few people. For exact figures, in a "
    "report as confidential as the data, set min_cell = 1 under [privacy] and build into another --out."
)


class Terminal:
    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        self.bars = Progress(*columns, console=self.console, transient=True, disable=not self.console.is_terminal)
        self.bar = self.bars.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self.bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.console.is_terminal:
            self.bars.stop()

    def progress(self, study: str) -> Tell:
        def tell(doing: str, done: int, total: int) -> None:
            self.bars.update(self.bar, description=f"{study}: {doing}", completed=done, total=total or None)

        return tell

    def report(self, results: Results) -> None:
        report = Report(results)
        rows = marked_count(list(report.rows("rows"))[-1])
        features = counted(len(report.features), report.noun)
        reused = sum(bool(timing["cached"]) for timing in results.timings)
        cached = f", {reused} of {len(results.timings)} steps from the cache" if reused else ""
        self.console.print(f"{results.about.name}: {rows} rows, {features}{cached}")
        warnings = (factorial.cautions if results.about.kind == "factorial" else cautions)(report)
        warnings += [each for outcome in report.outcomes.values() for each in question_cautions(report, outcome)]
        advice = [f"{caution.text} {caution.advice}" for caution in warnings if caution.advice]
        if "rounded" in report.rows("summary_by_exposure_groups")["status"]:
            advice.append(ROUNDED_GROUPS)
        for text in dict.fromkeys([*advice, *results.private_notices]):
            self.console.print(f"  Warning: {text}", style="yellow")
