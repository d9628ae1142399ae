"""The exposure's effect within subgroups. Only the test of interaction says whether they differ."""

from __future__ import annotations

from reportgen.results.report import Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table
from reportgen.site.findings.effects import contrast
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.verdicts import is_clear
from reportgen.site.question.fits import Fit, effect_heading, group_name, in_prose, is_yes_no
from reportgen.site.question.forest import Line, exposure_chart
from reportgen.site.wording import ROUNDED, WITHHELD, marked, marked_p, words

ONLY_THE_TEST = "Only the test of interaction says whether subgroups differ, not whether each interval clears the line."


def _by_subgroup(fit: Fit) -> dict[Variable, list[Row]]:
    subgroups: dict[Variable, list[Row]] = {}
    for row in fit.rows("subgroups"):
        subgroups.setdefault(fit.report.features[row.subgroup], []).append(row)
    return subgroups


def _test(rows: list[Row]) -> Row:
    return next((row for row in rows if row.p_interaction is not None), Row())


def _p(rows: list[Row], symbol: str = "") -> str:
    return marked_p(_test(rows), _test(rows).p_interaction, symbol)


def _headline(fit: Fit) -> str:
    tests = {subgroup.label: _test(rows).p_interaction for subgroup, rows in _by_subgroup(fit).items()}
    effect = f"the {words(fit.outcome).effect.lower() if words(fit.outcome).ratio else 'association'}"
    if differing := [name for name, p in tests.items() if is_clear(p, second_look=True)]:
        return f"{formats.capital(effect)} differs by {formats.listed(differing)}"
    if hinted := [name for name, p in tests.items() if is_clear(p)]:
        return f"There is a hint that {effect} differs by {formats.listed(hinted)}"
    if tested := [name for name, p in tests.items() if p is not None]:
        return f"There is no clear sign that {effect} differs by {formats.listed(tested, joint='or')}"
    return "The subgroups could not be compared"


def subgroup_finding(fit: Fit) -> Finding | None:
    if not (subgroups := _by_subgroup(fit)):
        return None
    tested = {subgroup: rows for subgroup, rows in subgroups.items() if _test(rows)}
    least = min(tested, key=lambda subgroup: _test(tested[subgroup]).p_interaction, default=None)
    if least is None:
        return Finding(formats.ended(_headline(fit)), "They hold too few people or events.", topic="subgroups")
    rows, p = tested[least], _test(tested[least]).p_interaction
    one_each = len({row.subgroup_level for row in rows}) == len(rows)
    quotable = one_each and len(rows) <= 4 and all(row.estimate is not None for row in rows)
    untested = formats.listed([subgroup.label for subgroup in subgroups if subgroup not in tested])
    within = formats.listed([f"{fit.text(row)} for {in_prose(group_name(least, row.subgroup_level))}" for row in rows])
    it = "It" if len(tested) == 1 else f"By {least.label}, it"
    tests = "; ".join(f"{subgroup.label}, {_p(own, 'p')}" for subgroup, own in tested.items())
    detail = formats.sentences(
        is_clear(p) and quotable and formats.ended(f"{it} is {within}"),
        f"Test{'s' * (len(tested) > 1)} of interaction: {tests}.",
        not is_clear(p) and "Such tests miss all but large differences.",
        is_clear(p) and not is_clear(p, second_look=True) and "As a second look at the data, that could be chance.",
        untested and f"For {untested}, there are too few people or events to tell.",
    )
    return Finding(formats.ended(_headline(fit)), detail, topic="subgroups")


