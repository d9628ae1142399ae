"""Table 1: the characteristics of each group of the exposure."""

from __future__ import annotations

from collections.abc import Iterator

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table
from reportgen.site.figures.baseline import count_and_share, mean_text, median_text, sized_heading
from reportgen.site.question.fits import exposure_of, group_name, is_yes_no, p_text, regressions
from reportgen.site.wording import ROUNDED, WEIGHTED, WITHHELD, marked_count

MOST_FEATURES = 25
"""Past this, Table 1 keeps to the features that the question names, and the rest go to the Data page."""
MARKS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲ"


def table_one(report: Report, outcome: Variable) -> Table | None:
    return _table(report, outcome, _parted(report, outcome)[0], "Characteristics")


def other_characteristics(report: Report, outcome: Variable) -> Table | None:
    return _table(report, outcome, _parted(report, outcome)[1], "Other characteristics")


def _parted(report: Report, outcome: Variable) -> tuple[list[str], list[str]]:
    described = dict.fromkeys(report.rows("summary_by_exposure", outcome=outcome.name)["feature"])
    terms = [term.name for fit in regressions(report, outcome) for term in fit.terms]
    named = [name for name in dict.fromkeys([*terms, *report.study.get("subgroups", [])]) if name in described]
    if len(described) <= MOST_FEATURES or not named:
        return list(described), []
    return named, [name for name in described if name not in named]


def _table(report: Report, outcome: Variable, names: list[str], caption: str) -> Table | None:
    exposure, groups = exposure_of(report), list(report.rows("summary_by_exposure_groups", outcome=outcome.name))
    if not (names and groups and exposure):
        return None
    overall = all(report.rows("summary", outcome=outcome.name, feature=name) for name in names)
    tests = {name: report.rows("summary_by_exposure_tests", outcome=outcome.name, feature=name).first for name in names}
    marks = dict(zip(dict.fromkeys(row.test for row in tests.values() if row.p_value is not None), MARKS, strict=False))
    rows: list[list[str | Cell]] = []
    for name, test in tests.items():
        about = {"outcome": outcome.name, "feature": name}
        parts = [list(report.rows("summary", **about))] if overall else []
        parts += [list(report.rows("summary_by_exposure", **about, group=row.group)) for row in groups]
        first, *others = _feature_rows(report, report.features[name], parts, bool(test.skewed))
        smd = formats.fixed(test.estimate, 2)
        rows += [[*first, smd, p_text(test) + marks.get(test.test, "")], *([*row, "", ""] for row in others)]

    totals = [sized_heading("All", report.totals(outcome))] if overall else []
    levels = [sized_heading(group_name(exposure, row.group), row) for row in groups]
    unknown = report.rows("summary", outcome=outcome.name, feature=exposure.name).first.missing
    note = formats.sentences(
        "Shares are of those with a value.",
        overall and unknown and f"“All” includes those with no value for {exposure.label}.",
        report.weights and WEIGHTED,
        "SMD is the absolute standardized mean difference"
        + ", averaged over pairs of groups" * (len(groups) > 2)
        + ";",
        "one under 0.1 is slight. SD is standard deviation.",
        *(f"{mark}{formats.capital(test)}." for test, mark in marks.items() if test),
        any("≈" in str(cell) for row in rows for cell in row) and ROUNDED,
    )
    spans = [("", 1 + overall), (exposure.label, len(groups)), ("", 2)]
    columns = ["Characteristic", *totals, *levels, "SMD", "p"]
    return Table(columns, rows, f"{caption}, by {exposure.label}", note, groups=spans)


def _feature_rows(
    report: Report, feature: Variable, parts: list[list[Row]], skewed: bool
) -> Iterator[list[str | Cell]]:
    link, firsts = report.href(feature.name), [part[0] if part else Row() for part in parts]
    by_level = [{row.level: row for row in part} for part in parts]
    levels = [level for level in by_level[0] if level is not None]

    def shares(level: str) -> list[str]:
        return [count_and_share(part.get(level, Row())) for part in by_level]

    if feature.kind == "number":
        # The gate withholds a mean that a few people dominate, and leaves the median.
        by_median = skewed or any(row.estimate is None and row.median is not None for row in firsts)
        write, how = (median_text, "median (quartiles)") if by_median else (mean_text, "mean (SD)")
        texts = [formats.ABSENT if row.n == 0 else write(row) for row in firsts]
        yield [Cell(f"{feature.title}, {how}", link), *texts]
    elif yes := _yes_level(levels):
        yield [Cell(f"{feature.label}, n (%)", link), *shares(yes)]
    else:
        yield [Cell(f"{feature.label}, n (%)", link), *["" if levels else WITHHELD] * len(parts)]
        for level in levels:
            yield [Cell(level, indent=True), *shares(level)]
    missing = [next((row for row in part if row.missing is not None), Row()) for part in parts]
    if any(row.missing for row in missing) or (any(missing) and not all(missing)):
        counts = [marked_count(row, "missing") if row else WITHHELD for row in missing]
        yield [Cell("Missing", indent=True), *counts]


def _yes_level(levels: list[str]) -> str | None:
    if len(levels) != 2:
        return None
    return next((yes for yes, no in (levels, levels[::-1]) if is_yes_no(Row(level=yes, reference=no))), None)
