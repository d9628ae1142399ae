"""The pages of an observational study."""

from __future__ import annotations

from itertools import chain, zip_longest

from reportgen.results.report import Report
from reportgen.site.authored import own_pages
from reportgen.site.drawing import Outline
from reportgen.site.equations.pages import equation_pages
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.models import importance
from reportgen.site.observational.checklist_page import checklist_page
from reportgen.site.observational.feature_page import feature_pages
from reportgen.site.observational.feature_table import features_page
from reportgen.site.observational.overview import overview_page
from reportgen.site.shared.cases_page import cases_page
from reportgen.site.shared.data_page import data_page
from reportgen.site.shared.methods_page import methods_page
from reportgen.site.shared.models_page import models_page


def outline(report: Report) -> Outline:
    if len(report.features) > report.most_pages:
        report.paged = set(_highest_ranked(report)[: report.most_pages])
    main = [
        ("Overview", overview_page(report)),
        ("Features", features_page(report)),
        ("Models", models_page(report)),
        *equation_pages(report),
        ("Cases", cases_page(report)),
        ("Data", data_page(report)),
        ("Methods", methods_page(report)),
    ]
    main.append(("Checklist", checklist_page(report, [page for _, page in main])))
    return Outline([*main, *own_pages(report)], feature_pages(report))


def _highest_ranked(report: Report) -> list[str]:
    """Takes the best from each ranking in turn, so that no outcome or model loses its top features."""
    rankings = []
    for outcome in report.outcomes.values():
        rankings.append(list(evidence(report, outcome)))
        for model in report.models_of(outcome):
            relied_on = importance(report, "permutation", outcome, model)
            rankings.append(list(relied_on["feature"][relied_on["estimate"] > 0]))
    return [name for name in dict.fromkeys(chain(*zip_longest(*rankings))) if name is not None]
