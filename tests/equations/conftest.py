"""One synthetic release with an equation of each kind."""

import numpy as np
import pytest

import reportgen
from reportgen.results.equation import Equation
from reportgen.results.report import Report
from tests.studies_on_disk import of_every_kind

FEATURES = ["age", "sodium", "smoker", "ward"]
OUTCOMES = [
    {"column": "died"},
    {"column": "stay"},
    {"column": "relapsed", "time": "days", "unit": "days", "horizon": 365},
    {"column": "falls", "type": "count", "time": "years", "unit": "years"},
]


def people(n=600, seed=0):
    table = of_every_kind(n, seed)[0]
    table = table.assign(relapsed=(table.status == "relapse") * 1, sodium=table.sodium.mask(table.index % 8 == 0))
    return table[[*FEATURES, "died", "stay", "relapsed", "days", "falls", "years"]]


def analysed(table, models, outcomes=OUTCOMES[:1], run=("performance",), **settings):
    used = {value for outcome in outcomes for value in outcome.values() if isinstance(value, str)}
    unused = [name for name in ("died", "stay", "relapsed", "days", "falls", "years") if name not in used]
    table = table.drop(columns=unused, errors="ignore")
    return reportgen.analyze(data=table, outcomes=outcomes, models=models, methods={"run": list(run)}, **settings)


def equation_in(results, outcome, model):
    return Equation.from_rows(Report(results).rows("equation", outcome=outcome, model=model))


def predictions(equation, table):
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return np.array([equation.predict(row) for row in rows])


@pytest.fixture(scope="session")
def developed():
    models = [{"kind": kind, "publish": True} for kind in ("regression", "additive", "lasso")]
    run, units = ["summary", "performance", "coefficients"], {"sodium": {"unit": "mmol/L"}}
    return analysed(people(), models, OUTCOMES, run, features=units, validation={"folds": 2})


@pytest.fixture(scope="session")
def release(developed, tmp_path_factory):
    return developed.write_site(tmp_path_factory.mktemp("site")).parent
