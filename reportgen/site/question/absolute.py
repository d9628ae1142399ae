"""The outcome at each level of the exposure: as observed, as adjusted, and the difference beside the ratio."""

from __future__ import annotations

from reportgen.outcomes import kind_named
from reportgen.results.report import Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.population import counted_as
from reportgen.site.question.fits import Fit, effect_heading, group_name, in_prose, is_yes_no
from reportgen.site.wording import (
    ROUNDED,
    WEIGHTED,
    WITHHELD,
    count_text,
    interval_text,
    marked,
    marked_interval,
    marked_or_withheld,
    subject,
    with_unit,
    words,
)

REFERENCE = "Reference"


def _contrasts(fit: Fit, suffix: str = "") -> dict[str, Row]:
    metric = kind_named(fit.outcome.kind).measure + suffix
    return {row.level: row for row in fit.rows("contrasts", metric=metric)}


def contrast_text(outcome: Variable, row: Row, unit: bool = False) -> str:
    if row.estimate is None:
        return WITHHELD if row.status == "withheld" else formats.ABSENT
    quantity, ends = words(outcome).observed, (row.estimate, row.ci_low, row.ci_high)
    middle, low, high = (value and value * (100 if quantity.percent else 1) for value in ends)
    decimals = 1 if quantity.percent and (row.ci_high or 0) - (row.ci_low or 0) > 0.01 else None
    estimate, _, limits = formats.interval(middle, low, high, decimals).partition(" ")
    if unit:
        estimate = f"{estimate} percentage points" if quantity.percent else with_unit(quantity, estimate)
    return marked_interval(row, formats.sentences(estimate, limits))


def _summary(outcome: Variable) -> str:
    """Such as "risk at 1 year" or "mean Length of stay"."""
    return formats.uncapital(subject(outcome))


def absolute_finding(fit: Fit, exposure: Variable) -> Finding | None:
    means, differences = _contrasts(fit), list(_contrasts(fit, "_difference").values())
    if len(differences) != 1 or len(fit.rows(feature=exposure.name)) != 1:
        return None
    (difference,), quantity = differences, words(fit.outcome).observed
    pair = means[difference.level], means[difference.reference]
    if any(row.estimate is None for row in (difference, *pair)):
        return None
    one, other = (marked(row, with_unit(quantity, interval_text(quantity, row).partition(" ")[0])) for row in pair)
    sides = (
        f"{one} with {exposure.label} and {other} without"
        if is_yes_no(difference)
        else f"{one} for {in_prose(difference.level)} and {other} for {in_prose(difference.reference)}"
    )
    detail = formats.sentences(
        f"The difference is {contrast_text(fit.outcome, difference, unit=True)}.",
        fit.adjusted and "Both figures are fitted, for groups that are alike in the other terms.",
        not fit.adjusted and fit.outcome.horizon and "Both figures are fitted by the regression.",
    )
    return Finding(formats.ended(f"The {fit.adjective} {_summary(fit.outcome)} is {sides}"), detail, topic="absolute")


def absolute_table(fit: Fit, exposure: Variable) -> Table | None:
    outcome, report = fit.outcome, fit.report
    groups = {row.group: row for row in report.rows("summary_by_exposure_groups", outcome=outcome.name)}
    if not groups or exposure.kind == "number":
        return None
    said, summary = words(outcome), _summary(outcome)
    reference = fit.crude.rows(feature=exposure.name).first.reference
    rows: list[list[str | Cell]] = []

    def add(title: str, texts: dict[str, str], at_reference: str = formats.ABSENT) -> None:
        if texts:
            absent = {name: at_reference if name == reference else formats.ABSENT for name in groups}
            rows.append([title, *(absent | {name: texts[name] for name in texts.keys() & groups}).values()])

    def summaries(by_level: dict[str, Row]) -> dict[str, str]:
        return {name: marked_or_withheld(row, interval_text(said.observed, row)) for name, row in by_level.items()}

    add(formats.capital(counted_as(report)), {name: count_text(row) for name, row in groups.items()})
    if any(row.events is not None for row in groups.values()):
        title = formats.capital(fit.events_noun) + " during follow-up" * outcome.timed
        add(title, {name: count_text(row, "events") for name, row in groups.items()})
    unit = f", {said.observed.unit}" if said.observed.unit else ""
    add(f"Observed {summary}{unit} (95% CI)", summaries(groups))
    for each in dict.fromkeys([fit.crude, *fit.versions]):
        name = formats.capital(each.adjective)
        basis = f", {each.basis.lower()}" if fit.imputed and each in fit.versions else ""
        effects = {row.level: each.text(row) for row in each.rows(feature=exposure.name) if row.level is not None}
        if each.adjusted or each.imputed:
            add(f"{name} {summary}{unit} (95% CI){basis}", summaries(_contrasts(each)))
        heading = effect_heading(outcome)
        if said.ratio:  # otherwise the effect is that difference
            differences = {level: contrast_text(outcome, row) for level, row in _contrasts(each, "_difference").items()}
            points = ", percentage points" if said.observed.percent else unit
            add(f"{name} difference{points} (95% CI){basis}", differences, REFERENCE)
        if said.observed.percent:
            ratios = {
                level: marked_or_withheld(row, formats.ratio(row.estimate, row.ci_low, row.ci_high))
                for level, row in _contrasts(each, "_ratio").items()
            }
            add(f"{name} {outcome.chance} ratio (95% CI){basis}", ratios, REFERENCE)
        add(f"{name} {formats.uncapital(heading)}{basis}", effects, REFERENCE)
    note = formats.sentences(
        fit.adjusted and formats.ended(f"Adjusted for {fit.allowing_for(exposure)}"),
        fit.adjusted
        and f"An adjusted {said.summary} is the average that the regression predicts with everyone at that level.",
        outcome.horizon and not fit.adjusted and "The difference and ratios come from the regression, not the curves.",
        report.weights and WEIGHTED,
        any("≈" in str(cell) for row in rows for cell in row) and ROUNDED,
        "CI is confidence interval.",
    )
    spans = [("", 1), (exposure.label, len(groups))]
    return Table(
        ["Measure", *(group_name(exposure, name) for name in groups)],
        rows,
        f"The outcome, {outcome.label}, by {exposure.label}",
        note,
        groups=spans,
    )
