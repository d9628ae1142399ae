"""The study's stated regressions, each crude beside adjusted, with the exposure's absolute effect and subgroups."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from reportgen.methods.contract import Context, Method, Row, Tables, observational
from reportgen.methods.question import wording
from reportgen.methods.question.asked import Question, check_question, question_of, shortage
from reportgen.methods.question.contrasts import contrast_rows, standardised
from reportgen.methods.question.interactions import subgroup_rows
from reportgen.methods.question.regression import Cohort, Regression
from reportgen.methods.question.solving import Fits
from reportgen.methods.question.terms import Named, check_rows, fit_row, settle, term_rows
from reportgen.methods.regression.associations import crude_rows
from reportgen.methods.regression.level_pairs import COVARIANCES
from reportgen.results.question_tables import QUESTION
from reportgen.stats.regression import NotEstimable
from reportgen.study.settings import RegressionSpec

TABLES = [name for name in QUESTION if name.startswith("regressions")]


def run(context: Context, question: Question) -> Tables:
    tables: dict[str, list[Row]] = {}
    for place, spec in enumerate(question.regressions_for(context.data)):
        regression = Regression(context, spec)
        rows = [row for name in spec.terms for row in _crude(context, spec, name)]
        exposure = spec.terms.index(question.exposure) if question.exposure else None
        for cohort in regression.cohorts():
            own = list(_together(regression, cohort, exposure))
            if exposure is not None and place == 0:
                own += _subgroups(regression, cohort, exposure, question.subgroups)
            rows += [(table, regression.about(cohort) | row) for table, row in own]
        for table, row in rows:
            tables.setdefault(table, []).append({"model": spec.name} | row)
    return {name: _frame(name, rows) for name, rows in tables.items()}


def _frame(name: str, rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows).drop(columns=COVARIANCES, errors="ignore")
    return table if QUESTION[name].declares("fit") else table.drop(columns="fit", errors="ignore")


def _crude(context: Context, spec: RegressionSpec, name: str) -> Iterator[Named]:
    """A term alone, on all the rows that have it. But for a spline, its effects are those of every other page."""
    alone = Regression(context, RegressionSpec(terms=[name], splines=[name] if name in spec.splines else []))
    (cohort,), profile = alone.cohorts(), alone.profile(0)
    about = {"feature": name, "adjusted": False, "imputed": False}
    if name not in spec.splines:
        yield from (("regressions", row | about | {"spline": False}) for row in crude_rows(profile))
    if alone.terms[0].width > 1:
        fits = Fits()
        try:
            fits.add(alone.design.matrix(next(alone.tables(cohort))), alone.rows(cohort.index))
        except NotEstimable:
            return
        settle(alone, cohort, fits)
        rows = term_rows(alone, cohort, fits, 0)
        yield from ((table, row | about) for table, row in rows if name in spec.splines or table != "regressions")


def _together(regression: Regression, cohort: Cohort, exposure: int | None) -> Iterator[Named]:
    rows, design, fits, means = regression.rows(cohort.index), regression.design, Fits(), []
    profile = None if exposure is None else regression.profile(exposure)
    has_levels = profile is not None and not (profile.feature.numeric or profile.withheld)
    summary = fit_row(regression, cohort)
    try:
        if few := shortage(rows, summary["parameters"]):
            raise NotEstimable(f"There are too few {few} among the complete rows for so many terms.")
        for values in regression.tables(cohort):
            solution = fits.add(design.matrix(values), rows)
            if exposure is not None and has_levels:
                means.append(standardised(solution, design.spans[exposure]))
    except NotEstimable as reason:
        yield "regressions_fits", summary | {"note": str(reason)}
        return
    settle(regression, cohort, fits)
    yield "regressions_fits", summary | {"fit": "firth" if fits.penalised else "ml"}
    for i, name in enumerate(regression.spec.terms):
        # One term alone on its complete rows is the crude fit, whose rows are there already.
        own = list(term_rows(regression, cohort, fits, i)) if len(design.terms) > 1 or cohort.imputed else []
        own += [] if cohort.imputed else check_rows(regression, cohort, fits, i)
        yield from ((table, {"feature": name} | row) for table, row in own)
    if exposure is not None and means and all(means):
        for row in contrast_rows(regression, cohort, fits, exposure, list(filter(None, means))):
            yield "regressions_contrasts", {"feature": regression.spec.terms[exposure]} | row


def _subgroups(regression: Regression, cohort: Cohort, exposure: int, names: list[str]) -> Iterator[Named]:
    if shortage(regression.rows(cohort.index), sum(term.width for term in regression.terms)):
        return
    for name in dict.fromkeys(names):
        about = {"feature": regression.spec.terms[exposure], "subgroup": name}
        yield from (("regressions_subgroups", about | row) for row in subgroup_rows(regression, cohort, exposure, name))


METHOD = Method(
    name="regressions",
    title="Regression",
    citation=wording.HARRELL,
    run=run,
    tables=dict.fromkeys(TABLES, "other"),
    account=wording.of_regressions,
    stated=question_of,
    applies=observational,
    check=check_question,
    weights=True,
)
