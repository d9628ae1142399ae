"""What a study asks, and the refusal of what its data cannot answer."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.selection import require_feature
from reportgen.errors import InputError, quoted
from reportgen.methods.question.design import Design, Term, term_of, values_of
from reportgen.methods.question.solving import undetermined
from reportgen.methods.subgroups import check_split
from reportgen.outcomes.tally import Tally, each_row
from reportgen.results.question_tables import CRUDE
from reportgen.stats.splines import FEWEST_SPLINE_VALUES
from reportgen.study.section import Section
from reportgen.study.settings import RegressionSpec, Study

MOST_PARAMETERS = 300
MOST_IMPUTED_LEVELS = 20


class Question(Section):
    exposure: str | None
    subgroups: list[str]
    regressions: list[RegressionSpec]

    def regressions_for(self, data: Dataset) -> list[RegressionSpec]:
        """An exposure that has none gets the crude one."""
        own = [each for each in self.regressions if each.outcome in (None, data.outcome.name, data.outcome.column)]
        return own or ([RegressionSpec(name=CRUDE, terms=[self.exposure])] if self.exposure else [])


def question_of(study: Study) -> Question | None:
    if not (study.exposure or study.regressions):
        return None
    return Question(exposure=study.exposure, subgroups=study.subgroups, regressions=study.regressions)


def check_question(data: Dataset, question: Question) -> None:
    if question.exposure:
        check_split(data, question.exposure, "exposure")
    for name in question.subgroups if question.exposure else ():
        check_split(data, name)
    for spec in question.regressions_for(data):
        subject = f'The regression "{spec.name}"' if spec in question.regressions else "The exposure"
        _check_regression(data, spec, subject, question.exposure)


def shortage(rows: Tally, parameters: int) -> str | None:
    """What these rows have too few of, if they cannot support so many parameters at all."""
    kind = rows.kind
    if not kind.has_events:
        return "people" if rows.people() <= parameters + 1 else None
    events = int(rows.total.sum())
    if events <= parameters:
        return "events"
    return "people without the event" if kind.splits_people and len(rows) - events <= parameters else None


def _check_regression(data: Dataset, spec: RegressionSpec, subject: str, exposure: str | None) -> None:
    for name in spec.terms:
        require_feature(data, subject, name)
    terms = [term_of(data, name, name in spec.splines) for name in spec.terms]
    values, outcome = values_of(data, terms), data.outcome.name
    for term, x in zip(terms, values, strict=True):
        _check_term(term, x, spec, subject, outcome)
    if (parameters := sum(term.width for term in terms)) > MOST_PARAMETERS:
        widest = max(terms, key=lambda term: term.width)
        raise InputError(
            f"{subject} has {parameters:,} parameters, and at most {MOST_PARAMETERS} are supported. "
            f'"{widest.feature.name}" takes {widest.width:,}. Remove terms, or group their levels.'
        )
    complete = np.flatnonzero(~np.isnan(values).any(axis=0))
    rows = each_row(data.sample, None if spec.impute else complete)
    if few := shortage(rows, parameters):
        fix = "Remove terms or splines, or group levels."
        if spec.terms == [exposure]:
            fix = f'Group the levels of "{exposure}" into fewer, or collect more data.'
        elif len(rows) < len(data):
            worst = spec.terms[int(np.isnan(values).sum(axis=1).argmax())]
            fix += f' Only {len(rows):,} of {len(data):,} rows have every term, and "{worst}" is missing most often:'
            fix += " impute = 20 would use them all."
        events = f"{int(rows.total.sum()):,} events in " if rows.kind.has_events else ""
        raise InputError(
            f'{subject} has too few {few} for its {parameters} parameters: "{outcome}" has {events}'
            f"{len(rows):,} rows. {fix}"
        )
    if len(complete) > parameters + 1:
        _check_independent(data, spec, complete, subject)


def _check_term(term: Term, x: np.ndarray, spec: RegressionSpec, subject: str, outcome: str) -> None:
    name = term.feature.name
    if len(np.unique(x[~np.isnan(x)])) < 2:
        raise InputError(f'{subject}: "{name}" does not vary among those who have "{outcome}". Remove it from terms.')
    if name in spec.splines and not term.knots:
        fault = f"has fewer than {FEWEST_SPLINE_VALUES} different values" if term.feature.numeric else "is a category"
        raise InputError(f'{subject}: "{name}" {fault}, so it cannot be a spline. Remove it from splines.')
    if spec.impute and len(term.levels) >= MOST_IMPUTED_LEVELS and np.isnan(x).any():
        raise InputError(
            f'{subject}: "{name}" has missing values and more than {MOST_IMPUTED_LEVELS} levels, which are too many '
            "to impute. Group them into fewer, or remove impute."
        )


def _check_independent(data: Dataset, spec: RegressionSpec, complete: np.ndarray, subject: str) -> None:
    terms = [term_of(data, name, name in spec.splines, complete) for name in spec.terms]
    values = values_of(data, terms)[:, complete]
    constant = [name for name, x in zip(spec.terms, values, strict=True) if not np.ptp(x)]
    if constant and not spec.impute:
        raise InputError(
            f"{subject}: {quoted(constant)} does not vary among the rows that have every term. "
            "Remove it, or the term that is missing for the other rows."
        )
    design = Design.of(terms, values)
    columns = undetermined(design.matrix(values))
    tangled = [name for name, span in zip(spec.terms, design.spans, strict=True) if columns.intersection(span)]
    if len(tangled := [name for name in tangled if name not in constant]) > 1:
        raise InputError(
            f"{subject}: the terms {quoted(tangled)} are collinear. One follows from the rest, wholly or in one of "
            "its levels, so their effects cannot be told apart. Remove one from terms."
        )
