"""What the privacy gate did, for a data custodian to sign off."""

from __future__ import annotations

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Block, Cell, Table, Text


def privacy_summary(report: Report) -> list[Block]:
    about, k = report.about, report.about.min_cell
    if k == 1:
        off = "No small-cell rule was applied. Counts and curves may describe single people."
        return [Text(off)] if about.unprotected else []
    opening = (
        f"No count from 1 to {k - 1} is given. Rounded figures are marked ≈. Each individual curve and dot is the mean "
        f"of at least {k} similar people. These are the small-cell rules of health research, not differential privacy."
    )
    if not (done := {(row.rule, row.action): int(row.times) for row in report.rows("privacy")}):
        return [Text(opening)]

    def did(rule: str, *actions: tuple[str, str, str]) -> str:
        counted = [(done.get((rule, action), 0), noun, verb) for action, noun, verb in actions]
        said = [f"{formats.counted(times, noun)} {verb}" for times, noun, verb in counted if times]
        return "; ".join(said) or "Nothing was needed"

    where = "where one table taken from another would leave a few people"
    rounding = f"Counts are rounded to the nearest {k} {where}."
    if report.study.get("privacy", {}).get("round"):
        rounding = f"Every count is rounded to the nearest {k}."
    rows: list[list[str | Cell]] = [
        [
            "Small cells",
            f"No group has 1 to {k - 1} people, events or non-events. Under {4 * k} people, none or all is small too.",
            did("small cells", ("merged", "bin", "merged with neighbours"), ("withheld", "row", "withheld")),
        ],
        [
            "Subtraction",
            f"{rounding} One that lies at the edge of a step may go to the nearest {2 * k}, or be left empty.",
            did("subtraction", ("rounded", "row", "rounded")),
        ],
        [
            "Names",
            f"What fewer than {k} people have is not named.",
            did("names", ("levels", "level", "unnamed"), ("features", "feature", "unnamed")),
        ],
        [
            "Dominance",
            "No mean, SD or slope rests mostly on one or two people.",
            did("dominance", ("withheld", "row", "withheld"), ("pulled in", "column", "with the extremes pulled in")),
        ],
        ["Positions", f"No bin edge, quartile or grid point is a value that under {k} people have.", "Applied to all"],
    ]
    if "survival" in report.results.tables:
        rows.append(["Curves over time", f"A curve moves only once {k} more events have accrued.", "Applied to all"])
    if report.weights:
        rule = "No weighted figure rests mostly on two people, or can be solved for the few who have one weight."
        rows.append(["Weights", rule, "Counted under subtraction and dominance"])
    if about.coarsened:
        against = f"Further rows rounded, beside {', '.join(about.coarsened)}"
        rows.append(["Releases", "Two releases do not reveal the few people by whom they differ.", against])
    statuses = [table["status"] for name, table in report.results.tables.items() if name != "privacy"]
    exact, total = sum(int(each.eq("exact").sum()) for each in statuses), sum(map(len, statuses))
    closing = f"Of {formats.count(total)} rows of results, {formats.count(exact)} are exact: see their status."
    return [
        Text(opening),
        Table(["Rule", "What it requires", "What was done"], rows, "What the privacy rules did", text=[1, 2]),
        Text(closing, "note"),
    ]
