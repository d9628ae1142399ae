"""Results to the files of one release."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site.blocks import Page
from reportgen.site.drawing import Outline, draw


def design(report: Report) -> ModuleType:
    """Each kind of report has a package of that name, whose `outline` and `feature_pages` say what pages it has."""
    return import_module(f"reportgen.site.{report.about.kind}.outline")


def outline(report: Report) -> Outline:
    return design(report).outline(report)


def pages(report: Report) -> Iterator[Page]:
    return outline(report).all_pages()


def render(results: Results, jobs: int | None = None) -> Iterator[tuple[str, bytes]]:
    """The path and content of every page and asset."""
    report = Report(results)
    return draw(report, outline(report), jobs)
