"""Blocks that show for one outcome or model at a time, and pages that show one feature."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from reportgen.results.report import Report, Variable
from reportgen.site.blocks import Block, Findings, Group, Page, Section, Text
from reportgen.site.findings.models import model_caution
from reportgen.site.wording import words

Blocks = Sequence[Block | None]


def per_outcome(report: Report, make: Callable[[Variable], Blocks]) -> list[Block]:
    groups = [Group(make(outcome), outcome=name) for name, outcome in report.outcomes.items()]
    return _filled(groups, "There is nothing to show here for this outcome.")


def per_model(report: Report, make: Callable[[Variable, str], Blocks], warn: bool = False) -> list[Block]:
    """With `warn`, what a reader must know of a model stands above its blocks."""

    def panel(outcome: Variable, model: str) -> Group:
        blocks = make(outcome, model) if model in report.models_of(outcome) else []
        caution = model_caution(report, outcome, model) if warn and any(blocks) else None
        of_hazards = warn and report.rows("models", outcome=outcome.name, model=model).first.scale == "log_hazard"
        note = Text(words(outcome).hazards_caveat, "note") if of_hazards and any(blocks) else None
        return Group([Findings([caution], "cautions") if caution else None, note, *blocks], model=model)

    def panels(outcome: Variable) -> Blocks:
        return _filled(
            [panel(outcome, model) for model in report.models], "There is nothing to show here for this model."
        )

    return per_outcome(report, panels)


def _filled(groups: list[Group], otherwise: str) -> list[Block]:
    """A section that only some choices fill must not look broken under the others."""
    if not any(groups):
        return []
    return [group or Group([Text(otherwise, "note")], outcome=group.outcome, model=group.model) for group in groups]


def feature_pages_of(
    report: Report, names: Iterable[str], sections: Callable[[Variable], Sequence[Section]]
) -> list[Callable[[], Page]]:
    """A page for each of these features that may have one, linked in this order."""
    features = [report.features[name] for name in names if name in report.paged]
    links = [None, *((feature.label, report.href(feature.name)) for feature in features), None]

    def page(i: int, feature: Variable) -> Page:
        facts = [feature.unit and f"Unit: {feature.unit}", feature.also and f"Name in the data: {feature.also}"]
        subtitle = " · ".join(filter(None, facts))
        return Page(report.href(feature.name), feature.label, sections(feature), subtitle, links[i], links[i + 2])

    return [partial(page, i, feature) for i, feature in enumerate(features)]


def pair(*blocks: Block | None) -> Group:
    return Group(blocks, "pair")
