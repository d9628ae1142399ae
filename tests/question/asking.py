"""Synthetic cohorts with a known effect, and ways to put a question to them."""

import numpy as np
import pandas as pd

import reportgen
from reportgen.methods.question import regressions
from reportgen.methods.question.asked import Question
from reportgen.pipeline.tasks import Workspace
from reportgen.results.report import Report
from reportgen.site.question.answer import answer
from reportgen.site.question.checks import question_cautions
from tests.synthetic import dataset

OUTCOMES = {
    "binary": {"column": "died"},
    "continuous": {"column": "score"},
    "count": {"column": "falls", "type": "count", "time": "years"},
    "ordinal": {"column": "grade", "type": "ordinal"},
    "survival": {"column": "status", "time": "days", "event": 1, "competing": [2], "horizon": 100},
}


def cohort(n=500, seed=0, effect=0.7):
    """Older people are treated more often, and fare worse."""
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, n).round(1)
    treated = (rng.logistic(size=n) < (age - 60) / 10).astype(int)
    eta, years = effect * treated + (age - 60) / 20 - 0.5, rng.uniform(1, 3, n)
    times = np.array([rng.exponential(400, n), rng.exponential(200 * np.exp(-eta)), rng.exponential(500, n)])
    columns = {"treated": treated, "age": age, "sex": rng.choice(["F", "M"], n), "ward": rng.choice(list("ABC"), n)}
    return pd.DataFrame(columns).assign(
        died=(rng.logistic(size=n) < eta).astype(int),
        score=eta + rng.normal(size=n),
        falls=rng.poisson(years * np.exp(eta)),
        years=years,
        grade=np.digitize(eta + rng.logistic(size=n), [-1, 0, 1]),
        status=times.argmin(axis=0),
        days=times.min(axis=0),
    )


def ask(frame, kind="binary", terms=("treated", "age"), min_cell=1, run=("summary",), **settings):
    """`splines` and `impute` go to the one regression."""
    own = {key: settings.pop(key) for key in ("splines", "impute") if key in settings}
    stated = {"exposure": "treated", "regressions": [{"terms": list(terms), **own}] if terms else []}
    outcomes = {name for spec in OUTCOMES.values() for name in (spec["column"], spec.get("time"))}
    used = [name for name in frame if name not in outcomes or name in OUTCOMES[kind].values()]
    options = {"outcomes": [OUTCOMES[kind]], "methods": {"run": list(run)}, "min_cell": min_cell}
    return reportgen.analyze(data=frame[used], jobs=1, cache=False, **options | stated | settings)


def said(results):
    """The cautions and the answer, as text."""
    report = Report(results)
    outcome = next(iter(report.outcomes.values()))
    return " ".join(each.text for each in [*question_cautions(report, outcome), *answer(report, outcome)])


def unpublished(columns, y, subgroups=(), seed=0, **regression):
    """The regressions' tables with no pipeline around them, which is quick enough to repeat. The first is exposure."""
    question = Question(
        exposure=next(iter(columns)), subgroups=list(subgroups), regressions=[{"terms": list(columns)} | regression]
    )
    return regressions.run(Workspace(dataset(columns, y), min_cell=1, seed=seed).context("y"), question)