def subgroup_figure(fit: Fit, exposure: Variable) -> Figure | Table | None:
    subgroups, lines = _by_subgroup(fit), list[Line]()
    compared = list(
        dict.fromkeys(_compared(exposure, row) for rows in subgroups.values() for row in rows if row.subgroup_level)
    )
    if not compared:
        return None
    overall = [(text, row) for text, row in fit.effects(exposure).items() if text in compared]
    lines += [Line("Everyone" + f": {text}" * (len(compared) > 1), fit, row, summary=True) for text, row in overall]
    for subgroup, rows in subgroups.items():
        lines.append(Line(subgroup.label, text=f"Interaction {_p(rows, 'p')}" if _test(rows) else ""))
        for row in rows:
            if row.subgroup_level is not None:
                label = group_name(subgroup, row.subgroup_level) + f": {_compared(exposure, row)}" * (len(compared) > 1)
                lines.append(Line(label, fit, row))
    table = _table(fit, exposure, compared)
    if not (chart := exposure_chart(fit.outcome, lines, compared[0] if len(compared) == 1 else "")):
        return table
    guide = formats.sentences(
        f"The {fit.adjective} {words(fit.outcome).effect.lower()} of {exposure.label} for {fit.outcome.label} within "
        f"each subgroup, with its 95% interval{', after imputation' if fit.imputed else ''}.",
        fit.adjusted and formats.ended(f"It allows for {fit.allowing_for(exposure, 12)}"),
        ONLY_THE_TEST,
    )
    return Figure(_headline(fit), chart, guide, table, "regressions_subgroups", tabled=True)


def _compared(exposure: Variable, row: Row) -> str:
    if exposure.kind == "number" and row.level is not None:  # a spline, from one quartile to the other
        high, low = formats.numbers([float(row.level), float(row.reference)])
        return f"{high} vs {exposure.with_unit(low)}"
    return contrast(row, exposure, row.step)


def _table(fit: Fit, exposure: Variable, compared: list[str]) -> Table:
    first = next(row for row in fit.rows("subgroups") if row.subgroup_level is not None)
    with_events = any(row.exposed_events is not None for row in fit.rows("subgroups"))
    counted = "events / n" if with_events else "n"
    if exposure.kind == "number":
        counts = {"n": "n"}
    elif len(compared) > 1 or is_yes_no(first):
        counts = {"exposed": f"Exposed, {counted}", "unexposed": f"Reference, {counted}"}
    else:
        counts = {
            "exposed": f"{in_prose(first.level)}, {counted}",
            "unexposed": f"{in_prose(first.reference)}, {counted}",
        }
    rows: list[list[str | Cell]] = []
    for each in reversed(fit.versions):
        for subgroup, own in _by_subgroup(each).items():
            title = subgroup.label + f", {each.basis.lower()}" * fit.imputed
            rows.append([title, *[""] * len(counts), "" if own[0].subgroup_level else WITHHELD, _p(own)])
            for row in filter(lambda row: row.subgroup_level, own):
                label = group_name(subgroup, row.subgroup_level) + f": {_compared(exposure, row)}" * (len(compared) > 1)
                sizes = [_count(row, name, with_events) for name in counts]
                rows.append([Cell(label, indent=True), *sizes, each.text(row), ""])
    tests = formats.listed(list(dict.fromkeys(filter(None, fit.rows("subgroups")["test"]))))
    note = formats.sentences(
        len(compared) == 1 and f"{exposure.label}, {compared[0]}.",
        fit.adjusted and formats.ended(f"Adjusted for {fit.allowing_for(exposure)}"),
        tests and f"p is from the {tests} test of interaction.",
        *dict.fromkeys(row.note for row in fit.rows("subgroups") if row.status == "exact"),
        any(row.status == "rounded" for row in fit.rows("subgroups")) and ROUNDED,
    )
    columns = ["Subgroup", *counts.values(), effect_heading(fit.outcome), "p for interaction"]
    return Table(columns, rows, f"The association of {exposure.label} with {fit.outcome.label}, within subgroups", note)


def _count(row: Row, name: str, with_events: bool) -> str:
    """A count that is withheld keeps its place, so that the other cannot be taken for it."""
    counts = [row.get(f"{name}_events"), row[name]] if with_events else [row[name]]
    if row[name] is None and counts[0] is None:
        return formats.ABSENT
    return " / ".join(formats.ABSENT if count is None else marked(row, formats.count(count)) for count in counts)
