"""The topics of TRIPOD+AI, in our own words, each with where this report answers it and what is left to the author."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from reportgen.results.report import Report
from reportgen.results.slugs import slugs
from reportgen.site.blocks import Cell, Page, Section, Table, Text

INTRO = (
    "Journals ask that a paper on a prediction model follow TRIPOD+AI. These are its topics, in our own words and with "
    "its item numbers. The report gives what the data can tell, and the author must write the rest. Submit the "
    "statement’s own checklist, not this page."
)
CITATION = (
    "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for reporting clinical "
    "prediction models that use regression or machine learning methods. BMJ 385, e078378."
)


class Topic(NamedTuple):
    item: str
    about: str
    places: str = ""
    """Where it is answered, as "page" or "page#Section". Of several, parted by |, the first that exists."""
    author: str = ""
    """What the author must still do where it is answered."""
    asked_by: str = ""
    """The key of the study file that would answer it."""


TOPICS = {
    "Opening": [
        Topic("1", "A title that names the outcome, the people, and whether a model is built or tested"),
        Topic("2", "An abstract"),
        Topic("3", "Why a model is needed, who would use it on whom, and known inequalities in this care"),
        Topic("4", "The study’s aims"),
    ],
    "How the study was done": [
        Topic("5", "Where the data came from, and their dates"),
        Topic(
            "6",
            "The setting, who could take part, and how they were treated",
            "data#Rows",
            "describe the setting, eligibility and treatments",
        ),
        Topic(
            "7",
            "How the data were cleaned and prepared",
            "methods#Preparing the data|data#Columns",
            "add what was done before this table was made",
        ),
        Topic("8", "The outcome and its timing", "data#Rows", "say how it was assessed, by whom, and whether blind"),
        Topic("9", "The predictors", "data#Columns", "say why they were chosen, and how and when they were measured"),
        Topic("10", "Whether the study was large enough", "models#Sample size", "say how its size came about"),
        Topic("11", "Missing values", "data#Missing values|methods#Models", "say why values are missing"),
        Topic(
            "12a–c", "The kind of model, how predictors entered it, its tuning and its internal test", "methods#Models"
        ),
        Topic("12d", "How differences between sites were handled", "", "", "validation.column"),
        Topic("12e", "How performance was measured and compared", "methods#Analyses"),
        Topic(
            "12f–g",
            "For a model from elsewhere: how its predictions were worked out, and any updating",
            "validation",
            "",
            "release",
        ),
        Topic(
            "13",
            "Anything done about a rare outcome, such as resampling",
            "methods#Models",
            "say whether rows were resampled beforehand",
        ),
        Topic("14", "What was done to make the model fair"),
        Topic(
            "15",
            "What the model puts out, and any thresholds",
            "models#At a threshold",
            "choose a threshold, and justify it",
        ),
        Topic(
            "16",
            "How the data that built the model differ from those that tested it",
            "validation|methods#Models",
            "compare their settings, outcomes and predictors",
        ),
        Topic("17", "Ethical approval and consent"),
    ],
    "Openness": [
        Topic("18a–d", "Funding, conflicts of interest, the protocol and registration"),
        Topic("18e", "Whether others can get the data"),
        Topic("18f", "Whether others can repeat the analysis", "methods#Software", "say where the study file is kept"),
        Topic("19", "How patients and the public were involved"),
    ],
    "What was found": [
        Topic("20a", "How many people entered, left and had the outcome", "data#Rows"),
        Topic("20b", "What they were like", "data#Baseline table"),
        Topic("20c", "For a model from elsewhere: these people beside those who built it", "validation", "", "release"),
        Topic("21", "How many people and events each analysis rests on", "models#Performance"),
        Topic("22", "The whole model, so that others can use it", "equation", "", "publish"),
        Topic("23a", "Performance, with intervals", "models#Performance"),
        Topic("23a", "Performance in key groups", "", "", "subgroups"),
        Topic("23b", "Performance from site to site", "", "", "validation.column"),
        Topic("24", "For a model from elsewhere: the result of updating it", "validation", "", "release"),
    ],
    "What it means": [
        Topic("25", "What the results mean, for fairness too, beside earlier work"),
        Topic("26", "The study’s limitations"),
        Topic("27", "Use in practice: poor or absent inputs, the skill that users need, and the next studies"),
    ],
}


def checklist_page(report: Report, pages: Sequence[Page]) -> Page:
    """`pages` are those that it may link to. It is empty, and so left out, where no model was tested."""
    links = _links(pages)
    grouped = set(report.rows("performance_subgroups")["subgroup"].tolist())
    asked = {
        "subgroups": report.study.get("subgroups", []),
        "validation.column": [report.study.get("validation", {}).get("column")],
    }

    def row(topic: Topic) -> list[str | Cell]:
        places = "models#In each group" if grouped & set(asked.get(topic.asked_by, ())) else topic.places
        link = next((links[place] for place in places.split("|") if place in links), None)
        if link is not None:
            answer = Cell(link.text, link.href, note=topic.author and f"The author must {topic.author}.")
        elif topic.asked_by:
            answer = Cell("The author must report this, if it applies", note=f"The study key {topic.asked_by} adds it.")
        else:
            answer = Cell("The author must write this")
        return [f"{topic.item}. {topic.about}", answer]

    sections = [
        Section(
            title,
            [Table(["Topic", "Where it is answered"], [*map(row, topics)], text=[1])],
            paper="none",
        )
        for title, topics in TOPICS.items()
    ]
    opening = Section("", [Text(INTRO), Text(CITATION, "note")], paper="none")
    tested = report.rows("performance").estimated
    return Page("tripod.html", "Reporting checklist (TRIPOD+AI)", [opening, *sections] if tested else [])


def _links(pages: Sequence[Page]) -> dict[str, Cell]:
    links = {}
    for page in (page for page in pages if any(page.sections)):
        name = page.path.removesuffix(".html")
        links[name] = Cell(page.title, page.path)
        for title in (section.title for section in page.sections if section and section.title):
            links[f"{name}#{title}"] = Cell(f"{page.title}: {title}", f"{page.path}#{slugs([title])[title]}")
    return links
