"""What was done, in paragraphs fit for a paper, with versions, the study file and downloads."""

from __future__ import annotations

import tomli_w

from reportgen.results.report import Report
from reportgen.results.tables import DESCRIPTIVE, EFFECTS, MODELS
from reportgen.site import formats
from reportgen.site.blocks import Block, Cell, Custom, Heading, Page, Section, Table, Text
from reportgen.site.shared.preparation import preparation
from reportgen.site.shared.privacy import privacy_summary

ABOUT_THE_STUDY = {
    "outcomes": "Outcomes",
    "columns": "How each column was read",
    "rows": "Rows read and dropped",
    "privacy": "What each privacy rule did",
    "models": "Models and their settings",
}
EXPLAINING = MODELS.keys() - {"performance"}
EXPLORING = DESCRIPTIVE.keys() | EFFECTS.keys() | {"proportional_hazards"}


def methods_page(report: Report) -> Page:
    about = report.about
    analyses, further = list[Block](), list[Block]()
    for record in about.methods:
        blocks: list[Block] = [Heading(record.title), Text(record.paragraph), Text(record.citation, "note")]
        (analyses if _leads(report, record.name) else further).extend(blocks)
    (further or analyses).extend(_left_out(report))
    versions = ", ".join(f"{name} {version}" for name, version in about.versions.items())
    facts = f"Computed on {about.date} with {versions}, and random seed {report.study.get('seed', 0)}."
    checksum = Text(f"SHA-256 of the data: {about.data_sha256}", "note") if about.data_sha256 else None
    study_file = Custom("listing.html", {"text": tomli_w.dumps(report.study, multiline_strings=True)})
    sections = [
        Section("Preparing the data", preparation(report)),
        Section("Weights", [Text(_weighting(report))]),
        Section("Analyses", analyses),
        Section("Models", _models(report), paper=None if is_about_models(report) else "supplement"),
        Section("Further analyses", further, paper="supplement"),
        Section("Privacy", privacy_summary(report)),
        Section("Software", [Text(facts), checksum]),
        Section("Study file", [] if about.kind == "pooled" else [study_file], paper="none"),
        Section(
            "Downloads",
            [_downloads(report)],
            "Every number in this report, as CSV. Parquet files stand beside them.",
            paper="none",
        ),
    ]
    return Page("methods.html", "Methods", sections, contents=True)


def is_about_models(report: Report) -> bool:
    """Whether predicting is one of the study's aims. Beside a stated question, or as a surrogate, it is an aside."""
    return report.about.kind != "factorial" and bool(report.study.get("models") or not report.rows("regressions"))


def _leads(report: Report, method: str) -> bool:
    """Whether the main findings rest on it."""
    if method in EXPLAINING:
        return method == "permutation" and is_about_models(report) and not report.rows("regressions")
    if method == "performance":
        return is_about_models(report)
    if method == "summary":
        return not report.study.get("exposure")
    return method not in EXPLORING or not report.rows("regressions")


def _weighting(report: Report) -> str:
    if not report.weights:
        return ""
    return (
        f"Rows were weighted by “{report.weights}”, in means, shares, quartiles, risks, curves, regressions, and the "
        "fitting and scoring of models. Standard errors were the sandwich’s, which takes the weights as known and "
        "allows for any clusters, but not for strata. Counts, shares of missing values, the edges of bins and typical "
        "profiles are of the people studied, unweighted."
    )


def _left_out(report: Report) -> list[Block]:
    titles: dict[tuple[str | None, str], list[str]] = {}
    for each in report.about.left_out:
        titles.setdefault((each.outcome if len(report.outcomes) > 1 else None, each.reason), []).append(each.title)
    blocks: list[Block] = [Heading("Left out")] if titles else []
    for (outcome, reason), names in titles.items():
        scope = f" for {report.outcomes[outcome].label}" if outcome else ""
        which = "Each of these" if len(names) > 1 else "This"
        blocks.append(Text(f"{which} was left out{scope}, because {reason}: {'; '.join(names)}."))
    return blocks


def _models(report: Report) -> list[Block]:
    described = []
    for row in report.rows("models"):
        if row.settings:
            label = report.model_label(row.model)
            named = row.settings if row.settings.startswith(label) else f"{label}: {row.settings}"
            described.append(f"{formats.ended(named)} It was assessed on {row.validation}.")
    return [Text(text) for text in dict.fromkeys(described)]


def _downloads(report: Report) -> Table:
    titles = ABOUT_THE_STUDY | {table: record.title for record in report.about.methods for table in record.tables}
    rows: list[list[str | Cell]] = [
        [Cell(f"{name}.csv", f"results/{name}.csv"), titles.get(name, ""), formats.count(len(table))]
        for name, table in report.results.tables.items()
    ]
    return Table(["File", "From", "Rows"], rows, text=[1])
